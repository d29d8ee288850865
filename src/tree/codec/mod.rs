//! The link from a message's table to the code that prost derived for its struct.

mod canonical;
mod decode;
pub(super) mod inspect;
mod locate;
pub(super) mod padded;
pub(super) mod parallel;
mod pick;
pub mod prost;
mod regular;
mod rejoin;
pub(super) mod validate;

use self::canonical::copy_sorted;
pub use self::decode::EVERY_FIELD;
use self::decode::{decode_into, decode_wanted};
use self::prost::Message;
use self::validate::Check;
use super::body::Body;
use super::storage::Messages;
use crate::schema::MessageType;
use crate::wire::skim::Skimmer;
use crate::wire::{Depth, Kind, Span, WireType, Writer};

/// A generated struct.
///
/// # Safety
/// No other type may have the same `descriptor`, whose fields' places must be in this type.
#[expect(unsafe_code, reason = "a `Body` is cast by its descriptor")]
pub unsafe trait Described: Message + Default + 'static {
    /// What holds a repeated field of this type: a map, for map entries.
    type Repeated: Messages;
    /// The bits of oneof members and of numbers with presence.
    const GUARDED: u64;
    const IS_MAP_ENTRY: bool;
    /// Whether checking it costs less than the call would.
    const IS_SMALL: bool;

    fn descriptor() -> &'static MessageType;

    /// Offers each field to `pass`, in order of number, until that gives `None`.
    fn in_order(pass: &mut impl InOrder) -> Option<()>;
}

/// A first pass over a message, which expects its records in the order and form that writers use.
///
/// Each step is a constant, so that a comparison of one byte replaces the dispatch, and the
/// compiler keeps only that field's arm of `merge_field`. A general loop takes what is left.
pub trait InOrder {
    /// The tag is not part of `step`, as the inliner does not see constants in a struct.
    fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()>;

    #[cfg_attr(not(debug_assertions), inline(always))] // "read every node"
    fn message<T: Described>(&mut self, number: u32, step: Step) -> Option<()> {
        self.scalar(number, WireType::LEN, step)
    }
}

/// How writers write one field.
#[derive(Clone, Copy)]
pub struct Step {
    /// A string that need not be UTF-8 counts as bytes.
    pub kind: Kind,
    pub packed: bool,
    /// Whether it can have several records.
    pub repeats: bool,
    /// Whether a zero or an empty string is written.
    pub may_be_zero: bool,
    /// A bit that it shares with the other members of its oneof, or zero.
    pub oneof: u64,
}

/// Decodes one level of validated bytes into a struct.
#[inline]
pub fn decode<T: Described>(span: &Span) -> T {
    let mut body = Body::<T>::empty();
    decode_into(&mut body, span);
    body.fields
}

/// As [`decode`], for hot loops: the struct is lent, and so never moved.
#[inline]
pub fn with_decoded<T: Described, R>(span: &Span, read: impl FnOnce(&T) -> R) -> R {
    let mut body = Body::<T>::empty();
    decode_into(&mut body, span);
    read(&body.fields)
}

type Visitor<'a> = &'a mut dyn FnMut(&Body);

/// One struct's operations, with its type erased.
pub(crate) struct Codec {
    check: for<'a> fn(Skimmer<'a>, &Check<'a>, Depth),
    pick: fn(&[u8], u32) -> pick::Picked<'_>,
    pair: fn(&[u8]) -> Option<pick::Pair<'_>>,
    boxed: fn() -> Box<Body>,
    visit: fn(&Span, Visitor),
    reload: fn(&mut Body, &Span),
    select: fn(&mut Body, &Span, u64),
    reset: fn(&mut Body),
    encode: fn(&Body, &mut Writer),
}

impl Codec {
    pub(crate) const fn of<T: Described>() -> Self {
        Self {
            check: regular::check::<T>,
            pick: pick::first::<T>,
            pair: match T::IS_MAP_ENTRY {
                true => pick::pair::<T>,
                false => no_pair,
            },
            // Allocating first lets the struct be built in place.
            boxed: || {
                let body: Box<Body<T>> = Box::write(Box::new_uninit(), Body::empty());
                body
            },
            visit: |span, visitor| {
                let mut body = Body::<T>::empty();
                decode_into(&mut body, span);
                visitor(&body);
            },
            reload: |body, span| decode_into::<T>(body.downcast_mut(), span),
            select: |body, span, wanted| {
                decode_wanted::<T>(body.downcast_mut(), span, span, wanted)
            },
            reset: |body| {
                body.seen = 0;
                body.unknown.clear();
                body.downcast_mut::<T>().fields.clear();
            },
            encode: |body, writer| body.downcast::<T>().fields.encode_raw(writer),
        }
    }
}

fn no_pair(_: &[u8]) -> Option<pick::Pair<'_>> {
    None
}

impl Body {
    /// Decodes one level of validated bytes.
    #[inline]
    pub fn decode(ty: &MessageType, span: &Span) -> Box<Self> {
        let mut body = (ty.codec.boxed)();
        if !span.is_empty() {
            body.reload(span);
        }
        body
    }

    /// Empties every field.
    #[inline]
    pub fn reset(&mut self) {
        (self.ty().codec.reset)(self);
    }

    /// Decodes one level of validated bytes into a body that is empty.
    #[inline]
    pub(crate) fn reload(&mut self, span: &Span) {
        (self.ty().codec.reload)(self, span);
    }

    /// Replaces the contents with one level of validated bytes. Only the fields whose
    /// [`Field::bits`](crate::schema::Field::bits) are `wanted` are decoded; the rest are skipped.
    #[inline]
    pub fn refill(&mut self, span: &Span, wanted: u64) {
        self.reset();
        match wanted {
            EVERY_FIELD => self.reload(span),
            _ => (self.ty().codec.select)(self, span, wanted),
        }
    }

    /// Decodes one level of validated bytes on the stack, for the length of a call.
    #[inline]
    pub fn visit<R>(ty: &MessageType, span: &Span, visitor: impl FnOnce(&Self) -> R) -> R {
        let (mut visitor, mut result) = (Some(visitor), None);
        (ty.codec.visit)(span, &mut |body| {
            result = visitor.take().map(|visit| visit(body))
        });
        result.expect("one visit")
    }

    #[inline]
    pub fn encode(&self, writer: &mut Writer) {
        (self.ty().codec.encode)(self, writer);
        if !self.unknown.is_empty() {
            writer.copy(&self.unknown, &self.unknown);
        }
    }
}

impl Writer {
    /// Writes the fields of a message that is still in encoded form.
    #[inline]
    pub fn encoded(&mut self, ty: &'static MessageType, span: &Span) {
        if !self.is_canonical() {
            self.copy(span, span);
        } else if !span.is_empty() && !copy_sorted(ty, span, self) {
            (ty.codec.visit)(span, &mut |body| body.encode(self));
        }
    }

    /// Writes, as field `number`, a message that is still in encoded form.
    #[inline]
    pub(crate) fn encoded_field(&mut self, number: u32, ty: &'static MessageType, span: &Span) {
        if self.is_canonical() {
            self.message(number, |writer| writer.encoded(ty, span));
        } else {
            self.bytes(number, span);
        }
    }
}
