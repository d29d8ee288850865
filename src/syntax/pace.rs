//! Looking for Ctrl-C now and then, in loops that know how far they have come.

use crate::interrupt;

/// Bytes of text between two looks.
const STRIDE: usize = 1 << 20;

/// The position from which the next look is due.
pub struct Pace(usize);

impl Default for Pace {
    fn default() -> Self {
        Self(STRIDE)
    }
}

impl Pace {
    /// Unwinds, as [`interrupt::check`] does, if the work is to stop.
    #[inline]
    pub fn reach(&mut self, position: usize) {
        if position >= self.0 {
            self.look(position);
        }
    }

    #[cold]
    fn look(&mut self, position: usize) {
        self.0 = position + STRIDE;
        interrupt::check();
    }
}
