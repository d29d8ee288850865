//! What each allocator held, from the events that it writes.

use foldhash::HashMap;

use crate::cost::model::trace::{Entry, Ledger, Ticks};
use crate::cost::model::{NONE, Row};
use crate::interrupt;
use crate::profile::Host;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Allocator<'a> {
    Named(&'a str),
    /// That of the host's accelerator with this number.
    Numbered(i64),
}

#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub allocator: Allocator<'a>,
    /// The name of the op that allocates, or nothing.
    pub node: &'a str,
    pub time: Ticks,
    /// What the allocator holds afterwards.
    pub in_use: i64,
    /// `None` where memory is freed.
    pub size: Option<i64>,
    pub address: i64,
}

impl Allocator<'_> {
    /// The plane of the device that it serves, or else its own name.
    pub fn device(self, host: &Host) -> String {
        let name = match self {
            Self::Named(name) => name,
            Self::Numbered(index) => {
                let has_gpus = (host.planes.iter()).any(|plane| plane.name.contains("GPU"));
                return format!("/device:{}:{index}", if has_gpus { "GPU" } else { "TPU" });
            }
        };
        let gpu = name
            .strip_prefix("GPU_")
            .and_then(|rest| rest.strip_suffix("_bfc"));
        match gpu.filter(|index| index.parse::<u32>().is_ok()) {
            Some(index) => format!("/device:GPU:{index}"),
            None if name.is_empty() || name.contains("cpu") || name.contains("host") => {
                super::HOST.to_owned()
            }
            None => format!("/{name}"),
        }
    }
}

/// One allocator's events, from any number of threads. `row` finds an op by its name.
pub fn ledger(
    device: String,
    mut events: Vec<&Allocation>,
    row: impl Fn(&str) -> Option<Row>,
) -> Ledger {
    events.sort_by_key(|event| event.time);
    let mut holders = HashMap::default();
    // The allocator's own totals also cover what it gave out before the profile began.
    let before = |first: &&Allocation| first.in_use.saturating_sub(first.size.unwrap_or(0).max(0));
    let mut in_use = events.first().map_or(0, before);
    let entry = |(count, event): (usize, &&Allocation)| {
        interrupt::check_at(count);
        let node = match event.size {
            Some(_) => {
                let node = row(event.node).unwrap_or(NONE);
                holders.insert(event.address, node);
                node
            }
            None => holders.remove(&event.address).unwrap_or(NONE),
        };
        Entry {
            time: event.time.max(0),
            bytes: (event.in_use).saturating_sub(std::mem::replace(&mut in_use, event.in_use)),
            node,
        }
    };
    Ledger {
        device,
        entries: events.iter().enumerate().map(entry).collect(),
        is_timed: true,
        peak: events.iter().map(|event| event.in_use.into()).max(),
    }
}
