//! Analysis of cost graphs. `docs/cost-graphs.md` states the rules that the code follows.
//!
//! [`Graph::from_validated`] copies the nodes into columns, and everything else works on those. A
//! node is known by its row, which is its position in the file. Values come from files, so sums are
//! 128 bits wide, and no walk of the graph recurses.

mod buffers;
mod diff;
mod error;
mod file;
mod links;
mod lists;
mod memory;
mod names;
mod nodes;
mod order;
mod parallel;
mod path;
mod table;
mod top;
mod trace;
mod transfers;
mod wiring;

use std::sync::OnceLock;

pub use diff::{Change, Diff};
pub use error::{Error, Fault, FaultKind};
pub use file::{FileError, Run, Selection};
pub use links::EdgeKind;
use links::Links;
pub use memory::{DevicePeak, LiveTensor, Memory};
use names::NameIndex;
use nodes::Nodes;
use order::Order;
pub use path::CriticalPath;
pub use top::{Group, Grouping, Measure};
use trace::Trace;
use wiring::Wiring;

use crate::proto::RunMetadata;
use crate::schema::MessageType;
use crate::tree::decode;
use crate::wire::Span;

/// A node's position in the file.
pub type Row = u32;

/// Stands for no row, output or buffer. Inputs are too small to reach it.
const NONE: u32 = u32::MAX;

pub struct Graph {
    /// Set if it came from an event file.
    pub run: Option<Run>,
    nodes: Nodes,
    trace: Trace,
    names: OnceLock<NameIndex>,
    wiring: OnceLock<Wiring>,
    links: OnceLock<Links>,
    order: OnceLock<Order>,
}

impl Graph {
    /// Reads a `CostGraphDef` or a `RunMetadata` that passed [`crate::tree::validate`].
    pub fn from_validated(ty: &MessageType, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() >= NONE as usize {
            return Err(Error::TooLarge);
        }
        Span::scoped(bytes, |span| match ty.full_name {
            "tensorflow.CostGraphDef" => Ok(Self::of(Nodes::read(span))),
            "tensorflow.RunMetadata" => {
                let run = decode::<RunMetadata>(span);
                let mut graph = Self::of(Nodes::read(&run.cost_graph.bytes()));
                if graph.is_empty() {
                    return Err(Error::NoCostGraph);
                }
                graph.trace = Trace::join(&graph, &run);
                Ok(graph)
            }
            other => Err(Error::WrongType(other)),
        })
    }

    fn of(nodes: Nodes) -> Self {
        Self {
            run: None,
            nodes,
            trace: Trace::default(),
            names: OnceLock::new(),
            wiring: OnceLock::new(),
            links: OnceLock::new(),
            order: OnceLock::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn edge_count(&self) -> usize {
        self.links().edges.len()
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
        self.trace.op(row)
    }

    #[inline]
    pub fn compute_cost(&self, row: Row) -> i64 {
        self.nodes.compute_cost[row as usize]
    }

    pub fn total_cost(&self) -> i128 {
        (self.nodes.compute_cost.iter().map(|it| i128::from(*it))).sum()
    }

    /// Everything that is wrong with the graph.
    pub fn check(&self) -> Vec<Fault> {
        let (names, order) = parallel::both(self.len(), || self.names(), || self.order());
        let all = [&self.links().faults, &order.faults, &names.faults];
        all.into_iter().flatten().cloned().collect()
    }

    fn rows(&self) -> std::ops::Range<Row> {
        0..self.len() as Row
    }

    /// Whether this is one of the nodes that open every partition, and do no work.
    #[inline]
    fn is_marker(&self, row: Row) -> bool {
        matches!(self.name(row), "_SOURCE" | "_SINK")
    }

    fn names(&self) -> &NameIndex {
        self.names.get_or_init(|| NameIndex::of(self))
    }

    #[inline]
    fn wiring(&self) -> &Wiring {
        self.wiring.get_or_init(|| Wiring::of(&self.nodes))
    }

    #[inline]
    fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::of(self))
    }

    fn order(&self) -> &Order {
        self.order.get_or_init(|| Order::of(self))
    }
}
