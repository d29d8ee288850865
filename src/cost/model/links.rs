//! The edges of a graph: ids resolved to rows, transfers added, loops marked, aliases checked.

use std::ops::Range;

use foldhash::HashMap;

use super::lists::Lists;
use super::names::Numbered;
use super::wiring::Output;
use super::{Fault, FaultKind, Graph, NONE, Row, aliases, transfers};
use crate::interrupt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    Data,
    Control,
    /// From a Send to its Recv.
    Transfer,
    /// A data edge out of a `NextIteration`, back to the top of its loop.
    Loop,
}

impl EdgeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Control => "control",
            Self::Transfer => "transfer",
            Self::Loop => "loop",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Edge {
    /// [`NONE`] if the reference dangles.
    pub source: Row,
    /// The position among all outputs of the tensor that it carries, or [`NONE`].
    pub output: u32,
    pub kind: EdgeKind,
}

impl Edge {
    /// Whether the source must run first, within one iteration.
    #[inline]
    pub fn orders(&self) -> bool {
        self.kind != EdgeKind::Loop && self.source != NONE
    }
}

pub struct Links {
    /// The edges into each node. Its data inputs come first, in the order of their ports.
    pub edges: Lists<Edge>,
    /// For each output, the one that has its size, type and shape: itself, but for a Recv's.
    described_by: Vec<u32>,
    pub has_loops: bool,
    pub has_false_aliases: bool,
    pub faults: Vec<Fault>,
}

impl Links {
    pub fn of(graph: &Graph) -> Self {
        let wiring = graph.wiring();
        let mut links = Self {
            edges: Lists::with_capacity(graph.len(), wiring.inputs.len() + wiring.controls.len()),
            described_by: (0..wiring.outputs.len() as u32).collect(),
            has_loops: false,
            has_false_aliases: false,
            faults: wiring.faults.clone(),
        };
        let senders = transfers::pair(graph, &mut links.faults);
        let next_iteration = graph.rows().map(|row| is_next_iteration(graph, row));
        let mut linker = Linker {
            graph,
            senders: &senders,
            next_iteration: next_iteration.collect(),
            last_controlled: vec![NONE; graph.len()],
            links: &mut links,
        };
        let mut repeats = Vec::new();
        let ids = Ids::of(graph, graph.rows(), &mut repeats);
        if repeats.is_empty() {
            graph.rows().for_each(|row| linker.link(row, &ids));
        } else {
            for partition in partitions(graph) {
                let ids = Ids::of(graph, partition.clone(), &mut linker.links.faults);
                partition.for_each(|row| linker.link(row, &ids));
            }
        }
        for (recv, send) in graph.rows().zip(senders).filter(|(_, send)| *send != NONE) {
            links.carry(graph, send, recv);
        }
        let mut faults = std::mem::take(&mut links.faults);
        links.has_false_aliases = aliases::check(graph, &links, &mut faults);
        links.faults = faults;
        links
    }

    /// An output's size, type and shape are at this position.
    #[inline]
    pub fn described_by(&self, output: usize) -> usize {
        self.described_by[output] as usize
    }

    #[inline]
    pub fn tensor<'a>(&self, graph: &'a Graph, output: usize) -> &'a Output {
        &graph.wiring().outputs.items[self.described_by(output)]
    }

    /// The bytes of an output, if they were recorded.
    #[inline]
    pub fn size(&self, graph: &Graph, output: usize) -> Option<i64> {
        Some(self.tensor(graph, output).size).filter(|size| *size >= 0)
    }

    /// The data and loop edges into a node, by port.
    #[inline]
    pub fn inputs(&self, graph: &Graph, row: Row) -> &[Edge] {
        &self.edges.of(row)[..graph.wiring().inputs.range(row).len()]
    }

    /// The input whose buffer an output of `row` claims to reuse.
    #[inline]
    pub fn aliased(&self, graph: &Graph, row: Row, output: usize) -> Option<&Edge> {
        let port = graph.wiring().outputs.items[output].alias_input_port;
        self.inputs(graph, row).get(usize::try_from(port).ok()?)
    }

    /// Gives a transfer, and the Recv's output, the tensor that goes into the Send.
    fn carry(&mut self, graph: &Graph, send: Row, recv: Row) {
        let sent = self.inputs(graph, send).first().map(|edge| edge.output);
        let Some(sent) = sent.filter(|output| *output != NONE) else {
            return;
        };
        let transfer = self.edges.range(recv).end - 1;
        self.edges.items[transfer].output = sent;
        if let Some(received) = graph.wiring().outputs.position(recv, 0)
            && graph.wiring().outputs.items[received].size < 0
        {
            self.described_by[received] = sent;
        }
    }
}

/// The nodes at the other end of each node's edges, of any kind.
pub struct Neighbours {
    pub sources: Lists<Row>,
    pub targets: Lists<Row>,
}

impl Neighbours {
    pub fn of(graph: &Graph) -> Self {
        let edges = &graph.links().edges;
        let mut sources = Lists::with_capacity(graph.len(), edges.len());
        let mut pairs = Vec::with_capacity(edges.len());
        for row in graph.rows() {
            for edge in edges.of(row).iter().filter(|edge| edge.source != NONE) {
                sources.items.push(edge.source);
                pairs.push((edge.source, row));
            }
            sources.end_row();
        }
        let targets = Lists::grouped(graph.len(), pairs);
        Self { sources, targets }
    }
}

struct Linker<'a> {
    graph: &'a Graph,
    senders: &'a [Row],
    next_iteration: Vec<bool>,
    /// The last node that each one was a control input of, since those may repeat.
    last_controlled: Vec<Row>,
    links: &'a mut Links,
}

impl Linker<'_> {
    #[inline]
    fn link(&mut self, row: Row, ids: &Ids) {
        interrupt::check_at(row as usize);
        let wiring = self.graph.wiring();
        for (port, input) in wiring.inputs.of(row).iter().enumerate() {
            let source = self.resolve(row, input.id, ids);
            let (mut output, mut kind) = (NONE, EdgeKind::Data);
            if source != NONE {
                match wiring.outputs.position(source, input.port.into()) {
                    Some(position) => output = position as u32,
                    None if self.graph.nodes.figures.is_none() => {}
                    None => self.fault(Fault::new(FaultKind::BadPort, [row, source], input.port)),
                }
                if input.closes_loop
                    || self.next_iteration[source as usize]
                    || (port == 1 && closes_control_loop(self.graph, source, row))
                {
                    kind = EdgeKind::Loop;
                    self.links.has_loops = true;
                }
            }
            self.push(source, output, kind);
        }
        for id in wiring.controls.of(row) {
            let source = self.resolve(row, *id, ids);
            let last = self.last_controlled.get_mut(source as usize);
            if last.is_none_or(|last| std::mem::replace(last, row) != row) {
                self.push(source, NONE, EdgeKind::Control);
            }
        }
        if self.senders[row as usize] != NONE {
            self.push(self.senders[row as usize], NONE, EdgeKind::Transfer);
        }
        self.links.edges.end_row();
    }

    #[inline]
    fn resolve(&mut self, row: Row, id: i32, ids: &Ids) -> Row {
        let source = ids.row(id);
        if source == NONE {
            self.fault(Fault::new(FaultKind::DanglingReference, [row], id));
        }
        source
    }

    #[inline]
    fn push(&mut self, source: Row, output: u32, kind: EdgeKind) {
        self.links.edges.items.push(Edge {
            source,
            output,
            kind,
        });
    }

    #[cold]
    fn fault(&mut self, fault: Fault) {
        self.links.faults.push(fault);
    }
}

/// TensorFlow 2's `While` is lowered to nodes that are named `X/next_iteration/_N`.
#[inline]
fn is_next_iteration(graph: &Graph, row: Row) -> bool {
    let is_lowered = |name: Numbered| name.stem.ends_with("/next_iteration");
    graph.is_op(row, "NextIteration")
        || (graph.op(row).is_none() && Numbered::of(graph.name(row)).is_some_and(is_lowered))
}

/// A device that takes part in another's loop gets a loop of its own, all named `_cloopX/_N`. Of
/// those nodes, only the `NextIteration` is the second input of another.
#[inline]
fn closes_control_loop(graph: &Graph, source: Row, target: Row) -> bool {
    let is_part = |row| graph.name(row).starts_with("_cloop") && graph.op(row).is_none();
    is_part(target) && is_part(source)
}

/// The runs of rows that each start at a `_SOURCE`.
fn partitions(graph: &Graph) -> impl Iterator<Item = Range<Row>> {
    let ends = (graph.rows().skip(1)).filter(|row| graph.name(*row) == "_SOURCE");
    let ends = ends.chain([graph.rows().end]);
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// The row of each id: an array for the small ids that TensorFlow gives, a map for any others.
struct Ids {
    small: Vec<Row>,
    other: HashMap<i32, Row>,
}

impl Ids {
    fn of(graph: &Graph, rows: Range<Row>, repeats: &mut Vec<Fault>) -> Self {
        let mut ids = Self {
            small: vec![NONE; 2 * rows.len()],
            other: HashMap::default(),
        };
        for row in rows {
            let id = graph.nodes.id(row);
            let slot = match ids.small.get_mut(id as usize) {
                Some(slot) => slot,
                None => ids.other.entry(id).or_insert(NONE),
            };
            match *slot {
                NONE => *slot = row,
                first => repeats.push(Fault::new(FaultKind::DuplicateId, [row, first], id)),
            }
        }
        ids
    }

    #[inline]
    fn row(&self, id: i32) -> Row {
        let found = self.small.get(id as usize).or_else(|| self.other.get(&id));
        found.copied().unwrap_or(NONE)
    }
}
