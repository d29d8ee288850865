//! Joining a trace's entries to nodes, so that each piece of work counts once.

use foldhash::{HashMap, HashSet};

use super::labels::{Annotation, Call, Holding, gpu_of, maker_of};
use super::step_stats::{List, Name, Part, TICK};
use crate::cost::model::Row;
use crate::cost::model::names::{Interner, Numbered};
use crate::cost::model::nodes::NodeList;
use crate::cost::model::trace::{Lane, Step, Ticks, Trace};
use crate::cost::model::wiring::Endpoint;

pub struct Joiner<'a> {
    pub nodes: NodeList,
    /// Whether a name that no node has becomes one. A cost graph's rows are those of its file.
    adds: bool,
    pub trace: Trace,
    lanes: Interner,
    /// The `_SOURCE` of each device.
    sources: HashMap<String, Row>,
    /// The Send of each tensor that moves between devices.
    sends: HashMap<Vec<u8>, Row>,
    /// The Sends that no tensor has claimed, last first, by the node whose output they take.
    unclaimed: HashMap<Vec<u8>, Vec<(Row, Row)>>,
    /// The executor's first entry for each node, where nodes are added.
    pub firsts: Vec<Option<Name<'a>>>,
    /// The nodes that were added for copies, and the tensor of each.
    pub copies: Vec<(Row, &'a [u8])>,
    /// All the time in the trace, and the part of it that has no node.
    pub work: i128,
    pub lost: i128,
    /// Whether some GPU has only its launches.
    pub lacks_kernels: bool,
}

/// What becomes of the entries with one name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Work(Row),
    /// The node ran, but this is not its work.
    Run(Row),
    Lost,
    /// Another list has them.
    Repeat,
}

/// What is known of one step's lists as a whole.
struct Layout<'a> {
    /// The GPUs that have a list of all their kernels, and those that have any.
    merged: HashSet<Option<u32>>,
    has_kernels: bool,
    has_nodes: bool,
    /// The transfers that a list of kernels had.
    transfers: HashSet<&'a [u8]>,
    /// The executor's name for each GPU.
    devices: HashMap<Option<u32>, String>,
}

impl<'a> Joiner<'a> {
    /// `finals` are the rows that a cost graph flags as Sends, and `None` without a cost graph.
    pub fn new(mut nodes: NodeList, finals: Option<&[bool]>, endpoints: &[Endpoint]) -> Self {
        let sends = endpoints.iter().filter(|end| end.sends);
        Self {
            adds: finals.is_none(),
            trace: Trace {
                tick: TICK,
                ..Trace::default()
            },
            lanes: Interner::default(),
            sources: sources_by_device(&nodes),
            sends: sends.map(|end| (end.key[0].clone(), end.row)).collect(),
            unclaimed: pairs_by_maker(&mut nodes, finals.unwrap_or_default()),
            nodes,
            firsts: Vec::new(),
            copies: Vec::new(),
            work: 0,
            lost: 0,
            lacks_kernels: false,
        }
    }

    /// Adds a step. Gives how many of its nodes were known before, and how many it has.
    pub fn add(&mut self, mut lists: Vec<List<'a>>) -> (usize, usize) {
        lists.sort_by_key(|list| list.holding);
        let mut layout = Layout::of(&lists);
        let extents = || {
            lists
                .iter()
                .flat_map(|list| &list.parts)
                .map(|part| part.extent)
        };
        self.trace.steps.push(Step {
            start: extents().map(|extent| extent.start).min().unwrap_or(0),
            end: extents().map(|extent| extent.end).max().unwrap_or(0),
        });
        let (earlier, mut known, mut all) = (self.nodes.len() as Row, 0, 0);
        for list in lists {
            for mut part in list.parts {
                let names = std::mem::take(&mut part.names).into_iter();
                let fates: Vec<_> = match list.holding {
                    Holding::Nodes => {
                        let is_gpu = gpu_of(&list.device).is_some();
                        self.lacks_kernels |= is_gpu && !layout.has_kernels;
                        let is_launch = is_gpu && layout.has_kernels;
                        (names.map(|name| self.executed(name, &list.device, is_launch))).collect()
                    }
                    holding => {
                        let fate = |name| self.traced(&name, &list.device, holding, &mut layout);
                        names.map(fate).collect()
                    }
                };
                let is_known = |fate: &&Fate| matches!(fate, Fate::Work(row) | Fate::Run(row) if *row < earlier);
                known += fates.iter().filter(is_known).count();
                all += fates.iter().filter(|fate| **fate != Fate::Repeat).count();
                self.keep(part, &fates, &list.device, list.holding);
            }
        }
        (known, all)
    }

    /// An entry of the executor's.
    fn executed(&mut self, name: Name<'a>, device: &str, is_launch: bool) -> Fate {
        let call = Call::of(name.label);
        // A server's `RecvTensor`, which times a tensor's way from another worker.
        if let (None, true) = (&call, name.text == name.label)
            && let Some(tensor) = Annotation::of(name.text).tensor
        {
            return self.sent(tensor, None, name.text, device);
        }
        let found = match name.text {
            b"_SOURCE" if self.adds => self.sources.get(device).copied(),
            b"_SOURCE" => {
                (self.sources.get(device).copied()).or_else(|| self.nodes.find(name.text))
            }
            text => self.nodes.find(text),
        };
        let Some(row) = found.or_else(|| self.add_node(name.text, device)) else {
            return if is_launch { Fate::Repeat } else { Fate::Lost };
        };
        if name.text == b"_SOURCE" {
            self.sources.insert(device.to_owned(), row);
        }
        if let (None, Some(call)) = (self.nodes.op.get(row), call) {
            self.nodes.op.set(row, call.op);
        }
        let waits = matches!(self.nodes.op.get(row), Some("_Recv" | "_HostRecv"));
        if self.adds {
            self.firsts.resize_with(self.nodes.len(), || None);
            if self.firsts[row as usize].is_none() {
                self.nodes.set_device(row, device.as_bytes());
                self.firsts[row as usize] = Some(name);
            }
        }
        match is_launch || waits {
            true => Fate::Run(row),
            false => Fate::Work(row),
        }
    }

    /// An entry of a tracer's.
    fn traced(
        &mut self,
        name: &Name<'a>,
        lane: &str,
        holding: Holding,
        layout: &mut Layout<'a>,
    ) -> Fate {
        let (gpu, annotation) = (gpu_of(lane), Annotation::of(name.text));
        let is_wanted = match holding {
            Holding::Kernels => true,
            Holding::Stream => !layout.merged.contains(&gpu),
            // Before TensorFlow 1.15, the list of all kernels has no copies.
            Holding::Copies => annotation.is_transfer() && !layout.transfers.contains(name.text),
            Holding::Host => !layout.has_nodes && annotation.op.is_some(),
            Holding::Nodes | Holding::Waits => false,
        };
        if !is_wanted {
            return Fate::Repeat;
        }
        let device = layout.devices.get(&gpu).map(String::as_str);
        let device = device.unwrap_or(lane.strip_suffix("/stream:all").unwrap_or(lane));
        if holding != Holding::Copies && annotation.is_transfer() {
            layout.transfers.insert(name.text);
        }
        if let Some(tensor) = annotation.tensor {
            return self.sent(tensor, annotation.send(), name.text, device);
        }
        let found = self.nodes.find(annotation.node);
        let Some(row) = found.or_else(|| self.add_node(annotation.node, device)) else {
            return Fate::Lost;
        };
        if let (None, Some(op)) = (self.nodes.op.get(row), annotation.op) {
            self.nodes.op.set(row, op);
        }
        Fate::Work(row)
    }

    /// A copy is the work of the Send of its tensor.
    fn sent(&mut self, tensor: &'a [u8], send: Option<&[u8]>, text: &[u8], device: &str) -> Fate {
        let named = send.and_then(|send| self.nodes.find(send));
        let known = named.or_else(|| self.sends.get(tensor).copied());
        let row = known
            .or_else(|| self.claim(tensor, text, device))
            .or_else(|| {
                let row = self.add_node(send.unwrap_or(tensor), device)?;
                self.nodes.op.set(row, b"_Send");
                self.copies.push((row, tensor));
                Some(row)
            });
        row.map_or(Fate::Lost, |row| {
            self.sends.insert(tensor.to_vec(), row);
            Fate::Work(row)
        })
    }

    /// Without partition graphs, a tensor takes a Send of its maker's that goes the same way.
    fn claim(&mut self, tensor: &[u8], text: &[u8], device: &str) -> Option<Row> {
        let pairs = self.unclaimed.get_mut(maker_of(tensor)?)?;
        let says = |way: &[u8]| memchr::memmem::find(text, way).is_some();
        let goes_there = |(_, recv): &(Row, Row)| match self.nodes.device(*recv) {
            target if says(b"HtoD") => gpu_of(target) == gpu_of(device),
            target if says(b"DtoH") => gpu_of(target).is_none(),
            target if says(b" from ") => target == device,
            target => gpu_of(target).is_some(),
        };
        let position = pairs.iter().rposition(goes_there)?;
        Some(pairs.remove(position).0)
    }

    fn add_node(&mut self, name: &[u8], device: &str) -> Option<Row> {
        self.adds.then(|| self.nodes.add(name, device.as_bytes()))
    }

    fn keep(&mut self, mut part: Part, fates: &[Fate], lane: &str, holding: Holding) {
        let runs = &mut self.trace.runs;
        if fates.iter().any(|fate| matches!(fate, Fate::Run(_))) {
            runs.resize(self.nodes.len(), 0);
        }
        let (mut work, mut lost): (Ticks, Ticks) = (0, 0);
        part.track.executions.retain_mut(|execution| {
            match fates[execution.node as usize] {
                Fate::Work(row) => {
                    execution.node = row;
                    work = work.saturating_add(execution.duration);
                    return true;
                }
                Fate::Run(row) => runs[row as usize] += 1,
                Fate::Lost => lost = lost.saturating_add(execution.duration),
                Fate::Repeat => {}
            }
            false
        });
        self.work += i128::from(work) + i128::from(lost);
        self.lost += i128::from(lost);
        if part.track.executions.is_empty() {
            return;
        }
        part.track.step = self.trace.steps.len() as u32 - 1;
        part.track.lane = self.lanes.number(lane.as_bytes());
        if part.track.lane as usize == self.trace.lanes.len() {
            self.trace.lanes.push(Lane {
                name: lane.to_owned(),
                has_kernels: !matches!(holding, Holding::Nodes | Holding::Host),
            });
        }
        self.trace.tracks.push(part.track);
    }
}

impl Layout<'_> {
    fn of(lists: &[List]) -> Self {
        let holding = |holding| lists.iter().filter(move |list| list.holding == holding);
        let gpu = |list: &List| gpu_of(&list.device);
        Self {
            merged: holding(Holding::Kernels).map(gpu).collect(),
            has_kernels: holding(Holding::Kernels)
                .chain(holding(Holding::Stream))
                .count()
                > 0,
            has_nodes: holding(Holding::Nodes).count() > 0,
            transfers: HashSet::default(),
            devices: (holding(Holding::Nodes).map(|list| (gpu(list), list.device.clone())))
                .collect(),
        }
    }
}

/// Each partition's `_SOURCE`, which has no device itself, by the device of the nodes after it.
fn sources_by_device(nodes: &NodeList) -> HashMap<String, Row> {
    let (mut sources, mut open) = (HashMap::default(), None);
    for row in 0..nodes.len() as Row {
        if nodes.name(row) == b"_SOURCE" {
            open = Some(row);
        } else if let Some(source) = open.take_if(|_| !nodes.device(row).is_empty()) {
            sources.insert(nodes.device(row).to_owned(), source);
        }
    }
    sources
}

/// Each Send and its Recv, as their names pair them.
fn pairs_by_maker(nodes: &mut NodeList, finals: &[bool]) -> HashMap<Vec<u8>, Vec<(Row, Row)>> {
    let mut pairs = HashMap::<_, Vec<_>>::default();
    for send in (0..finals.len() as Row)
        .rev()
        .filter(|row| finals[*row as usize])
    {
        let name = String::from_utf8_lossy(nodes.name(send)).into_owned();
        let Some(Numbered { stem, mark, number }) = Numbered::of(&name).map(Numbered::next) else {
            continue;
        };
        let recv = nodes.find(format!("{stem}{mark}{number}").as_bytes());
        (pairs.entry(stem.into()).or_default()).extend(recv.map(|recv| (send, recv)));
    }
    pairs
}
