//! Which step an execution belongs to: the one whose marker was open when it was asked for.

use foldhash::HashMap;

use super::lines::{Hardware, Interval, Marker, Ran};
use super::programs::Instances;
use super::threads::Thread;
use crate::cost::model::NONE;
use crate::cost::model::trace::Ticks;

/// The steps of one host, in order.
pub struct Markers(pub Vec<Marker>);

impl Markers {
    /// Those of the host's threads or, without any, of its devices.
    pub fn of(host: &[Thread]) -> Self {
        let is_host = |thread: &Thread| thread.hardware == Hardware::Host;
        let on_host =
            (host.iter()).any(|thread| is_host(thread) && !thread.found.markers.is_empty());
        let threads = host.iter().filter(|thread| is_host(thread) == on_host);
        let mut all: Vec<_> = threads.flat_map(|thread| &thread.found.markers).collect();
        all.sort_by_key(|marker| (marker.start, -marker.end));
        let mut steps: Vec<Marker> = Vec::new();
        for marker in all {
            match steps.last_mut().filter(|last| marker.start < last.end) {
                // Keras marks a batch twice, and each device may mark a step.
                Some(last) if last.number == marker.number => last.end = last.end.max(marker.end),
                // The outer one is an epoch, or the like.
                Some(last) if marker.end <= last.end => *last = *marker,
                _ => steps.push(*marker),
            }
        }
        Self(steps)
    }

    /// The last step to start by `time`.
    fn last_by(&self, time: Ticks) -> Option<usize> {
        let count = self.0.partition_point(|marker| marker.start <= time);
        count.checked_sub(1)
    }

    /// The position of the step that is open at `time`, or [`NONE`], and until when that holds.
    pub fn at(&self, time: Ticks) -> (u32, Ticks) {
        let last = self.last_by(time);
        let next = self.0.get(last.map_or(0, |last| last + 1));
        let next = next.map_or(Ticks::MAX, |next| next.start);
        match last.filter(|last| time <= self.0[*last].end) {
            Some(open) => (open as u32, next.min(self.0[open].end + 1)),
            None => (NONE, next),
        }
    }

    /// For each thread, the step of each of its cues. `None` leaves it to an execution's start.
    pub fn of_cues(&self, host: &[Thread], instances: &Instances) -> Vec<Vec<Option<u32>>> {
        let launches = host.iter().flat_map(|thread| &thread.found.launches);
        let launches: HashMap<_, _> = launches.map(|launch| (launch.id, launch.time)).collect();
        let runs = self.of_runs(host, instances);
        let of_thread = |thread: &Thread| {
            let mut steps = vec![None; thread.found.cues.len()];
            for ran in cued(thread) {
                let cue = thread.found.cues[ran.cue as usize];
                let step = &mut steps[ran.cue as usize];
                *step = step.or_else(|| match thread.hardware {
                    Hardware::Gpu => launches.get(&cue).map(|time| self.at(*time).0),
                    _ => runs.get(&(instances.owner(ran.row)?, cue)).copied(),
                });
            }
            steps
        };
        host.iter().map(of_thread).collect()
    }

    /// The step of each run of a program on a CPU or a TPU, by its instance and its id.
    ///
    /// JAX returns before a program has run, so the markers of many steps can be over before the
    /// first run is, and nothing links the two. If that happened, and a program ran equally often
    /// for each step, its runs are dealt out in order.
    fn of_runs(&self, host: &[Thread], instances: &Instances) -> HashMap<(usize, i64), u32> {
        let mut spans = HashMap::<(usize, i64), Interval>::default();
        for thread in host
            .iter()
            .filter(|thread| thread.hardware != Hardware::Gpu)
        {
            let is_same = |first: &Ran, second: &Ran| first.cue == second.cue;
            for part in thread.found.keyed.chunk_by(is_same) {
                let id = thread.found.cues.get(part[0].cue as usize);
                let Some(key) = instances.owner(part[0].row).zip(id.copied()) else {
                    continue;
                };
                let start = part[0].start;
                let end = part.iter().fold(start, |end, ran| end.max(ran.end));
                let span = spans.entry(key).or_insert(Interval { start, end });
                (span.start, span.end) = (span.start.min(start), span.end.max(end));
            }
        }
        let mut runs: Vec<_> = spans.into_iter().collect();
        runs.sort_unstable_by_key(|((instance, id), span)| (*instance, span.start, *id));
        let programs = || runs.chunk_by(|(first, _), (second, _)| first.0 == second.0);
        // TensorFlow gives every run the same id, and waits for each.
        let programs = || programs().filter(|runs| runs.len() > 1);

        let mut has_run = vec![false; self.0.len()];
        let (mut outlasts, mut strays) = (false, false);
        for (_, span) in programs().flatten() {
            match self.0.get(self.at(span.start).0 as usize) {
                Some(marker) => {
                    outlasts |= span.end > marker.end;
                    has_run[self.at(span.start).0 as usize] = true;
                }
                None => strays |= self.last_by(span.start).is_some(),
            }
        }
        let runs_ahead = outlasts || (strays && has_run.contains(&false));

        let mut steps = HashMap::default();
        for runs in programs() {
            let dealt = |index: usize| index * self.0.len() / runs.len();
            let is_dealt = runs_ahead
                && runs.len() % self.0.len() == 0
                && (0..runs.len()).all(|index| self.0[dealt(index)].start <= runs[index].1.start);
            for (index, (key, span)) in runs.iter().enumerate() {
                let step = match (is_dealt, runs_ahead) {
                    (true, _) => dealt(index) as u32,
                    (_, true) => self.last_by(span.start).map_or(NONE, |last| last as u32),
                    _ => self.at(span.start).0,
                };
                steps.insert(*key, step);
            }
        }
        steps
    }
}

fn cued<'t>(thread: &'t Thread) -> impl Iterator<Item = &'t Ran> {
    thread.found.keyed.iter().filter(|ran| ran.cue != NONE)
}
