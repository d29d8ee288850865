//! The buffers behind a graph's tensors, and the steps of a schedule at which each is alive.

use foldhash::HashMap;

use crate::cost::model::links::{Edge, EdgeKind, Links};
use crate::cost::model::names::is_channel;
use crate::cost::model::{Graph, NONE, Row};
use crate::interrupt;

const DT_RESOURCE: i32 = 20;
/// The types from this one on are references to a variable's own buffer.
const FIRST_REFERENCE_TYPE: i32 = 101;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    /// From the step that makes it to the last that reads it.
    Step,
    /// A constant or a variable: always there.
    Persistent,
    /// The same, but behind a handle that no read has shown the size of.
    Hidden,
}

pub(crate) struct Buffer {
    /// The largest of the tensors that share it. Negative while unknown.
    pub size: i64,
    pub life: Life,
    pub device: u32,
    /// The node that makes it, and the output; [`NONE`] for persistent memory that is no output.
    pub row: Row,
    pub port: u32,
    pub first: u32,
    pub last: u32,
}

impl Buffer {
    pub fn bytes(&self) -> i64 {
        self.size.max(0)
    }
}

/// Every buffer. `schedule` is a whole, valid order of a graph without bad references or ports.
pub(crate) fn trace(graph: &Graph, schedule: &[Row]) -> Vec<Buffer> {
    let mut tracer = Tracer {
        graph,
        links: graph.links(),
        buffers: Vec::with_capacity(graph.wiring().outputs.len()),
        buffer_of: vec![NONE; graph.wiring().outputs.len()],
        copies: HashMap::default(),
        has_channels: graph.nodes.devices.iter().any(|device| is_channel(device)),
        fetched: Vec::new(),
    };
    for (&row, step) in schedule.iter().zip(0..) {
        interrupt::check_at(step as usize);
        tracer.run(row, step);
    }
    for buffer in &tracer.fetched {
        tracer.buffers[*buffer].last = schedule.len() as u32 - 1;
    }
    tracer.hold_through_loops(schedule);
    tracer.buffers
}

struct Tracer<'a> {
    graph: &'a Graph,
    links: &'a Links,
    buffers: Vec<Buffer>,
    /// The buffer of each output that has been made.
    buffer_of: Vec<u32>,
    /// The copy of an output on another device that reads it with no Send in between.
    copies: HashMap<(u32, u32), u32>,
    has_channels: bool,
    /// The buffers that go back to the caller, and so live to the end.
    fetched: Vec<usize>,
}

impl Tracer<'_> {
    #[inline]
    fn run(&mut self, row: Row, step: u32) {
        let (graph, links) = (self.graph, self.links);
        let inputs = links.inputs(graph, row);
        if self.has_channels && graph.is_in_channel(row) {
            return;
        }
        let (mut first_input, mut received) = (None, None);
        for mut input in inputs.iter().filter(|input| input.kind == EdgeKind::Data) {
            // Grappler's Recv is the copy that the tensor's readers find on its device.
            let is_received = self.has_channels && graph.is_in_channel(input.source);
            if is_received {
                input = links.inputs(graph, input.source).first().unwrap_or(input);
            }
            if !self.is_made(input) {
                continue;
            }
            let buffer = self.read(input, row, step);
            self.buffers[buffer].last = step;
            first_input = first_input.or(Some(buffer));
            received = received.or(Some(buffer).filter(|_| is_received));
        }
        (self.fetched).extend(first_input.filter(|_| is_fetch(graph, row)));
        let variable = first_input.filter(|_| reads_variable(graph, row));
        let mut persistent = graph.nodes.persistent(row);
        for (output, port) in graph.wiring().outputs.range(row).zip(0..) {
            let tensor = links.tensor(graph, output);
            let alias = links.aliased(graph, row, output);
            let shared = match alias.filter(|_| !links.has_false_aliases) {
                // In the one iteration that is counted, a Merge passes on what enters the loop.
                Some(input) if input.kind == EdgeKind::Loop => first_input,
                Some(input) => self.is_made(input).then(|| self.read(input, row, step)),
                // A handle that is passed on stands for the same resource.
                None if tensor.dtype == DT_RESOURCE => alias
                    .and(first_input)
                    .filter(|buffer| self.buffers[*buffer].life != Life::Step),
                None => None,
            };
            let buffer = variable.or(received).or(shared).unwrap_or_else(|| {
                let is_own = inputs.is_empty() && links.described_by(output) == output;
                let life = match tensor.dtype {
                    DT_RESOURCE if is_own => Life::Hidden,
                    FIRST_REFERENCE_TYPE.. if is_own => Life::Persistent,
                    // A constant's output is its persistent memory.
                    _ if is_own && persistent > 0 && tensor.size <= persistent => Life::Persistent,
                    _ => Life::Step,
                };
                self.allocate(row, port, step, life)
            });
            self.buffer_of[output] = buffer as u32;
            let buffer = &mut self.buffers[buffer];
            if variable.is_some() && buffer.life == Life::Hidden && tensor.size >= 0 {
                buffer.life = Life::Persistent;
            }
            if tensor.dtype != DT_RESOURCE || buffer.life == Life::Step {
                buffer.size = buffer.size.max(tensor.size);
            }
            if buffer.life == Life::Persistent && (buffer.row == row || variable.is_some()) {
                persistent = (persistent - tensor.size.max(0)).max(0);
            }
        }
        if persistent > 0 {
            let rest = self.allocate(row, NONE, step, Life::Persistent);
            self.buffers[rest].size = persistent;
        }
    }

    /// Whether an edge carries a known output, which has a buffer by now.
    #[inline]
    fn is_made(&self, input: &Edge) -> bool {
        (self.buffer_of.get(input.output as usize)).is_some_and(|buffer| *buffer != NONE)
    }

    #[inline]
    fn allocate(&mut self, row: Row, port: u32, step: u32, life: Life) -> usize {
        self.buffers.push(Buffer {
            size: -1,
            life,
            device: self.graph.nodes.device[row as usize],
            row,
            port,
            first: step,
            last: step,
        });
        self.buffers.len() - 1
    }

    /// The buffer in which `reader` finds an input.
    #[inline]
    fn read(&mut self, input: &Edge, reader: Row, step: u32) -> usize {
        let device = |row: Row| self.graph.nodes.device[row as usize];
        if device(input.source) == device(reader) || self.graph.is_marker(reader) {
            return self.buffer_of[input.output as usize] as usize;
        }
        self.copy(input, reader, step)
    }

    #[cold]
    fn copy(&mut self, input: &Edge, reader: Row, step: u32) -> usize {
        let (nodes, output) = (&self.graph.nodes, input.output as usize);
        let device = nodes.device[reader as usize];
        if let Some(copy) = self.copies.get(&(input.output, device)) {
            return *copy as usize;
        }
        // The original is needed until the copy is made.
        self.buffers[self.buffer_of[output] as usize].last = step;
        let port = output - self.graph.wiring().outputs.range(input.source).start;
        let copy = self.allocate(input.source, port as u32, step, Life::Step);
        self.buffers[copy].device = device;
        self.buffers[copy].size = self.links.tensor(self.graph, output).size;
        self.copies.insert((input.output, device), copy as u32);
        copy
    }

    /// What goes round a loop, or is read on it and made outside, lives until the loop's last node.
    fn hold_through_loops(&mut self, schedule: &[Row]) {
        let loops = self.graph.loops();
        let on_loops = || {
            let steps = schedule.iter().zip(0_u32..);
            steps.filter_map(|(row, step)| {
                let number = *loops.get(*row as usize).filter(|number| **number != NONE)?;
                Some((*row, step, number))
            })
        };
        let ends: HashMap<_, _> = on_loops().map(|(_, step, number)| (number, step)).collect();
        for (row, _, number) in on_loops() {
            let inputs = self.links.inputs(self.graph, row);
            // A Merge reads what enters the loop only once.
            let is_merge = inputs.iter().any(|input| input.kind == EdgeKind::Loop);
            for input in inputs {
                let invariant = !is_merge && loops[input.source as usize] != number;
                if (input.kind == EdgeKind::Loop || invariant) && self.is_made(input) {
                    let buffer = &mut self.buffers[self.buffer_of[input.output as usize] as usize];
                    buffer.last = buffer.last.max(ends[&number]);
                }
            }
        }
    }
}

/// Whether a node hands its input to the caller of `Session.run`.
#[inline]
fn is_fetch(graph: &Graph, row: Row) -> bool {
    let name = graph.name(row);
    match graph.op(row) {
        Some(op) => op == "_Retval" || (op.ends_with("Send") && name.starts_with("_send_")),
        None => name.starts_with("_retval_") || name.starts_with("_send_"),
    }
}

/// Whether a node's one output is the contents of the variable whose handle it takes.
#[inline]
fn reads_variable(graph: &Graph, row: Row) -> bool {
    let links = graph.links();
    matches!(links.inputs(graph, row), [handle] if handle.output != NONE
        && links.tensor(graph, handle.output as usize).dtype == DT_RESOURCE)
        && graph.wiring().outputs.range(row).len() == 1
        && graph.is_op(row, "ReadVariableOp")
}

impl Graph {
    /// The bytes that an output adds to those of its node's inputs, if its size is known.
    #[inline]
    pub(crate) fn own_size(&self, row: Row, output: usize, trust_aliases: bool) -> Option<i64> {
        match self.links().aliased(self, row, output) {
            Some(_) if trust_aliases => Some(0),
            _ => self.links().size(self, output),
        }
    }

    /// The sum of [`Self::own_size`] over a node's outputs.
    pub(crate) fn output_bytes(&self, row: Row, trust_aliases: bool) -> i128 {
        let outputs = self.wiring().outputs.range(row);
        let sizes = outputs.filter_map(|output| self.own_size(row, output, trust_aliases));
        sizes.map(i128::from).sum()
    }

    /// A node's outputs, scratch memory and persistent memory, with no byte counted twice.
    pub(crate) fn footprint(&self, row: Row, trust_aliases: bool) -> i128 {
        let outputs = self.output_bytes(row, trust_aliases);
        let persistent = i128::from(self.nodes.persistent(row));
        let kept = match self.wiring().inputs.of(row).is_empty() || reads_variable(self, row) {
            true => outputs.max(persistent),
            false => outputs + persistent,
        };
        kept + i128::from(self.nodes.temporary(row))
    }
}
