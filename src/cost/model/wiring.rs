//! The inputs and outputs of each node, as a source states them. References are still ids here.

use super::lists::Lists;
use super::{Fault, FaultKind, Graph, NONE, Row};

/// With less of the traced time on nodes whose edges are known, the path could miss much.
const LEAST_MATCHED: f64 = 0.9;

#[derive(Clone, Copy)]
pub struct Input {
    pub id: i32,
    /// Negative if unknown.
    pub port: i32,
    /// Whether the source says that it leads back to the top of a loop.
    pub closes_loop: bool,
}

#[derive(Clone, Copy)]
pub struct Output {
    /// Negative if unknown.
    pub size: i64,
    /// Negative if it has a buffer of its own.
    pub alias_input_port: i64,
    /// A number of `tensorflow.DataType`.
    pub dtype: i32,
    pub has_shape: bool,
}

impl Output {
    pub const UNKNOWN: Self = Self {
        size: -1,
        alias_input_port: -1,
        dtype: 0,
        has_shape: false,
    };
}

/// One end of a transfer, as a partition graph states it.
#[derive(Clone)]
pub struct Endpoint {
    pub row: Row,
    pub sends: bool,
    /// The tensor's name and the two devices, which both ends share.
    pub key: [Vec<u8>; 3],
}

#[derive(Clone, Default)]
pub struct Wiring {
    pub inputs: Lists<Input>,
    pub controls: Lists<i32>,
    /// Only a cost graph must list every output that is read.
    pub outputs: Lists<Output>,
    /// The encoded `TensorShapeProto` of each output. Only exports decode them.
    pub shapes: Lists<u8>,
    pub endpoints: Vec<Endpoint>,
    /// Whether a partition graph holds the node, so that its name need not be interpreted.
    pub partitioned: Vec<bool>,
    /// Whether aliases are true, where the source has proof either way.
    pub true_aliases: Option<bool>,
    /// If the source has no edges, what the user can give for them.
    pub missing: Option<&'static str>,
    /// The share of the traced time that found its node in the graph.
    pub matched: Option<f64>,
    /// The nodes that are no part of the program, such as an input pipeline's, and so on no path.
    pub outside: Vec<bool>,
    pub faults: Vec<Fault>,
}

impl Wiring {
    /// Adds the rows of a later part of the same graph.
    pub fn append(&mut self, later: Self) {
        self.inputs.append(later.inputs);
        self.controls.append(later.controls);
        self.outputs.append(later.outputs);
        self.shapes.append(later.shapes);
    }

    /// Sets `matched` to the share of the steps' work that `is_wired` nodes did, and adds a fault if
    /// that is too little. Nodes for which it gives `None` are no part of the program, and left out.
    pub fn match_time(&mut self, graph: &Graph, is_wired: impl Fn(Row) -> Option<bool>) {
        let (mut total, mut lost) = (0, Vec::new());
        for row in graph.rows() {
            if let (Some(is_wired), Some(time)) = (is_wired(row), graph.time(row)) {
                total += time;
                lost.extend((!is_wired && time > 0).then_some((-time, row)));
            }
        }
        let unmatched: i128 = lost.iter().map(|(time, _)| -time).sum();
        let matched = 1.0 - unmatched as f64 / total.max(1) as f64;
        self.matched = Some(matched);
        lost.sort_unstable();
        let rows = lost.iter().map(|(_, row)| *row).collect();
        self.faults.extend(unmatched_time(matched, rows));
    }
}

/// The fault of a graph that has too little of the traced time. `rows` are the nodes that it lacks.
pub fn unmatched_time(matched: f64, rows: Vec<Row>) -> Option<Fault> {
    let per_mille = (matched * 1000.0) as i64;
    (matched < LEAST_MATCHED).then(|| Fault::new(FaultKind::UnmatchedTime, rows, per_mille))
}

/// A [`Wiring`] between rows, filled in any order of nodes. A node's own inputs and outputs must
/// come in the order of their ports.
#[derive(Default)]
pub struct Wires {
    inputs: Vec<(Row, Input)>,
    controls: Vec<(Row, i32)>,
    outputs: Vec<(Row, (Output, u32))>,
    shapes: Lists<u8>,
}

impl Wires {
    /// A `source` of [`NONE`] is a dangling reference.
    pub fn input(&mut self, target: Row, source: Row, port: i32, closes_loop: bool) {
        let input = Input {
            id: source as i32,
            port,
            closes_loop,
        };
        self.inputs.push((target, input));
    }

    pub fn control(&mut self, target: Row, source: Row) {
        self.controls.push((target, source as i32));
    }

    /// Adds an input as a `NodeDef` writes it: `node`, `node:1` or `^node`.
    pub fn named(&mut self, target: Row, input: &[u8], find: impl FnOnce(&[u8]) -> Option<Row>) {
        let (name, port) = split_input(input);
        let source = find(name).unwrap_or(NONE);
        match port {
            Some(port) => self.input(target, source, port, false),
            None => self.control(target, source),
        }
    }

    /// `shape` is an encoded `TensorShapeProto`.
    pub fn output(&mut self, row: Row, output: Output, shape: &[u8]) {
        let position = self.shapes.row_count() as u32;
        self.outputs.push((row, (output, position)));
        self.shapes.push_row(shape);
    }

    pub fn finish(self, rows: usize) -> Wiring {
        let outputs = Lists::grouped(rows, self.outputs);
        let mut shapes = Lists::with_capacity(outputs.len(), self.shapes.len());
        for (_, position) in &outputs.items {
            shapes.push_row(self.shapes.of(*position));
        }
        Wiring {
            inputs: Lists::grouped(rows, self.inputs),
            controls: Lists::grouped(rows, self.controls),
            outputs: outputs.map(|(output, _)| output),
            shapes,
            ..Wiring::default()
        }
    }
}

/// The node that an input names, and the output; none for a control input.
pub fn split_input(input: &[u8]) -> (&[u8], Option<i32>) {
    if let Some(name) = input.strip_prefix(b"^") {
        return (name, None);
    }
    let numbered = memchr::memrchr(b':', input).and_then(|colon| {
        let port = str::from_utf8(&input[colon + 1..]).ok()?.parse().ok()?;
        Some((&input[..colon], Some(port)))
    });
    numbered.unwrap_or((input, Some(0)))
}
