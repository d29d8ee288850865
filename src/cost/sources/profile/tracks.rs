//! The executions of all hosts, sorted into steps.

use foldhash::HashMap;

use super::blocks::Block;
use super::lines::Ran;
use super::programs::Instances;
use super::steps::Markers;
use super::threads::Thread;
use crate::cost::model::NONE;
use crate::cost::model::trace::{Lane, Step, Ticks, Trace, Track};
use crate::profile::Hosts;

/// A step of all the hosts of one profile.
struct Shared {
    session: usize,
    /// Its `step_num`, if it is marked.
    number: Option<i64>,
    marked: Step,
    /// From its first execution to its last.
    busy: Step,
}

const NEVER: Step = Step {
    start: Ticks::MAX,
    end: 0,
};

fn widen(step: &mut Step, start: Ticks, end: Ticks) {
    (step.start, step.end) = (step.start.min(start.max(0)), step.end.max(end));
}

/// What turns one thread's executions into tracks.
struct Job<'j> {
    lane: u32,
    named: Vec<Block>,
    keyed: Vec<Ran>,
    continues: Vec<bool>,
    markers: &'j Markers,
    of_cues: Vec<Option<u32>>,
    /// The shared step of each marker, and of what is outside them.
    steps: &'j [u32],
    outside: u32,
}

/// The trace, and each of its steps' `step_num`.
pub fn trace(
    hosts: &Hosts,
    threads: Vec<Thread>,
    instances: &Instances,
) -> (Trace, Vec<Option<i64>>) {
    let by_host = || threads.chunk_by(|first, second| first.host == second.host);
    let mut markers: Vec<_> = by_host().map(Markers::of).collect();
    let of_cues = (by_host().zip(&markers)).map(|(host, own)| own.of_cues(host, instances));
    let mut of_cues: Vec<_> = of_cues.collect();

    // Markers that no op ran under are of something else.
    let mut is_marked = vec![false; hosts.all.len()];
    for ((host, markers), of_cues) in by_host().zip(&mut markers).zip(&mut of_cues) {
        let all = host.iter().flat_map(|own| {
            (own.found.named.iter().flat_map(Block::iter)).chain(own.found.keyed.iter().copied())
        });
        let is_cued = of_cues.iter().flatten().flatten().any(|step| *step != NONE);
        if !is_cued && all.into_iter().all(|ran| markers.at(ran.start).0 == NONE) {
            markers.0.clear();
        }
        is_marked[hosts.all[host[0].host].session] |= !markers.0.is_empty();
    }

    let (mut shared, mut positions) = (Vec::new(), HashMap::default());
    let mut step = |session, number, repeat: usize, marked: Step| {
        let position = *positions
            .entry((session, number, repeat))
            .or_insert(shared.len());
        if position == shared.len() {
            shared.push(Shared {
                session,
                number,
                marked,
                busy: NEVER,
            });
        }
        widen(&mut shared[position].marked, marked.start, marked.end);
        position as u32
    };
    let mut plans = Vec::new();
    for (host, markers) in by_host().zip(&markers) {
        let session = hosts.all[host[0].host].session;
        // Numbers start again with each epoch.
        let mut repeats = HashMap::<i64, usize>::default();
        let mut steps = Vec::new();
        for marker in &markers.0 {
            let repeat = repeats.entry(marker.number).and_modify(|count| *count += 1);
            let (start, end) = (marker.start.max(0), marker.end.max(0));
            steps.push(step(
                session,
                Some(marker.number),
                *repeat.or_default(),
                Step { start, end },
            ));
        }
        let outside = match is_marked[session] {
            true => NONE,
            false => step(session, None, 0, NEVER),
        };
        plans.push((host.len(), steps, outside));
    }

    let (mut threads, mut lanes, mut jobs) = (threads.into_iter(), Vec::new(), Vec::new());
    for (((count, steps, outside), markers), of_cues) in plans.iter().zip(&markers).zip(of_cues) {
        for (thread, of_cues) in threads.by_ref().take(*count).zip(of_cues) {
            let (named, keyed) = (thread.found.named, thread.found.keyed);
            if named.is_empty() && keyed.is_empty() {
                continue;
            }
            jobs.push(Job {
                lane: lanes.len() as u32,
                named,
                keyed,
                continues: thread.found.continues,
                markers,
                of_cues,
                steps,
                outside: *outside,
            });
            lanes.push(Lane {
                name: format!("{}/{}", thread.device, thread.name),
                has_kernels: false,
            });
        }
    }
    let made = crate::threads::map(jobs.into_iter(), hosts.threads, Job::tracks);
    let mut tracks = Vec::new();
    for (track, busy) in made.into_iter().flatten() {
        if let Some(step) = shared.get_mut(track.step as usize) {
            widen(&mut step.busy, busy.start, busy.end);
        }
        tracks.push(track);
    }
    let (steps, numbers) = put_in_order(&shared, &mut tracks);
    let trace = Trace {
        tick: 1,
        steps,
        lanes,
        tracks,
        ..Trace::default()
    };
    (trace, numbers)
}

/// Leaves out the steps in which nothing ran. A step whose marker opened while the one before was
/// still running starts when that ended, and a step lasts until its last op has.
fn put_in_order(shared: &[Shared], tracks: &mut [Track]) -> (Vec<Step>, Vec<Option<i64>>) {
    let has_run = |position: &usize| shared[*position].busy.start != NEVER.start;
    let mut order: Vec<_> = (0..shared.len()).filter(has_run).collect();
    order.sort_by_key(|position| (shared[*position].session, shared[*position].marked.start));
    let (mut steps, mut places) = (Vec::<Step>::new(), vec![NONE; shared.len()]);
    let mut session = None;
    for position in &order {
        let own = &shared[*position];
        let earlier = steps.last().filter(|_| session == Some(own.session));
        let start = own
            .marked
            .start
            .max(earlier.map_or(0, |earlier| earlier.end));
        (places[*position], session) = (steps.len() as u32, Some(own.session));
        steps.push(Step {
            start: start.min(own.busy.start),
            end: own.marked.end.max(own.busy.end),
        });
    }
    for track in tracks {
        track.step = *places.get(track.step as usize).unwrap_or(&NONE);
    }
    let numbers = order.iter().map(|position| shared[*position].number);
    (steps, numbers.collect())
}

impl Job<'_> {
    /// Each with the time that it spans.
    fn tracks(mut self) -> Vec<(Track, Step)> {
        let (mut tracks, mut ops) = (Vec::new(), Vec::new());
        for block in std::mem::take(&mut self.named) {
            ops.clear();
            ops.extend(block.iter());
            self.cut(&ops, &mut tracks);
        }
        self.cut(&self.keyed, &mut tracks);
        tracks
    }

    /// Adds a track for each row of executions that are in one step.
    fn cut(&self, list: &[Ran], tracks: &mut Vec<(Track, Step)>) {
        let mut rest = list;
        while let Some(first) = rest.first() {
            crate::interrupt::check_at(tracks.len());
            let cued = |ran: &Ran| *self.of_cues.get(ran.cue as usize)?;
            let (open, until) = self.markers.at(first.start);
            let marker = cued(first).unwrap_or(open);
            let is_same = |ran: &&Ran| match cued(ran) {
                Some(own) => own == marker,
                None => open == marker && (first.start..until).contains(&ran.start),
            };
            let continues = self.continues.get(list.len() - rest.len()..);
            let own;
            (own, rest) = rest.split_at(1 + rest[1..].iter().take_while(is_same).count());
            let step = *self.steps.get(marker as usize).unwrap_or(&self.outside);
            tracks.push(self.track(step, own, continues.unwrap_or_default()));
        }
    }

    fn track(&self, step: u32, executions: &[Ran], continues: &[bool]) -> (Track, Step) {
        let (mut track, mut busy) = (Track::new(self.lane, step), NEVER);
        track.executions.reserve_exact(executions.len());
        let mut next = 0;
        while let Some(mut ran) = executions.get(next).copied() {
            next += 1;
            while let (Some(true), Some(kernel)) = (continues.get(next), executions.get(next)) {
                (ran.end, ran.work) = (
                    ran.end.max(kernel.end),
                    ran.work.saturating_add(kernel.work),
                );
                next += 1;
            }
            // Kernels that overlap still count in full.
            let (start, duration) = (ran.start.max(0), ran.work.max(ran.end - ran.start));
            track.push(ran.row, start, duration);
            if ran.work != duration {
                track.set_work(track.executions.len() - 1, ran.work);
            }
            widen(&mut busy, start, start.saturating_add(duration));
        }
        (track, busy)
    }
}
