//! String and bytes fields.

use std::cell::OnceCell;
use std::ops::Deref;

use smallvec::SmallVec;

use super::Many;
use super::records::Records;
use crate::wire::{Span, WireType, Writer};

/// A string or bytes field; `None` while unset.
#[derive(Default)]
pub struct Text(pub Option<Span>);

impl Text {
    #[inline(always)]
    pub fn new() -> Self {
        Self(None)
    }

    #[inline(never)]
    pub(in crate::tree) fn take(&mut self, input: &Span, payload: &[u8]) {
        self.0 = Some(input.share(payload));
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// The derive compares a field with `""` or `b""` to see whether to write it.
impl<T: AsRef<[u8]> + ?Sized> PartialEq<&T> for Text {
    #[inline(always)]
    fn eq(&self, other: &&T) -> bool {
        **self == *other.as_ref()
    }
}

type Spans = SmallVec<[Span; 4]>;

/// A repeated string or bytes field.
#[derive(Default)]
pub struct Texts {
    /// Emptied by the first change.
    records: Records,
    values: OnceCell<Box<Spans>>,
}

impl Many for Texts {
    #[inline(always)]
    fn clear(&mut self) {
        self.records.clear();
        self.values.take();
    }
}

impl Texts {
    #[inline]
    pub fn len(&self) -> usize {
        self.values
            .get()
            .map_or(self.records.count(), |it| it.len())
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
        let indexed = self.values.get().map(|it| it.iter().map(|span| &**span));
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
            values.extend(self.payloads().map(|it| self.records.span().share(it)));
            values
        })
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

    #[inline(always)]
    pub(in crate::tree) fn take(&mut self, input: &Span, from: &[u8]) -> usize {
        self.records.include_all(input, from)
    }

    pub(in crate::tree) fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            (self.records, self.values) = (other.records.compact(), OnceCell::new());
        } else {
            self.edit().extend(
                other
                    .payloads()
                    .map(|it| other.records.span().share(it).compact()),
            );
        }
    }

    #[inline(always)]
    pub(in crate::tree) fn encode(&self, number: u32, writer: &mut Writer) {
        if !self.is_empty() {
            self.write(number, writer);
        }
    }

    #[inline(never)]
    fn write(&self, number: u32, writer: &mut Writer) {
        if self.records.count() == 0 {
            self.values().iter().for_each(|it| writer.bytes(number, it));
        } else if writer.is_canonical() {
            (self.payloads()).for_each(|it| writer.bytes(number, &self.records.span().share(it)));
        } else {
            self.records.copy_to(0, WireType::LEN, writer);
        }
    }
}
