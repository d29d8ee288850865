//! TensorFlow's ops on one line, of which there are millions, in little memory.
//!
//! They are cut into blocks that no op spans. Each gets its self times while it is in the cache, and
//! is freed as soon as it has been copied into tracks.

use super::lines::Ran;
use super::nesting::deduct_nested;
use crate::cost::model::trace::Ticks;
use crate::cost::model::{NONE, Row};

/// Nine such blocks fill one of mimalloc's pages, which tracks can then reuse. The peak memory of
/// the "profiles" benchmarks shows it.
const LEN: usize = 2370;

/// Ops in order of time.
pub struct Block {
    ops: Vec<Packed>,
    /// The self times that differ from the duration.
    works: Vec<Ticks>,
    /// What is added to each time.
    pub shift: Ticks,
}

struct Packed {
    start: Ticks,
    end: Ticks,
    row: Row,
    /// A position in `Block::works`, or [`NONE`].
    work: u32,
}

impl Block {
    fn new(ops: &[Ran]) -> Self {
        let mut works = Vec::new();
        let pack = |&Ran {
                        start,
                        end,
                        row,
                        work,
                        ..
                    }: &Ran| {
            let mut position = NONE;
            if work != end - start {
                position = works.len() as u32;
                works.push(work);
            }
            Packed {
                start,
                end,
                row,
                work: position,
            }
        };
        let (ops, shift) = (ops.iter().map(pack).collect(), 0);
        Self { ops, works, shift }
    }

    pub fn iter(&self) -> impl Iterator<Item = Ran> {
        self.ops.iter().map(|op| Ran {
            start: op.start + self.shift,
            end: op.end + self.shift,
            work: *self
                .works
                .get(op.work as usize)
                .unwrap_or(&(op.end - op.start)),
            row: op.row,
            cue: NONE,
        })
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut [Ran])) {
        crate::interrupt::check();
        let mut ops: Vec<_> = self.iter().collect();
        change(&mut ops);
        *self = Self::new(&ops);
    }
}

/// Takes the ops as they are read.
#[derive(Default)]
pub struct Blocks {
    full: Vec<Block>,
    open: Vec<Ran>,
    /// The latest end so far, and the latest in `full`.
    latest: Ticks,
    settled: Option<Ticks>,
    /// Whether an op came that belongs in an earlier block.
    is_unsorted: bool,
}

impl Blocks {
    // Forced into the loop over events: the "profiles" benchmarks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&mut self, ran: Ran) {
        if self.open.len() >= LEN && ran.start >= self.latest {
            self.close();
        }
        self.is_unsorted |= Some(ran.start) < self.settled;
        self.latest = self.latest.max(ran.end);
        self.open.push(ran);
    }

    #[inline(never)]
    fn close(&mut self) {
        deduct_nested(&mut self.open);
        self.full.push(Block::new(&self.open));
        self.open.clear();
        self.settled = Some(self.latest);
    }

    pub fn finish(mut self) -> Vec<Block> {
        if self.is_unsorted {
            for block in self.full.drain(..) {
                let whole = |ran: Ran| Ran {
                    work: ran.end - ran.start,
                    ..ran
                };
                self.open.extend(block.iter().map(whole));
            }
        }
        if !self.open.is_empty() {
            self.close();
        }
        self.full
    }
}
