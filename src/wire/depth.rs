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

/// The levels that a recursion may still descend.
#[derive(Clone, Copy)]
pub struct Depth {
    /// Levels until the stack is looked at again.
    near: u16,
    far: u16,
}

impl Depth {
    pub const MAX: Self = Self::limit(MAX_DEPTH);

    pub const fn limit(levels: u16) -> Self {
        // The first stride is short, as the caller's stack is unknown.
        Self::split(levels, STRIDE / 2)
    }

    const fn split(levels: u16, stride: u16) -> Self {
        let near = if levels < stride { levels } else { stride };
        Self {
            near,
            far: levels - near,
        }
    }

    /// One level down, if that needs no look at the limit or the stack.
    #[inline(always)]
    pub fn step(self) -> Option<Self> {
        let near = self.near.checked_sub(1)?;
        Some(Self { near, ..self })
    }

    /// One level up, for a callee that takes the step itself.
    pub(crate) fn undo_step(self) -> Self {
        let near = self.near + 1;
        Self { near, ..self }
    }

    /// Runs `below` one level down, on a new stack if this one is nearly full. `None` at the limit.
    #[inline(always)]
    pub fn descend<R>(self, below: impl FnOnce(Self) -> R) -> Option<R> {
        match self.step() {
            Some(depth) => Some(below(depth)),
            None => self.next_stride(below),
        }
    }

    #[cold]
    #[inline(never)]
    fn next_stride<R>(self, below: impl FnOnce(Self) -> R) -> Option<R> {
        let depth = Self::split(self.far.checked_sub(1)?, STRIDE);
        Some(with_stack(|| below(depth)))
    }
}

/// Runs one step of a recursion, on a new stack if this one is nearly full.
#[inline]
pub(crate) fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(RED_ZONE, NEW_STACK, step)
}
