//! Self time: an op's duration, less that of the ops inside it.

use std::iter::successors;

use foldhash::{HashMap, HashSet};

use super::lines::{Hardware, Interval, Ran};
use super::names::NamedOp;
use super::programs::Instances;
use super::rows::Rows;
use super::threads::Thread;
use crate::cost::model::Row;
use crate::cost::model::trace::Ticks;
use crate::interrupt;

/// Takes from each op of a line the ops that are nested directly in it, and sorts them by start.
pub fn deduct_nested(line: &mut [Ran]) {
    let order = |ran: &Ran| (ran.start, -ran.end);
    if !line.is_sorted_by_key(order) {
        line.sort_by_key(order);
    }
    let mut open: Vec<usize> = Vec::new();
    for index in 0..line.len() {
        interrupt::check_at(index);
        let Ran { start, end, .. } = line[index];
        while let Some(outer) = open.last().map(|outer| &mut line[*outer]) {
            if end <= outer.end {
                outer.work = (outer.work - (end - start)).max(0);
                break;
            }
            open.pop();
        }
        // Most ops are over when the next starts.
        if line.get(index + 1).is_some_and(|next| next.start < end) {
            open.push(index);
        }
    }
}

/// The time that some ops cover, on any number of threads.
struct Cover {
    /// Disjoint and in order, each with the time that those before it cover.
    parts: Vec<(Interval, Ticks)>,
}

impl Cover {
    fn new(mut spans: Vec<Interval>) -> Self {
        spans.sort_by_key(|span| span.start);
        let mut parts: Vec<(Interval, Ticks)> = Vec::new();
        for span in spans {
            match parts.last_mut() {
                Some((last, _)) if span.start <= last.end => last.end = last.end.max(span.end),
                Some(&mut (last, before)) => parts.push((span, before + last.end - last.start)),
                None => parts.push((span, 0)),
            }
        }
        Self { parts }
    }

    fn before(&self, time: Ticks) -> Ticks {
        let count = self.parts.partition_point(|(part, _)| part.start < time);
        let last = self.parts[..count].last();
        last.map_or(0, |(part, before)| before + time.min(part.end) - part.start)
    }

    fn within(&self, ran: &Ran) -> Ticks {
        self.before(ran.end) - self.before(ran.start)
    }
}

fn span(ran: &Ran) -> Interval {
    let Ran { start, end, .. } = *ran;
    Interval { start, end }
}

fn on_cpu<'t, 'a>(host: &'t mut [Thread<'a>]) -> impl Iterator<Item = &'t mut Thread<'a>> {
    (host.iter_mut()).filter(|thread| thread.hardware == Hardware::Host)
}

/// For each thread, the positions of the ops that did not finish with their own events, and when
/// they did.
///
/// The thread that finishes an op first runs the ops that waited for it, and writes the `end:` event
/// last. So the op was over when the first other op of that thread's task started.
fn finishes(host: &[Thread], instances: &Instances) -> Vec<Vec<(usize, Ticks)>> {
    let mut ends = HashMap::default();
    for Thread { found, .. } in host {
        ends.extend(found.ends.iter().map(|end| (end.id, (end, &found.keyed))));
    }
    let finish = |own: &Vec<Ran>, (id, position): (i64, usize)| {
        let ((end, line), ran) = (*ends.get(&id)?, own[position]);
        let task = &line[end.task.clone()];
        let later = &task[task.partition_point(|other| other.start <= ran.start)..];
        let is_outside = |(count, other): &(usize, &Ran)| {
            interrupt::check_at(*count);
            let callers = successors(instances.caller(other.row), |row| instances.caller(*row));
            callers.into_iter().all(|caller| caller != ran.row)
        };
        let next = later.iter().enumerate().find(is_outside);
        let time = next.map_or(end.time, |(_, next)| next.start.min(end.time));
        let is_elsewhere = !std::ptr::eq(line, own) && time >= ran.start;
        (time > ran.end || is_elsewhere).then_some((position, time))
    };
    let of_thread = |Thread { found, .. }: &Thread| {
        let unfinished = found.unfinished.iter();
        unfinished
            .filter_map(|op| finish(&found.keyed, *op))
            .collect()
    };
    host.iter().map(of_thread).collect()
}

/// Works out the self times of XLA's ops on one host's CPU, where an op may finish on another
/// thread, and a loop's body may run on several.
pub fn settle_instructions(host: &mut [Thread], instances: &Instances) {
    let finishes = finishes(host, instances);
    let mut inside = HashMap::<Row, Vec<Interval>>::default();
    for (thread, finishes) in host.iter_mut().zip(finishes) {
        if thread.hardware != Hardware::Host {
            continue;
        }
        let (found, mut late) = (&mut thread.found, HashMap::default());
        for (position, end) in finishes {
            let ran = &mut found.keyed[position];
            match end > ran.end {
                true => drop(late.insert((ran.start, ran.row), end)),
                // Other threads finished it while its own was held up.
                false => (ran.end, ran.work) = (end, end - ran.start),
            }
        }
        // An op that has handed its work over does not contain what its thread does next.
        deduct_nested(&mut found.keyed);
        for ran in &mut found.keyed {
            if let Some(end) = late.get(&(ran.start, ran.row)) {
                (ran.work, ran.end) = (ran.work + end - ran.end, *end);
            }
            if let Some(caller) = instances.caller(ran.row) {
                inside.entry(caller).or_default().push(span(ran));
            }
        }
    }
    let covers = (inside.into_iter()).map(|(caller, spans)| (caller, Cover::new(spans)));
    let covers: HashMap<_, _> = covers.collect();
    for ran in on_cpu(host).flat_map(|thread| &mut thread.found.keyed) {
        if let Some(cover) = covers.get(&ran.row) {
            ran.work = ran.end - ran.start - cover.within(ran);
        }
    }
}

/// An op of TensorFlow's that runs a program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wrapper {
    pub row: Row,
    pub instance: usize,
}

/// Moves the time of the XLA ops on one host's CPU out of the TensorFlow ops that wait for them,
/// and into `borrowed`. xprof counts it as theirs.
pub fn unwrap_programs(
    host: &mut [Thread],
    instances: &Instances,
    borrowed: &mut [Ticks],
) -> Vec<Wrapper> {
    let has_both =
        |thread: &Thread| !thread.found.named.is_empty() && !thread.found.keyed.is_empty();
    if !host.iter().any(has_both) {
        return Vec::new();
    }
    let all = on_cpu(host).flat_map(|thread| &thread.found.keyed);
    let (cover, mut wrappers) = (Cover::new(all.map(span).collect()), HashSet::default());
    for Thread { found, .. } in on_cpu(host).filter(|thread| has_both(thread)) {
        let mut unwrap = |named: &mut [Ran]| {
            for index in 0..named.len() {
                // A program starts on the thread of the innermost op around it.
                let Ran {
                    start, end, row, ..
                } = named[index];
                let limit = named.get(index + 1).map_or(end, |next| next.start.min(end));
                if let Some(first) = first_within(&found.keyed, start, limit) {
                    let waited = cover.within(&named[index]).min(named[index].work);
                    named[index].work -= waited;
                    borrowed[row as usize] = borrowed[row as usize].saturating_add(waited);
                    let instance = instances.owner(first.row);
                    wrappers.extend(instance.map(|instance| Wrapper { row, instance }));
                }
            }
        };
        (found.named.iter_mut()).for_each(|block| block.edit(&mut unwrap));
    }
    wrappers.into_iter().collect()
}

/// The asynchronous nodes of one host that start a program, such as the call of a compiled function.
pub fn async_wrappers<'r, 'a: 'r>(
    host: &[Thread<'a>],
    instances: &Instances,
    rows: &mut Rows<'r>,
) -> Vec<Wrapper> {
    let mut wrappers = Vec::new();
    for Thread { device, found, .. } in host {
        for &(span, name) in &found.starts {
            let first = first_within(&found.keyed, span.start, span.end);
            if let Some(instance) = first.and_then(|first| instances.owner(first.row)) {
                let (op, is_node) = ("", true);
                let row = rows.named(device, NamedOp { name, op, is_node });
                wrappers.push(Wrapper { row, instance });
            }
        }
    }
    wrappers
}

fn first_within(line: &[Ran], start: Ticks, end: Ticks) -> Option<&Ran> {
    let first = line.get(line.partition_point(|ran| ran.start < start));
    first.filter(|first| first.start < end)
}
