//! One pass over a `StepStats`, which knows nothing yet of the graph that it will be joined to.

use foldhash::HashMap;

use super::labels::{Holding, gpu_of, is_anonymous};
use super::within;
use crate::cost::model::trace::{Entry, Ledger, Step, Ticks, Track};
use crate::cost::model::{Graph, NONE};
use crate::cost::parallel::{pieces, shares};
use crate::proto::{DeviceStepStats, NodeExecStats, StepStats};
use crate::tree::{decode, with_decoded};
use crate::wire::Span;

/// Ticks are nanoseconds.
pub const TICK: i64 = 1000;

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

fn devices(stats: &[u8]) -> Vec<&[u8]> {
    Span::scoped(stats, |span| {
        let stats_message = decode::<StepStats>(span);
        let devices = stats_message.dev_stats.spans();
        devices.filter_map(|list| within(stats, &list)).collect()
    })
}

/// Calls `read` with each entry and its bytes. Gives the device's name, if these records have it.
#[inline]
fn for_each_entry(
    list: &[u8],
    mut read: impl FnMut(&NodeExecStats, &[u8]) + Send,
) -> Option<String> {
    Span::scoped(list, |whole| {
        let mut device = None;
        for piece in pieces(list) {
            with_decoded(&whole.share(piece), |part: &DeviceStepStats| {
                if !part.device.is_empty() {
                    device = Some(String::from_utf8_lossy(&part.device).into_owned());
                }
                for span in part.node_stats.spans() {
                    with_decoded(&span, |entry| read(entry, &span));
                }
            });
        }
        device
    })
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
    fn read(list: &'a [u8]) -> Self {
        let (mut names, mut numbers) = (Vec::new(), HashMap::default());
        let (mut track, mut first, mut last) = (Track::new(NONE, NONE), Ticks::MAX, 0);
        track.executions.reserve(list.len() / 200);
        let keep = |part: &[u8]| within(list, part).expect("a part of the list");
        let device = for_each_entry(list, |entry, bytes| {
            let text = match is_anonymous(&entry.node_name) && !entry.timeline_label.is_empty() {
                true => keep(&entry.timeline_label),
                false => keep(&entry.node_name),
            };
            let number = *numbers.entry(text).or_insert_with(|| {
                let (label, entry) = (keep(&entry.timeline_label), keep(bytes));
                names.push(Name { text, label, entry });
                names.len() as u32 - 1
            });
            let [begin, start, stop, end] = instants(entry);
            track.push(number, start, stop - start);
            (first, last) = (first.min(begin), last.max(end));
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

/// When an entry began, when its op started and stopped, and when it ended: in that order.
#[inline]
fn instants(entry: &NodeExecStats) -> [Ticks; 4] {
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
    [0, start, stop, end].map(|offset| begin.saturating_add(offset))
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

/// The allocations of each device in one step, which began at `origin`.
pub fn ledgers(graph: &Graph, stats: &[u8], origin: Ticks, threads: Option<usize>) -> Vec<Ledger> {
    let mut accounts = Vec::<(String, Account)>::new();
    let mut positions = HashMap::default();
    for list in devices(stats) {
        let parts = shares(list, threads, |part| Account::read(graph, part, origin));
        let device = parts.iter().rev().find_map(|(device, _)| device.clone());
        let device = device.unwrap_or_default();
        let position = *positions.entry(device.clone()).or_insert_with(|| {
            accounts.push((device.clone(), Account::default()));
            accounts.len() - 1
        });
        for (_, [host, own]) in parts {
            let account = &mut accounts[position].1;
            account.append(own);
            // What a GPU's node takes on the host is not the GPU's.
            if gpu_of(&device).is_none() {
                account.append(host);
            }
        }
    }
    let ledger = |(device, account): (String, Account)| account.close(device);
    accounts.into_iter().filter_map(ledger).collect()
}

#[derive(Default)]
struct Account {
    entries: Vec<Entry>,
    /// The allocator's bytes in use, as each node ended.
    levels: Vec<(Ticks, i64)>,
}

impl Account {
    /// Those of allocators on the host, and those of a GPU's.
    fn read(graph: &Graph, list: &[u8], origin: Ticks) -> (Option<String>, [Self; 2]) {
        let mut accounts = <[Self; 2]>::default();
        let device = for_each_entry(list, |entry, _| {
            let mut node = None;
            entry.memory.for_each(|allocator| {
                let is_gpus = is_gpu_allocator(&allocator.allocator_name);
                let account = &mut accounts[usize::from(is_gpus)];
                if is_gpus && allocator.allocator_bytes_in_use > 0 {
                    let time = instants(entry)[2] - origin;
                    (account.levels).push((time, allocator.allocator_bytes_in_use));
                }
                allocator.allocation_records.for_each(|record| {
                    let find = || graph.find(&entry.node_name).unwrap_or(NONE);
                    account.entries.push(Entry {
                        time: (record.alloc_micros.saturating_mul(TICK).max(0) - origin).max(0),
                        bytes: record.alloc_bytes,
                        node: *node.get_or_insert_with(find),
                    });
                });
            });
        });
        (device, accounts)
    }

    fn append(&mut self, mut later: Self) {
        self.entries.append(&mut later.entries);
        self.levels.append(&mut later.levels);
    }

    fn close(mut self, device: String) -> Option<Ledger> {
        // Records have only microseconds. Within one, take the order that needs most.
        (self.entries).sort_by_key(|entry| (entry.time, entry.bytes < 0));
        let peak = self.allocators_peak();
        (peak.is_some() || !self.entries.is_empty()).then_some(Ledger {
            device,
            entries: self.entries,
            is_timed: true,
            peak,
        })
    }

    /// Levels are taken between nodes, and miss scratch memory. The records have that, and lie on
    /// top of at least the least that the levels show beside them.
    fn allocators_peak(&mut self) -> Option<i128> {
        self.levels.sort_unstable();
        let (mut entries, mut recorded) = (self.entries.iter().peekable(), 0_i128);
        let (mut floor, mut highest) = (i128::MAX, None);
        for &(time, level) in &self.levels {
            while let Some(entry) = entries.next_if(|entry| entry.time <= time) {
                recorded += i128::from(entry.bytes);
            }
            floor = floor.min(i128::from(level) - recorded);
            highest = highest.max(Some(i128::from(level)));
        }
        Some(highest?.max(floor.max(0) + Entry::highest(&self.entries).0))
    }
}

/// `GPU_0_bfc`, and not `cpu`, `mklcpu`, `cuda_host_bfc` or `gpu_host_bfc`.
fn is_gpu_allocator(name: &[u8]) -> bool {
    let has = |word: &[u8]| {
        name.windows(word.len())
            .any(|part| part.eq_ignore_ascii_case(word))
    };
    !has(b"cpu") && !has(b"host")
}
