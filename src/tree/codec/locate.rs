//! Naming the field at fault. It is found afterwards, so that success pays nothing for it.

use std::collections::HashMap;

use crate::schema::{Label, MessageType};
use crate::wire::reader::Reader;
use crate::wire::{DecodeError, EncodeError, Fault, Payload, Writer};

impl Writer {
    /// If a field was too large, names it, given the type of the message that was written.
    #[inline]
    pub fn name_failure(&mut self, root: &'static MessageType) {
        if let Some(EncodeError::TooLarge(field)) = self.failure_mut() {
            field.name = path_of(root, &field.numbers);
        }
    }
}

#[cold]
fn path_of(root: &'static MessageType, numbers: &[u32]) -> String {
    let (mut path, mut ty) = (root.qualified_name().to_owned(), Some(root));
    for number in numbers.iter().rev() {
        let Some(field) = ty.and_then(|ty| ty.field(*number)) else {
            break;
        };
        path.extend([".", field.name]);
        ty = field.message;
    }
    path
}

impl Fault {
    pub(crate) fn locate(
        self,
        ty: &'static MessageType,
        input: &[u8],
        max_depth: u16,
    ) -> DecodeError {
        let (cause, address) = self.into_parts();
        DecodeError {
            message_name: ty.full_name,
            cause,
            offset: address - input.as_ptr().addr(),
            steps: steps_to(address, ty, input),
            max_depth,
        }
    }
}

/// The fields that enclose `address`, outermost first.
fn steps_to(address: usize, mut ty: &'static MessageType, input: &[u8]) -> Vec<String> {
    let mut steps = Vec::new();
    let mut counts = HashMap::<u32, usize>::new();
    let mut reader = Reader::new(input);
    while let Ok((number, wire_type)) = reader.tag() {
        let field = ty.field_taking(number, wire_type);
        let count = counts.entry(number).or_default();
        let payload = reader.payload(number, wire_type);
        if payload.is_ok() && reader.rest().as_ptr().addr() <= address {
            *count += usize::from(field.is_some());
            continue;
        }
        let Some(field) = field else { break };
        steps.push(match field.label {
            Label::Repeated | Label::Map if !field.kind.is_number() => {
                format!("{}[{count}]", field.name)
            }
            _ => field.name.into(),
        });
        match (payload, field.message) {
            (Ok(Payload::Bytes(bytes)), Some(inner)) if bytes.as_ptr().addr() <= address => {
                (ty, reader) = (inner, Reader::new(bytes));
                counts.clear();
            }
            _ => break,
        }
    }
    steps
}
