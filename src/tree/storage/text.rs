//! String and bytes fields.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;

use smallvec::SmallVec;

use super::Many;
use super::records::Records;
use crate::wire::{Form, Span, WireType, Writer};

/// A string or bytes field; `None` while unset.
#[derive(Default)]
pub struct Text(pub Option<Span>);

impl Text {
    #[inline]
    pub fn new() -> Self {
        Self(None)
    }

    #[inline(never)]
    pub(in crate::tree) fn take(&mut self, input: &Span, payload: &[u8]) {
        // Should these bytes be parsed as a message, the form of the one around them says nothing.
        self.0 = Some(input.share(payload).in_form(Form::Any));
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// The derive compares a field with `""` or `b""` to see whether to write it.
impl<T: AsRef<[u8]> + ?Sized> PartialEq<&T> for Text {
    #[inline]
    fn eq(&self, other: &&T) -> bool {
        **self == *other.as_ref()
    }
}

/// Passing this many records costs about as much as indexing a few.
const STEPS: usize = 8;

type Spans = SmallVec<[Span; 4]>;

/// A repeated string or bytes field.
#[derive(Default)]
pub struct Texts {
    /// Emptied by the first change.
    records: Records,
    values: OnceCell<Box<Spans>>,
    /// How many records were passed for want of `values`.
    steps: Cell<usize>,
}

impl Many for Texts {
    #[inline]
    fn clear(&mut self) {
        self.records.clear();
        self.values.take();
        self.steps.set(0);
    }
}

impl Texts {
    #[inline]
    pub fn len(&self) -> usize {
        self.values
            .get()
            .map_or(self.records.count(), |values| values.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values, without indexing them, in a struct that was only decoded.
    #[inline]
    pub fn payloads(&self) -> impl Iterator<Item = &[u8]> {
        self.records.payloads(0)
    }

    /// The values of any struct, without indexing them if they are not yet.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let indexed = self
            .values
            .get()
            .map(|values| values.iter().map(|span| &**span));
        let encoded = indexed.is_none().then(|| self.payloads());
        encoded
            .into_iter()
            .flatten()
            .chain(indexed.into_iter().flatten())
    }

    /// One step of [`Self::payloads`], from an offset that starts at zero.
    #[inline]
    pub fn next_payload(&self, offset: &mut usize) -> Option<&[u8]> {
        self.records.next_payload(offset)
    }

    #[inline]
    pub fn values(&self) -> &[Span] {
        self.values.get_or_init(|| {
            let mut values = Box::new(Spans::with_capacity(self.records.count()));
            values.extend(self.spans());
            values
        })
    }

    #[inline]
    fn spans(&self) -> impl Iterator<Item = Span> {
        let payloads = self.payloads();
        payloads.map(|payload| self.records.span().share(payload).in_form(Form::Any))
    }

    /// One of the first few values, while walking to them costs less than indexing all would.
    #[inline]
    pub fn unindexed(&self, index: usize) -> Option<&[u8]> {
        let steps = self.steps.get().saturating_add(index);
        if index >= self.records.count() || steps >= STEPS || self.values.get().is_some() {
            return None;
        }
        self.steps.set(steps + 1);
        let (mut offset, mut left) = (0, index);
        loop {
            let payload = self.records.next_payload(&mut offset)?;
            let Some(fewer) = left.checked_sub(1) else {
                return Some(payload);
            };
            left = fewer;
        }
    }

    /// Looks at the length first, which saves an empty field its index.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&Span> {
        (index < self.len()).then(|| &self.values()[index])
    }

    #[inline]
    pub fn edit(&mut self) -> &mut Spans {
        self.values();
        self.records.clear();
        self.values.get_mut().expect("just decoded")
    }

    #[inline]
    pub(in crate::tree) fn take(&mut self, input: &Span, from: &[u8]) -> usize {
        self.records.include_all(input, from)
    }

    pub(in crate::tree) fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            (self.records, self.values) = (other.records.compact(), OnceCell::new());
        } else {
            self.edit().extend(other.spans().map(Span::compact));
        }
    }

    #[inline]
    pub(in crate::tree) fn encode(&self, number: u32, writer: &mut Writer) {
        if !self.is_empty() {
            self.write(number, writer);
        }
    }

    #[inline(never)]
    fn write(&self, number: u32, writer: &mut Writer) {
        if self.records.count() == 0 {
            self.values()
                .iter()
                .for_each(|span| writer.bytes(number, span));
        } else if writer.is_canonical() {
            self.spans().for_each(|span| writer.bytes(number, &span));
        } else {
            self.records.copy_to(0, WireType::LEN, writer);
        }
    }
}
