//! What a `RunMetadata` adds to its cost graph, joined by name: op types, executions, transfers.

use foldhash::HashMap;

use super::names::{Interner, is_named_after};
use super::{Graph, NONE, Row};
use crate::proto::{AttrValue, NodeDef, NodeDefAttrEntry, RunMetadata, StepStats};
use crate::tree::{Described, decode};
use crate::wire::Scalar;

/// One end of a transfer, as a partition graph states it.
pub(super) struct Endpoint {
    pub row: Row,
    pub sends: bool,
    /// The tensor's name and the two devices, which both ends share.
    pub key: [Vec<u8>; 3],
}

#[derive(Clone, Copy, Default)]
pub(super) struct Executions {
    pub count: u32,
    pub micros: i128,
}

/// Each column has an item for every node, or is empty if the run recorded nothing for it.
#[derive(Default)]
pub(super) struct Trace {
    /// Positions in `ops`, or [`NONE`].
    op: Vec<u32>,
    ops: Interner,
    executions: Vec<Executions>,
    pub endpoints: Vec<Endpoint>,
    /// Whether partition graphs hold the node, so that its name need not be interpreted.
    defined: Vec<bool>,
}

impl Trace {
    pub fn join(graph: &Graph, run: &RunMetadata) -> Self {
        let mut trace = Self::default();
        for partition in run.partition_graphs.decoded() {
            for node in partition.node.decoded() {
                if let Some(row) = graph.find(&node.name) {
                    trace.define(graph, row, &node);
                }
            }
        }
        trace.count_executions(graph, &run.step_stats.decoded());
        if trace.has_ops() {
            for row in graph.rows().filter(|row| graph.is_marker(*row)) {
                trace.set_op(graph, row, b"NoOp");
            }
        }
        trace
    }

    fn set_op(&mut self, graph: &Graph, row: Row, op: &[u8]) {
        self.op.resize(graph.len(), NONE);
        self.op[row as usize] = self.ops.number(op);
    }

    fn define(&mut self, graph: &Graph, row: Row, node: &NodeDef) {
        self.defined.resize(graph.len(), false);
        if std::mem::replace(&mut self.defined[row as usize], true) {
            return;
        }
        self.set_op(graph, row, &node.op);
        let sends = match &*node.op {
            b"_Send" | b"_HostSend" => true,
            b"_Recv" | b"_HostRecv" => false,
            _ => return,
        };
        // The other end of a feed or a fetch is the client.
        if attr(node, "client_terminated").b != Some(true) {
            let key = ["tensor_name", "send_device", "recv_device"];
            let key = key.map(|name| attr(node, name).s.to_vec());
            self.endpoints.push(Endpoint { row, sends, key });
        }
    }

    fn count_executions(&mut self, graph: &Graph, stats: &StepStats) {
        let sources = sources_by_device(graph);
        for device in stats.dev_stats.decoded() {
            let name = String::from_utf8_lossy(&device.device);
            // A GPU's tracer lists the same work again, under devices of its own.
            if (["/stream:", "/memcpy", "/host:"].iter()).any(|it| name.contains(it)) {
                continue;
            }
            let source = sources.get(&*name).copied();
            for execution in device.node_stats.decoded() {
                let own_source = source.filter(|_| execution.node_name == "_SOURCE");
                let Some(row) = own_source.or_else(|| graph.find(&execution.node_name)) else {
                    continue;
                };
                self.executions.resize(graph.len(), Executions::default());
                let so_far = &mut self.executions[row as usize];
                so_far.count += 1;
                // This is the time of which `compute_cost` is the maximum.
                so_far.micros += i128::from(execution.op_end_rel_micros);
                if self.op(row).is_none()
                    && let Some(op) = op_in_label(&execution.timeline_label)
                {
                    self.set_op(graph, row, op.as_bytes());
                }
            }
        }
    }

    pub fn has_ops(&self) -> bool {
        !self.op.is_empty()
    }

    pub fn has_executions(&self) -> bool {
        !self.executions.is_empty()
    }

    pub fn defines(&self, row: Row) -> bool {
        self.defined.get(row as usize) == Some(&true)
    }

    #[inline]
    pub fn op(&self, row: Row) -> Option<&str> {
        let number = *self.op.get(row as usize)?;
        self.ops.values.get(number as usize).map(String::as_str)
    }

    #[inline]
    pub fn executions(&self, row: Row) -> Option<Executions> {
        (self.executions.get(row as usize).copied()).filter(|it| it.count > 0)
    }
}

impl Graph {
    /// Whether a node has type `op` or its `Ref` variant. Without op types, its name tells.
    #[inline]
    pub(super) fn is_op(&self, row: Row, op: &str) -> bool {
        match self.op(row) {
            Some(own) => own.strip_prefix("Ref").unwrap_or(own) == op,
            None => is_named_after(self.name(row), op),
        }
    }
}

fn attr(node: &NodeDef, name: &str) -> AttrValue {
    let table = node.attr.table(NodeDefAttrEntry::descriptor());
    let found = table.find(Scalar::Bytes(name.as_bytes()));
    match found.map(|it| &table.entry(it).value) {
        Some(Scalar::Bytes(span)) => decode(span),
        _ => AttrValue::default(),
    }
}

/// Each partition's `_SOURCE`, which has no device itself, by the device of the nodes after it.
fn sources_by_device(graph: &Graph) -> HashMap<&str, Row> {
    let (mut sources, mut open) = (HashMap::default(), None);
    for row in graph.rows() {
        if graph.name(row) == "_SOURCE" {
            open = Some(row);
        } else if let Some(source) = open.take_if(|_| !graph.device(row).is_empty()) {
            sources.insert(graph.device(row), source);
        }
    }
    sources
}

/// The op type in a label such as `[cpu 1.0MB] name = Op(inputs)`.
fn op_in_label(label: &[u8]) -> Option<&str> {
    let (_, call) = str::from_utf8(label).ok()?.split_once(" = ")?;
    Some(call.split_once('(')?.0)
}
