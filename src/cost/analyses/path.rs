//! The critical path: of executions where there is a trace, and otherwise of nodes.

use std::cmp::Reverse;

use super::chain::Chains;
use crate::cost::model::{Clock, FaultKind, Graph, NONE, Picos, Row};
use crate::cost::{Error, Timing};

const ANALYSIS: &str = "the critical path";

/// A node, and its time on the path.
#[derive(Clone, Copy)]
pub struct Stop {
    pub row: Row,
    pub time: Picos,
}

pub struct CriticalPath {
    /// The sum of the times of `stops`.
    pub cost: Picos,
    /// In the order in which they run: with a trace, a node in a loop once for each iteration.
    pub stops: Vec<Stop>,
    /// Each of their nodes once, by falling time.
    pub costliest: Vec<Stop>,
    pub crosses_loop: bool,
    /// Whether the graph has a loop anywhere, of which the path covers only one iteration.
    pub is_lower_bound: bool,
    pub timing: Timing,
    /// The step whose executions it is made of, and that step's wall time.
    pub step: Option<(usize, Picos)>,
}

impl Graph {
    /// The heaviest path over data, control and transfer edges, in `step` or the median one.
    pub fn critical_path(&self, clock: Clock, step: Option<usize>) -> Result<CriticalPath, Error> {
        let timing = self.timing_of(clock)?;
        let step = self.traced_step(clock, step)?;
        let stops = match step {
            Some(step) => self.traced_stops(step),
            None => self.static_stops(clock)?,
        };
        let (mut costliest, mut positions) = (Vec::<Stop>::new(), vec![NONE; self.len()]);
        for stop in &stops {
            let position = &mut positions[stop.row as usize];
            match costliest.get_mut(*position as usize) {
                Some(earlier) => earlier.time += stop.time,
                None => {
                    *position = costliest.len() as u32;
                    costliest.push(*stop);
                }
            }
        }
        costliest.sort_by_key(|stop| Reverse(stop.time));
        let has_loops = self.links().has_loops;
        let steps = self.trace.steps.len() as u64;
        let repeats = |stop: &Stop| {
            let total = self
                .total(stop.row)
                .filter(|_| self.nodes.figures.is_some());
            self.loops()[stop.row as usize] != NONE
                || total.is_some_and(|total| total.count > steps)
        };
        Ok(CriticalPath {
            cost: costliest.iter().map(|stop| stop.time).sum(),
            crosses_loop: has_loops && costliest.iter().any(repeats),
            is_lower_bound: has_loops && step.is_none(),
            step: step.map(|step| (step, self.trace.wall_time(step))),
            timing,
            stops,
            costliest,
        })
    }

    /// How much longer each node that ran could take before the path would. Of nodes that share a
    /// name, the first stands for the one with the least.
    pub fn slack_by_name(
        &self,
        clock: Clock,
        step: Option<usize>,
    ) -> Result<Vec<(Row, Picos)>, Error> {
        let mut through: Vec<_> = match self.traced_step(clock, step)? {
            Some(step) => {
                let ticks = Chains::of(self, step).through().into_iter();
                ticks.map(|ticks| Some(self.trace.picos(ticks?))).collect()
            }
            None => self.static_through(clock)?.into_iter().map(Some).collect(),
        };
        let cost = through.iter().max().copied().flatten().unwrap_or(0);
        for row in self
            .rows()
            .filter(|row| self.nodes.replicated || self.is_marker(*row))
        {
            let first = self.find(self.name(row).as_bytes()).unwrap_or(row) as usize;
            through[first] = through[row as usize].take().max(through[first]);
        }
        let slack = |(row, own): (Row, Option<Picos>)| Some((row, cost - own?));
        Ok(self.rows().zip(through).filter_map(slack).collect())
    }

    /// The step to sweep, if the path is to be made of executions and can be.
    pub(crate) fn traced_step(
        &self,
        clock: Clock,
        step: Option<usize>,
    ) -> Result<Option<usize>, Error> {
        let is_traced = clock == Clock::Time && self.is_timed_by_trace();
        let steps = if is_traced { self.trace.steps.len() } else { 0 };
        if let Some(step) = step.filter(|step| *step >= steps) {
            let why = format!("there is no step {step}: these times are of {steps} traced steps");
            return Err(Error::Unusable(Default::default(), why));
        }
        if !is_traced {
            return Ok(None);
        }
        // Time orders the executions, so a cycle does no harm. They were joined by name.
        self.require_edges(ANALYSIS)?;
        let faults = self.links().faults.iter().chain(&self.names().faults);
        let spoils = |kind: FaultKind| kind.hides_order() || kind == FaultKind::DuplicateName;
        self.refuse(ANALYSIS, faults.filter(|fault| spoils(fault.kind)))?;
        Ok(step.or_else(|| self.trace.median_step()))
    }

    fn traced_stops(&self, step: usize) -> Vec<Stop> {
        let (chains, mut stops) = (Chains::of(self, step), Vec::<Stop>::new());
        for index in chains.heaviest() {
            let timed = chains.timed[index as usize];
            let (row, time) = (timed.node, self.trace.picos(timed.work));
            match stops.last_mut() {
                Some(last) if last.row == row && chains.has_kernels[row as usize] => {
                    last.time += time;
                }
                _ => stops.push(Stop { row, time }),
            }
        }
        stops
    }

    fn static_stops(&self, clock: Clock) -> Result<Vec<Stop>, Error> {
        let schedule = self.schedule(ANALYSIS, None)?;
        let (costs, previous) = self.heaviest_to(schedule, clock);
        let last = schedule
            .iter()
            .copied()
            .max_by_key(|row| costs[*row as usize]);
        let before = |row: &Row| Some(previous[*row as usize]).filter(|row| *row != NONE);
        let stop = |row| Stop {
            row,
            time: self.cost(row, clock),
        };
        let mut stops: Vec<_> = std::iter::successors(last, before).map(stop).collect();
        stops.reverse();
        Ok(stops)
    }

    /// For each node, the cost of the heaviest path that ends with it, and the node before.
    fn heaviest_to(&self, schedule: &[Row], clock: Clock) -> (Vec<Picos>, Vec<Row>) {
        let edges = &self.links().edges;
        let (mut costs, mut previous) = (vec![0; self.len()], vec![NONE; self.len()]);
        for &row in schedule {
            let mut before = -1;
            for edge in edges.of(row).iter().filter(|edge| edge.orders()) {
                if costs[edge.source as usize] > before {
                    before = costs[edge.source as usize];
                    previous[row as usize] = edge.source;
                }
            }
            costs[row as usize] = before.max(0) + self.cost(row, clock);
        }
        (costs, previous)
    }

    /// For each node, the cost of the heaviest path through it.
    fn static_through(&self, clock: Clock) -> Result<Vec<Picos>, Error> {
        let schedule = self.schedule(ANALYSIS, None)?;
        let (mut costs, _) = self.heaviest_to(schedule, clock);
        let mut after = vec![0; self.len()];
        for &row in schedule.iter().rev() {
            costs[row as usize] += after[row as usize];
            let onward = after[row as usize] + self.cost(row, clock);
            for edge in self
                .links()
                .edges
                .of(row)
                .iter()
                .filter(|edge| edge.orders())
            {
                after[edge.source as usize] = after[edge.source as usize].max(onward);
            }
        }
        Ok(costs)
    }
}
