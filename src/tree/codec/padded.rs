//! [`inspect`](super::inspect::inspect), for a message inside a large input.
//!
//! With input to spare after a message, each record is read from a window of fixed size, without a
//! check or a loop for each byte. That halves the time for a profile.

use std::mem::ManuallyDrop;

use super::inspect::inspect_any_order;
use super::prost::bytes::Buf;
use super::validate::{Rules, check_text};
use super::{Described, InOrder, Step};
use crate::tree::body::Body;
use crate::tree::storage::{Child, Numbers, Text, Texts};
use crate::wire::reader::{HIGH_BITS, gather};
use crate::wire::{Fault, Kind, MAX_FIELD_SIZE, WireType};

/// A tag of one byte, and the longest number.
const WINDOW: usize = 11;
type Window = [u8; WINDOW];

/// A message or a string, with the input after it, so that a wide load may pass its end.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    onward: &'a [u8],
    len: usize,
}

impl<'a> Part<'a> {
    pub fn new(onward: &'a [u8]) -> Self {
        let len = onward.len();
        Self { onward, len }
    }

    /// Only the first `len` bytes, with the others to spare.
    #[inline]
    pub fn first(self, len: usize) -> Self {
        Self { len, ..self }
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }
}

/// Takes a field's number and one of its strings, which is checked, or submessages, which is not.
pub trait Parts<'a>: FnMut(u32, Part<'a>) -> Option<()> {}
impl<'a, F: FnMut(u32, Part<'a>) -> Option<()>> Parts<'a> for F {}

/// Checks one level of a message, and lends `read` a struct in which only singular numbers are set.
/// Strings and submessages go to `parts` first. `None` if the message is invalid, has a field with
/// another wire type, or `parts` says so.
// Forced, here and below, so that the struct lives in registers: the "profiles" benchmarks.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn inspect_padded<'a, T: Described, R>(
    message: Part<'a>,
    mut parts: impl Parts<'a>,
    read: impl FnOnce(&T) -> R,
) -> Option<R> {
    // It never holds a span, so there is nothing to drop.
    let mut fields = ManuallyDrop::new(T::default());
    let padded = message.onward.get(..message.len + WINDOW);
    let mut pass = Pass {
        onward: padded.unwrap_or_default(),
        fields: &mut *fields,
        parts: &mut parts,
        oneofs: 0,
        is_refused: false,
    };
    T::in_order(&mut pass);
    if pass.is_refused {
        return None;
    }
    if pass.onward.len() == WINDOW {
        return Some(read(&fields));
    }
    let done = padded.map_or(0, <[u8]>::len) - pass.onward.len();
    let (body, later) = any_order::<T>(message, done)?;
    (later.into_iter()).try_for_each(|(number, part)| parts(number, part))?;
    Some(read(&body.fields))
}

type Numbered<'a> = Vec<(u32, Part<'a>)>;

/// Starts again from the top, and gives the parts that come after the first `done` bytes.
#[cold]
#[inline(never)]
fn any_order<T: Described>(message: Part, done: usize) -> Option<(Body<T>, Numbered)> {
    let (bytes, mut parts) = (message.bytes(), Vec::new());
    let mut keep = |number, part: &[u8]| {
        let onward = &message.onward[part.as_ptr().addr() - bytes.as_ptr().addr()..];
        let len = part.len();
        parts.push((number, Part { onward, len }));
        Ok(())
    };
    let body = inspect_any_order(bytes, bytes.get(done..)?, &mut keep).ok()?;
    Some((body, parts))
}

struct Pass<'a, 'b, T, P> {
    /// The rest of the message and a [`WINDOW`] more, or less after a number that overran it.
    onward: &'a [u8],
    fields: &'b mut T,
    parts: &'b mut P,
    /// The [`Step::oneof`] of each record so far.
    oneofs: u64,
    is_refused: bool,
}

impl<'a, T: Described, P: Parts<'a>> InOrder for Pass<'a, '_, T, P> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()> {
        let tag = number << 3 | u32::from(wire_type.0);
        let is_list = step.packed || (step.repeats && wire_type != WireType::LEN);
        // The window starts at a tag's last byte. Only a number's may have one before that.
        let before = usize::from(tag >= 0x80);
        let is_too_long = tag
            >= if wire_type == WireType::LEN {
                0x80
            } else {
                0x4000
            };
        if is_too_long || is_list || self.oneofs & step.oneof != 0 {
            return Some(());
        }
        while self.onward.len() > WINDOW {
            let window: &Window = self.onward[before..].first_chunk()?;
            let is_next = match before {
                0 => u32::from(window[0]) == tag,
                _ => [self.onward[0], window[0]] == [tag as u8 | 0x80, (tag >> 7) as u8],
            };
            if !is_next {
                return Some(());
            }
            self.oneofs |= step.oneof;
            if wire_type == WireType::LEN {
                self.lend(number, step, window)?;
            } else {
                let (raw, size) = number_in(window, wire_type)?;
                store(self.fields, number, wire_type, raw)?;
                self.onward = &self.onward[before + size..];
            }
            if !step.repeats {
                return Some(());
            }
        }
        None
    }
}

impl<'a, T, P: Parts<'a>> Pass<'a, '_, T, P> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lend(&mut self, number: u32, step: Step, window: &Window) -> Option<()> {
        let is_length = |(len, size): &(u64, usize)| *size <= 6 && *len <= MAX_FIELD_SIZE as u64;
        let (len, header) = match window[1] {
            len @ ..0x80 => (len.into(), 2),
            _ => number_in(window, WireType::VARINT).filter(is_length)?,
        };
        let (onward, len) = (&self.onward[header..], len as usize);
        onward.get(..len + WINDOW)?;
        let part = Part { onward, len };
        if step.kind == Kind::String {
            check_text(part.bytes()).ok()?;
        }
        self.is_refused = (self.parts)(number, part).is_none();
        self.onward = &onward[len..];
        (!self.is_refused).then_some(())
    }
}

/// The number after the tag, and the size of both.
#[cfg_attr(not(debug_assertions), inline(always))]
fn number_in(window: &Window, wire_type: WireType) -> Option<(u64, usize)> {
    let [_, word @ .., ninth, tenth] = *window;
    let word = u64::from_le_bytes(word);
    match (wire_type, !word & HIGH_BITS) {
        (WireType::FIXED64, _) => Some((word, 9)),
        (WireType::FIXED32, _) => Some((word & u64::from(u32::MAX), 5)),
        _ if word & 0x80 == 0 => Some((word & 0x7f, 2)),
        // Without a further branch on the length, which for times no predictor can learn.
        (_, ends @ 1..) => Some((gather(word), ends.trailing_zeros() as usize / 8 + 2)),
        _ if ninth & tenth >= 0x80 => None,
        _ => {
            let more = ninth >> 7;
            let top = u64::from(ninth & 0x7f | (tenth & more) << 7);
            Some((gather(word) | top << 56, 10 + usize::from(more)))
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn store(fields: &mut impl Described, number: u32, wire_type: WireType, raw: u64) -> Option<()> {
    (fields.merge_field(number, wire_type, &mut Number(raw), Rules::NONE)).ok()
}

/// A singular number that has been read. No other kind of field is ever given one.
struct Number(u64);

type Merged = Result<(), Fault>;

impl Buf for Number {
    #[inline]
    fn number(&mut self, _: WireType) -> Result<u64, Fault> {
        Ok(self.0)
    }

    fn numbers(&mut self, _: Kind, _: bool, _: &mut Numbers) -> Merged {
        Ok(())
    }

    fn text(&mut self, _: bool, _: &mut Text) -> Merged {
        Ok(())
    }

    fn texts(&mut self, _: bool, _: &mut Texts) -> Merged {
        Ok(())
    }

    fn child<T: Described>(&mut self, _: &mut Child, _: Rules) -> Merged {
        Ok(())
    }

    fn children<T: Described>(&mut self, _: &mut T::Repeated, _: Rules) -> Merged {
        Ok(())
    }

    fn unknown(&mut self) -> Merged {
        Ok(())
    }
}
