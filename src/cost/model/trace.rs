//! What was measured: executions, by step and by lane, and allocations.

use super::{NONE, Picos, Row};

/// Time in a trace's own unit, on its own clock. Never negative.
pub type Ticks = i64;

#[derive(Default)]
pub struct Trace {
    /// The picoseconds in a tick.
    pub tick: i64,
    /// In the order in which they ran. There is at least one if there is a track.
    pub steps: Vec<Step>,
    pub lanes: Vec<Lane>,
    /// In any order. A lane may have any number in a step.
    pub tracks: Vec<Track>,
    /// How often each node ran, where that is not its number of executions in `tracks`: a launch
    /// starts any number of kernels, and a Recv only waits. Zero or missing for other nodes.
    pub runs: Vec<u64>,
    /// Time that each node spent waiting for others, which a profiler still counts as its own. It is
    /// in its total, and in no step. Missing for most.
    pub borrowed: Vec<Ticks>,
    /// Each step's `compute_cost` by row, where several cost graphs stand in for a trace.
    pub costs: Vec<Vec<i64>>,
}

/// It must contain all of its executions, which keeps the critical path within it.
#[derive(Clone, Copy)]
pub struct Step {
    pub start: Ticks,
    pub end: Ticks,
}

/// A device, a thread or a stream.
pub struct Lane {
    pub name: String,
    /// Whether a node's executions here are kernels, each of which follows the one before.
    pub has_kernels: bool,
}

/// Executions in one lane and one step, in any order.
pub struct Track {
    pub lane: u32,
    /// [`NONE`] for what ran between steps, which counts only towards totals.
    pub step: u32,
    pub executions: Vec<Execution>,
    own: Vec<Ticks>,
}

#[derive(Clone, Copy)]
pub struct Execution {
    pub start: Ticks,
    pub duration: Ticks,
    pub node: Row,
    /// A position in [`Track::own`], or [`NONE`] if all of the duration is work.
    own: u32,
}

impl Execution {
    #[inline]
    pub fn end(&self) -> Ticks {
        self.start + self.duration
    }
}

impl Track {
    pub fn new(lane: u32, step: u32) -> Self {
        Self {
            lane,
            step,
            executions: Vec::new(),
            own: Vec::new(),
        }
    }

    /// Times that are negative, or would overflow, are cut to fit.
    #[inline]
    pub fn push(&mut self, node: Row, start: Ticks, duration: Ticks) {
        let start = start.max(0);
        self.executions.push(Execution {
            start,
            duration: duration.clamp(0, Ticks::MAX - start),
            node,
            own: NONE,
        });
    }

    /// Says that only `own` of an execution is its work, since others are nested in it.
    pub fn set_work(&mut self, index: usize, own: Ticks) {
        let execution = &mut self.executions[index];
        execution.own = self.own.len() as u32;
        self.own.push(own.clamp(0, execution.duration));
    }

    #[inline]
    pub fn work(&self, execution: &Execution) -> Ticks {
        let own = self.own.get(execution.own as usize);
        own.copied().unwrap_or(execution.duration)
    }
}

impl Trace {
    #[inline]
    pub fn picos(&self, ticks: impl Into<i128>) -> Picos {
        ticks.into() * Picos::from(self.tick)
    }

    pub fn tracks_of(&self, step: usize) -> &[Track] {
        let before = |step| (self.tracks).partition_point(|track| (track.step as usize) < step);
        &self.tracks[before(step)..before(step + 1)]
    }

    pub fn wall_time(&self, step: usize) -> Picos {
        self.picos(self.steps[step].end - self.steps[step].start)
    }

    /// Of two in the middle, the shorter.
    pub fn median_step(&self) -> Option<usize> {
        let mut steps: Vec<_> = (0..self.steps.len()).collect();
        steps.sort_by_key(|step| self.wall_time(*step));
        steps.get(steps.len().checked_sub(1)? / 2).copied()
    }
}

/// The recorded allocations of one device.
#[derive(Clone)]
pub struct Ledger {
    pub device: String,
    /// In the order in which they happened.
    pub entries: Vec<Entry>,
    /// Whether the entries have times. A compiler's plan has only their order.
    pub is_timed: bool,
    /// The most that the allocator held, with what the entries leave out. Without it, the graph's
    /// constants and variables are taken to be the rest.
    pub peak: Option<i128>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// From the start of its step, or of the profile.
    pub time: Ticks,
    /// Negative if they are freed.
    pub bytes: i64,
    /// The node that allocated them, also where they are freed, or [`NONE`].
    pub node: Row,
}

impl Entry {
    /// The highest running sum, and how many entries it takes to reach it.
    pub fn highest(entries: &[Self]) -> (i128, usize) {
        let (mut sum, mut highest) = (0, (0, 0));
        for (entry, count) in entries.iter().zip(1..) {
            sum += i128::from(entry.bytes);
            if sum > highest.0 {
                highest = (sum, count);
            }
        }
        highest
    }
}
