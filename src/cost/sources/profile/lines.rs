//! The one pass over a line's events, which keeps what a cost graph needs of them.
//!
//! Times here count from the line's timestamp, until [`Findings::shift`].

use std::ops::Range;

use foldhash::HashMap;

use super::allocations::{Allocation, Allocator};
use super::blocks::{Block, Blocks};
use super::names::NamedOp;
use super::rows::Rows;
use crate::cost::model::trace::Ticks;
use crate::cost::model::{NONE, Row};
use crate::profile::{Event, Kind, Line, Plane, Stat, Value};
use crate::tree::Part;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hardware {
    Host,
    Gpu,
    Tpu,
    /// A plane of metadata or of counters, which is only validated.
    Other,
}

impl Hardware {
    pub fn of(plane: &Plane) -> Self {
        match plane.name {
            name if name.starts_with("/host:CPU") => Self::Host,
            name if name.starts_with("/device:GPU:") => Self::Gpu,
            name if name.starts_with("/device:TPU:") => Self::Tpu,
            _ => Self::Other,
        }
    }
}

/// One execution.
#[derive(Clone, Copy)]
pub struct Ran {
    pub start: Ticks,
    pub end: Ticks,
    pub work: Ticks,
    /// In `Findings::keyed`, a position in `Findings::keys` until those have rows.
    pub row: Row,
    /// A position in `Findings::cues`, or [`NONE`].
    pub cue: u32,
}

/// An op that an event names in its stats.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// `node:Type`, on a GPU.
    Named(&'a str),
    Instruction {
        name: &'a str,
        program: ProgramKey<'a>,
        /// Which of a host's CPU devices.
        ordinal: i64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ProgramKey<'a> {
    Id(i64),
    /// Older profiles have no ids.
    Name(&'a str),
}

#[derive(Clone, Copy)]
pub struct Interval {
    pub start: Ticks,
    pub end: Ticks,
}

#[derive(Clone, Copy)]
pub struct Marker {
    pub number: i64,
    pub start: Ticks,
    pub end: Ticks,
}

/// A host's call that starts the kernels with this id.
pub struct Launch {
    pub id: i64,
    pub time: Ticks,
}

/// The event `end: <name>`, of the op with this id.
pub struct End {
    pub id: i64,
    pub time: Ticks,
    /// The positions in `Findings::keyed` of what ran before it in the same task of a thread pool.
    pub task: Range<usize>,
}

#[derive(Default)]
pub struct Findings<'a> {
    /// TensorFlow's ops on a host, with their self times.
    pub named: Vec<Block>,
    /// XLA's ops, and kernels.
    pub keyed: Vec<Ran>,
    pub keys: Vec<Key<'a>>,
    /// For each key, what its events say of it.
    pub hints: Vec<Hint<'a>>,
    /// What tells when an execution was asked for: on a CPU the id of its program's run, on a GPU
    /// that of its launch, and on a TPU its start on the host's clock.
    pub cues: Vec<i64>,
    /// On a GPU, whether each of `keyed` is a further kernel of the execution before it.
    pub continues: Vec<bool>,
    pub markers: Vec<Marker>,
    pub launches: Vec<Launch>,
    /// Where an asynchronous node was started, and its name. It has no event of its own.
    pub starts: Vec<(Interval, &'a str)>,
    /// The ids of `tf.data`'s calls of functions, and where nodes ran for the call with an id.
    pub data_calls: Vec<i64>,
    pub batches: Vec<(Interval, i64)>,
    /// A TPU's runs of whole programs.
    pub runs: Vec<Interval>,
    /// The id and the position in `keyed` of each op that may finish at one of the `ends`.
    pub unfinished: Vec<(i64, usize)>,
    pub ends: Vec<End>,
    pub allocations: Vec<Allocation<'a>>,
    numbers: HashMap<Key<'a>, u32>,
    /// The length of `keyed` when the thread last took a task.
    task_start: Option<usize>,
}

/// For an instruction whose program is not in the profile.
#[derive(Clone, Copy, Default)]
pub struct Hint<'a> {
    pub module: &'a str,
    pub scope: &'a str,
}

macro_rules! marks {
    ($($mark:ident = $name:literal),*) => {
        /// The stats that are read.
        #[derive(Clone, Copy)]
        enum Mark { $($mark),* }
        const MARKS: &[&str] = &[$($name),*];
    };
}

marks! {
    StepNum = "step_num", HloOp = "hlo_op", CorrelationId = "correlation_id",
    HloModule = "hlo_module", ProgramId = "program_id", RunId = "run_id", TfOp = "tf_op",
    Name = "name", Id = "id", DeviceOrdinal = "device_ordinal", Producer = "_p", Consumer = "_c",
    DeviceOffset = "device_offset_ps", DeviceDuration = "device_duration_ps",
    AllocatorName = "allocator_name", IndexOnHost = "index_on_host", Address = "addr",
    BytesReserved = "bytes_reserved", BytesAllocated = "bytes_allocated",
    AllocationBytes = "allocation_bytes"
}

const DATA_CALL: &str = "InstantiatedCapturedFunction::Run";
const UNMARKED: u8 = u8::MAX;

/// What all events of one kind are.
#[derive(Clone, Copy)]
enum Role {
    Other,
    Op(Row),
    End,
    TaskStart,
    AsyncStart,
    DataCall,
    Batch,
    Allocation,
    Deallocation,
    /// A position in `Reader::instructions`.
    Instruction(u32),
}

/// Reads the lines of one plane.
pub struct Reader<'p, 'a> {
    plane: &'p Plane<'a>,
    hardware: Hardware,
    /// Whether the host has no accelerator, whose launches would look like ops of XLA's.
    is_alone: bool,
    /// By the position of a kind, and of a stat's name.
    roles: Vec<Role>,
    marks: Vec<u8>,
    instructions: Vec<(Key<'a>, Hint<'a>)>,
}

/// An event's stats, by their marks.
struct Marked<'p, 'a> {
    plane: &'p Plane<'a>,
    stats: &'p [Stat<'a>],
    positions: [u32; MARKS.len()],
}

impl<'a> Marked<'_, 'a> {
    fn value(&self, mark: Mark) -> Option<Value<'a>> {
        Some(
            self.stats
                .get(self.positions[mark as usize] as usize)?
                .value,
        )
    }

    fn integer(&self, mark: Mark) -> Option<i64> {
        self.value(mark)?.integer()
    }

    fn text(&self, mark: Mark) -> Option<&'a str> {
        self.plane.text(self.value(mark)?)
    }

    fn instruction(&self, ordinal: i64) -> Option<(Key<'a>, Hint<'a>)> {
        // An op inside a command buffer has those around it in front.
        let path = self.text(Mark::HloOp)?;
        let name = &path[memchr::memrchr(b':', path.as_bytes()).map_or(0, |colon| colon + 1)..];
        let module = self.text(Mark::HloModule).unwrap_or_default();
        let id = self.integer(Mark::ProgramId);
        let key = Key::Instruction {
            name,
            program: id.map_or(ProgramKey::Name(module), ProgramKey::Id),
            ordinal,
        };
        let scope = self.text(Mark::Name).unwrap_or_default();
        (!name.is_empty()).then_some((key, Hint { module, scope }))
    }
}

impl<'p, 'a> Reader<'p, 'a> {
    /// Gives a row on `device` to each of TensorFlow's ops on a host.
    pub fn new(plane: &'p Plane<'a>, is_alone: bool, device: &str, rows: &mut Rows<'a>) -> Self {
        // Half of TensorFlow's events have links and ids, which only XLA and `tf.data` need.
        let has_xla = plane.stat_names.values.contains(&"hlo_op");
        let has_calls = (plane.kinds.values.iter()).any(|kind| kind.name.starts_with(DATA_CALL));
        let is_needed = |name: &str| match name {
            "_p" | "_c" => has_xla,
            "id" => has_calls,
            _ => true,
        };
        let mark = |name: &&str| {
            MARKS
                .iter()
                .position(|mark| mark == name && is_needed(name))
        };
        let marks = plane.stat_names.values.iter().map(mark);
        let mut reader = Self {
            plane,
            hardware: Hardware::of(plane),
            is_alone,
            roles: Vec::new(),
            marks: marks
                .map(|mark| mark.map_or(UNMARKED, |mark| mark as u8))
                .collect(),
            instructions: Vec::new(),
        };
        for kind in &plane.kinds.values {
            crate::interrupt::check_at(reader.roles.len());
            let role = match (reader.hardware, kind.name) {
                (Hardware::Host, "MemoryAllocation") => Some(Role::Allocation),
                (Hardware::Host, "MemoryDeallocation") => Some(Role::Deallocation),
                (Hardware::Host, "ExecutorState::ProcessAsync::Start") => Some(Role::AsyncStart),
                (Hardware::Host, "ThreadpoolListener::StartRegion") => Some(Role::TaskStart),
                (Hardware::Host, "ExecutorState::Process") if has_calls => Some(Role::Batch),
                (Hardware::Host, name) if name.starts_with(DATA_CALL) => Some(Role::DataCall),
                (Hardware::Host, name) if name.starts_with("end: ") => Some(Role::End),
                (Hardware::Host, name) => {
                    NamedOp::parse(name).map(|op| Role::Op(rows.named(device, op)))
                }
                (Hardware::Tpu, _) => reader.tpu_instruction(kind),
                _ => None,
            };
            reader.roles.push(role.unwrap_or(Role::Other));
        }
        reader
    }

    fn tpu_instruction(&mut self, kind: &Kind<'a>) -> Option<Role> {
        let stats = self.marked(&kind.stats);
        let key = Key::Instruction {
            // The other name is the instruction's whole text.
            name: [kind.display_name, kind.name][usize::from(kind.display_name.is_empty())],
            program: ProgramKey::Id(stats.integer(Mark::ProgramId)?),
            ordinal: 0,
        };
        let op = stats.text(Mark::TfOp).and_then(NamedOp::parse);
        let scope = op.map_or("", |op| op.name);
        self.instructions.push((key, Hint { module: "", scope }));
        Some(Role::Instruction(self.instructions.len() as u32 - 1))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mark(&self, id: i64) -> u8 {
        let position = self.plane.stat_names.position(id);
        *self.marks.get(position).unwrap_or(&UNMARKED)
    }

    fn marked<'s>(&self, stats: &'s [Stat<'a>]) -> Marked<'s, 'a>
    where
        'p: 's,
    {
        let mut positions = [NONE; MARKS.len()];
        for (stat, position) in stats.iter().zip(0..) {
            if let Some(slot) = positions.get_mut(usize::from(self.mark(stat.id))) {
                *slot = position;
            }
        }
        Marked {
            plane: self.plane,
            stats,
            positions,
        }
    }

    pub fn read(&self, line: Part<'a>) -> Option<(Line<'a>, Findings<'a>)> {
        let (mut found, mut named) = (Findings::default(), Blocks::default());
        let is_host = self.hardware == Hardware::Host;
        let line = Line::read(
            line,
            // Forced into the loop over events: the "profiles" benchmarks.
            #[cfg_attr(not(debug_assertions), inline(always))]
            |id| self.mark(id) != UNMARKED,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |event, stats| {
                let role = self.roles.get(self.plane.kinds.position(event.kind));
                match *role.unwrap_or(&Role::Other) {
                    Role::Op(row) => named.push(Ran::new(span_of(event), row, NONE)),
                    Role::TaskStart => found.task_start = Some(found.keyed.len()),
                    Role::Other if is_host && stats.is_empty() => {}
                    role => self.look_at(role, span_of(event), stats, &mut found),
                }
            },
        )?;
        found.named = named.finish();
        found.keep_own(self.hardware, &line);
        Some((line, found))
    }

    /// Out of line, so that the loop over the commonest events stays small.
    #[inline(never)]
    fn look_at(&self, role: Role, span: Interval, stats: &[Stat<'a>], found: &mut Findings<'a>) {
        let (stats, Interval { start, end }) = (self.marked(stats), span);
        if let Some(number) = stats.integer(Mark::StepNum) {
            return found.markers.push(Marker { number, start, end });
        }
        match (self.hardware, role) {
            (_, Role::End) => found.end(stats.integer(Mark::Consumer), end),
            (_, Role::AsyncStart) => (found.starts).extend(Some(span).zip(stats.text(Mark::Name))),
            (_, Role::DataCall) => found.data_calls.extend(stats.integer(Mark::Id)),
            (_, Role::Batch) => (found.batches).extend(Some(span).zip(stats.integer(Mark::Id))),
            (_, Role::Allocation) => found.allocations.push(allocation(&stats, start, false)),
            (_, Role::Deallocation) => found.allocations.push(allocation(&stats, start, true)),
            (_, Role::Instruction(position)) => {
                let offset = stats.integer(Mark::DeviceOffset);
                let own = offset.zip(stats.integer(Mark::DeviceDuration));
                let own = own.map_or(span, |(offset, duration)| Interval::new(offset, duration));
                found.push(self.instructions[position as usize], own, Some(start));
            }
            (Hardware::Tpu, _) => found.runs.push(span),
            (Hardware::Gpu, _) => {
                let named = || Some((Key::Named(stats.text(Mark::TfOp)?), Hint::default()));
                if let Some(op) = stats.instruction(0).or_else(named) {
                    found.push(op, span, stats.integer(Mark::CorrelationId));
                }
            }
            (Hardware::Host, _) => self.on_host(&stats, span, found),
            (Hardware::Other, _) => {}
        }
    }

    fn on_host(&self, stats: &Marked<'_, 'a>, span: Interval, found: &mut Findings<'a>) {
        if let Some(id) = stats.integer(Mark::CorrelationId) {
            let time = span.start;
            return found.launches.push(Launch { id, time });
        }
        let ordinal = stats.integer(Mark::DeviceOrdinal);
        if let Some(op) = stats.instruction(ordinal.unwrap_or(0))
            && (self.is_alone || ordinal.is_some())
        {
            let link = stats.integer(Mark::Producer);
            (found.unfinished).extend(link.map(|id| (id, found.keyed.len())));
            found.push(op, span, stats.integer(Mark::RunId));
        }
    }
}

fn allocation<'a>(stats: &Marked<'_, 'a>, time: Ticks, frees: bool) -> Allocation<'a> {
    let number = |mark| stats.integer(mark).unwrap_or(0);
    let index = || (stats.integer(Mark::IndexOnHost)).or(stats.integer(Mark::DeviceOrdinal));
    let allocator = stats.text(Mark::AllocatorName).map(Allocator::Named);
    let allocator = allocator.or_else(|| index().map(Allocator::Numbered));
    Allocation {
        allocator: allocator.unwrap_or(Allocator::Named("")),
        node: stats.text(Mark::TfOp).unwrap_or_default(),
        time,
        in_use: number(Mark::BytesReserved).saturating_add(number(Mark::BytesAllocated)),
        size: (!frees).then(|| number(Mark::AllocationBytes)),
        address: number(Mark::Address),
    }
}

#[inline]
fn span_of(event: Event) -> Interval {
    Interval::new(event.offset_ps.unwrap_or(0), event.duration_ps)
}

/// Times are cut to 13 days, so that a few can be added without overflow.
pub const LATEST: Ticks = 1 << 60;

impl Interval {
    #[inline]
    fn new(start: Ticks, duration: Ticks) -> Self {
        let start = start.clamp(-LATEST, LATEST);
        let end = start + duration.clamp(0, LATEST);
        Self { start, end }
    }
}

impl Ran {
    #[inline]
    fn new(Interval { start, end }: Interval, row: Row, cue: u32) -> Self {
        Self {
            start,
            end,
            work: end - start,
            row,
            cue,
        }
    }
}

impl<'a> Findings<'a> {
    fn push(&mut self, (key, hint): (Key<'a>, Hint<'a>), span: Interval, cue: Option<i64>) {
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.hints.push(hint);
            self.keys.len() as u32 - 1
        });
        self.cues
            .extend(cue.filter(|cue| self.cues.last() != Some(cue)));
        let cue = cue.map_or(NONE, |_| self.cues.len() as u32 - 1);
        self.keyed.push(Ran::new(span, number, cue));
    }

    /// Most ops finish before their own event does, which leaves nothing to look up later.
    fn end(&mut self, id: Option<i64>, time: Ticks) {
        let is_over = |(own, position): &mut (i64, usize)| {
            Some(*own) == id && time <= self.keyed[*position].end
        };
        if self.unfinished.pop_if(is_over).is_none() {
            let task = self
                .task_start
                .map_or(0..0, |start| start..self.keyed.len());
            self.ends.extend(id.map(|id| End { id, time, task }));
        }
    }

    /// Drops what repeats other lines. A line's name and id are known only at its end.
    fn keep_own(&mut self, hardware: Hardware, line: &Line) {
        // xprof adds lines with these ids, of ops and scopes, to a profile that it has processed.
        let is_derived = (0xdead_beef..0xdead_ceef).contains(&(line.id as u32));
        let has_ops = match hardware {
            Hardware::Gpu => !is_derived,
            Hardware::Tpu => matches!(line.name, "XLA Ops" | "Sparse Core Ops"),
            _ => true,
        };
        if !has_ops {
            (self.keyed, self.keys, self.cues) = Default::default();
        }
        if line.name != "XLA Modules" {
            self.runs = Vec::new();
        }
    }

    /// Puts all times on the profile's clock.
    pub fn shift(&mut self, hardware: Hardware, by: Ticks) {
        let pair = |start: &mut Ticks, end: &mut Ticks| (*start, *end) = (*start + by, *end + by);
        (self.keyed.iter_mut()).for_each(|ran| pair(&mut ran.start, &mut ran.end));
        (self.named.iter_mut()).for_each(|block| block.shift += by);
        let spans = (self.runs.iter_mut()).chain(self.starts.iter_mut().map(|(span, _)| span));
        let spans = spans.chain(self.batches.iter_mut().map(|(span, _)| span));
        spans.for_each(|span| pair(&mut span.start, &mut span.end));
        (self.markers.iter_mut()).for_each(|marker| pair(&mut marker.start, &mut marker.end));
        (self.launches.iter_mut()).for_each(|launch| launch.time += by);
        self.ends.iter_mut().for_each(|end| end.time += by);
        (self.allocations.iter_mut()).for_each(|allocation| allocation.time += by);
        if hardware == Hardware::Tpu {
            self.cues.iter_mut().for_each(|start| *start += by);
        }
    }
}
