//! The still encoded elements of a repeated field.

use crate::wire::reader::{Reader, Record, WireType};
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
    #[inline]
    pub fn count(&self) -> usize {
        self.state & !GAPS
    }

    #[inline]
    pub fn has_gaps(&self) -> bool {
        self.state & GAPS != 0
    }

    #[inline]
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Adds the next `count` records of the input that all earlier ones came from.
    #[inline(always)] // "read every node"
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
    #[inline(always)] // "read every node"
    pub fn include_row(
        &mut self,
        input: &Span,
        from: &[u8],
        wanted: impl Fn(&[u8]) -> bool,
    ) -> usize {
        // No valid record starts with a zero.
        let tag = Some(from[0]).filter(|tag| *tag < 0x80).unwrap_or(0);
        let (mut reader, mut count) = (Reader::new(from), 0);
        while let mut next = reader
            && wanted(next.next_payload())
        {
            (reader, count) = (next, count + 1);
            if reader.rest().first() != Some(&tag) {
                break;
            }
        }
        let size = reader.since(from).len();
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

    #[inline]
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
                .for_each(|record| self.span.extend(record.encoded));
        } else {
            self.span.extend(&other.span);
        }
        self.state += other.count();
    }

    /// Removes the length-delimited record at `offset`, from records that have no gaps. Unless it
    /// is the first or the last, that copies the others.
    pub fn remove(&mut self, offset: usize) {
        let (before, after) = self.span.split_at(offset);
        let after = &after[self.at(offset).0.len()..];
        self.span = match (before, after) {
            ([], []) => Span::EMPTY,
            (rest, []) | ([], rest) => self.span.share(rest),
            _ => {
                let mut joined = Span::with_capacity(before.len() + after.len());
                joined.extend(before);
                joined.extend(after);
                joined.in_form(self.span.form())
            }
        };
        self.state -= 1;
    }

    /// The field's records from `offset` on: the length-delimited ones, and those of `wire_type`.
    #[inline]
    pub fn iter(&self, offset: usize, wire_type: WireType) -> impl Iterator<Item = Record<'_>> {
        let number = self.has_gaps().then(|| self.number());
        crate::wire::records(&self.span[offset..]).filter(move |record| {
            number.is_none_or(|number| {
                record.number == number
                    && (record.wire_type == WireType::LEN || record.wire_type == wire_type)
            })
        })
    }

    #[cold]
    fn number(&self) -> u32 {
        Reader::new(&self.span).tag().expect("validated input").0
    }

    /// The length-delimited record that starts at `offset`, and its payload.
    #[inline]
    pub fn at(&self, offset: usize) -> (&[u8], &[u8]) {
        let from = &self.span[offset..];
        let mut reader = Reader::new(from);
        let payload = reader.next_payload();
        (reader.since(from), payload)
    }

    /// The offset of the first length-delimited record of the field from `offset` on.
    #[inline]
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
        next.map_or(self.span.len(), |record| {
            self.span.offset_of(record.encoded)
        })
    }

    /// The contents of each length-delimited record from `offset` on.
    #[inline]
    pub fn payloads(&self, mut offset: usize) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || self.next_payload(&mut offset))
    }

    #[inline(always)] // "read every node"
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
            .for_each(|record| writer.copy(&self.span, record.encoded));
    }
}
