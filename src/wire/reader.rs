//! Tags, varints and records, accepted exactly as upb accepts them.

use super::depth::Depth;
use super::error::{Cause, Fault};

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
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// What was read since the reader stood at `earlier`.
    #[inline(always)]
    pub fn since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// Only the commonest case is inline, which keeps each arm of `merge_field` small.
    #[inline(always)]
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
    #[inline(always)]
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

    #[inline(always)]
    pub fn tag(&mut self) -> Result<(u32, WireType), Fault> {
        let tag = self.varint32(u32::MAX, &Cause::BadTag)?;
        Ok((tag >> 3, WireType(tag as u8 & 7)))
    }

    #[inline(always)]
    fn take(&mut self, len: usize, field: *const u8) -> Result<&'a [u8], Fault> {
        let Some((taken, rest)) = self.rest.split_at_checked(len) else {
            return Err(truncated(len - self.rest.len(), field));
        };
        self.rest = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn delimited(&mut self) -> Result<&'a [u8], Fault> {
        let start = self.rest.as_ptr();
        let len = self.length()?;
        self.take(len, start)
    }

    #[inline(always)]
    fn length(&mut self) -> Result<usize, Fault> {
        Ok(self.varint32(MAX_FIELD_SIZE as u32, &Cause::BadLength)? as usize)
    }

    /// A varint or a fixed-width number.
    #[inline(always)]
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
    #[inline(always)]
    pub fn payload(&mut self, number: u32, wire_type: WireType) -> Result<Payload<'a>, Fault> {
        self.payload_within(number, wire_type, Depth::MAX)
    }

    #[inline(always)]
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
    #[inline(always)]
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

    #[inline(always)]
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

/// The value and the length of a varint that has more than one byte. A malformed one has a length
/// past any slice.
#[inline(never)]
fn long_varint(bytes: &[u8]) -> (u64, usize) {
    match *bytes {
        [low, high @ ..0x80, ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, 2),
        // How unknown sizes and absent ports are written.
        _ if bytes.starts_with(b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01") => (u64::MAX, 10),
        _ => {
            let mut value = 0;
            for index in 0..10 {
                let Some(&byte) = bytes.get(index) else { break };
                value |= u64::from(byte & 0x7f) << (7 * index);
                if byte < 0x80 {
                    return (value, index + 1);
                }
            }
            (0, usize::MAX)
        }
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
    let cut_short = bytes.len() < 10 && bytes.iter().all(|it| *it >= 0x80);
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
