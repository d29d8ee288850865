//! The link from a message's table to the code that prost derived for its struct.

mod canonical;
mod decode;
pub(super) mod inspect;
pub(super) mod parallel;
pub mod prost;
mod rejoin;
pub(super) mod validate;

use self::canonical::is_canonical;
pub use self::decode::EVERY_FIELD;
use self::decode::{decode_into, decode_wanted};
use self::prost::Message;
use self::validate::{Rules, check};
use super::body::Body;
use super::storage::Messages;
use crate::schema::MessageType;
use crate::wire::error::Fault;
use crate::wire::reader::WireType;
use crate::wire::span::Span;
use crate::wire::writer::Writer;

/// A generated struct.
pub trait Described: Message + Default + 'static {
    /// What holds a repeated field of this type: a map, for map entries.
    type Repeated: Messages;
    /// The bits of oneof members and of numbers with presence.
    const GUARDED: u64;

    fn descriptor() -> &'static MessageType;

    /// Offers each field to `pass`, in order of number.
    fn in_order(pass: &mut impl InOrder) -> Result<(), Fault>;
}

/// A first pass over a message, which expects its records in the order and form that writers use.
///
/// It calls the derived `merge_field` with constants, so that the compiler keeps only that field's
/// arm, and a comparison of one byte replaces the dispatch. A general loop takes what is left.
pub trait InOrder {
    fn field(&mut self, number: u32, wire_type: WireType, repeats: bool) -> Result<(), Fault>;
}

/// Decodes one level of validated bytes into a struct.
#[inline]
pub fn decode<T: Described>(span: &Span) -> T {
    let mut body = Body::<T>::empty();
    decode_into(&mut body, span);
    body.fields
}

/// As [`decode`], for hot loops: the struct is lent, and so never moved.
#[inline(always)]
pub fn with_decoded<T: Described, R>(span: &Span, read: impl FnOnce(&T) -> R) -> R {
    let mut body = Body::<T>::empty();
    decode_into(&mut body, span);
    read(&body.fields)
}

type Visitor<'a> = &'a mut dyn FnMut(&Body);

/// One struct's operations, with its type erased.
pub(crate) struct Codec {
    pub(crate) validate: fn(&[u8], Rules) -> Result<(), Fault>,
    boxed: fn(&Span) -> Box<Body>,
    visit: fn(&Span, Visitor),
    reload: fn(&mut Body, &Span),
    select: fn(&mut Body, &Span, u64),
    reset: fn(&mut Body),
    encode: fn(&Body, &mut Writer),
}

impl Codec {
    pub(crate) const fn of<T: Described>() -> Self {
        Self {
            validate: check::<T>,
            boxed: |span| {
                // Allocating first lets the struct be built in place.
                let mut body = Box::write(Box::new_uninit(), Body::<T>::empty());
                if !span.is_empty() {
                    decode_into(&mut body, span);
                }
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

impl Body {
    /// Decodes one level of validated bytes.
    #[inline]
    pub fn decode(ty: &MessageType, span: &Span) -> Box<Self> {
        (ty.codec.boxed)(span)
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
        (ty.codec.visit)(span, &mut |body| result = visitor.take().map(|it| it(body)));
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
    pub fn encoded(&mut self, ty: &MessageType, span: &Span) {
        if self.is_canonical() && !is_canonical(ty, span) {
            (ty.codec.visit)(span, &mut |body| body.encode(self));
        } else {
            self.copy(span, span);
        }
    }

    /// Writes, as field `number`, a message that is still in encoded form.
    #[inline]
    pub(crate) fn encoded_field(&mut self, number: u32, ty: &MessageType, span: &Span) {
        if self.is_canonical() && !is_canonical(ty, span) {
            self.message(number, |writer| {
                (ty.codec.visit)(span, &mut |body| body.encode(writer))
            });
        } else {
            self.bytes(number, span);
        }
    }
}
