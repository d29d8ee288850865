//! Two graphs compared by node name, since ids change from run to run.

use std::cmp::Reverse;

use super::path::Stop;
use crate::cost::model::{Clock, Graph, Picos, Row};
use crate::cost::{Error, Timing};

/// One node's figure in both graphs.
pub struct Change {
    /// The row in the later graph.
    pub row: Row,
    pub before: i128,
    pub after: i128,
}

/// The sums over one graph's nodes.
pub struct Totals {
    pub timing: Timing,
    pub time: Picos,
    /// Of each node's least time in any step, which noise hardly moves.
    pub least: Picos,
    /// The lowest and the highest sum of one step.
    pub spread: (Picos, Picos),
    pub steps: usize,
    /// Of the bytes of a node's outputs, scratch memory and persistent memory.
    pub memory: Option<i128>,
}

/// Each list has the costliest node, or the largest change either way, first.
pub struct Diff {
    /// Rows of the later graph.
    pub added: Vec<Stop>,
    /// Rows of the earlier graph.
    pub removed: Vec<Stop>,
    /// The earlier and the later row of each node that changed device.
    pub moved: Vec<(Row, Row)>,
    pub time: Vec<Change>,
    pub memory: Vec<Change>,
    /// Of the earlier and the later graph.
    pub totals: [Totals; 2],
}

/// One graph's figures by row. Those of an op on several devices are all at its first row.
struct Side<'a> {
    graph: &'a Graph,
    time: Vec<Picos>,
    memory: Vec<i128>,
    devices: Vec<String>,
    totals: Totals,
}

impl Graph {
    /// What changed from this graph to `later`.
    pub fn diff(&self, later: &Self, mut clock: Clock) -> Result<Diff, Error> {
        let both = [self, later];
        for graph in both {
            graph.refuse("a comparison by name", graph.names().faults.iter())?;
        }
        // A step's times against a session's maxima would show a change where there is none.
        if self.is_timed_by_trace() != later.is_timed_by_trace()
            && both.iter().all(|graph| graph.nodes.figures.is_some())
        {
            clock = Clock::ComputeCost;
        }
        // Aliases count on both sides or on neither, or every one would look like a change.
        let trust_aliases = both.iter().all(|graph| !graph.links().has_false_aliases);
        // So does the memory that only a cost graph states.
        let footprint =
            |graph: &Self, row| match both.iter().all(|graph| graph.nodes.figures.is_some()) {
                true => graph.footprint(row, trust_aliases),
                false => graph.output_bytes(row, trust_aliases),
            };
        let old = Side::of(self, clock, footprint)?;
        let new = Side::of(later, clock, footprint)?;
        let has_sizes = old.totals.memory.is_some() && new.totals.memory.is_some();
        let (mut added, mut moved) = (Vec::new(), Vec::new());
        let (mut time, mut memory) = (Vec::new(), Vec::new());
        let mut kept = vec![false; self.len()];
        for row in new.rows() {
            let Some(earlier) = self.find(later.name(row).as_bytes()) else {
                added.push(new.stop(row));
                continue;
            };
            kept[earlier as usize] = true;
            if old.device(earlier) != new.device(row) {
                moved.push((earlier, row));
            }
            let change = |before: &[i128], after: &[i128]| {
                let (before, after) = (before[earlier as usize], after[row as usize]);
                (before != after).then_some(Change { row, before, after })
            };
            time.extend(change(&old.time, &new.time));
            memory.extend(change(&old.memory, &new.memory).filter(|_| has_sizes));
        }
        let removed = old.rows().filter(|row| !kept[*row as usize]);
        let mut removed: Vec<_> = removed.map(|row| old.stop(row)).collect();
        for stops in [&mut added, &mut removed] {
            stops.sort_by_key(|stop| Reverse(stop.time));
        }
        moved.sort_by_key(|(_, row)| Reverse(new.time[*row as usize]));
        for changes in [&mut time, &mut memory] {
            changes.sort_by_key(|change| Reverse(change.after.abs_diff(change.before)));
        }
        Ok(Diff {
            added,
            removed,
            moved,
            time,
            memory,
            totals: [old.totals, new.totals],
        })
    }

    /// The row that stands for all of one op's.
    fn first_of(&self, row: Row) -> Row {
        let first = self
            .nodes
            .replicated
            .then(|| self.find(self.name(row).as_bytes()));
        first.flatten().unwrap_or(row)
    }
}

impl<'a> Side<'a> {
    fn of(
        graph: &'a Graph,
        clock: Clock,
        footprint: impl Fn(&Graph, Row) -> i128,
    ) -> Result<Self, Error> {
        let timing = graph.timing_of(clock)?;
        let (mut time, mut memory) = (vec![0; graph.len()], vec![0; graph.len()]);
        for row in graph.rows() {
            let first = graph.first_of(row) as usize;
            time[first] += graph.cost(row, clock);
            memory[first] += footprint(graph, row);
        }
        let sum = time.iter().sum();
        let steps = match clock {
            Clock::Time => &graph.times().step_work[..],
            Clock::ComputeCost => &[],
        };
        let least = |row| graph.spread(row).map_or(0, |spread| spread.steady);
        let (lowest, highest) = (steps.iter().min(), steps.iter().max());
        let totals = Totals {
            timing,
            time: sum,
            least: lowest.map_or(sum, |_| graph.rows().map(least).sum()),
            spread: (*lowest.unwrap_or(&sum), *highest.unwrap_or(&sum)),
            steps: steps.len().max(1),
            memory: graph.has_sizes().then(|| memory.iter().sum()),
        };
        let devices = graph.nodes.devices.iter();
        Ok(Self {
            graph,
            time,
            memory,
            devices: devices.map(|device| canonical_device(device)).collect(),
            totals,
        })
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        let is_compared =
            |row: &Row| !self.graph.is_marker(*row) && self.graph.first_of(*row) == *row;
        self.graph.rows().filter(is_compared)
    }

    fn stop(&self, row: Row) -> Stop {
        let time = self.time[row as usize];
        Stop { row, time }
    }

    fn device(&self, row: Row) -> &str {
        &self.devices[self.graph.nodes.device[row as usize] as usize]
    }
}

/// Measured graphs write `/device:CPU:0` where analytical ones write `/cpu:0`.
fn canonical_device(device: &str) -> String {
    let device = device.replace("/cpu:", "/device:CPU:");
    device.replace("/gpu:", "/device:GPU:")
}
