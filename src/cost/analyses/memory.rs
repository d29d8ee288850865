//! Each device's peak memory: as it was recorded, or else as estimated.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::cost::Error;
use crate::cost::model::order::places;
use crate::cost::model::trace::{Entry, Ledger, Ticks};
use crate::cost::model::{FaultKind, Graph, NONE, Picos, Row};

const ANALYSIS: &str = "the peak memory";

#[derive(Clone, Copy)]
pub struct LiveTensor {
    pub row: Row,
    /// `None` for memory that is not known to be one output.
    pub port: Option<u32>,
    pub bytes: i64,
    pub persistent: bool,
}

#[derive(Default)]
pub struct DevicePeak {
    pub device: String,
    /// All that is in use while `row` runs; `None` if no size is known.
    pub peak: Option<i128>,
    /// The part of `peak` that the step does not allocate.
    pub persistent: i128,
    pub temporary: i64,
    /// `None` if a record does not say which node allocated.
    pub row: Option<Row>,
    pub step: u32,
    /// Largest first.
    pub tensors: Vec<LiveTensor>,
    /// Buffers whose size was not recorded, and so count as empty.
    pub unknown_sizes: usize,
    /// Resources that no node reads whole, which count as empty too.
    pub hidden_variables: usize,
    /// Positions in the schedule, and the bytes then in use.
    pub timeline: Vec<(u32, i128)>,
    /// When each point of the timeline was, if the peak was measured.
    pub times: Option<Vec<Picos>>,
}

pub struct Memory {
    pub devices: Vec<DevicePeak>,
    pub schedule: Vec<Row>,
    /// Whether an estimate met false aliases, so that every output got a buffer of its own.
    pub aliases_ignored: bool,
    /// Whether an estimate met loops, of which it counts one iteration.
    pub has_loops: bool,
}

impl Graph {
    /// The recorded peaks. Without any, or with an `order`, an estimate.
    pub fn peak_memory(&self, order: Option<&[Row]>) -> Result<Memory, Error> {
        let ledgers = order.map_or_else(|| (self.read_ledgers)(self), |_| Vec::new());
        if !ledgers.is_empty() {
            return Ok(self.recorded_memory(ledgers));
        }
        if order.is_none() && !(self.has_sizes() && self.has_edges()) {
            return Ok(self.unknown_memory());
        }
        let default = self.schedule(ANALYSIS, Some(FaultKind::BadPort))?;
        let schedule =
            order.map_or_else(|| Ok(default.to_vec()), |own| self.complete_order(own))?;
        Ok(Memory {
            devices: self.estimate(&schedule),
            schedule,
            aliases_ignored: self.links().has_false_aliases,
            has_loops: self.links().has_loops,
        })
    }

    /// Whether the source states the size of anything.
    pub(crate) fn has_sizes(&self) -> bool {
        let outputs = || self.wiring().outputs.items.iter();
        self.nodes.figures.is_some() || outputs().any(|output| output.size >= 0)
    }

    fn unknown_memory(&self) -> Memory {
        let unknown = |device: &String| DevicePeak {
            device: device.clone(),
            ..DevicePeak::default()
        };
        let devices = self.nodes.devices.iter().zip(self.real_devices());
        let devices = devices.filter(|(_, is_real)| *is_real);
        Memory {
            devices: devices.map(|(device, _)| unknown(device)).collect(),
            schedule: self.running_order(),
            aliases_ignored: false,
            has_loops: false,
        }
    }

    fn recorded_memory(&self, ledgers: Vec<Ledger>) -> Memory {
        let schedule = self.running_order();
        let wants_estimate = ledgers.iter().any(|ledger| ledger.peak.is_none());
        let can_estimate = || self.schedule(ANALYSIS, Some(FaultKind::BadPort)).is_ok();
        let estimates = match (wants_estimate || self.nodes.figures.is_some()) && can_estimate() {
            true => self.estimate(&schedule),
            false => Vec::new(),
        };
        let known = estimates.into_iter().filter(|device| device.peak.is_some());
        let mut devices: BTreeMap<_, _> = known.map(|peak| (peak.device.clone(), peak)).collect();
        let (estimated, places) = (devices.len(), places(&schedule));
        let mut replaced = 0;
        for ledger in highest_by_device(ledgers) {
            let estimate = devices.remove(&ledger.device);
            replaced += usize::from(estimate.is_some());
            let peak = self.recorded_peak(ledger, estimate.unwrap_or_default(), &places);
            devices.insert(peak.device.clone(), peak);
        }
        Memory {
            devices: devices.into_values().collect(),
            schedule,
            aliases_ignored: estimated > 0 && self.links().has_false_aliases,
            has_loops: estimated > replaced && self.links().has_loops,
        }
    }

    /// The estimate supplies the constants and variables, unless the ledger covers them.
    fn recorded_peak(&self, ledger: Ledger, estimate: DevicePeak, places: &[u32]) -> DevicePeak {
        let (entries, (recorded, count)) = (&ledger.entries, Entry::highest(&ledger.entries));
        let mut peak = match ledger.peak {
            Some(peak) => DevicePeak {
                persistent: peak - recorded,
                ..DevicePeak::default()
            },
            None => DevicePeak {
                temporary: 0,
                unknown_sizes: 0,
                ..estimate
            },
        };
        peak.tensors.retain(|tensor| tensor.persistent);
        let mut held = HashMap::<Row, i64>::default();
        for entry in entries[..count].iter().filter(|entry| entry.node != NONE) {
            let bytes = held.entry(entry.node).or_default();
            *bytes = bytes.saturating_add(entry.bytes);
        }
        let held = held.into_iter().filter(|(_, bytes)| *bytes > 0);
        peak.tensors.extend(held.map(|(row, bytes)| LiveTensor {
            row,
            port: None,
            bytes,
            persistent: false,
        }));
        (peak.tensors).sort_by_key(|tensor| (Reverse(tensor.bytes), tensor.row));
        // A free has the place of the node that allocated last.
        let (mut place, mut in_use) = (0, peak.persistent);
        let point = |entry: &Entry| {
            if entry.bytes > 0 && entry.node != NONE {
                place = places[entry.node as usize];
            }
            in_use += i128::from(entry.bytes);
            (place, in_use)
        };
        peak.timeline = entries.iter().map(point).collect();
        let last = count.checked_sub(1);
        let times = || {
            entries
                .iter()
                .map(|entry| self.trace.picos(entry.time))
                .collect()
        };
        DevicePeak {
            peak: Some(peak.persistent + recorded),
            row: last
                .map(|last| entries[last].node)
                .filter(|row| *row != NONE),
            step: last.map_or(0, |last| peak.timeline[last].0),
            times: ledger.is_timed.then(times),
            device: ledger.device,
            ..peak
        }
    }

    /// Every node, by its first start in the median step as far as its inputs allow.
    fn running_order(&self) -> Vec<Row> {
        let mut starts = vec![None::<Ticks>; self.len()];
        let tracks = self
            .trace
            .median_step()
            .map(|step| self.trace.tracks_of(step));
        for execution in tracks
            .into_iter()
            .flatten()
            .flat_map(|track| &track.executions)
        {
            let start = &mut starts[execution.node as usize];
            *start = Some(start.map_or(execution.start, |start| start.min(execution.start)));
        }
        let mut rows: Vec<_> = self.rows().collect();
        rows.sort_by_key(|row| starts[*row as usize]);
        self.schedule_near(&rows)
    }
}

fn highest_by_device(ledgers: Vec<Ledger>) -> impl Iterator<Item = Ledger> {
    let mut highest = BTreeMap::<String, (i128, Ledger)>::new();
    for ledger in ledgers {
        let height = (ledger.peak).unwrap_or_else(|| Entry::highest(&ledger.entries).0);
        if highest
            .get(&ledger.device)
            .is_none_or(|(most, _)| height > *most)
        {
            highest.insert(ledger.device.clone(), (height, ledger));
        }
    }
    highest.into_values().map(|(_, ledger)| ledger)
}
