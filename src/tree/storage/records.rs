//! The still encoded elements of a repeated field.

use crate::wire::reader::{Payload, Reader, Record, WireType};
use crate::wire::{Span, Writer};

/// The bytes from a field's first record to the end of its last, and how many records it has.
#[derive(Default)]
pub(super) struct Records {
    span: Span,
    /// The count, and [`GAPS`].
    state: usize,
}

/// Set where records of other fields lie in between.
const GAPS: usize = 1 << (usize::BITS - 1);

impl Records {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.state & !GAPS
    }

    #[inline(always)]
    pub fn has_gaps(&self) -> bool {
        self.state & GAPS != 0
    }

    #[inline(always)]
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Adds the next `count` records of the input that all earlier ones came from.
    #[inline(always)]
    pub fn include(&mut self, input: &Span, records: &[u8], count: usize) {
        if self.state == 0 {
            self.span = input.share(records);
        } else {
            if self.span.as_ptr_range().end != records.as_ptr() {
                self.state |= GAPS;
            }
            self.span.stretch(input, records);
        }
        self.state += count;
    }

    /// Adds the length-delimited record that `from` starts with and its like right after it, as
    /// long as their payloads are `wanted`. Returns their size.
    #[inline(always)]
    pub fn include_row(
        &mut self,
        input: &Span,
        from: &[u8],
        wanted: impl Fn(&[u8]) -> bool,
    ) -> usize {
        let tag = from.first().filter(|it| **it < 0x80);
        let (mut rest, mut count) = (from, 0);
        while let (record, payload) = split(rest)
            && wanted(payload)
        {
            (rest, count) = (&rest[record.len()..], count + 1);
            if tag.is_none() || rest.first() != tag {
                break;
            }
        }
        let size = from.len() - rest.len();
        if count != 0 {
            self.include(input, &from[..size], count);
        }
        size
    }

    /// [`Self::include_row`], for a field that wants every payload.
    #[inline(never)]
    pub fn include_all(&mut self, input: &Span, from: &[u8]) -> usize {
        self.include_row(input, from, |_| true)
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.span.clear();
        self.state = 0;
    }

    /// The same records, keeping little else alive.
    pub fn compact(&self) -> Self {
        Self {
            span: self.span.clone().compact(),
            state: self.state,
        }
    }

    /// Adds a copy of the length-delimited records of `other`.
    pub fn extend(&mut self, other: &Self) {
        if other.has_gaps() {
            other
                .iter(0, WireType::LEN)
                .for_each(|it| self.span.extend(it.encoded));
        } else {
            self.span.extend(&other.span);
        }
        self.state += other.count();
    }

    /// The field's records from `offset` on: the length-delimited ones, and those of `wire_type`.
    #[inline(always)]
    pub fn iter(&self, offset: usize, wire_type: WireType) -> impl Iterator<Item = Record<'_>> {
        let number = self.has_gaps().then(|| self.number());
        crate::wire::records(&self.span[offset..]).filter(move |it| {
            number.is_none_or(|number| {
                it.number == number && (it.wire_type == WireType::LEN || it.wire_type == wire_type)
            })
        })
    }

    #[cold]
    fn number(&self) -> u32 {
        Reader::new(&self.span).tag().expect("validated input").0
    }

    /// The length-delimited record that starts at `offset`, and its payload.
    #[inline(always)]
    pub fn at(&self, offset: usize) -> (&[u8], &[u8]) {
        split(&self.span[offset..])
    }

    /// The offset of the first length-delimited record of the field from `offset` on.
    #[inline(always)]
    pub fn seek(&self, offset: usize) -> usize {
        if self.has_gaps() {
            self.skip_gap(offset)
        } else {
            offset
        }
    }

    #[inline(never)]
    fn skip_gap(&self, offset: usize) -> usize {
        let next = self.iter(offset, WireType::LEN).next();
        next.map_or(self.span.len(), |it| self.span.offset_of(it.encoded))
    }

    /// The contents of each length-delimited record from `offset` on.
    #[inline]
    pub fn payloads(&self, mut offset: usize) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || self.next_payload(&mut offset))
    }

    #[inline(always)]
    pub fn next_payload(&self, offset: &mut usize) -> Option<&[u8]> {
        if *offset == self.span.len() {
            return None;
        }
        *offset = self.seek(*offset);
        let (record, payload) = self.at(*offset);
        *offset += record.len();
        Some(payload)
    }

    /// Writes the records from `offset` on as they are.
    #[inline(never)]
    pub fn copy_to(&self, offset: usize, wire_type: WireType, writer: &mut Writer) {
        if self.has_gaps() {
            self.copy_each(offset, wire_type, writer);
        } else {
            writer.copy(&self.span, &self.span[offset..]);
        }
    }

    #[cold]
    #[inline(never)]
    fn copy_each(&self, offset: usize, wire_type: WireType, writer: &mut Writer) {
        self.iter(offset, wire_type)
            .for_each(|it| writer.copy(&self.span, it.encoded));
    }
}

impl<'a> Record<'a> {
    /// The payload of a record that is known to be length-delimited.
    #[inline(always)]
    pub(super) fn bytes(&self) -> &'a [u8] {
        match self.payload {
            Payload::Bytes(bytes) => bytes,
            Payload::Number(_) => unreachable!("a length-delimited record"),
        }
    }
}

/// The length-delimited record that `bytes` start with, and its payload.
#[inline(always)]
fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (header, len) = match *bytes {
        [..0x80, len @ ..0x40, ..] => (2, usize::from(len)),
        // Without a branch between lengths of one byte and of two, since nodes have both.
        [tag, low, high, ..] if tag | low & high < 0x80 => {
            let long = usize::from(low >> 7);
            (
                2 + long,
                usize::from(low & 0x7f) | (usize::from(high) * long) << 7,
            )
        }
        _ => long_header(bytes),
    };
    let payload = &bytes[header..][..len];
    (&bytes[..header + len], payload)
}

/// The size of a length-delimited record's tag and length, and the length.
#[inline(never)]
fn long_header(record: &[u8]) -> (usize, usize) {
    let mut reader = Reader::new(record);
    let payload = reader
        .tag()
        .and_then(|_| reader.delimited())
        .expect("validated input");
    (reader.since(record).len() - payload.len(), payload.len())
}
