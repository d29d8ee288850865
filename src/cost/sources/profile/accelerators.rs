//! What GPUs and TPUs need beyond a CPU: launches, ops of several kernels, and a clock of their own.

use foldhash::{HashMap, HashSet};

use super::HOST;
use super::lines::{Hardware, Interval, Key};
use super::names::{NamedOp, runs_program};
use super::rows::{Rows, Standing};
use super::threads::Thread;
use crate::cost::model::trace::Ticks;

/// An op's work on an accelerator is its kernels. Moves the time that one host took to launch them
/// into `borrowed`, since xprof lists that too.
pub fn set_launches_aside(
    host: &mut [Thread],
    prefix: &str,
    rows: &mut Rows,
    borrowed: &mut [Ticks],
) {
    let mut launched = HashSet::default();
    let mut runs_programs = false;
    for thread in host
        .iter()
        .filter(|thread| thread.hardware != Hardware::Host)
    {
        for key in &thread.found.keys {
            match key {
                Key::Named(name) => launched.extend(NamedOp::parse(name).map(|op| op.name)),
                Key::Instruction { .. } => runs_programs = true,
            }
        }
    }
    if launched.is_empty() && !runs_programs {
        return;
    }
    let device = rows.device(&format!("{prefix}{HOST}"));
    let mut is_launch = vec![false; rows.nodes.len()];
    for (node, is_launch) in rows.nodes.iter_mut().zip(&mut is_launch) {
        *is_launch = node.device == device
            && node.program.is_none()
            && (launched.contains(&*node.name) || (runs_programs && runs_program(&node.op)));
        if *is_launch {
            node.standing = Standing::Outside;
        }
    }
    for block in host.iter_mut().flat_map(|thread| &mut thread.found.named) {
        block.edit(|ops| {
            for ran in ops.iter_mut().filter(|ran| is_launch[ran.row as usize]) {
                let total = &mut borrowed[ran.row as usize];
                *total = total.saturating_add(std::mem::take(&mut ran.work));
            }
        });
    }
}

/// Finds the kernels of one host's GPUs that are one execution of an op: they follow each other on
/// a stream, and the device was given no other op between them.
pub fn join_kernels(host: &mut [Thread]) {
    let devices = host.chunk_by_mut(|first, second| first.device == second.device);
    for streams in devices.filter(|streams| streams[0].hardware == Hardware::Gpu) {
        let mut kernels = Vec::new();
        for (stream, Thread { found, .. }) in streams.iter_mut().enumerate() {
            found.continues = vec![false; found.keyed.len()];
            kernels.extend(found.keyed.iter().enumerate().map(|(index, ran)| {
                let launch = found.cues.get(ran.cue as usize).copied();
                (launch, ran.start, stream, index)
            }));
        }
        // Each stream is in order already, which a stable sort makes use of.
        kernels.sort();
        for pair in kernels.windows(2) {
            let ((_, _, before, earlier), (_, _, stream, index)) = (pair[0], pair[1]);
            let found = &mut streams[stream].found;
            found.continues[index] = (before, earlier + 1) == (stream, index)
                && found.keyed[earlier].row == found.keyed[index].row;
        }
    }
}

/// Gives each op of one host's TPUs the run of its program as its cue.
///
/// Its times are on the device's clock, which drifts from the host's by seconds in a minute. So
/// each run is moved, as a whole, to where the host saw it start.
pub fn align_tpus(host: &mut [Thread]) {
    let mut runs = HashMap::<String, Vec<Interval>>::default();
    for thread in host
        .iter_mut()
        .filter(|thread| !thread.found.runs.is_empty())
    {
        let own = runs.entry(thread.device.clone()).or_default();
        own.append(&mut thread.found.runs);
        own.sort_by_key(|run| run.start);
    }
    for thread in host
        .iter_mut()
        .filter(|thread| thread.hardware == Hardware::Tpu)
    {
        let runs = runs.get(&thread.device).map_or(&[][..], Vec::as_slice);
        let starts = std::mem::take(&mut thread.found.cues);
        let (mut current, mut drift) = (None, 0);
        for ran in &mut thread.found.keyed {
            let seen = starts[ran.cue as usize];
            let run = runs.partition_point(|run| run.start <= seen);
            if current.replace(run) != Some(run) {
                drift = seen - ran.start;
                thread.found.cues.push(run as i64);
            }
            (ran.start, ran.end) = (ran.start + drift, ran.end + drift);
            ran.cue = thread.found.cues.len() as u32 - 1;
        }
    }
}
