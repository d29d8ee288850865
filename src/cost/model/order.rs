//! Orders in which the nodes can run, and the cycles and loops among them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use once_cell::race::OnceBox;

use super::links::Edge;
use super::{Fault, FaultKind, Graph, NONE, Row};
use crate::cost::Error;
use crate::interrupt;

pub struct Order {
    /// The default schedule: always the first node in the file whose inputs have all run. Nodes
    /// on a cycle, or after one, are missing.
    pub rows: Vec<Row>,
    pub faults: Vec<Fault>,
    loops: OnceBox<Vec<u32>>,
}

impl Order {
    pub fn of(graph: &Graph) -> Self {
        let rows = schedule(graph, |place| place, |row| row);
        let cycles = match rows.len() < graph.len() {
            true => cycles(graph, Edge::orders),
            false => Vec::new(),
        };
        let fault = |rows| Fault::new(FaultKind::Cycle, rows, 0);
        Self {
            rows,
            faults: cycles.into_iter().map(fault).collect(),
            loops: OnceBox::new(),
        }
    }
}

/// Always the first node whose inputs have all run, in the order that `row_at` and `place_of` give.
///
/// Walks that order once. A node that is not ready waits on one missing input at a time, in a list
/// that is threaded through `next_waiting`, so that no reversed graph has to be built.
fn schedule(graph: &Graph, row_at: impl Fn(u32) -> Row, place_of: impl Fn(Row) -> u32) -> Vec<Row> {
    let edges = &graph.links().edges;
    let mut rows = Vec::with_capacity(graph.len());
    let mut done = vec![false; graph.len()];
    let (mut first_waiting, mut next_waiting) = (vec![NONE; graph.len()], vec![NONE; graph.len()]);
    let mut inputs_done = vec![0_u32; graph.len()];
    let mut woken = BinaryHeap::new();
    let mut unseen = graph.rows();
    while let Some(place) = (woken.pop().map(|Reverse(place)| place)).or_else(|| unseen.next()) {
        interrupt::check_at(place as usize);
        let row = row_at(place);
        let rest = &edges.of(row)[inputs_done[row as usize] as usize..];
        let is_missing = |edge: &Edge| edge.orders() && !done[edge.source as usize];
        if let Some(missing) = rest.iter().position(is_missing) {
            inputs_done[row as usize] += missing as u32;
            let list = &mut first_waiting[rest[missing].source as usize];
            next_waiting[row as usize] = std::mem::replace(list, row);
            continue;
        }
        done[row as usize] = true;
        rows.push(row);
        let mut waiting = first_waiting[row as usize];
        while waiting != NONE {
            woken.push(Reverse(place_of(waiting)));
            waiting = next_waiting[waiting as usize];
        }
    }
    rows
}

/// The strongly connected components that hold a cycle of `follow` edges, by Tarjan's algorithm.
fn cycles(graph: &Graph, follow: impl Fn(&Edge) -> bool) -> Vec<Vec<Row>> {
    const UNSEEN: u32 = 0;
    let edges = &graph.links().edges;
    let (mut found, mut open, mut walk) = (Vec::new(), Vec::new(), Vec::new());
    // The lowest place in `open`, from one, that a node reaches; `NONE` once its component is out.
    let mut low = vec![UNSEEN; graph.len()];
    for root in graph.rows() {
        let mut entering = Some(root).filter(|root| low[*root as usize] == UNSEEN);
        loop {
            if let Some(row) = entering.take() {
                open.push(row);
                low[row as usize] = open.len() as u32;
                walk.push((row, open.len() as u32, edges.of(row)));
            }
            let Some((row, place, rest)) = walk.last_mut() else {
                break;
            };
            let (row, place) = (*row, *place);
            match rest.first() {
                Some(edge) if follow(edge) && low[edge.source as usize] == UNSEEN => {
                    entering = Some(edge.source);
                }
                Some(edge) => {
                    if follow(edge) {
                        low[row as usize] = low[row as usize].min(low[edge.source as usize]);
                    }
                    *rest = &rest[1..];
                }
                None => {
                    walk.pop();
                    if low[row as usize] == place {
                        let members = &mut open[place as usize - 1..];
                        members
                            .iter()
                            .for_each(|member| low[*member as usize] = NONE);
                        let to_itself = |edge: &Edge| follow(edge) && edge.source == row;
                        if members.len() > 1 || edges.of(row).iter().any(to_itself) {
                            members.sort_unstable();
                            found.push(members.to_vec());
                        }
                        open.truncate(place as usize - 1);
                    }
                }
            }
        }
    }
    found
}

impl Graph {
    /// The number of the loop that each node is on, or [`NONE`]. Empty in a graph without loops.
    pub(crate) fn loops(&self) -> &[u32] {
        self.order().loops.get_or_init(|| {
            if !self.links().has_loops {
                return Box::default();
            }
            let mut loops = vec![NONE; self.len()];
            for (rows, number) in cycles(self, |edge| edge.source != NONE).iter().zip(0..) {
                rows.iter().for_each(|row| loops[*row as usize] = number);
            }
            loops.into()
        })
    }

    /// The default schedule, if no fault hides it or is one that `also` spoils `analysis`.
    pub(crate) fn schedule(
        &self,
        analysis: &str,
        also: Option<FaultKind>,
    ) -> Result<&[Row], Error> {
        self.require_edges(analysis)?;
        let faults = self.links().faults.iter().chain(&self.order().faults);
        let spoils = |fault: &&Fault| fault.kind.hides_order() || Some(fault.kind) == also;
        // A cost graph is whole in itself, whatever its trace has besides.
        let is_traces =
            |fault: &&Fault| fault.kind == FaultKind::UnmatchedTime && self.nodes.figures.is_some();
        self.refuse(
            analysis,
            faults.filter(spoils).filter(|fault| !is_traces(fault)),
        )?;
        Ok(&self.order().rows)
    }

    /// Every node, as near to the `preferred` order of them all as their inputs allow.
    pub(crate) fn schedule_near(&self, preferred: &[Row]) -> Vec<Row> {
        if !self.order().faults.is_empty() {
            return preferred.to_vec();
        }
        let places = places(preferred);
        schedule(
            self,
            |place| preferred[place as usize],
            |row| places[row as usize],
        )
    }

    /// The rows of an order that is given by numbers of any size.
    pub fn rows_numbered(&self, numbers: &[i64]) -> Result<Vec<Row>, Error> {
        let row = |number: &i64| Row::try_from(*number).map_err(|_| no_row(*number));
        numbers.iter().map(row).collect()
    }

    /// The rows of an order that is given by name, without `_SOURCE` and `_SINK`, which repeat.
    pub fn rows_named(&self, names: &[impl AsRef<str>]) -> Result<Vec<Row>, Error> {
        self.refuse("an order by name", self.names().faults.iter())?;
        let rows = names.iter().map(AsRef::as_ref).map(|name| {
            let unknown = || Error::BadOrder(format!("no node is named {name:?}"));
            self.find(name.as_bytes()).ok_or_else(unknown)
        });
        rows.filter(|row| !row.as_ref().is_ok_and(|row| self.is_marker(*row)))
            .collect()
    }

    /// Checks a caller's order, and adds any `_SOURCE` and `_SINK` that it leaves out. The graph
    /// must have no dangling references.
    pub(crate) fn complete_order(&self, given: &[Row]) -> Result<Vec<Row>, Error> {
        let bad = |row, what: &str| {
            let name = self.name(row);
            Err(Error::BadOrder(format!("the order has {name:?} {what}")))
        };
        let mut listed = vec![false; self.len()];
        for &row in given {
            let Some(listed) = listed.get_mut(row as usize) else {
                return Err(no_row(row.into()));
            };
            if std::mem::replace(listed, true) {
                return bad(row, "twice");
            }
        }
        let left_out = || self.rows().filter(|row| !listed[*row as usize]);
        if let Some(row) = left_out().find(|row| !self.is_marker(*row)) {
            let name = self.name(row);
            return Err(Error::BadOrder(format!("the order leaves out {name:?}")));
        }
        let (sources, sinks): (Vec<_>, Vec<_>) =
            left_out().partition(|row| self.name(*row) == "_SOURCE");
        let rows = [&sources, given, &sinks].concat();
        let mut done = vec![false; self.len()];
        for &row in &rows {
            let mut inputs = self.links().edges.of(row).iter();
            if let Some(input) = inputs.find(|edge| edge.orders() && !done[edge.source as usize]) {
                let input = self.name(input.source);
                return bad(row, &format!("before its input {input:?}"));
            }
            done[row as usize] = true;
        }
        Ok(rows)
    }
}

/// Where each row stands in an order of them all.
pub fn places(order: &[Row]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    (order.iter().zip(0..)).for_each(|(row, place)| places[*row as usize] = place);
    places
}

fn no_row(number: i64) -> Error {
    Error::BadOrder(format!("the graph has no row {number}"))
}
