//! A graph, and the executions measured on it. A node is known by its row.

pub mod aliases;
mod faults;
pub mod links;
pub mod lists;
pub mod names;
pub mod nodes;
pub mod order;
pub mod times;
pub mod trace;
mod transfers;
pub mod wiring;

use std::ops::Range;

use once_cell::race::OnceBox;

pub use self::faults::{Fault, FaultKind};
use self::links::{Links, Neighbours};
use self::names::{NameIndex, is_channel, is_named_after};
use self::nodes::{NodeList, Nodes};
use self::order::Order;
pub use self::times::Clock;
use self::times::Times;
use self::trace::{Ledger, Trace};
use self::wiring::Wiring;
use super::parallel::both;

/// A node's position in the `nodes` table.
pub type Row = u32;

/// Stands for no row, output or buffer. Inputs are too small to reach it.
pub const NONE: u32 = u32::MAX;

/// Time in the finest unit that any source has.
pub type Picos = i128;
pub const MICROSECOND: Picos = 1_000_000;

/// What kind of evidence a graph's times are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Measured in the steps that ran.
    Traced,
    /// Each node's longest execution in a whole session, warm-up included.
    Maximum,
    /// Worked out by Grappler.
    Predicted,
}

impl Timing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Traced => "traced",
            Self::Maximum => "maximum",
            Self::Predicted => "predicted",
        }
    }
}

/// Work that a reader puts off until an analysis needs it. It may be called more than once.
pub type Later<T> = Box<dyn Fn(&Graph) -> T + Send + Sync>;

/// What a reader makes of its source.
pub struct Reading {
    pub nodes: Nodes,
    pub trace: Trace,
    pub timing: Timing,
    /// Sentences on what the times leave out, for the first lines of each output.
    pub notes: Vec<String>,
    pub wiring: Later<Wiring>,
    /// The recorded allocations: any number of ledgers for a device, of which the highest counts.
    pub ledgers: Later<Vec<Ledger>>,
}

/// What is derived is kept in cells that take no lock, since a forked child would wait for it.
pub struct Graph {
    pub(crate) nodes: Nodes,
    pub(crate) trace: Trace,
    pub timing: Timing,
    pub notes: Vec<String>,
    read_wiring: Later<Wiring>,
    pub(crate) read_ledgers: Later<Vec<Ledger>>,
    names: OnceBox<NameIndex>,
    wiring: OnceBox<Wiring>,
    links: OnceBox<Links>,
    neighbours: OnceBox<Neighbours>,
    order: OnceBox<Order>,
    times: OnceBox<Times>,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new(Reading {
            nodes: NodeList::default().finish(),
            trace: Trace::default(),
            timing: Timing::Maximum,
            notes: Vec::new(),
            wiring: Box::new(|_| Wiring::default()),
            ledgers: Box::new(|_| Vec::new()),
        })
    }
}

impl Graph {
    pub(crate) fn new(mut reading: Reading) -> Self {
        reading.trace.tracks.sort_by_key(|track| track.step);
        Self {
            nodes: reading.nodes,
            trace: reading.trace,
            timing: reading.timing,
            notes: reading.notes,
            read_wiring: reading.wiring,
            read_ledgers: reading.ledgers,
            names: OnceBox::new(),
            wiring: OnceBox::new(),
            links: OnceBox::new(),
            neighbours: OnceBox::new(),
            order: OnceBox::new(),
            times: OnceBox::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.device.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn edge_count(&self) -> usize {
        self.links().edges.len()
    }

    /// Whether the source says anything of edges.
    pub fn has_edges(&self) -> bool {
        self.wiring().missing.is_none()
    }

    /// The share of the traced time whose nodes the graph has, where the two were joined by name.
    pub fn matched(&self) -> Option<f64> {
        self.wiring().matched
    }

    #[inline]
    pub fn name(&self, row: Row) -> &str {
        self.nodes.name.value(row as usize)
    }

    #[inline]
    pub fn device(&self, row: Row) -> &str {
        &self.nodes.devices[self.nodes.device[row as usize] as usize]
    }

    #[inline]
    pub fn op(&self, row: Row) -> Option<&str> {
        self.nodes.op.get(row)
    }

    /// The framework's name for an op that a compiler renamed.
    #[inline]
    pub fn scope(&self, row: Row) -> Option<&str> {
        self.nodes.scope.get(row)
    }

    pub fn has_ops(&self) -> bool {
        !self.nodes.op.is_empty()
    }

    pub fn has_executions(&self) -> bool {
        !self.trace.steps.is_empty()
    }

    pub fn compute_cost(&self, row: Row) -> Option<i64> {
        Some(self.nodes.figures.as_ref()?.compute_cost[row as usize])
    }

    /// The sum of `compute_cost`, if the source has that.
    pub fn total_cost(&self) -> Option<i128> {
        let costs = &self.nodes.figures.as_ref()?.compute_cost;
        Some(costs.iter().copied().map(i128::from).sum())
    }

    /// Everything that is wrong with the graph.
    pub fn check(&self) -> Vec<Fault> {
        let (names, order) = both(self.len(), || self.names(), || self.order());
        let all = [&self.links().faults, &order.faults, &names.faults];
        all.into_iter().flatten().cloned().collect()
    }

    pub(crate) fn rows(&self) -> Range<Row> {
        0..self.len() as Row
    }

    /// Whether this is one of the nodes that open every partition, and do no work.
    #[inline]
    pub(crate) fn is_marker(&self, row: Row) -> bool {
        matches!(self.name(row), "_SOURCE" | "_SINK")
    }

    pub(crate) fn is_in_channel(&self, row: Row) -> bool {
        is_channel(self.device(row))
    }

    /// Whether each of `nodes.devices` is one. That of `_SOURCE` and `_SINK` is empty, as is that of
    /// a node that a `GraphDef` has and the trace lacks.
    pub(crate) fn real_devices(&self) -> Vec<bool> {
        let mut is_real = vec![false; self.nodes.devices.len()];
        let ran = |row| self.nodes.figures.is_some() || self.total(row).is_some();
        for row in self.rows() {
            let is_real = &mut is_real[self.nodes.device[row as usize] as usize];
            *is_real =
                *is_real || (ran(row) && !(self.is_marker(row) && self.device(row).is_empty()));
        }
        is_real
    }

    /// Whether a node has type `op` or its `Ref` variant. Without op types, its name tells.
    #[inline]
    pub(crate) fn is_op(&self, row: Row, op: &str) -> bool {
        match self.op(row) {
            Some(own) => own.strip_prefix("Ref").unwrap_or(own) == op,
            None => is_named_after(self.name(row), op),
        }
    }

    pub(crate) fn names(&self) -> &NameIndex {
        self.names.get_or_init(|| NameIndex::of(self).into())
    }

    #[inline]
    pub(crate) fn wiring(&self) -> &Wiring {
        self.wiring.get_or_init(|| (self.read_wiring)(self).into())
    }

    #[inline]
    pub(crate) fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::of(self).into())
    }

    pub(crate) fn neighbours(&self) -> &Neighbours {
        self.neighbours.get_or_init(|| Neighbours::of(self).into())
    }

    pub(crate) fn order(&self) -> &Order {
        self.order.get_or_init(|| Order::of(self).into())
    }

    #[inline]
    pub(crate) fn times(&self) -> &Times {
        self.times.get_or_init(|| Times::of(self).into())
    }
}
