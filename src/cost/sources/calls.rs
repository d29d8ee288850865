//! Functions that were not inlined. A trace has the call, and inside its time the nodes of the body,
//! with nothing that joins them.

use crate::cost::model::lists::Lists;
use crate::cost::model::nodes::NodeList;
use crate::cost::model::trace::{Ticks, Trace};
use crate::cost::model::wiring::Wiring;
use crate::cost::model::{NONE, Row};

/// Whether each node runs a function, if any does.
pub fn find(nodes: &NodeList) -> Option<Vec<bool>> {
    let is_call = |op: &str| {
        let plain = op
            .trim_start_matches("Stateful")
            .trim_start_matches("Stateless");
        matches!(
            plain,
            "PartitionedCall" | "While" | "If" | "Case" | "For" | "SymbolicGradient"
        ) || op.starts_with("__inference_")
    };
    let rows = 0..nodes.len() as Row;
    let calls: Vec<_> = rows
        .map(|row| nodes.op.get(row).is_some_and(is_call))
        .collect();
    calls.contains(&true).then_some(calls)
}

/// Leaves the work of bodies to their calls, so that it counts once. It stays in their own totals.
///
/// A body's nodes are in no graph, run only during calls, and have edges only to each other.
pub fn discount_bodies(trace: &mut Trace, wiring: &Wiring, calls: &[bool], defined: &[bool]) {
    let mut is_outer = defined.to_vec();
    is_outer.resize(calls.len(), false);
    for tracks in trace
        .tracks
        .chunk_by(|first, second| first.step == second.step)
    {
        let executions = || tracks.iter().flat_map(|track| &track.executions);
        let mut spans: Vec<_> = (executions().filter(|run| calls[run.node as usize]))
            .map(|call| (call.start, -call.end(), call.node))
            .collect();
        // Ends are negated, so that of two calls that start together the outer is first.
        spans.sort_unstable();
        // The outermost remain, in order of both start and end.
        let mut reach = Ticks::MAX;
        spans.retain(|&(_, end, _)| {
            let reaches_further = end < reach;
            reach = reach.min(end);
            reaches_further
        });
        (spans.iter()).for_each(|(_, _, call)| is_outer[*call as usize] = true);
        for execution in executions() {
            let before = spans.partition_point(|(start, ..)| *start <= execution.start);
            let is_inside = before > 0 && -spans[before - 1].1 >= execution.end();
            is_outer[execution.node as usize] |= !is_inside;
        }
    }
    spread(&mut is_outer, wiring);
    trace.borrowed = vec![0; calls.len()];
    for track in &mut trace.tracks {
        for index in 0..track.executions.len() {
            let execution = track.executions[index];
            if !is_outer[execution.node as usize] {
                let total = &mut trace.borrowed[execution.node as usize];
                *total = total.saturating_add(execution.duration);
                track.set_work(index, 0);
            }
        }
    }
}

/// Marks every node that edges join to a marked one.
fn spread(marked: &mut [bool], wiring: &Wiring) {
    let mut pairs = Vec::new();
    for row in 0..marked.len() as Row {
        let inputs = wiring.inputs.of(row).iter().map(|input| input.id);
        let sources = inputs.chain(wiring.controls.of(row).iter().copied());
        for source in sources.map(|id| id as Row).filter(|source| *source != NONE) {
            pairs.extend([(row, source), (source, row)]);
        }
    }
    let joined = Lists::grouped(marked.len(), pairs);
    let mut open: Vec<_> = (0..marked.len() as Row)
        .filter(|row| marked[*row as usize])
        .collect();
    while let Some(row) = open.pop() {
        let is_new = |other: &&Row| !std::mem::replace(&mut marked[**other as usize], true);
        open.extend(joined.of(row).iter().filter(is_new));
    }
}
