//! Limits on nesting, and stack room for what they allow.

/// How many levels may nest below the root of a parse, as in Google's parsers.
pub const DEFAULT_DEPTH: u16 = 100;
/// The most that `max_depth` allows, and the deepest message that is written or compared.
pub const MAX_DEPTH: u16 = 10_000;

/// Levels between two looks at the stack.
const STRIDE: u16 = 16;
/// Stack that must be left for the next stride.
const RED_ZONE: usize = 96 << 10;
const NEW_STACK: usize = 1 << 20;

/// The levels that a recursion may still descend: in the high half, those until the stack is looked
/// at again, and in the low half the rest. One word, so that a step is one subtraction.
#[derive(Clone, Copy)]
pub struct Depth(u32);

const NEAR: u32 = 1 << 16;

impl Depth {
    pub const MAX: Self = Self::limit(MAX_DEPTH);

    pub const fn limit(levels: u16) -> Self {
        // The first stride is short, as the caller's stack is unknown.
        Self::split(levels, STRIDE / 2)
    }

    const fn split(levels: u16, stride: u16) -> Self {
        let near = if levels < stride { levels } else { stride };
        Self(near as u32 * NEAR + (levels - near) as u32)
    }

    /// One level down, if that needs no look at the limit or the stack.
    #[inline]
    pub fn step(self) -> Option<Self> {
        self.0.checked_sub(NEAR).map(Self)
    }

    /// One level up, for a callee that takes the step itself.
    pub(crate) fn undo_step(self) -> Self {
        Self(self.0 + NEAR)
    }

    /// Looks at the stack now, so that `work` has a whole stride before the next look.
    pub(crate) fn renewed<R>(self, work: impl FnOnce(Self) -> R) -> R {
        let levels = (self.0 / NEAR + self.0 % NEAR) as u16;
        with_stack(|| work(Self::split(levels, STRIDE)))
    }

    /// Runs `below` one level down, on a new stack if this one is nearly full. `None` at the limit.
    #[inline]
    pub fn descend<R>(self, below: impl FnOnce(Self) -> R) -> Option<R> {
        match self.step() {
            Some(depth) => Some(below(depth)),
            None => self.next_stride(below),
        }
    }

    #[cold]
    #[inline(never)]
    fn next_stride<R>(self, below: impl FnOnce(Self) -> R) -> Option<R> {
        let depth = Self::split((self.0 as u16).checked_sub(1)?, STRIDE);
        Some(with_stack(|| below(depth)))
    }
}

/// Runs one step of a recursion, on a new stack if this one is nearly full.
#[inline]
pub(crate) fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(RED_ZONE, NEW_STACK, step)
}
