//! The quick half of validation: passing over a message that is in regular form.
//!
//! It only ever confirms. At the first record that is anything else, valid or not, the derived
//! code takes over the rest of that message, and it alone finds faults. They wait in the [`Check`].

use super::validate::{Check, check_far_down};
use super::{Described, InOrder, Step};
use crate::wire::skim::{AtRecord, Skimmer};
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
    let (mut rest, mut records) = (message, 0);
    if let Some(next) = message.at_record() {
        let mut pass = Pass {
            rest,
            next,
            check,
            depth,
            oneofs: 0,
            records,
        };
        T::in_order(&mut pass);
        (rest, records) = (pass.rest, pass.records);
    }
    // Writers give a map entry both its fields.
    if !rest.is_empty() || T::IS_MAP_ENTRY && records != 2 {
        check.any_form::<T>(rest, depth);
    }
}

struct Pass<'a, 'b> {
    rest: Skimmer<'a>,
    /// The same. The pass stops once there is no room for a record.
    next: AtRecord<'a>,
    check: &'b Check<'a>,
    depth: Depth,
    /// The [`Step::oneof`] of each record so far.
    oneofs: u64,
    records: usize,
}

impl<'a> Pass<'a, '_> {
    /// What follows the next tag, if it is the field's and the field may come now.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn value(&self, number: u32, wire_type: WireType, step: Step) -> Option<Skimmer<'a>> {
        let value = self.next.after_tag(number, wire_type)?;
        (self.oneofs & step.oneof == 0).then_some(value)
    }

    /// Notes a record of the field, which `rest` follows.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn go_on(&mut self, step: Step, rest: Skimmer<'a>) -> Option<()> {
        self.oneofs |= step.oneof;
        self.records += 1;
        self.rest = rest;
        self.next = rest.at_record()?;
        Some(())
    }
}

impl InOrder for Pass<'_, '_> {
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()> {
        let input = &self.check.input;
        while let Some(value) = self.value(number, wire_type, step) {
            let rest = match step.kind {
                kind if step.packed => value.after_packed(kind)?,
                Kind::Bytes | Kind::String => {
                    let (text, rest) = value.split_delimited(step.may_be_zero)?;
                    (step.kind == Kind::Bytes || input.is_utf8(text)).then_some(rest)?
                }
                kind => value.after_number(kind, step.may_be_zero, input)?,
            };
            self.go_on(step, rest)?;
            if !step.repeats {
                break;
            }
        }
        Some(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn message<T: Described>(&mut self, number: u32, step: Step) -> Option<()> {
        while let Some(value) = self.value(number, WireType::LEN, step) {
            let (message, rest) = value.split_delimited(true)?;
            match T::IS_SMALL {
                true => check_in_place::<T>(message, self.check, self.depth),
                false => check::<T>(message, self.check, self.depth),
            }
            self.go_on(step, rest)?;
            if !step.repeats {
                break;
            }
        }
        Some(())
    }
}
