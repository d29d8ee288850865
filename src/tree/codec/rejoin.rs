//! Submessages that occur more than once in their parent.
//!
//! Concatenating the occurrences merges them, at the price of a copy. If the same happened at each
//! level below, the copies would add up to the size times the depth. So a large concatenation is
//! rewritten once, such that nothing in it is split any more.

use std::collections::BTreeMap;

use crate::schema::{Field, Label, MessageType};
use crate::tree::body::{Body, Mut, Ref};
use crate::wire::reader::{Payload, Record, records};
use crate::wire::span::Span;
use crate::wire::writer::Writer;

const LARGE: usize = 4096;

/// Rewrites the large concatenations in a struct that was just decoded from `input`.
#[cold]
#[inline(never)]
pub(crate) fn rejoin_children(body: &mut Body, input: &Span) {
    for field in body.ty().fields {
        let Ref::Child(child) = body.get(field) else {
            continue;
        };
        let span = child.bytes();
        if span.len() < LARGE || input.offset_of(&span) < input.len() {
            continue;
        }
        let joined = Writer::with(false, |writer| {
            rejoin(field.message_type(), &span, &[&span], writer);
            writer.to_span()
        });
        if let (Ok(joined), Mut::Child(child)) = (joined, body.get_mut(field)) {
            child.clear();
            child.append(joined);
        }
    }
}

/// Writes the records of `parts`, which are slices of `whole`, with each submessage in one piece.
fn rejoin(ty: &'static MessageType, whole: &Span, parts: &[&[u8]], writer: &mut Writer) {
    let known = |record: &Record| {
        ty.field(record.number)
            .filter(|field| field.accepts(record.wire_type))
    };
    let all = || {
        parts
            .iter()
            .flat_map(|part| records(part))
            .map(|record| (known(&record), record))
    };
    let mut occurrences = BTreeMap::<u32, (&Field, Vec<&[u8]>)>::new();
    for (field, record) in all() {
        let Some(field) = field.filter(|field| field.label == Label::Optional) else {
            continue;
        };
        if field.oneof.is_some() {
            occurrences
                .retain(|number, (other, _)| *number == field.number || other.oneof != field.oneof);
        }
        if let (Some(_), Payload::Bytes(bytes)) = (field.message, record.payload) {
            occurrences
                .entry(field.number)
                .or_insert((field, Vec::new()))
                .1
                .push(bytes);
        }
    }
    for (field, record) in all() {
        let (Some((field, inner)), Payload::Bytes(bytes)) = (
            field.and_then(|field| Some((field, field.message?))),
            record.payload,
        ) else {
            writer.copy(whole, record.encoded);
            continue;
        };
        let parts = match occurrences.get(&field.number) {
            _ if field.label != Label::Optional => &[bytes][..],
            Some((_, parts))
                if parts
                    .last()
                    .is_some_and(|part| part.as_ptr() == bytes.as_ptr()) =>
            {
                parts
            }
            _ => continue,
        };
        writer.message(field.number, |writer| rejoin(inner, whole, parts, writer));
    }
}
