//! The quick half of validation: passing over a message that is in regular form.
//!
//! It only ever confirms. At the first record that is anything else, valid or not, the derived
//! code takes over the rest of that message, and it alone finds faults. They wait in the [`Check`].

use super::validate::{Check, check_far_down};
use super::{Described, InOrder, Step};
use crate::wire::skim::Skimmer;
use crate::wire::{Depth, Kind, WireType};

/// Checks a message one level below `depth`.
#[inline(never)]
pub(super) fn check<'a, T: Described>(message: Skimmer<'a>, check: &Check<'a>, depth: Depth) {
    check_in_place::<T>(message, check, depth);
}

#[cfg_attr(not(debug_assertions), inline(always))] // "parse"
fn check_in_place<'a, T: Described>(message: Skimmer<'a>, check: &Check<'a>, depth: Depth) {
    let Some(depth) = depth.step() else {
        return check_far_down(T::descriptor(), message, check, depth);
    };
    let mut pass = Pass {
        rest: message,
        check,
        depth,
        oneofs: 0,
        records: 0,
    };
    T::in_order(&mut pass);
    // Writers give a map entry both its fields.
    if !pass.rest.is_empty() || T::IS_MAP_ENTRY && pass.records != 2 {
        check.any_form::<T>(pass.rest, depth);
    }
}

struct Pass<'a, 'b> {
    rest: Skimmer<'a>,
    check: &'b Check<'a>,
    depth: Depth,
    /// The [`Step::oneof`] of each record so far.
    oneofs: u64,
    records: usize,
}

impl InOrder for Pass<'_, '_> {
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()> {
        let input = &self.check.input;
        loop {
            self.rest.has_record().then_some(())?;
            let (0, Some(value)) = (
                self.oneofs & step.oneof,
                self.rest.after_tag(number, wire_type),
            ) else {
                return Some(());
            };
            self.rest = match step.kind {
                kind if step.packed => value.after_packed(kind)?,
                Kind::Bytes | Kind::String => {
                    let (text, rest) = value.split_delimited(step.may_be_zero)?;
                    (step.kind == Kind::Bytes || input.is_utf8(text)).then_some(rest)?
                }
                kind => value.after_number(kind, step.may_be_zero, input)?,
            };
            (self.oneofs, self.records) = (self.oneofs | step.oneof, self.records + 1);
            if !step.repeats {
                return Some(());
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn message<T: Described>(&mut self, number: u32, step: Step) -> Option<()> {
        loop {
            self.rest.has_record().then_some(())?;
            let (0, Some(value)) = (
                self.oneofs & step.oneof,
                self.rest.after_tag(number, WireType::LEN),
            ) else {
                return Some(());
            };
            let message;
            (message, self.rest) = value.split_delimited(true)?;
            match T::IS_SMALL {
                true => check_in_place::<T>(message, self.check, self.depth),
                false => check::<T>(message, self.check, self.depth),
            }
            (self.oneofs, self.records) = (self.oneofs | step.oneof, self.records + 1);
            if !step.repeats {
                return Some(());
            }
        }
    }
}
