//! Encoding in one pass: lengths are patched in afterwards, and large spans are only referred to.

use super::depth::Depth;
use super::error::EncodeError;
use super::reader::{MAX_FIELD_SIZE, WireType};
use super::scalar::Scalar;
use super::span::Span;
use crate::schema::Kind;

/// Spans from this size up are copied once, into the final output.
const LARGE: usize = 2048;

pub struct Writer {
    buffer: Vec<u8>,
    /// Large spans, each with the position in `buffer` where it belongs.
    large: Vec<(usize, Span)>,
    large_len: usize,
    canonical: bool,
    depth: Depth,
    /// The derived `encode_raw` cannot fail, so a failure waits here.
    failure: Option<EncodeError>,
}

impl Writer {
    /// Lends an empty writer. A canonical one encodes everything afresh, as upb's deterministic
    /// mode does. Any other copies what was not changed.
    #[inline]
    pub fn with<R>(canonical: bool, write: impl FnOnce(&mut Self) -> R) -> R {
        write(&mut Self {
            buffer: Vec::with_capacity(512),
            large: Vec::new(),
            large_len: 0,
            canonical,
            depth: Depth::MAX,
            failure: None,
        })
    }

    #[inline]
    pub(crate) fn is_canonical(&self) -> bool {
        self.canonical
    }

    #[inline]
    fn len(&self) -> usize {
        self.buffer.len() + self.large_len
    }

    /// The size of the output, or why there is none.
    #[inline]
    pub fn size(&self) -> Result<usize, EncodeError> {
        self.failure.map_or(Ok(self.len()), Err)
    }

    /// Passes the output to `sink`, piece by piece.
    #[inline]
    pub fn for_each_piece(&self, mut sink: impl FnMut(&[u8])) {
        let mut done = 0;
        for (position, span) in &self.large {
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

    #[inline(always)]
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

    #[inline(always)]
    pub(crate) fn tag(&mut self, number: u32, wire_type: WireType) {
        self.varint(u64::from(number << 3 | u32::from(wire_type.0)));
    }

    /// Writes `part`, a slice of `whole`, as it is.
    #[inline(always)]
    pub(crate) fn copy(&mut self, whole: &Span, part: &[u8]) {
        if part.len() < LARGE {
            self.buffer.extend_from_slice(part);
        } else {
            self.refer_to(whole, part);
        }
    }

    #[inline(never)]
    fn refer_to(&mut self, whole: &Span, part: &[u8]) {
        self.large.push((self.buffer.len(), whole.share(part)));
        self.large_len += part.len();
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Writes a stored number without a tag.
    #[inline(always)]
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

    #[inline(always)]
    pub(crate) fn number(&mut self, number: u32, kind: Kind, bits: u64) {
        if kind.wire_type() == WireType::VARINT {
            return self.varint_field(number, kind.raw(bits));
        }
        self.tag(number, kind.wire_type());
        self.value(kind, bits);
    }

    /// Starts a length-delimited field whose size is known.
    #[inline(always)]
    pub(crate) fn length(&mut self, number: u32, len: usize) {
        self.tag(number, WireType::LEN);
        self.check_size(len);
        self.varint(len as u64);
    }

    #[inline(never)]
    pub(crate) fn bytes(&mut self, number: u32, span: &Span) {
        match (number, span.len()) {
            (..16, len @ ..0x80) => self.raw(&[(number << 3) as u8 | WireType::LEN.0, len as u8]),
            (_, len) => self.length(number, len),
        }
        self.copy(span, span);
    }

    pub(crate) fn scalar(&mut self, number: u32, kind: Kind, value: &Scalar) {
        match value {
            Scalar::Number(bits) => self.number(number, kind, *bits),
            Scalar::Bytes(span) => self.bytes(number, span),
        }
    }

    #[inline]
    fn check_size(&mut self, len: usize) {
        if len > MAX_FIELD_SIZE {
            self.failure = Some(EncodeError::TooLarge);
        }
    }

    /// Writes a length-delimited field around whatever `contents` writes.
    #[inline]
    pub(crate) fn delimited(&mut self, number: u32, contents: impl FnOnce(&mut Self)) {
        self.tag(number, WireType::LEN);
        self.length_prefixed(contents);
    }

    /// Writes whatever `contents` writes, after its length.
    #[inline]
    pub fn length_prefixed(&mut self, contents: impl FnOnce(&mut Self)) {
        self.buffer.push(0);
        let (position, start, first_large) = (self.buffer.len(), self.len(), self.large.len());
        contents(self);
        match self.len() - start {
            len @ ..0x80 => self.buffer[position - 1] = len as u8,
            len => self.patch_long_length(position, len, first_large),
        }
    }

    #[inline(never)]
    fn patch_long_length(&mut self, position: usize, len: usize, first_large: usize) {
        self.check_size(len);
        let (end, width) = (self.buffer.len(), varint_len(len as u64));
        self.buffer.extend_from_slice(&[0; 9]);
        self.buffer.truncate(end + width - 1);
        self.buffer.copy_within(position..end, position + width - 1);
        fill_varint(&mut self.buffer[position - 1..][..width], len);
        for (position, _) in &mut self.large[first_large..] {
            *position += width - 1;
        }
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

#[inline(always)]
pub fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// Writes `value` into `room`, whose size is its [`varint_len`].
#[inline(always)]
pub fn fill_varint(room: &mut [u8], value: usize) {
    let width = room.len();
    for (index, byte) in room.iter_mut().enumerate() {
        *byte = (value >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < width) << 7;
    }
}

#[cfg(test)]
mod tests {
    use super::{Writer, varint_len};
    use crate::wire::reader::Reader;

    #[test]
    fn varints_around_every_power_of_two_read_back() {
        for value in (0..64).flat_map(|bit| [(1_u64 << bit) - 1, 1 << bit, u64::MAX >> bit]) {
            Writer::with(false, |writer| {
                writer.varint(value);
                assert_eq!(writer.buffer.len(), varint_len(value));
                assert_eq!(Reader::new(&writer.buffer).varint().ok(), Some(value));
            });
        }
    }
}
