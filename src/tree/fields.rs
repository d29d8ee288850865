//! Presence, oneofs and scalar values of a decoded struct.

use super::body::{Body, Mut, Ref};
use super::storage::{Child, List, Many, Map};
use crate::schema::{Field, Label};
use crate::wire::scalar::Scalar;

impl Ref<'_> {
    /// Whether `field`, which holds this, would be written.
    #[inline]
    pub fn is_present(&self, field: &Field) -> bool {
        match self {
            Ref::Number(bits) => bits.is_some(),
            Ref::Text(text) if field.label == Label::Implicit => !text.is_empty(),
            Ref::Text(text) => text.0.is_some(),
            Ref::Child(child) => child.span().is_some(),
            Ref::Numbers(numbers) => !numbers.is_empty(),
            Ref::Texts(texts) => !texts.is_empty(),
            Ref::List(list) => !list.is_empty(),
            Ref::Map(map) => !map.is_empty(),
        }
    }
}

impl Body {
    /// Whether the field would be written: set, or not zero, or not empty.
    #[inline]
    pub fn has(&self, field: &Field) -> bool {
        self.get(field).is_present(field)
    }

    /// The fields that are present, in order of number.
    #[inline]
    pub fn present(&self) -> impl Iterator<Item = &'static Field> {
        self.touched().filter(|field| self.has(field))
    }

    /// The fields that may be present, in order of number. Others are absent.
    #[inline]
    pub fn touched(&self) -> impl Iterator<Item = &'static Field> + use<> {
        self.ty().fields_in(self.seen)
    }

    /// The fields that may be present here or in `other`, which has the same type.
    #[inline]
    pub fn touched_in_either(&self, other: &Self) -> impl Iterator<Item = &'static Field> + use<> {
        self.ty().fields_in(self.seen | other.seen)
    }

    /// The member of a oneof that is set.
    #[inline]
    pub fn which(&self, oneof: usize) -> Option<&'static Field> {
        let members = self.seen & self.ty().oneofs[oneof].bits;
        let mut members = self.ty().fields_in(members);
        loop {
            let field = members.next()?;
            if field.oneof == Some(oneof) && self.has(field) {
                return Some(field);
            }
        }
    }

    /// Clears the other members of the field's oneof, if it is in one.
    #[inline]
    pub fn claim(&mut self, field: &Field) {
        if let Some(oneof) = field.oneof
            && self.seen & field.owner().oneofs[oneof].bits & !field.sole_bit() != 0
        {
            self.clear_rivals(field);
        }
    }

    #[inline(never)]
    fn clear_rivals(&mut self, field: &Field) {
        if let Some(other) = field.oneof.and_then(|oneof| self.which(oneof))
            && other.number != field.number
        {
            self.clear(other);
        }
    }

    /// Resets a field. Its live children keep their contents and become roots.
    pub fn clear(&mut self, field: &Field) {
        match self.get_mut(field) {
            Mut::Number(cell) => cell.set(None),
            Mut::Text(text) => text.clear(),
            Mut::Child(child) => child.clear(),
            Mut::Numbers(numbers) => numbers.clear(),
            Mut::Texts(texts) => texts.clear(),
            Mut::List(list) => list.clear(),
            Mut::Map(map) => map.clear(),
        }
    }

    /// The value of a singular scalar field, or its zero.
    #[inline]
    pub fn scalar(&self, field: &Field) -> Scalar {
        match self.get(field) {
            Ref::Number(bits) => Scalar::Number(bits.unwrap_or(0)),
            Ref::Text(text) => Scalar::Bytes(text.0.clone().unwrap_or_default()),
            _ => unreachable!("a singular scalar field"),
        }
    }

    /// Sets a singular field. A message is given as validated bytes, which are appended to any
    /// that the field has: that merges them, provided that it has no live node.
    #[inline]
    pub fn set(&mut self, field: &Field, value: Scalar) {
        self.claim(field);
        match (self.get_mut(field), value) {
            (Mut::Number(cell), Scalar::Number(bits)) => cell.set(Some(bits)),
            (Mut::Text(text), Scalar::Bytes(span)) => text.0 = Some(span),
            (Mut::Child(child), Scalar::Bytes(span)) => child.append(span),
            _ => unreachable!("a value of the field's kind"),
        }
    }

    /// Appends to a repeated scalar field.
    #[inline]
    pub fn push(&mut self, field: &Field, value: Scalar) {
        match (self.get_mut(field), value) {
            (Mut::Numbers(numbers), Scalar::Number(bits)) => numbers.push(field.kind, bits),
            (Mut::Texts(texts), Scalar::Bytes(span)) => texts.edit().push(span),
            _ => unreachable!("a value of the field's kind"),
        }
    }

    /// A field that is known to be a singular message.
    #[inline]
    pub fn child_mut(&mut self, field: &Field) -> &mut Child {
        match self.get_mut(field) {
            Mut::Child(child) => child,
            _ => unreachable!("a singular message field"),
        }
    }

    /// A field that is known to be a repeated message.
    #[inline]
    pub fn list_mut(&mut self, field: &Field) -> &mut List {
        match self.get_mut(field) {
            Mut::List(list) => list,
            _ => unreachable!("a repeated message field"),
        }
    }

    /// A field that is known to be a map.
    #[inline]
    pub fn map(&self, field: &Field) -> &Map {
        match self.get(field) {
            Ref::Map(map) => map,
            _ => unreachable!("a map field"),
        }
    }

    #[inline]
    pub fn map_mut(&mut self, field: &Field) -> &mut Map {
        match self.get_mut(field) {
            Mut::Map(map) => map,
            _ => unreachable!("a map field"),
        }
    }
}
