//! The order of programs. A device runs one at a time, which no program's own edges say.

use std::collections::BTreeSet;

use super::wiring::Plan;
use crate::cost::Graph;
use crate::cost::model::trace::Execution;
use crate::cost::model::wiring::Wires;
use crate::cost::model::{NONE, Row};
use crate::interrupt;

/// Where one run follows another in a step, adds edges from the first one's root, through the op
/// that ran last, to the start of the second. Without that op they would lead back into the same
/// run too, since a root that never runs is reached as soon as any one of its operands has ended.
pub fn wire(plan: &Plan, graph: &Graph, wires: &mut Wires) {
    let placed: Vec<_> = plan.placed().collect();
    // For each instruction of an entry computation, its position in `placed`.
    let mut owners = vec![NONE; graph.len()];
    for ((program, instance), position) in placed.iter().zip(0..) {
        let rows = program.instructions.iter().zip(instance.first as usize..);
        (rows.filter(|(own, _)| own.caller == NONE)).for_each(|(_, row)| owners[row] = position);
    }
    let owner = |run: &Execution| owners[run.node as usize] as usize;
    let device = |run: &Execution| placed[owner(run)].1.device;
    let mut pairs = BTreeSet::<(Row, usize, usize)>::new();
    for step in (0..graph.trace.steps.len()).filter(|_| !placed.is_empty()) {
        interrupt::check();
        let all = (graph.trace.tracks_of(step).iter()).flat_map(|track| &track.executions);
        let mut all: Vec<_> = all.filter(|run| owner(run) < placed.len()).collect();
        all.sort_by_key(|run| (device(run), run.start));
        for own in all.chunk_by(|first, second| device(first) == device(second)) {
            let (mut first, mut last) = (own[0], own[0]);
            for &next in &own[1..] {
                let is_new = owner(next) != owner(first) || next.node == first.node;
                if is_new && next.start >= last.end() {
                    pairs.insert((last.node, owner(last), owner(next)));
                    first = next;
                }
                if next.end() >= last.end() {
                    last = next;
                }
            }
        }
    }
    let mut previous = NONE;
    for (last, earlier, later) in pairs {
        let ((before, ended), (after, begun)) = (placed[earlier], placed[later]);
        if std::mem::replace(&mut previous, last) != last {
            let roots = before.ends().1.into_iter().map(|root| ended.first + root);
            for root in roots.filter(|root| *root != last) {
                wires.input(last, root, -1, true);
            }
        }
        for end in before.finishers(last - ended.first) {
            for start in after.ends().0 {
                wires.input(begun.first + start, ended.first + end, -1, true);
            }
        }
    }
}
