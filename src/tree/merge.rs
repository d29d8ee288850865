//! Merging encoded bytes into a decoded struct, one level at a time.

use super::body::{Body, Mut, Ref};
use crate::schema::{Field, Label};
use crate::wire::reader::records;
use crate::wire::span::{Form, Span};

/// What merged bytes stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// The message that they encode.
    Message,
    /// Their records, one by one: an explicit zero overwrites, and each member of a oneof clears
    /// the others even if a later record replaces it.
    Records,
}

impl Body {
    /// Merges validated bytes. Small values are copied, so that old inputs do not pile up.
    pub(crate) fn merge(&mut self, span: &Span, mode: Merge) {
        let ty = self.ty();
        // In regular form, the records say no more than the message does.
        let regular = span.form() == Form::Regular && !ty.is_map_entry;
        let mode = if regular { Merge::Message } else { mode };
        if mode == Merge::Records {
            for record in records(span) {
                match ty.field_taking(record.number, record.wire_type) {
                    Some(field) if field.label == Label::Implicit => self.clear(field),
                    Some(field) => self.claim(field),
                    None => {}
                }
            }
        }
        Self::visit(ty, span, |other| {
            for field in other.present() {
                self.merge_field(field, other.get(field), mode);
            }
            if !other.unknown.is_empty() {
                self.unknown.extend(&other.unknown);
            }
        });
    }

    #[inline]
    fn merge_field(&mut self, field: &Field, other: Ref, mode: Merge) {
        self.claim(field);
        match (self.get_mut(field), other) {
            (Mut::Number(own), Ref::Number(bits)) => own.set(bits),
            (Mut::Text(own), Ref::Text(text)) => own.0 = text.0.clone().map(Span::compact),
            (Mut::Child(own), Ref::Child(child)) => {
                own.merge(field.message_type(), child.bytes(), mode)
            }
            (Mut::Numbers(own), Ref::Numbers(more)) => own.merge(field.kind, more),
            (Mut::Texts(own), Ref::Texts(more)) => own.merge(more),
            (Mut::List(own), Ref::List(more)) => own.merge(field.message_type(), more),
            (Mut::Map(own), Ref::Map(more)) => own.merge(field.message_type(), more),
            _ => unreachable!("one field on both sides"),
        }
    }
}
