//! The allocation records of a `StepStats`.

use foldhash::HashMap;

use super::labels::gpu_of;
use super::step_stats::{TICK, devices, for_each_piece, instants};
use crate::cost::model::trace::{Entry, Ledger, Ticks};
use crate::cost::model::{Graph, NONE};
use crate::cost::parallel::{Pieces, shares};
use crate::proto::NodeExecStats;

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
    fn read(graph: &Graph, list: Pieces, origin: Ticks) -> (Option<String>, [Self; 2]) {
        let mut accounts = <[Self; 2]>::default();
        let mut read = |entry: &NodeExecStats| {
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
        };
        let device = for_each_piece(list, |_, part| part.node_stats.for_each(&mut read));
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
