//! The quick half of validation: passing over a message that is in [regular form](Form::Regular).
//!
//! It only ever confirms. At the first record that is anything else, valid or not, the derived
//! code takes over the rest of that message, and it alone finds faults.

use super::validate::{Check, check_far_down};
use super::{Described, InOrder, Step};
use crate::wire::reader::Reader;
use crate::wire::{Depth, Kind};

/// Whether a message one level below `depth` is valid. If not, `check` has the fault.
#[inline(never)]
pub(super) fn check<T: Described>(bytes: &[u8], check: &Check, depth: Depth) -> bool {
    check_in_place::<T>(bytes, check, depth)
}

// Forced, here and below, so that each field's constants fold: the "parse" benchmarks.
#[cfg_attr(not(debug_assertions), inline(always))]
fn check_in_place<T: Described>(bytes: &[u8], check: &Check, depth: Depth) -> bool {
    let Some(depth) = depth.step() else {
        return check_far_down(T::descriptor(), bytes, check, depth);
    };
    let mut pass = Pass {
        reader: Reader::new(bytes),
        check,
        depth,
        oneofs: 0,
        records: 0,
    };
    T::in_order(&mut pass);
    // Writers give a map entry both its fields.
    pass.reader.is_empty() && (!T::IS_MAP_ENTRY || pass.records == 2)
        || check.any_form::<T>(pass.reader.rest(), depth)
}

struct Pass<'a> {
    reader: Reader<'a>,
    check: &'a Check<'a>,
    depth: Depth,
    /// The [`Step::oneof`] of each record so far.
    oneofs: u64,
    records: usize,
}

impl<'a> Pass<'a> {
    /// Passes the field's records, for as long as `value` can pass what follows their tags.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn records<V: Value>(&mut self, step: Step) -> Option<()> {
        while !self.reader.is_empty() {
            let mut next = self.reader;
            if self.oneofs & step.oneof != 0 || !next.eat_tag(step.number, step.wire_type()) {
                return Some(());
            }
            V::pass(&mut next, step, self.check, self.depth)?;
            self.reader = next;
            self.oneofs |= step.oneof;
            self.records += 1;
            if !step.repeats {
                return Some(());
            }
        }
        None
    }
}

/// What may follow a tag.
trait Value {
    fn pass(reader: &mut Reader, step: Step, check: &Check, depth: Depth) -> Option<()>;
}

struct Scalars;

impl Value for Scalars {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pass(reader: &mut Reader, step: Step, check: &Check, _: Depth) -> Option<()> {
        match step.kind {
            kind if step.packed => reader.skim_packed(kind),
            Kind::Bytes => reader.skim_delimited(step.may_be_zero).map(drop),
            Kind::String => {
                let text = reader.skim_delimited(step.may_be_zero)?;
                check.around.is_utf8(text).then_some(())
            }
            kind => reader.skim_number(kind, step.may_be_zero, &check.around),
        }
    }
}

impl<T: Described> Value for T {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pass(reader: &mut Reader, _: Step, check: &Check, depth: Depth) -> Option<()> {
        let bytes = reader.skim_delimited(true)?;
        let valid = match T::IS_SMALL {
            true => check_in_place::<T>(bytes, check, depth),
            false => self::check::<T>(bytes, check, depth),
        };
        valid.then_some(())
    }
}

impl InOrder for Pass<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar(&mut self, step: Step) -> Option<()> {
        self.records::<Scalars>(step)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn message<T: Described>(&mut self, step: Step) -> Option<()> {
        self.records::<T>(step)
    }
}
