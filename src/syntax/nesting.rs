//! What a parser keeps track of for each message that it is inside.

use super::{any, too_deep};
use crate::schema::{Field, Label};
use crate::wire::{Depth, MAX_DEPTH};

/// The fields that one message of the input has set so far.
#[derive(Clone, Default)]
pub struct Given {
    /// A bit for each field number below 64.
    low: u64,
    high: Vec<u32>,
}

impl Given {
    #[inline]
    pub fn has(&self, field: &Field) -> bool {
        match field.number {
            number @ ..64 => self.low >> number & 1 != 0,
            number => self.high.contains(&number),
        }
    }

    #[inline(always)] // "read text"
    pub fn add(&mut self, field: &Field) {
        match field.number {
            number @ ..64 => self.low |= 1 << number,
            number if !self.has(field) => self.high.push(number),
            _ => {}
        }
    }

    /// Another member of the field's oneof that is among these.
    #[inline(always)] // "read text"
    pub fn rival(&self, field: &Field) -> Option<&'static Field> {
        let members = field.owner().oneofs[field.oneof?].bits;
        if self.low & members == 0 && self.high.is_empty() {
            return None;
        }
        let mut members = field.owner().fields_in(members);
        members
            .find(|member| member.oneof == field.oneof && member.id != field.id && self.has(member))
    }
}

/// Where a parser stands among nested messages.
#[derive(Clone, Copy)]
pub struct Level {
    stack: Depth,
    /// The levels left below this one, and the `Any`s that may still nest.
    levels: u16,
    anys: u16,
    /// Whether nothing was written to this message before, so that a zero need not be.
    pub fresh: bool,
}

impl Level {
    pub fn root(max_depth: u16, fresh: bool) -> Self {
        Self {
            stack: Depth::MAX,
            levels: max_depth,
            anys: any::MAX_NESTED,
            fresh,
        }
    }

    /// Runs `below` in a submessage. `None` at the limit.
    #[inline]
    pub fn descend<R>(self, fresh: bool, below: impl FnOnce(Self) -> R) -> Option<R> {
        let levels = self.levels.checked_sub(1)?;
        self.stack.descend(|stack| {
            below(Self {
                stack,
                levels,
                fresh,
                ..self
            })
        })
    }

    /// Runs `below` in the payload of an `Any`. The binary format parses that separately, so it
    /// has `max_depth` levels of its own.
    pub fn unpack<R>(self, max_depth: u16, below: impl FnOnce(Self) -> R) -> Result<R, String> {
        let anys = self.anys.checked_sub(1).ok_or_else(any::too_many)?;
        let inner = |stack| {
            below(Self {
                stack,
                levels: max_depth,
                anys,
                fresh: true,
            })
        };
        self.stack.descend(inner).ok_or_else(|| too_deep(MAX_DEPTH))
    }

    /// For looking ahead in input that will be read again, under the real limit.
    pub fn unlimited(self) -> Self {
        Self {
            levels: MAX_DEPTH,
            ..self
        }
    }

    /// Whether a zero or an empty string may be left out. Map entries have theirs, as in upb.
    #[inline]
    pub fn omits_zero(self, field: &Field) -> bool {
        self.fresh && field.label == Label::Implicit && !field.owner().is_map_entry
    }
}
