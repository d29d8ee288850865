//! Each node's work in a step, and over all steps.

use super::trace::Ticks;
use super::{Graph, MICROSECOND, Picos, Row, Timing};
use crate::cost::Error;
use crate::interrupt;

/// Which times an analysis goes by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// The best evidence in the source.
    Time,
    /// The figure of the cost graph.
    ComputeCost,
}

/// A node's work in one step. It is zero in a step where the node did not run.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub least: Picos,
    pub median: Picos,
    pub most: Picos,
    /// The least in a step where it did run, times the share of such steps.
    pub steady: Picos,
}

/// What a node did in the whole trace.
#[derive(Clone, Copy, Default)]
pub struct Total {
    pub count: u64,
    pub work: Picos,
}

/// Empty for a lone cost graph, whose own figures serve.
#[derive(Default)]
pub struct Times {
    spreads: Vec<Spread>,
    totals: Vec<Total>,
    /// The work of all nodes, in each step.
    pub step_work: Vec<Picos>,
}

impl Times {
    pub fn of(graph: &Graph) -> Self {
        let trace = &graph.trace;
        let mut times = Self::default();
        let mut counts = Vec::new();
        if graph.has_executions() {
            counts = times.count(graph);
        }
        if graph.is_timed_by_trace() {
            let steps = trace.steps.len();
            times.spread(counts, steps, trace.tick.into(), |step, add| {
                for track in trace.tracks_of(step) {
                    interrupt::check();
                    (track.executions.iter()).for_each(|run| add.work(run.node, track.work(run)));
                }
            });
        } else if !trace.costs.is_empty() {
            let counts = vec![u64::MAX; graph.len()];
            times.spread(counts, trace.costs.len(), MICROSECOND, |step, add| {
                let costs = graph.rows().zip(&trace.costs[step]);
                costs.for_each(|(row, cost)| add.work(row, *cost));
            });
        }
        times
    }

    /// Gives each node's number of executions.
    fn count(&mut self, graph: &Graph) -> Vec<u64> {
        let trace = &graph.trace;
        self.totals = vec![Total::default(); graph.len()];
        for track in &trace.tracks {
            interrupt::check();
            for execution in &track.executions {
                let total = &mut self.totals[execution.node as usize];
                total.count += 1;
                total.work += Picos::from(track.work(execution));
            }
        }
        let counts = self.totals.iter().map(|total| total.count).collect();
        for (total, row) in self.totals.iter_mut().zip(0..) {
            let borrowed = trace.borrowed.get(row).copied().unwrap_or(0);
            total.work = trace.picos(total.work + Picos::from(borrowed));
            if let Some(runs) = trace.runs.get(row).filter(|runs| **runs > 0) {
                total.count = *runs;
            }
        }
        counts
    }

    /// Keeps only the steps in which a node worked, since a long profile has many without it.
    /// Those are at most its `counts`.
    fn spread(
        &mut self,
        counts: Vec<u64>,
        steps: usize,
        unit: Picos,
        read: impl Fn(usize, &mut StepSums),
    ) {
        let mut sums = StepSums {
            work: vec![0; counts.len()],
            touched: Vec::new(),
        };
        // Each node's part of `samples`, as far as it is filled.
        let mut room = 0;
        let part = |count: u64| {
            let start = room;
            room += count.min(steps as u64) as usize;
            start..start
        };
        let mut parts: Vec<_> = counts.into_iter().map(part).collect();
        let mut samples = vec![0; room];
        for step in 0..steps {
            read(step, &mut sums);
            let mut all = 0;
            for row in sums.touched.drain(..) {
                let work = std::mem::take(&mut sums.work[row as usize]);
                if work != 0 {
                    let part = &mut parts[row as usize];
                    samples[part.end] = work;
                    part.end += 1;
                    all += Picos::from(work);
                }
            }
            self.step_work.push(all * unit);
        }
        let spread = |part| Spread::of(&mut samples[part], steps, unit);
        self.spreads = parts.into_iter().map(spread).collect();
    }
}

impl Spread {
    /// The `steps` that have none of the `samples` count as zero, and as less than all of them.
    fn of(samples: &mut [Ticks], steps: usize, unit: Picos) -> Self {
        let idle = steps - samples.len();
        let least = samples.iter().copied().min();
        let ran = samples.len() as Picos;
        let most = samples.iter().copied().max();
        let (mut lower, mut upper) = (None, None);
        if let Some(middle) = (steps / 2).checked_sub(idle) {
            let (before, sample, _) = samples.select_nth_unstable(middle);
            upper = Some(*sample);
            lower = if steps % 2 == 1 {
                upper
            } else {
                before.iter().copied().max()
            };
        }
        let picos = |sample: Option<Ticks>| Picos::from(sample.unwrap_or(0)) * unit;
        Self {
            least: picos(least.filter(|_| idle == 0)),
            steady: picos(least) * ran / steps as Picos,
            median: (picos(lower) + picos(upper)) / 2,
            most: picos(most),
        }
    }
}

struct StepSums {
    work: Vec<Ticks>,
    touched: Vec<Row>,
}

impl StepSums {
    #[inline]
    fn work(&mut self, row: Row, work: Ticks) {
        let sum = &mut self.work[row as usize];
        if *sum == 0 && work != 0 {
            self.touched.push(row);
        }
        *sum = sum.saturating_add(work);
    }
}

impl Graph {
    /// Grappler also writes a trace, of its own predictions, which its cost graph outranks.
    #[inline]
    pub(crate) fn is_timed_by_trace(&self) -> bool {
        self.has_executions() && (self.timing == Timing::Traced || self.nodes.figures.is_none())
    }

    /// `None` for a node that is not in the trace, if times come from one.
    #[inline]
    pub(crate) fn spread(&self, row: Row) -> Option<Spread> {
        let Some(spread) = self.times().spreads.get(row as usize) else {
            let cost = Picos::from(self.compute_cost(row)?) * MICROSECOND;
            return Some(Spread {
                least: cost,
                median: cost,
                most: cost,
                steady: cost,
            });
        };
        (!self.is_timed_by_trace() || self.total(row).is_some()).then_some(*spread)
    }

    /// A node's work in a step: the median over the steps.
    #[inline]
    pub fn time(&self, row: Row) -> Option<Picos> {
        Some(self.spread(row)?.median)
    }

    #[inline]
    pub(crate) fn total(&self, row: Row) -> Option<Total> {
        let total = self.times().totals.get(row as usize);
        total.copied().filter(|total| total.count > 0)
    }

    /// A node's time by `clock`, or zero.
    #[inline]
    pub(crate) fn cost(&self, row: Row, clock: Clock) -> Picos {
        match clock {
            Clock::Time => self.time(row).unwrap_or(0),
            Clock::ComputeCost => Picos::from(self.compute_cost(row).unwrap_or(0)) * MICROSECOND,
        }
    }

    /// What kind of evidence `clock` reads. Fails if the source does not have it.
    pub fn timing_of(&self, clock: Clock) -> Result<Timing, Error> {
        match (clock, self.timing) {
            (Clock::Time, timing) => Ok(timing),
            _ if self.nodes.figures.is_none() => Err(Error::NoFigures),
            (_, Timing::Traced) => Ok(Timing::Maximum),
            (_, timing) => Ok(timing),
        }
    }

    /// The wall time of each step that was traced.
    pub fn step_times(&self) -> Vec<Picos> {
        let steps = 0..self.trace.steps.len();
        steps.map(|step| self.trace.wall_time(step)).collect()
    }

    /// The wall time of the median step.
    pub fn step_time(&self) -> Option<Picos> {
        Some(self.trace.wall_time(self.trace.median_step()?))
    }
}
