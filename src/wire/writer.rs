//! Encoding in one pass: lengths are patched in afterwards, and large spans are only referred to.

use super::depth::Depth;
use super::error::{EncodeError, Oversized};
use super::reader::{MAX_FIELD_SIZE, WireType};
use super::scalar::{Kind, Scalar};
use super::span::Span;

/// Spans from this size up are copied once, into the final output.
const LARGE: usize = 2048;
/// From this size up, contents are not moved to make room for their length. Deep nesting around a
/// large value would otherwise move it at every level.
const UNMOVED: usize = 16 << 10;

pub struct Writer {
    buffer: Vec<u8>,
    /// Large spans and the tails of long lengths, in order, each with its position in `buffer`.
    inserts: Vec<(usize, Span)>,
    inserted: usize,
    canonical: bool,
    depth: Depth,
    /// The derived `encode_raw` cannot fail, so a failure waits here.
    failure: Option<EncodeError>,
}

/// A point in the output.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    position: usize,
    inserted: usize,
}

impl Writer {
    /// A canonical writer encodes everything afresh, as upb's deterministic mode does. Any other
    /// copies what was not changed.
    #[inline]
    pub fn new(canonical: bool, capacity: usize) -> Self {
        Self {
            buffer: Vec::with_capacity(capacity),
            inserts: Vec::new(),
            inserted: 0,
            canonical,
            depth: Depth::MAX,
            failure: None,
        }
    }

    /// Lends an empty writer.
    #[inline]
    pub fn with<R>(canonical: bool, write: impl FnOnce(&mut Self) -> R) -> R {
        write(&mut Self::new(canonical, 512))
    }

    #[inline]
    pub(crate) fn is_canonical(&self) -> bool {
        self.canonical
    }

    /// The size of the output, or why there is none.
    #[inline]
    pub fn size(&self) -> Result<usize, EncodeError> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(self.buffer.len() + self.inserted),
        }
    }

    #[inline]
    pub(crate) fn failure_mut(&mut self) -> Option<&mut EncodeError> {
        self.failure.as_mut()
    }

    /// Passes the output to `sink`, piece by piece.
    #[inline]
    pub fn for_each_piece(&self, mut sink: impl FnMut(&[u8])) {
        let mut done = 0;
        for (position, span) in &self.inserts {
            sink(&self.buffer[done..*position]);
            sink(span);
            done = *position;
        }
        sink(&self.buffer[done..]);
    }

    pub fn to_span(&self) -> Result<Span, EncodeError> {
        let mut span = Span::with_capacity(self.size()?);
        self.for_each_piece(|piece| span.extend(piece));
        Ok(span)
    }

    /// Whether `write` gives exactly `expected`. Leaves the writer empty, as it must be at first.
    pub(crate) fn would_write(&mut self, expected: &[u8], write: impl FnOnce(&mut Self)) -> bool {
        write(self);
        let (mut same, mut rest) = (self.size() == Ok(expected.len()), expected);
        self.for_each_piece(|piece| {
            same = same && rest.split_off(..piece.len()) == Some(piece);
        });
        self.rewind(Mark::default());
        self.failure = None;
        same
    }

    /// The output, put together in place.
    pub fn into_bytes(mut self) -> Result<Vec<u8>, EncodeError> {
        let (mut end, size) = (self.buffer.len(), self.size()?);
        self.buffer.reserve_exact(self.inserted);
        self.buffer.resize(size, 0);
        for (position, span) in self.inserts.iter().rev() {
            let moved = position + self.inserted;
            self.buffer.copy_within(*position..end, moved);
            self.buffer[moved - span.len()..moved].copy_from_slice(span);
            (end, self.inserted) = (*position, self.inserted - span.len());
        }
        Ok(self.buffer)
    }

    #[inline]
    pub fn varint(&mut self, value: u64) {
        if value < 0x80 {
            self.buffer.push(value as u8);
        } else {
            self.long_varint(value);
        }
    }

    /// Spreads the bits in a register, since gathering single bytes from memory would stall.
    #[inline(never)]
    fn long_varint(&mut self, value: u64) {
        if value < 1 << 14 {
            return self.raw(&[value as u8 | 0x80, (value >> 7) as u8]);
        }
        let len = varint_len(value);
        let halves = value & 0x0fff_ffff | (value & 0x00ff_ffff_f000_0000) << 4;
        let quarters = halves & 0x0000_3fff_0000_3fff | (halves & 0x0fff_c000_0fff_c000) << 2;
        let bytes = quarters & 0x007f_007f_007f_007f | (quarters & 0x3f80_3f80_3f80_3f80) << 1;
        let continued = 0x8080_8080_8080_8080_u64 >> (8 * (9 - len.min(9)));
        let end = self.buffer.len() + len;
        self.buffer
            .extend_from_slice(&(bytes | continued).to_le_bytes());
        if len > 8 {
            self.buffer.extend_from_slice(&[(value >> 56) as u8, 1]);
        }
        self.buffer.truncate(end);
    }

    #[inline]
    pub(crate) fn tag(&mut self, number: u32, wire_type: WireType) {
        self.varint(u64::from(number << 3 | u32::from(wire_type.0)));
    }

    /// Writes `part`, a slice of `whole`, as it is.
    #[inline]
    pub(crate) fn copy(&mut self, whole: &Span, part: &[u8]) {
        if part.len() < LARGE {
            self.buffer.extend_from_slice(part);
        } else {
            self.refer_to(whole, part);
        }
    }

    #[inline(never)]
    fn refer_to(&mut self, whole: &Span, part: &[u8]) {
        self.inserts.push((self.buffer.len(), whole.share(part)));
        self.inserted += part.len();
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Writes a stored number without a tag.
    #[inline]
    pub(crate) fn value(&mut self, kind: Kind, bits: u64) {
        match kind.wire_type() {
            WireType::FIXED32 => self.raw(&(bits as u32).to_le_bytes()),
            WireType::FIXED64 => self.raw(&bits.to_le_bytes()),
            _ => self.varint(kind.raw(bits)),
        }
    }

    /// Not inlined: the derived code has a call for each field, and most are skipped.
    #[inline(never)]
    pub(crate) fn varint_field(&mut self, number: u32, raw: u64) {
        if number < 16 && raw < 0x80 {
            return self.raw(&[(number << 3) as u8, raw as u8]);
        }
        self.tag(number, WireType::VARINT);
        self.varint(raw);
    }

    #[inline]
    pub(crate) fn number(&mut self, number: u32, kind: Kind, bits: u64) {
        if kind.wire_type() == WireType::VARINT {
            return self.varint_field(number, kind.raw(bits));
        }
        self.tag(number, kind.wire_type());
        self.value(kind, bits);
    }

    /// Starts a length-delimited field whose size is known.
    #[inline]
    pub(crate) fn length(&mut self, number: u32, len: usize) {
        if number < 16 && len < 0x80 {
            self.raw(&[(number << 3) as u8 | WireType::LEN.0, len as u8]);
        } else {
            self.long_header(number, len);
        }
    }

    #[inline(never)]
    fn long_header(&mut self, number: u32, len: usize) {
        self.tag(number, WireType::LEN);
        self.varint(len as u64);
        self.check_size(number, self.buffer.len(), len);
    }

    #[inline(never)]
    pub(crate) fn bytes(&mut self, number: u32, span: &Span) {
        self.length(number, span.len());
        self.copy(span, span);
    }

    pub(crate) fn scalar(&mut self, number: u32, kind: Kind, value: &Scalar) {
        match value {
            Scalar::Number(bits) => self.number(number, kind, *bits),
            Scalar::Bytes(span) => self.bytes(number, span),
        }
    }

    #[inline]
    fn check_size(&mut self, number: u32, position: usize, size: usize) {
        if size > MAX_FIELD_SIZE {
            self.note_oversized(number, position, size);
        }
    }

    /// The fields around one that is too large are so too, which is how its path comes together.
    #[cold]
    fn note_oversized(&mut self, number: u32, position: usize, size: usize) {
        match &mut self.failure {
            Some(EncodeError::TooLarge(inner)) if position <= inner.position => {
                inner.numbers.push(number);
            }
            Some(_) => {}
            None => {
                self.failure = Some(EncodeError::TooLarge(Box::new(Oversized {
                    name: "a field".into(),
                    size,
                    numbers: vec![number],
                    position,
                })));
            }
        }
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            position: self.buffer.len(),
            inserted: self.inserted,
        }
    }

    /// How many inserts there were at `mark`.
    fn inserts_before(&self, mark: Mark) -> usize {
        let (mut count, mut inserted) = (self.inserts.len(), self.inserted);
        while inserted != mark.inserted {
            count -= 1;
            inserted -= self.inserts[count].1.len();
        }
        count
    }

    /// Takes back all that was written since `mark`.
    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.inserts.truncate(self.inserts_before(mark));
        self.buffer.truncate(mark.position);
        self.inserted = mark.inserted;
    }

    /// Starts a length-delimited field whose size is not known yet. Gives the start of its contents.
    #[inline]
    pub(crate) fn open(&mut self, number: u32) -> Mark {
        self.length(number, 0);
        self.mark()
    }

    /// Ends the field that was opened last.
    #[inline]
    pub(crate) fn close(&mut self, number: u32, start: Mark) {
        match self.buffer.len() - start.position + (self.inserted - start.inserted) {
            len @ ..0x80 => self.buffer[start.position - 1] = len as u8,
            len => self.patch_long_length(number, start, len),
        }
    }

    /// Takes back the field that was opened last, with all that it holds.
    pub(crate) fn abandon(&mut self, number: u32, start: Mark) {
        let position = start.position - 1 - varint_len(u64::from(number) << 3);
        self.rewind(Mark { position, ..start });
    }

    /// Where the contents of an open string can be appended.
    #[inline]
    pub(crate) fn tail(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// The contents of an open string.
    #[inline]
    pub(crate) fn since(&self, start: Mark) -> &[u8] {
        &self.buffer[start.position..]
    }

    /// Writes a length-delimited field around whatever `contents` writes.
    #[inline]
    pub(crate) fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self)) {
        let start = self.open(number);
        contents(self);
        self.close(number, start);
    }

    /// Writes whatever `contents` writes, after its length.
    #[inline]
    pub fn length_prefixed(&mut self, contents: impl FnOnce(&mut Self)) {
        self.buffer.push(0);
        let start = self.mark();
        contents(self);
        self.close(0, start);
    }

    /// The byte before `start` takes the length's lowest seven bits, and the rest needs room.
    #[inline(never)]
    fn patch_long_length(&mut self, number: u32, start: Mark, len: usize) {
        let (position, end) = (start.position, self.buffer.len());
        self.buffer[position - 1] = len as u8 | 0x80;
        self.varint(len as u64 >> 7);
        if len < UNMOVED && self.inserted == start.inserted {
            let high = self.buffer[end];
            self.buffer.copy_within(position..end, position + 1);
            self.buffer[position] = high;
            return;
        }
        let rest = Span::copy_of(&self.buffer[end..]);
        self.buffer.truncate(end);
        let index = self.inserts_before(start);
        self.inserted += rest.len();
        self.inserts.insert(index, (position, rest));
        self.check_size(number, position, len);
    }

    /// Writes a submessage, whose fields `contents` writes.
    #[inline]
    pub fn message(&mut self, number: u32, contents: impl FnOnce(&mut Self)) {
        let outer = self.depth;
        let written = outer.descend(|depth| {
            self.depth = depth;
            self.delimited(number, contents);
        });
        self.depth = outer;
        if written.is_none() {
            self.failure = Some(EncodeError::TooDeep);
        }
    }
}

#[inline]
pub fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

#[cfg(test)]
mod tests {
    use super::{Span, Writer, varint_len};
    use crate::wire::reader::Reader;

    #[test]
    fn nested_lengths_of_every_width_read_back() {
        for size in [0, 125, 126, 127, 2048, 16_379, 16_380, 16_384, 1 << 21] {
            let value = Span::copy_of(&vec![7; size]);
            for shared in [false, true] {
                let mut writer = Writer::new(false, 0);
                writer.delimited(1, |writer| {
                    writer.delimited(20, |writer| match shared {
                        true => writer.copy(&value, &value),
                        false => writer.raw(&value),
                    });
                    let start = writer.open(3);
                    writer.bytes(4, &value);
                    writer.abandon(3, start);
                });
                let gathered = writer.to_span().unwrap();
                assert_eq!(writer.into_bytes().unwrap(), *gathered);
                let inner = Reader::new(&gathered).next_payload();
                let mut reader = Reader::new(inner);
                assert_eq!(reader.next_payload(), &*value);
                assert!(reader.is_empty());
            }
        }
    }

    #[test]
    fn varints_around_every_power_of_two_read_back() {
        for value in (0..64).flat_map(|bit| [(1_u64 << bit) - 1, 1 << bit, u64::MAX >> bit]) {
            Writer::with(false, |writer| {
                writer.varint(value);
                assert_eq!(writer.buffer.len(), varint_len(value));
                assert_eq!(Reader::new(&writer.buffer).varint().ok(), Some(value));
                writer.raw(&[0xff; 10]);
                assert_eq!(Reader::new(&writer.buffer).varint().ok(), Some(value));
            });
        }
    }
}
