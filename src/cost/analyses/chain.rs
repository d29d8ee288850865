//! The heaviest chain of executions in a step, found by one sweep in order of time.
//!
//! Each link follows an edge of the graph, perhaps through nodes that did not run, and starts after
//! the one before it has ended. So a chain goes round loops, and never exceeds its step.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::cost::model::lists::Lists;
use crate::cost::model::trace::Ticks;
use crate::cost::model::{Graph, NONE, Row};
use crate::interrupt;

#[derive(Clone, Copy)]
pub struct Timed {
    pub start: Ticks,
    pub end: Ticks,
    pub work: Ticks,
    pub node: Row,
    /// Its position among the step's executions, track by track.
    pub position: u32,
}

/// The executions of one step, in order of time.
pub struct Chains<'a> {
    graph: &'a Graph,
    pub timed: Vec<Timed>,
    /// Whether each node's executions are kernels, which follow each other without an edge.
    pub has_kernels: Vec<bool>,
}

impl<'a> Chains<'a> {
    pub fn of(graph: &'a Graph, step: usize) -> Self {
        let tracks = graph.trace.tracks_of(step);
        let mut timed = Vec::with_capacity(tracks.iter().map(|track| track.executions.len()).sum());
        let mut has_kernels = vec![false; graph.len()];
        for track in tracks {
            interrupt::check();
            let positions = track.executions.iter().zip(timed.len() as u32..);
            timed.extend(positions.map(|(execution, position)| Timed {
                start: execution.start,
                end: execution.end(),
                work: track.work(execution),
                node: execution.node,
                position,
            }));
            if graph.trace.lanes[track.lane as usize].has_kernels {
                (track.executions.iter())
                    .for_each(|kernel| has_kernels[kernel.node as usize] = true);
            }
        }
        let outside = &graph.wiring().outside;
        if !outside.is_empty() {
            timed.retain(|timed| outside.get(timed.node as usize) != Some(&true));
        }
        sort(&mut timed);
        Self {
            graph,
            timed,
            has_kernels,
        }
    }

    /// The executions of the heaviest chain, as positions in `timed`.
    pub fn heaviest(&self) -> Vec<u32> {
        let neighbours = self.graph.neighbours();
        let links = self.sweep(&self.timed, &neighbours.sources, &neighbours.targets);
        let last = (0..links.len() as u32).max_by_key(|index| links[*index as usize].weight);
        let previous = |index: &u32| Some(links[*index as usize].last).filter(|last| *last != NONE);
        let mut chain: Vec<_> = std::iter::successors(last, previous).collect();
        chain.reverse();
        chain
    }

    /// For each node that ran, the weight of the heaviest chain through any of its executions.
    pub fn through(&self) -> Vec<Option<Ticks>> {
        let neighbours = self.graph.neighbours();
        let before = self.sweep(&self.timed, &neighbours.sources, &neighbours.targets);
        let mirror = |(timed, position): (&Timed, u32)| Timed {
            start: -timed.end,
            end: -timed.start,
            position,
            ..*timed
        };
        let backwards = self.timed.iter().zip(0..self.timed.len() as u32).rev();
        let mut mirrored: Vec<_> = backwards.map(mirror).collect();
        sort(&mut mirrored);
        let after = self.sweep(&mirrored, &neighbours.targets, &neighbours.sources);
        let mut through = vec![None; self.graph.len()];
        for (timed, after) in mirrored.iter().zip(after) {
            let weight = before[timed.position as usize].weight + (after.weight - timed.work);
            let heaviest = &mut through[timed.node as usize];
            *heaviest = Some(weight).max(*heaviest);
        }
        through
    }

    /// For each execution, the weight of the heaviest chain that ends with it, and the one before.
    fn sweep(&self, timed: &[Timed], inward: &Lists<Row>, outward: &Lists<Row>) -> Vec<Chain> {
        let (nodes, onward) = states(timed, inward, &self.has_kernels);
        let mut sweep = Sweep {
            timed,
            inward,
            outward,
            onward,
            nodes,
            links: vec![NO_CHAIN; timed.len()],
            pending: Vec::new(),
            stack: Vec::new(),
        };
        let (mut running, mut next) = (BinaryHeap::new(), 0);
        while let Some(&Timed { start, end, .. }) = timed.get(next) {
            interrupt::check_at(next);
            while let Some(&Reverse((ended, index))) = running.peek()
                && ended <= start
            {
                running.pop();
                sweep.finish(index);
            }
            if start == end {
                let count = timed[next..]
                    .iter()
                    .take_while(|other| other.end == start)
                    .count();
                sweep.instant(next..next + count);
                next += count;
                continue;
            }
            sweep.begin(next);
            // Most often nothing else starts meanwhile.
            match timed.get(next + 1).is_some_and(|other| other.start < end) {
                true => running.push(Reverse((end, next))),
                false => sweep.finish(next),
            }
            next += 1;
        }
        sweep.links
    }
}

/// A track is nearly in order as it is written, which a stable sort makes use of.
fn sort(timed: &mut [Timed]) {
    timed.sort_by_key(|timed| (timed.start, timed.end));
}

#[derive(Clone, Copy)]
struct Chain {
    weight: Ticks,
    /// Its last execution, as a position in `timed`.
    last: u32,
}

const NO_CHAIN: Chain = Chain {
    weight: -1,
    last: NONE,
};

impl Chain {
    /// Of equals the later wins, so that what takes no time is on the path too.
    #[inline]
    fn heavier(self, other: Self) -> Self {
        match (other.weight, other.last) > (self.weight, self.last) {
            true => other,
            false => self,
        }
    }
}

#[derive(Clone, Copy)]
struct State {
    /// The heaviest chain that has ended at this node, or has reached it if it is a gap.
    best: Chain,
    /// Its execution in the present instant, or [`NONE`].
    instant: u32,
    has_kernels: bool,
    /// A gap is a node that did not run, and leads to one that did.
    is_gap: bool,
    follows_gap: bool,
    feeds_gap: bool,
    is_pending: bool,
}

/// Also gives the gaps that each node leads to.
fn states(timed: &[Timed], inward: &Lists<Row>, has_kernels: &[bool]) -> (Vec<State>, Lists<Row>) {
    let state = |has_kernels: &bool| State {
        best: NO_CHAIN,
        instant: NONE,
        has_kernels: *has_kernels,
        is_gap: false,
        follows_gap: false,
        feeds_gap: false,
        is_pending: false,
    };
    let mut nodes: Vec<_> = has_kernels.iter().map(state).collect();
    let mut ran = vec![false; nodes.len()];
    let is_first = |row: &Row| !std::mem::replace(&mut ran[*row as usize], true);
    let mut open: Vec<_> = timed
        .iter()
        .map(|timed| timed.node)
        .filter(is_first)
        .collect();
    let mut onward = Vec::new();
    while let Some(row) = open.pop() {
        for &source in inward.of(row) {
            if !ran[row as usize] {
                nodes[source as usize].feeds_gap = true;
                onward.push((source, row));
            }
            if !ran[source as usize] {
                nodes[row as usize].follows_gap = true;
                if !std::mem::replace(&mut nodes[source as usize].is_gap, true) {
                    open.push(source);
                }
            }
        }
    }
    (nodes, Lists::grouped(ran.len(), onward))
}

struct Sweep<'a> {
    timed: &'a [Timed],
    inward: &'a Lists<Row>,
    outward: &'a Lists<Row>,
    /// The part of `outward` that leads to gaps.
    onward: Lists<Row>,
    nodes: Vec<State>,
    /// For each execution, the weight with it, and the execution before it.
    links: Vec<Chain>,
    /// The nodes whose best chains have yet to be passed on through gaps.
    pending: Vec<Row>,
    stack: Vec<Row>,
}

impl Sweep<'_> {
    #[inline]
    fn begin(&mut self, index: usize) {
        let Timed { node, work, .. } = self.timed[index];
        let state = self.nodes[node as usize];
        if state.follows_gap && !self.pending.is_empty() {
            self.pass_on(false);
        }
        let own = if state.has_kernels {
            state.best
        } else {
            NO_CHAIN
        };
        let inputs = self.inward.of(node).iter();
        let before = inputs.fold(own, |best, row| {
            best.heavier(self.nodes[*row as usize].best)
        });
        self.links[index] = Chain {
            weight: before.weight.max(0) + work,
            last: before.last,
        };
    }

    #[inline]
    fn finish(&mut self, index: usize) {
        let row = self.timed[index].node;
        let state = &mut self.nodes[row as usize];
        state.best = state.best.heavier(Chain {
            weight: self.links[index].weight,
            last: index as u32,
        });
        if state.feeds_gap && !std::mem::replace(&mut state.is_pending, true) {
            self.pending.push(row);
        }
    }

    /// Executions that take no time, all at once, may follow each other in any order.
    fn instant(&mut self, group: std::ops::Range<usize>) {
        for index in group.clone() {
            self.begin(index);
            self.finish(index);
        }
        if group.len() > 1 {
            for index in group.clone() {
                let row = self.timed[index].node;
                self.nodes[row as usize].instant = index as u32;
                self.pending.push(row);
            }
            self.pass_on(true);
            group.for_each(|index| self.nodes[self.timed[index].node as usize].instant = NONE);
        }
    }

    /// Carries chains through gaps and the present instant. The heaviest go first, so that each
    /// node is reached once.
    fn pass_on(&mut self, in_instant: bool) {
        let targets = if in_instant {
            self.outward
        } else {
            &self.onward
        };
        let nodes = &mut self.nodes;
        (self.pending).sort_unstable_by_key(|row| nodes[*row as usize].best.weight);
        while let Some(first) = self.pending.pop() {
            nodes[first as usize].is_pending = false;
            self.stack.push(first);
            while let Some(row) = self.stack.pop() {
                let chain = nodes[row as usize].best;
                for &target in targets.of(row) {
                    let state = &mut nodes[target as usize];
                    let mut reaching = chain;
                    match self.links.get_mut(state.instant as usize) {
                        Some(link) if link.weight < chain.weight => {
                            (*link, reaching.last) = (chain, state.instant);
                        }
                        None if state.is_gap => {}
                        _ => continue,
                    }
                    if state.best.weight < reaching.weight {
                        state.best = reaching;
                        self.stack.push(target);
                    }
                }
            }
        }
    }
}
