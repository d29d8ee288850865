//! One pass over a `StepStats`, which knows nothing yet of the graph that it will be joined to.

use foldhash::HashMap;

use super::labels::{Holding, is_anonymous};
use super::within;
use crate::cost::model::NONE;
use crate::cost::model::trace::{Execution, Step, Ticks, Track};
use crate::cost::parallel::{Pieces, shares};
use crate::proto::{DeviceStepStats, NodeExecStats, StepStats};
use crate::tree::{self, decode, inspect_padded};
use crate::wire::Span;

/// Ticks are nanoseconds.
pub const TICK: i64 = 1000;
/// The numbers of two fields of a `NodeExecStats`.
const NODE_NAME: u32 = 1;
const TIMELINE_LABEL: u32 = 8;

/// One of `dev_stats`.
pub struct List<'a> {
    pub device: String,
    pub holding: Holding,
    pub parts: Vec<Part<'a>>,
}

/// One thread's share of a list. In its track, a node is a position in `names`.
pub struct Part<'a> {
    pub names: Vec<Name<'a>>,
    pub track: Track,
    /// From the first start to the last end.
    pub extent: Step,
    device: Option<String>,
}

/// The first entry with a name.
pub struct Name<'a> {
    /// The name, or the label of one that is anonymous.
    pub text: &'a [u8],
    pub label: &'a [u8],
    /// The whole `NodeExecStats`.
    pub entry: &'a [u8],
}

pub fn devices(stats: &[u8]) -> Vec<&[u8]> {
    Span::scoped(stats, |span| {
        let stats_message = decode::<StepStats>(span);
        let devices = stats_message.dev_stats.spans();
        devices.filter_map(|list| within(stats, &list)).collect()
    })
}

/// Calls `read` with each piece of a list, decoded. Gives the device's name, if one has it.
#[inline]
pub fn for_each_piece<'a>(
    list: Pieces<'a>,
    mut read: impl FnMut(&'a [u8], &DeviceStepStats) + Send,
) -> Option<String> {
    let mut device = None;
    for piece in list {
        Span::scoped(piece, |span| {
            let part = decode::<DeviceStepStats>(span);
            if !part.device.is_empty() {
                device = Some(String::from_utf8_lossy(&part.device).into_owned());
            }
            read(piece, &part);
        });
    }
    device
}

/// An entry's name, its label and its [`instants`].
#[inline]
fn glance<'a>(padded: tree::Part<'a>) -> (&'a [u8], &'a [u8], [Ticks; 4]) {
    let entry = padded.bytes();
    let (mut name, mut label) = (&entry[..0], &entry[..0]);
    let texts = |number, text: tree::Part<'a>| {
        match number {
            NODE_NAME => name = text.bytes(),
            TIMELINE_LABEL => label = text.bytes(),
            _ => {}
        }
        Some(())
    };
    match inspect_padded(padded, texts, instants) {
        Some(instants) => (name, label, instants),
        // It refuses a field of another wire type, which a message keeps as an unknown one.
        None => Span::scoped(entry, |span| {
            let own = decode::<NodeExecStats>(span);
            let keep = |text| within(entry, text).expect("a part of the entry");
            (
                keep(&own.node_name),
                keep(&own.timeline_label),
                instants(&own),
            )
        }),
    }
}

pub fn lists(stats: &[u8], threads: Option<usize>) -> Vec<List<'_>> {
    let list = |bytes| {
        let mut parts = shares(bytes, threads, Part::read);
        let device = parts.iter_mut().rev().find_map(|part| part.device.take());
        let device = device.unwrap_or_default();
        parts.retain(|part| !part.names.is_empty());
        List {
            holding: Holding::of(&device),
            device,
            parts,
        }
    };
    let lists = devices(stats).into_iter().map(list);
    lists.filter(|list| !list.parts.is_empty()).collect()
}

impl<'a> Part<'a> {
    fn read(list: Pieces<'a>) -> Self {
        let (mut names, mut numbers) = (Vec::new(), HashMap::default());
        let (mut track, mut first, mut last) = (Track::new(NONE, NONE), Ticks::MAX, 0);
        track.executions.reserve(list.size() / 200);
        let mut moves = 0;
        let mut read = |padded: tree::Part<'a>| {
            let entry = padded.bytes();
            let (name, label, [begin, start, stop, end]) = glance(padded);
            let text = if is_anonymous(name) && !label.is_empty() {
                label
            } else {
                name
            };
            let number = *numbers.entry(text).or_insert_with(|| {
                names.push(Name { text, label, entry });
                names.len() as u32 - 1
            });
            track.push(number, start, stop - start);
            settle_last(&mut track.executions, &mut moves);
            (first, last) = (first.min(begin), last.max(end));
        };
        let device = for_each_piece(list, |piece, part| {
            for entry in part.node_stats.spans() {
                let offset = entry.as_ptr().addr() - piece.as_ptr().addr();
                read(tree::Part::new(&piece[offset..]).first(entry.len()));
            }
        });
        let extent = Step {
            start: first,
            end: last,
        };
        Self {
            names,
            track,
            extent,
            device,
        }
    }
}

/// Entries are written as they end, so each is a few places from where its start puts it. Moving it
/// now saves the critical path a sort. `moves` is a budget, for lists in no such order.
#[inline]
fn settle_last(executions: &mut [Execution], moves: &mut usize) {
    *moves += 16;
    let key = |execution: &Execution| (execution.start, execution.duration);
    for place in (1..executions.len()).rev() {
        if *moves == 0 || key(&executions[place - 1]) <= key(&executions[place]) {
            return;
        }
        executions.swap(place - 1, place);
        *moves -= 1;
    }
}

/// When an entry began, when its op started and stopped, and when it ended: in that order.
#[inline]
pub fn instants(entry: &NodeExecStats) -> [Ticks; 4] {
    let finest = |nanos: i64, micros: i64| match nanos {
        0 => micros.saturating_mul(TICK).max(0),
        _ => nanos.max(0),
    };
    let begin = finest(entry.all_start_nanos, entry.all_start_micros);
    let has_nanos = entry.op_end_rel_nanos != 0;
    // A start of no nanoseconds can still fall in the next microsecond.
    let start_micros = if has_nanos {
        0
    } else {
        entry.op_start_rel_micros
    };
    let start = finest(entry.op_start_rel_nanos, start_micros);
    let stop = finest(entry.op_end_rel_nanos, entry.op_end_rel_micros).max(start);
    let end = finest(entry.all_end_rel_nanos, entry.all_end_rel_micros).max(stop);
    let after = |offset| begin.saturating_add(offset);
    [begin, after(start), after(stop), after(end)]
}

/// Whether allocation ids tell buffers apart, if the first entries show that either way.
pub fn has_true_ids(lists: &[List]) -> Option<bool> {
    let parts = lists.iter().flat_map(|list| &list.parts);
    let mut ones = 0;
    for name in parts.flat_map(|part| &part.names) {
        let highest = Span::scoped(name.entry, |entry| {
            let entry = decode::<NodeExecStats>(entry);
            let tensors =
                (entry.output.decoded()).map(|output| output.tensor_description.decoded());
            let ids = tensors.map(|tensor| tensor.allocation_description.decoded().allocation_id);
            ids.max()
        });
        match highest {
            Some(2..) => return Some(true),
            Some(1) => ones += 1,
            _ => {}
        }
    }
    (ones > 1).then_some(false)
}
