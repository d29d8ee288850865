//! Checking a whole input with the derived `merge_field`, storing and allocating nothing.

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;

use super::prost::bytes::Buf;
use super::{Described, parallel, regular};
use crate::schema::{Kind, MessageType};
use crate::tree::storage::{Child, Numbers, Text, Texts};
use crate::wire::reader::Reader;
use crate::wire::skim::{Input, Skimmer, is_utf8};
use crate::wire::{Cause, DEFAULT_DEPTH, DecodeError, Depth, Fault, Form, WireType, packed};

/// From this size up, a look at the stack before the input costs less than one at each deep part.
const STACK_FIRST_FROM: usize = 4096;

/// Which of the records that belong to no field are errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refuse {
    /// None, as in upb.
    Nothing,
    /// Those with a declared number and another wire type: the sign of another message type.
    Mistyped,
    /// All.
    Unknown,
}

/// What the derived code hands down to submessages.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Rules {
    depth: Depth,
    refuse: Refuse,
}

impl Rules {
    #[inline]
    pub(crate) fn of(options: Options) -> Self {
        Self {
            depth: Depth::limit(options.max_depth + 1),
            refuse: options.refuse,
        }
    }

    pub(crate) const NONE: Self = Self {
        depth: Depth::MAX,
        refuse: Refuse::Nothing,
    };

    /// See [`Depth::step`].
    #[inline]
    pub(crate) fn step(self) -> Option<Self> {
        self.depth.step().map(|depth| Self { depth, ..self })
    }
}

#[derive(Clone, Copy)]
pub struct Options {
    pub max_depth: u16,
    pub refuse: Refuse,
    /// The most threads to use; by default, one for each core.
    pub threads: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_depth: DEFAULT_DEPTH,
            refuse: Refuse::Nothing,
            threads: None,
        }
    }
}

/// Checks that `input` is a message of type `ty`, so that decoding any part of it cannot fail.
#[inline]
pub fn validate(
    ty: &'static MessageType,
    input: &[u8],
    options: Options,
) -> Result<(), DecodeError> {
    examine(ty, input, options).map(drop)
}

/// As [`validate`], and gives the form. A span that [knows](crate::wire::Span::in_form) it is
/// quicker to read.
#[inline(always)] // "parse tiny"
pub fn examine(
    ty: &'static MessageType,
    input: &[u8],
    options: Options,
) -> Result<Form, DecodeError> {
    let rules = Rules::of(options);
    // Threads only ever confirm. The first fault is always found by one pass from the start.
    if let Some(form) = parallel::confirms(ty, input, rules, options.threads) {
        return Ok(form);
    }
    check_run(ty, input, rules).map_err(|fault| fault.locate(ty, input, options.max_depth))
}

/// The form of validated bytes, or [`Form::Any`] if they nest deeper than `max_depth`.
pub(super) fn form_within(ty: &MessageType, input: &[u8], max_depth: u16) -> Form {
    let options = Options {
        max_depth,
        ..Options::default()
    };
    check_run(ty, input, Rules::of(options)).unwrap_or(Form::Any)
}

/// Checks, on this thread, a message one level below `rules`.
#[inline(always)] // "parse tiny"
pub(super) fn check_run(ty: &MessageType, input: &[u8], rules: Rules) -> Result<Form, Fault> {
    Input::with(
        input,
        #[inline(always)] // "parse tiny"
        |input| {
            let check = Check {
                input,
                refuse: rules.refuse,
                form: Cell::new(Form::Regular),
                fault: OnceCell::new(),
            };
            let message = check.input.all();
            let run = |depth| (ty.codec.check)(message, &check, depth);
            match message.rest().len() {
                STACK_FIRST_FROM.. => rules.depth.renewed(run),
                _ => run(rules.depth),
            }
            check.fault.into_inner().map_or(Ok(check.form.get()), Err)
        },
    )
}

/// What all levels of one check share.
pub(super) struct Check<'a> {
    pub input: Input<'a>,
    refuse: Refuse,
    form: Cell<Form>,
    /// The first fault. The regular pass goes on after it, so as not to ask at each level.
    fault: OnceCell<Fault>,
}

impl<'a> Check<'a> {
    /// Checks the rest of a message, from a record that the regular pass could not take.
    #[cold]
    #[inline(never)]
    pub fn any_form<T: Described>(&self, rest: Skimmer<'a>, depth: Depth) {
        self.form.set(Form::Any);
        let refuse = self.refuse;
        if let Err(fault) = self.records::<T>(rest.rest(), Rules { depth, refuse }) {
            _ = self.fault.set(fault);
        }
    }

    fn records<T: Described>(&self, bytes: &[u8], rules: Rules) -> Result<(), Fault> {
        // Never read, so the compiler removes it along with the stores to it.
        let mut scratch = ManuallyDrop::new(T::default());
        let mut validator = Validator {
            check: self,
            reader: Reader::new(bytes),
            unknown: false,
        };
        while !validator.reader.is_empty() && self.fault.get().is_none() {
            let record = validator.reader.rest();
            let (number, wire_type) = validator.reader.tag()?;
            validator.unknown = false;
            scratch.merge_field(number, wire_type, &mut validator, rules)?;
            if validator.unknown {
                validator.reader = Reader::new(skip(T::descriptor(), record, rules)?);
            }
        }
        Ok(())
    }
}

#[cold]
#[inline(never)]
pub(super) fn skip<'a>(
    ty: &MessageType,
    record: &'a [u8],
    rules: Rules,
) -> Result<&'a [u8], Fault> {
    let mut reader = Reader::new(record);
    let (number, wire_type) = reader.tag()?;
    reader.payload_within(number, wire_type, rules.depth)?;
    let cause = match (rules.refuse, ty.field(number)) {
        (Refuse::Mistyped | Refuse::Unknown, Some(field)) => Cause::Mistyped(field.name),
        (Refuse::Unknown, None) => Cause::Undeclared(number),
        _ => return Ok(reader.rest()),
    };
    Err(Fault::new(cause, record.as_ptr()))
}

struct Validator<'a, 'b> {
    check: &'b Check<'a>,
    reader: Reader<'b>,
    unknown: bool,
}

impl Validator<'_, '_> {
    #[inline]
    fn string(&mut self, utf8: bool) -> Result<(), Fault> {
        let bytes = self.reader.delimited()?;
        if utf8 { check_text(bytes) } else { Ok(()) }
    }

    #[inline]
    fn message<T: Described>(&mut self, rules: Rules) -> Result<(), Fault> {
        let message = self.check.input.part(self.reader.delimited()?);
        regular::check::<T>(message, self.check, rules.depth);
        Ok(())
    }
}

impl Buf for Validator<'_, '_> {
    #[inline]
    fn number(&mut self, wire_type: WireType) -> Result<u64, Fault> {
        self.reader.number(wire_type)
    }

    #[inline]
    fn numbers(&mut self, kind: Kind, packed: bool, _: &mut Numbers) -> Result<(), Fault> {
        if !packed {
            return self.reader.number(kind.wire_type()).map(drop);
        }
        packed::check(kind, self.reader.delimited()?)
    }

    #[inline]
    fn text(&mut self, utf8: bool, _: &mut Text) -> Result<(), Fault> {
        self.string(utf8)
    }

    #[inline]
    fn texts(&mut self, utf8: bool, _: &mut Texts) -> Result<(), Fault> {
        self.string(utf8)
    }

    #[inline]
    fn child<T: Described>(&mut self, _: &mut Child, rules: Rules) -> Result<(), Fault> {
        self.message::<T>(rules)
    }

    #[inline]
    fn children<T: Described>(&mut self, _: &mut T::Repeated, rules: Rules) -> Result<(), Fault> {
        self.message::<T>(rules)
    }

    #[inline]
    fn unknown(&mut self) -> Result<(), Fault> {
        self.unknown = true;
        Ok(())
    }
}

#[cold]
#[inline(never)]
pub(super) fn check_far_down<'a>(
    ty: &MessageType,
    message: Skimmer<'a>,
    check: &Check<'a>,
    depth: Depth,
) {
    let below = |depth: Depth| (ty.codec.check)(message, check, depth.undo_step());
    if depth.descend(below).is_none() {
        let length = message.rest().as_ptr().wrapping_sub(1);
        check
            .fault
            .get_or_init(|| Fault::new(Cause::TooDeep, length));
    }
}

#[inline]
pub(crate) fn check_text(bytes: &[u8]) -> Result<(), Fault> {
    if is_utf8(bytes) {
        Ok(())
    } else {
        find_bad_byte(bytes)
    }
}

#[cold]
fn find_bad_byte(bytes: &[u8]) -> Result<(), Fault> {
    match simdutf8::compat::from_utf8(bytes) {
        Ok(_) => Ok(()),
        Err(error) => Err(Fault::new(Cause::InvalidUtf8, &bytes[error.valid_up_to()])),
    }
}
