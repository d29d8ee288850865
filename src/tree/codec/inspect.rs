//! Validating and decoding in one pass, for input with millions of tiny messages.
//!
//! Validating first and decoding afterwards takes twice as long. Here the derived
//! `merge_field` checks one level and keeps its numbers, and the caller is lent the rest.

use std::mem::ManuallyDrop;

use super::decode::admit;
use super::prost::bytes::Buf;
use super::validate::{Options, Refuse, Rules, check_text, skip};
use super::{Described, InOrder, Step};
use crate::schema::{Kind, bit};
use crate::tree::body::Body;
use crate::tree::storage::{Child, Numbers, Text, Texts};
use crate::wire::error::Fault;
use crate::wire::reader::{Reader, WireType};

/// Takes a field's number and one of its strings or packed runs, which is checked, or submessages,
/// which is not.
pub trait Parts<'a>: FnMut(u32, &'a [u8]) -> Result<(), Fault> {}
impl<'a, F: FnMut(u32, &'a [u8]) -> Result<(), Fault>> Parts<'a> for F {}

/// Checks one level of a message, and lends `read` a struct in which only singular numbers are set.
/// Strings, submessages and repeated numbers go to `parts` first. A field with another wire type is an error.
///
/// This and the pass are inlined so that the struct lives in registers: the benchmarks of examples.
#[inline(always)]
pub fn inspect<'a, T: Described, R>(
    bytes: &'a [u8],
    mut parts: impl Parts<'a>,
    read: impl FnOnce(&T) -> R,
) -> Result<R, Fault> {
    // It never holds a span, so there is nothing to drop.
    let mut fields = ManuallyDrop::new(T::default());
    let mut pass = Pass {
        reader: Reader::new(bytes),
        fields: &mut *fields,
        parts: &mut parts,
        in_oneof: false,
        fault: None,
    };
    if T::in_order(&mut pass).is_none() {
        return Err(pass.fault.expect("why the pass stopped"));
    }
    match pass.reader.rest() {
        [] => Ok(read(&fields)),
        rest => inspect_any_order::<T>(bytes, rest, &mut parts).map(|body| read(&body.fields)),
    }
}

/// Starts again from the top. The parts before `rest` have been given already.
#[cold]
#[inline(never)]
pub(super) fn inspect_any_order<'a, T: Described>(
    bytes: &'a [u8],
    rest: &[u8],
    parts: &mut dyn Parts<'a>,
) -> Result<Body<T>, Fault> {
    let rules = Rules::of(Options {
        refuse: Refuse::Mistyped,
        ..Options::default()
    });
    let (mut body, mut reader) = (Body::<T>::empty(), Reader::new(bytes));
    while !reader.is_empty() {
        let record = reader.rest();
        let (number, wire_type) = reader.tag()?;
        let mut inspector = Inspector::new(reader);
        inspector.unknown = T::GUARDED & bit(number) != 0 && !admit(&mut body, number, wire_type);
        body.seen |= bit(number);
        if !inspector.unknown {
            (body.fields).merge_field(number, wire_type, &mut inspector, rules)?;
        }
        reader = match inspector.unknown {
            true => Reader::new(skip(T::descriptor(), record, rules)?),
            false => inspector.reader,
        };
        if let Some(part) = inspector.part.filter(|_| record.len() <= rest.len()) {
            parts(number, part)?;
        }
    }
    Ok(body)
}

struct Pass<'a, 'b, T, P> {
    reader: Reader<'a>,
    fields: &'b mut T,
    parts: &'b mut P,
    in_oneof: bool,
    fault: Option<Fault>,
}

impl<'a, T: Described, P: Parts<'a>> InOrder for Pass<'a, '_, T, P> {
    #[inline(always)]
    fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()> {
        if let Err(fault) = self.field(number, wire_type, step.repeats) {
            unlikely();
            self.fault = Some(fault);
            return None;
        }
        Some(())
    }
}

impl<'a, T: Described, P: Parts<'a>> Pass<'a, '_, T, P> {
    #[inline(always)]
    fn field(&mut self, number: u32, wire_type: WireType, repeats: bool) -> Result<(), Fault> {
        // A second member of a oneof is for the general loop.
        let is_guarded = T::GUARDED & bit(number) != 0;
        if is_guarded && self.in_oneof {
            return Ok(());
        }
        while self.reader.eat_tag(number, wire_type) {
            let mut inspector = Inspector::new(self.reader);
            (self.fields).merge_field(number, wire_type, &mut inspector, Rules::NONE)?;
            self.reader = inspector.reader;
            self.in_oneof |= is_guarded;
            if let Some(part) = inspector.part {
                (self.parts)(number, part)?;
            }
            if !repeats {
                break;
            }
        }
        Ok(())
    }
}

/// Without this, LLVM takes a fault for likely, and does not inline the fields after it.
#[cold]
fn unlikely() {}

/// Reads one record.
struct Inspector<'a> {
    reader: Reader<'a>,
    part: Option<&'a [u8]>,
    unknown: bool,
}

impl<'a> Inspector<'a> {
    #[inline(always)]
    fn new(reader: Reader<'a>) -> Self {
        Self {
            reader,
            part: None,
            unknown: false,
        }
    }

    #[inline(always)]
    fn lend(&mut self, utf8: bool) -> Result<(), Fault> {
        let part = *self.part.insert(self.reader.delimited()?);
        if utf8 { check_text(part) } else { Ok(()) }
    }
}

impl Buf for Inspector<'_> {
    #[inline(always)]
    fn number(&mut self, wire_type: WireType) -> Result<u64, Fault> {
        self.reader.number(wire_type)
    }

    #[inline]
    fn numbers(&mut self, kind: Kind, packed: bool, _: &mut Numbers) -> Result<(), Fault> {
        if packed {
            return crate::wire::packed::check(kind, self.part.insert(self.reader.delimited()?));
        }
        // One number is a packed run of one.
        let start = self.reader.rest();
        self.reader.number(kind.wire_type())?;
        self.part = Some(self.reader.since(start));
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, utf8: bool, _: &mut Text) -> Result<(), Fault> {
        self.lend(utf8)
    }

    #[inline]
    fn texts(&mut self, utf8: bool, _: &mut Texts) -> Result<(), Fault> {
        self.lend(utf8)
    }

    #[inline]
    fn child<T: Described>(&mut self, _: &mut Child, _: Rules) -> Result<(), Fault> {
        self.lend(false)
    }

    #[inline(always)]
    fn children<T: Described>(&mut self, _: &mut T::Repeated, _: Rules) -> Result<(), Fault> {
        self.lend(false)
    }

    fn unknown(&mut self) -> Result<(), Fault> {
        self.unknown = true;
        Ok(())
    }
}
