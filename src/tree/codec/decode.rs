//! Decoding one level of validated bytes with the derived `merge_field`.
//!
//! Strings and submessages become spans of the input; a repeated field, a span and a count.

use super::prost::bytes::Buf;
use super::rejoin::rejoin_children;
use super::validate::Rules;
use super::{Described, InOrder, Step};
use crate::schema::{Kind, bit};
use crate::tree::body::Body;
use crate::tree::storage::{Child, Messages, Numbers, Text, Texts};
use crate::wire::error::Fault;
use crate::wire::reader::{Reader, WireType};
use crate::wire::span::Span;

/// The [`bit`] of every field.
pub const EVERY_FIELD: u64 = u64::MAX;

/// Decodes `input` into a new `body`.
#[inline(never)]
pub(crate) fn decode_into<T: Described>(body: &mut Body<T>, input: &Span) {
    let mut pass = Pass {
        input,
        rest: input,
        fields: &mut body.fields,
        seen: 0,
    };
    T::in_order(&mut pass);
    let Pass { rest, seen, .. } = pass;
    body.seen = seen;
    if !rest.is_empty() {
        decode_wanted(body, input, rest, EVERY_FIELD);
    }
}

struct Pass<'a, 'b, T> {
    input: &'a Span,
    rest: &'a [u8],
    fields: &'b mut T,
    /// The bits of the fields so far.
    seen: u64,
}

impl<T: Described> InOrder for Pass<'_, '_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))] // "read every node"
    fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()> {
        // A second member of a oneof is for the general loop.
        if T::GUARDED & bit(number) != 0 && T::GUARDED & self.seen != 0 {
            return Some(());
        }
        loop {
            // A decoder for each record, so that one call that is not inlined does not force the
            // whole pass into memory.
            let mut decoder = Decoder::new(self.input, self.rest);
            if !decoder.reader.eat_tag(number, wire_type) {
                return Some(());
            }
            self.seen |= bit(number);
            let merged = (self.fields).merge_field(number, wire_type, &mut decoder, Rules::NONE);
            merged.expect("validated input");
            if decoder.unknown {
                return Some(());
            }
            self.rest = decoder.reader.rest();
            if !step.repeats {
                return Some(());
            }
        }
    }
}

/// Decodes the records of `rest`, the end of `input`, whose [`bit`] is `wanted`, in any order.
#[inline(never)]
pub(super) fn decode_wanted<T: Described>(
    body: &mut Body<T>,
    input: &Span,
    rest: &[u8],
    wanted: u64,
) {
    let mut decoder = Decoder::new(input, rest);
    let mut run = || {
        while !decoder.reader.is_empty() {
            decoder.record = decoder.reader.rest();
            let (number, wire_type) = decoder.reader.tag()?;
            if wanted & bit(number) == 0 {
                decoder.reader.payload(number, wire_type)?;
                continue;
            }
            decoder.unknown = T::GUARDED & bit(number) != 0 && !admit(body, number, wire_type);
            body.seen |= bit(number);
            if !decoder.unknown {
                (body.fields).merge_field(number, wire_type, &mut decoder, Rules::NONE)?;
            }
            if decoder.unknown {
                decoder.reader = keep_unknown(body, input, decoder.record)?;
            }
        }
        Ok::<(), Fault>(())
    };
    run().expect("validated input");
    if decoder.split {
        rejoin_children(body, input);
    }
}

/// Prepares for a record of a oneof member or an optional number. The derive would mark those
/// present before it looked at the wire type, and does not know the other members.
#[inline(never)]
pub(super) fn admit(body: &mut Body, number: u32, wire_type: WireType) -> bool {
    let field = body.ty().field_taking(number, wire_type);
    field.inspect(|field| body.claim(field)).is_some()
}

#[cold]
#[inline(never)]
fn keep_unknown<'a>(body: &mut Body, input: &Span, rest: &'a [u8]) -> Result<Reader<'a>, Fault> {
    let mut reader = Reader::new(rest);
    let record = reader.record()?;
    let field = body.ty().field_taking(record.number, record.wire_type);
    let kept = match field {
        Some(map) => crate::tree::storage::foreign_entry(map, input, record),
        None => input.share(record.encoded),
    };
    match body.unknown.is_empty() {
        true => body.unknown = kept,
        false => body.unknown.extend(&kept),
    }
    Ok(reader)
}

struct Decoder<'a> {
    input: &'a Span,
    reader: Reader<'a>,
    /// The input from the start of the current record.
    record: &'a [u8],
    unknown: bool,
    /// Whether some submessage occurred twice.
    split: bool,
}

impl<'a> Decoder<'a> {
    #[inline]
    fn new(input: &'a Span, rest: &'a [u8]) -> Self {
        Self {
            input,
            reader: Reader::new(rest),
            record: rest,
            unknown: false,
            split: false,
        }
    }

    /// Moves on to `size` bytes after the start of the current record.
    #[inline]
    fn skip(&mut self, size: usize) {
        self.reader = Reader::new(&self.record[size..]);
    }
}

impl Buf for Decoder<'_> {
    #[inline]
    fn number(&mut self, wire_type: WireType) -> Result<u64, Fault> {
        self.reader.number(wire_type)
    }

    #[inline]
    fn numbers(&mut self, kind: Kind, packed: bool, field: &mut Numbers) -> Result<(), Fault> {
        if !packed {
            self.reader.number(kind.wire_type())?;
        } else if self.reader.delimited()?.is_empty() {
            return Ok(());
        }
        field.take(self.input, self.reader.since(self.record));
        Ok(())
    }

    #[inline]
    fn text(&mut self, _: bool, field: &mut Text) -> Result<(), Fault> {
        field.take(self.input, self.reader.delimited()?);
        Ok(())
    }

    #[inline]
    fn texts(&mut self, _: bool, field: &mut Texts) -> Result<(), Fault> {
        self.skip(field.take(self.input, self.record));
        Ok(())
    }

    #[inline]
    fn child<T: Described>(&mut self, field: &mut Child, _: Rules) -> Result<(), Fault> {
        self.split |= field.take(self.input, self.reader.delimited()?);
        Ok(())
    }

    #[inline]
    fn children<T: Described>(&mut self, field: &mut T::Repeated, _: Rules) -> Result<(), Fault> {
        let size = field.take(T::descriptor(), self.input, self.record);
        self.unknown = size == 0;
        self.skip(size);
        Ok(())
    }

    #[inline]
    fn unknown(&mut self) -> Result<(), Fault> {
        self.unknown = true;
        Ok(())
    }
}
