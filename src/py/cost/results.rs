//! The results of analyses as dicts, whose keys are the fields of the Python classes.

use std::sync::Arc;

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::lazy::Amount::{self, Count, Time};
use super::lazy::{LazyList, lazy};
use crate::cost::{self, Change, Fault, Graph, Row, Stop};

pub fn nodes(graph: &Arc<Graph>, stops: Vec<Stop>) -> LazyList {
    let graph = graph.clone();
    lazy!(stops, |&Stop { row, time }| node(&graph, row, Some(time)))
}

fn node(graph: &Graph, row: Row, time: Option<cost::Picos>) -> impl for<'py> IntoPyObject<'py> {
    let (name, device, op) = (graph.name(row), graph.device(row), graph.op(row));
    (
        name,
        row,
        device,
        op,
        graph.compute_cost(row),
        time.map(Time),
        graph.scope(row),
    )
}

#[derive(IntoPyObject)]
pub struct Ranking {
    pub items: LazyList,
    pub total: Amount,
}

#[derive(IntoPyObject)]
pub struct CriticalPath {
    cost: Amount,
    nodes: LazyList,
    costliest: LazyList,
    crosses_loop: bool,
    is_lower_bound: bool,
    timing: &'static str,
    step: Option<usize>,
    step_time: Option<Amount>,
}

impl CriticalPath {
    pub fn of(graph: &Arc<Graph>, path: cost::CriticalPath) -> Self {
        Self {
            cost: Time(path.cost),
            nodes: nodes(graph, path.stops),
            costliest: nodes(graph, path.costliest),
            crosses_loop: path.crosses_loop,
            is_lower_bound: path.is_lower_bound,
            timing: path.timing.name(),
            step: path.step.map(|(step, _)| step),
            step_time: path.step.map(|(_, time)| Time(time)),
        }
    }
}

#[derive(IntoPyObject)]
pub struct PeakMemory {
    devices: Vec<DevicePeak>,
    schedule: LazyList,
    aliases_ignored: bool,
    has_loops: bool,
}

#[derive(IntoPyObject)]
struct DevicePeak {
    device: String,
    peak: Option<i128>,
    persistent: i128,
    temporary: i64,
    node: Option<String>,
    row: Option<Row>,
    step: u32,
    unknown_sizes: usize,
    hidden_variables: usize,
    tensors: LazyList,
    timeline: LazyList,
    measured: bool,
}

impl PeakMemory {
    pub fn of(graph: &Arc<Graph>, memory: cost::Memory) -> Self {
        let (devices, own) = (memory.devices.into_iter(), graph.clone());
        Self {
            devices: devices.map(|peak| DevicePeak::of(graph, peak)).collect(),
            schedule: lazy!(memory.schedule, |&row| node(&own, row, own.time(row))),
            aliases_ignored: memory.aliases_ignored,
            has_loops: memory.has_loops,
        }
    }
}

impl DevicePeak {
    fn of(graph: &Arc<Graph>, peak: cost::DevicePeak) -> Self {
        let (own, timeline, times) = (graph.clone(), peak.timeline, peak.times);
        Self {
            device: peak.device,
            peak: peak.peak,
            persistent: peak.persistent,
            temporary: peak.temporary,
            node: peak.row.map(|row| graph.name(row).to_owned()),
            row: peak.row,
            step: peak.step,
            unknown_sizes: peak.unknown_sizes,
            hidden_variables: peak.hidden_variables,
            measured: times.is_some(),
            tensors: lazy!(peak.tensors, |live| (
                own.name(live.row),
                live.row,
                live.port,
                live.bytes,
                live.persistent
            )),
            timeline: LazyList {
                len: timeline.len(),
                fetch: Box::new(move |py, index| {
                    let (step, bytes) = timeline[index];
                    let time = times.as_ref().map(|times| Time(times[index]));
                    pyo3::IntoPyObjectExt::into_py_any((step, bytes, time), py)
                }),
            },
        }
    }
}

#[derive(IntoPyObject)]
pub struct Diff {
    added: LazyList,
    removed: LazyList,
    moved: LazyList,
    time: LazyList,
    memory: LazyList,
    before: Totals,
    after: Totals,
}

#[derive(IntoPyObject)]
struct Totals {
    timing: &'static str,
    cost: Amount,
    least: Amount,
    spread: (Amount, Amount),
    steps: usize,
    memory: Option<i128>,
}

impl Diff {
    pub fn of(earlier: &Arc<Graph>, later: &Arc<Graph>, diff: cost::Diff) -> Self {
        let changes = |changes: Vec<Change>, amount: fn(i128) -> Amount| {
            let graph = later.clone();
            lazy!(changes, |&Change { row, before, after }| (
                graph.name(row),
                amount(before),
                amount(after),
                graph.op(row)
            ))
        };
        let [before, after] = diff.totals.map(|totals| Totals {
            timing: totals.timing.name(),
            cost: Time(totals.time),
            least: Time(totals.least),
            spread: (Time(totals.spread.0), Time(totals.spread.1)),
            steps: totals.steps,
            memory: totals.memory,
        });
        let (old, new) = (earlier.clone(), later.clone());
        Self {
            added: nodes(later, diff.added),
            removed: nodes(earlier, diff.removed),
            moved: lazy!(diff.moved, |&(from, to)| (
                new.name(to),
                old.device(from),
                new.device(to)
            )),
            time: changes(diff.time, Time),
            memory: changes(diff.memory, Count),
            before,
            after,
        }
    }
}

/// A node's name is one object, however many faults it has.
pub fn faults(py: Python, graph: &Arc<Graph>, faults: Vec<Fault>) -> LazyList {
    let mut names = HashMap::<Row, Py<PyString>>::default();
    for &row in faults.iter().flat_map(|fault| &fault.rows) {
        (names.entry(row)).or_insert_with(|| PyString::new(py, graph.name(row)).unbind());
    }
    let graph = graph.clone();
    lazy!(faults, |fault| {
        let nodes: Vec<_> = fault.rows.iter().map(|row| &names[row]).collect();
        (fault.kind.name(), fault.message(&graph), nodes, &fault.rows)
    })
}
