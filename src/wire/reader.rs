//! Tags, varints and records, accepted exactly as upb accepts them.

use super::depth::Depth;
use super::error::{Cause, Fault};

/// The continuation bit of each byte of a word.
pub(crate) const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// The most bytes that one length-delimited field may hold.
pub const MAX_FIELD_SIZE: usize = i32::MAX as usize - 1;

/// The low three bits of a tag. Invalid ones match no field, and are refused as unknown fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WireType(pub u8);

impl WireType {
    pub const VARINT: Self = Self(0);
    pub const FIXED64: Self = Self(1);
    pub const LEN: Self = Self(2);
    pub const START_GROUP: Self = Self(3);
    pub const END_GROUP: Self = Self(4);
    pub const FIXED32: Self = Self(5);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload<'a> {
    Number(u64),
    /// The contents of a length-delimited field, or the records inside a group.
    Bytes(&'a [u8]),
}

/// One occurrence of a field on the wire.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub number: u32,
    pub wire_type: WireType,
    pub payload: Payload<'a>,
    /// The whole record, tag included.
    pub encoded: &'a [u8],
}

/// The records of a message, up to the first that is malformed.
#[inline]
pub fn records(bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    let mut reader = Reader::new(bytes);
    std::iter::from_fn(move || {
        if reader.is_empty() {
            None
        } else {
            reader.record().ok()
        }
    })
}

/// The number, and what there is of the payload, of a length-delimited record that stops early.
pub fn cut_off_record(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let mut reader = Reader::new(bytes);
    let (number, wire_type) = reader.tag().ok()?;
    (wire_type == WireType::LEN && reader.length().is_ok()).then_some((number, reader.rest))
}

/// The length that `bytes` start with, as before a message in a stream. `None` if they stop inside
/// it.
pub fn length_prefix(bytes: &[u8]) -> Result<Option<usize>, Cause> {
    match Reader::new(bytes).length() {
        Ok(len) => Ok(Some(len)),
        Err(_) if bytes.len() < 5 && bytes.iter().all(|byte| *byte >= 0x80) => Ok(None),
        Err(_) => Err(Cause::BadLength),
    }
}

/// The slow paths take the slice by value, so that a reader can live in registers.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// What was read since the reader stood at `earlier`.
    #[inline]
    pub fn since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// Only the commonest case is inline, which keeps each arm of `merge_field` small.
    #[inline(always)] // "read every node"
    pub fn varint(&mut self) -> Result<u64, Fault> {
        if let [byte @ ..0x80, ref rest @ ..] = *self.rest {
            self.rest = rest;
            return Ok(byte.into());
        }
        let (value, len) = long_varint(self.rest);
        self.rest = self
            .rest
            .get(len..)
            .ok_or_else(|| varint_fault(self.rest, &Cause::LongVarint))?;
        Ok(value)
    }

    /// A tag or a length: five bytes at most.
    #[inline(always)] // "read every node"
    fn varint32(&mut self, max: u32, cause: &'static Cause) -> Result<u32, Fault> {
        if let [byte @ ..0x80, ref rest @ ..] = *self.rest {
            self.rest = rest;
            return Ok(byte.into());
        }
        let (value, len) = long_varint32(self.rest, max);
        self.rest = self
            .rest
            .get(len..)
            .ok_or_else(|| varint_fault(self.rest, cause))?;
        Ok(value)
    }

    #[inline]
    pub fn tag(&mut self) -> Result<(u32, WireType), Fault> {
        let tag = self.varint32(u32::MAX, &Cause::BadTag)?;
        Ok((tag >> 3, WireType(tag as u8 & 7)))
    }

    #[inline]
    fn take(&mut self, len: usize, field: *const u8) -> Result<&'a [u8], Fault> {
        let Some((taken, rest)) = self.rest.split_at_checked(len) else {
            return Err(truncated(len - self.rest.len(), field));
        };
        self.rest = rest;
        Ok(taken)
    }

    #[inline(always)] // "read every node"
    pub fn delimited(&mut self) -> Result<&'a [u8], Fault> {
        let start = self.rest.as_ptr();
        let len = self.length()?;
        self.take(len, start)
    }

    #[inline]
    pub(super) fn length(&mut self) -> Result<usize, Fault> {
        Ok(self.varint32(MAX_FIELD_SIZE as u32, &Cause::BadLength)? as usize)
    }

    /// A varint or a fixed-width number.
    #[inline(always)] // "read every node"
    pub fn number(&mut self, wire_type: WireType) -> Result<u64, Fault> {
        let width = match wire_type {
            WireType::FIXED32 => 4,
            WireType::FIXED64 => 8,
            _ => return self.varint(),
        };
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.take(width, self.rest.as_ptr())?);
        Ok(u64::from_le_bytes(bytes))
    }

    /// What follows the tag that was just read.
    #[inline]
    pub fn payload(&mut self, number: u32, wire_type: WireType) -> Result<Payload<'a>, Fault> {
        self.payload_within(number, wire_type, Depth::MAX)
    }

    #[inline]
    pub fn payload_within(
        &mut self,
        number: u32,
        wire_type: WireType,
        depth: Depth,
    ) -> Result<Payload<'a>, Fault> {
        let tag_end = self.rest.as_ptr().wrapping_sub(1);
        match wire_type {
            _ if number == 0 => Err(Fault::new(Cause::FieldZero, tag_end)),
            WireType::LEN => self.delimited().map(Payload::Bytes),
            WireType::VARINT => self.varint().map(Payload::Number),
            WireType::FIXED32 | WireType::FIXED64 => self.number(wire_type).map(Payload::Number),
            WireType::START_GROUP => {
                let (contents, rest) = group(self.rest, number, depth)?;
                self.rest = rest;
                Ok(Payload::Bytes(contents))
            }
            WireType::END_GROUP => Err(Fault::new(Cause::BadGroup, tag_end)),
            WireType(other) => Err(Fault::new(Cause::BadWireType(other), tag_end)),
        }
    }

    /// Reads the next tag if it is this one, in one or two bytes.
    #[inline(always)] // "read every node"
    pub fn eat_tag(&mut self, number: u32, wire_type: WireType) -> bool {
        let rest = match number << 3 | u32::from(wire_type.0) {
            tag @ ..0x80 => self.rest.strip_prefix(&[tag as u8]),
            tag @ 0x80..0x4000 => self
                .rest
                .strip_prefix(&[tag as u8 | 0x80, (tag >> 7) as u8]),
            _ => None,
        };
        rest.map(|rest| self.rest = rest).is_some()
    }

    /// Passes records of validated input for as long as their numbers are below `number`.
    #[inline(always)] // "sum costs"
    pub fn pass_below(&mut self, number: u32) {
        let short_tags_below = number.min(16) as u8 * 8;
        while let [tag, first, ref tail @ ..] = *self.rest
            && tag < short_tags_below
        {
            self.rest = match (WireType(tag & 7), first) {
                (WireType::LEN, ..0x80) => &tail[first.into()..],
                (WireType::VARINT, ..0x80) => tail,
                _ => after_record(self.rest),
            };
        }
        if number > 16 {
            self.rest = from_number(self.rest, number);
        }
    }

    /// The payload of the next record, which is known to be valid and length-delimited.
    #[inline(always)] // "read every node"
    pub fn next_payload(&mut self) -> &'a [u8] {
        let (header, len) = match *self.rest {
            [..0x80, len @ ..0x40, ..] => (2, usize::from(len)),
            // Without a branch between lengths of one byte and of two, since nodes have both.
            [tag, low, high, ..] if tag | low & high < 0x80 => {
                let long = usize::from(low >> 7);
                let high = usize::from(high) * long;
                (2 + long, usize::from(low & 0x7f) | high << 7)
            }
            _ => long_header(self.rest),
        };
        let (record, rest) = self.rest.split_at(header + len);
        self.rest = rest;
        &record[header..]
    }

    #[inline]
    pub fn record(&mut self) -> Result<Record<'a>, Fault> {
        let start = self.rest;
        let (number, wire_type) = self.tag()?;
        let payload = self.payload(number, wire_type)?;
        Ok(Record {
            number,
            wire_type,
            payload,
            encoded: self.since(start),
        })
    }
}

impl<'a> Record<'a> {
    /// The payload of a record that is known to be length-delimited.
    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        match self.payload {
            Payload::Bytes(bytes) => bytes,
            Payload::Number(_) => unreachable!("a length-delimited record"),
        }
    }
}

/// What follows the first of some validated records.
#[inline(never)]
fn after_record(bytes: &[u8]) -> &[u8] {
    let mut reader = Reader::new(bytes);
    match reader.tag().expect("validated input") {
        (_, WireType::VARINT) => {
            let last = reader.rest.iter().position(|byte| *byte < 0x80);
            &reader.rest[last.expect("validated input") + 1..]
        }
        (_, WireType::LEN) => {
            reader.delimited().expect("validated input");
            reader.rest
        }
        _ => {
            &bytes[records(bytes)
                .next()
                .expect("validated input")
                .encoded
                .len()..]
        }
    }
}

/// Validated records from the first whose number is `number` or more.
#[inline(never)]
fn from_number(mut bytes: &[u8], number: u32) -> &[u8] {
    while !bytes.is_empty() && Reader::new(bytes).tag().is_ok_and(|tag| tag.0 < number) {
        bytes = after_record(bytes);
    }
    bytes
}

/// The size of a valid length-delimited record's tag and length, and the length.
#[inline(never)]
fn long_header(record: &[u8]) -> (usize, usize) {
    let mut reader = Reader::new(record);
    let len = reader.tag().and_then(|_| reader.length());
    (reader.since(record).len(), len.expect("validated input"))
}

/// The low seven bits of each byte, end to end, up to the first byte that ends a varint.
#[inline(always)] // "read_profile"
pub(crate) fn gather(word: u64) -> u64 {
    let ends = !word & HIGH_BITS;
    let own = word & (ends ^ ends.wrapping_sub(1));
    let pairs = own & 0x007f_007f_007f_007f | (own & 0x7f00_7f00_7f00_7f00) >> 1;
    let fours = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    fours & 0x0fff_ffff | fours >> 32 << 28
}

/// The value and the length of a varint that has more than one byte. A malformed one has a length
/// past any slice.
#[inline(never)]
fn long_varint(bytes: &[u8]) -> (u64, usize) {
    const MALFORMED: (u64, usize) = (0, usize::MAX);
    if let [low, high @ ..0x80, ..] = *bytes {
        return (u64::from(low & 0x7f) | u64::from(high) << 7, 2);
    }
    let Some((word, rest)) = bytes.split_first_chunk() else {
        let mut value = 0;
        for (index, byte) in bytes.iter().enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if *byte < 0x80 {
                return (value, index + 1);
            }
        }
        return MALFORMED;
    };
    let word = u64::from_le_bytes(*word);
    match (!word & HIGH_BITS, rest) {
        (ends @ 1.., _) => (gather(word), ends.trailing_zeros() as usize / 8 + 1),
        // How unknown sizes and absent ports are written.
        (_, [0xff, 1, ..]) if word == u64::MAX => (word, 10),
        (_, &[ninth @ ..0x80, ..]) => (gather(word) | u64::from(ninth) << 56, 9),
        (_, &[ninth, tenth @ ..0x80, ..]) => {
            let top = u64::from(ninth & 0x7f | tenth << 7);
            (gather(word) | top << 56, 10)
        }
        _ => MALFORMED,
    }
}

#[inline(never)]
fn long_varint32(bytes: &[u8], max: u32) -> (u32, usize) {
    if let [low, high @ ..0x80, ..] = *bytes {
        return (u32::from(low & 0x7f) | u32::from(high) << 7, 2);
    }
    match long_varint(bytes) {
        (value, len @ ..=5) if value <= max.into() => (value as u32, len),
        _ => (0, usize::MAX),
    }
}

#[cold]
#[inline(never)]
fn varint_fault(bytes: &[u8], otherwise: &Cause) -> Fault {
    let cut_short = bytes.len() < 10 && bytes.iter().all(|byte| *byte >= 0x80);
    Fault::new(
        if cut_short {
            Cause::TruncatedVarint
        } else {
            *otherwise
        },
        bytes.as_ptr(),
    )
}

#[cold]
#[inline(never)]
fn truncated(missing: usize, field: *const u8) -> Fault {
    Fault::new(Cause::Truncated(missing), field)
}

/// Splits what follows a start-group tag into the group's contents and what follows its end tag.
#[cold]
#[inline(never)]
fn group(bytes: &[u8], number: u32, depth: Depth) -> Result<(&[u8], &[u8]), Fault> {
    let tag_end = bytes.as_ptr().wrapping_sub(1);
    let found = depth.descend(|depth| {
        let mut reader = Reader::new(bytes);
        while !reader.is_empty() {
            let contents = reader.since(bytes);
            let (inner, wire_type) = reader.tag()?;
            if (inner, wire_type) == (number, WireType::END_GROUP) {
                return Ok((contents, reader.rest));
            }
            reader.payload_within(inner, wire_type, depth)?;
        }
        Err(Fault::new(Cause::BadGroup, tag_end))
    });
    found.unwrap_or_else(|| Err(Fault::new(Cause::TooDeep, tag_end)))
}
