//! The executions of a graph as tables.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int32Array, Int64Array,
    LargeStringArray, RecordBatch,
};

use super::columns::{NULLABLE, REQUIRED, array, batch, micros, numbers};
use crate::cost::analyses::chain::Chains;
use crate::cost::model::trace::{Execution, Ticks, Track};
use crate::cost::model::{Clock, Graph, NONE};
use crate::interrupt;

/// An execution, placed for drawing.
struct Bar<'a> {
    execution: &'a Execution,
    track: &'a Track,
    is_critical: bool,
}

impl Graph {
    /// A row for each execution, step by step. A start counts from that of its step.
    pub fn executions_table(&self) -> RecordBatch {
        let trace = &self.trace;
        let bars = bars(&trace.tracks);
        let origin = |track: &Track| {
            trace
                .steps
                .get(track.step as usize)
                .map_or(0, |step| step.start)
        };
        let step = |bar: &Bar| (bar.track.step != NONE).then_some(bar.track.step.into());
        batch([
            ("node", nodes(&bars), REQUIRED),
            (
                "step",
                numbers::<Int64Type>(bars.iter().map(step)),
                NULLABLE,
            ),
            ("lane", self.lanes(&bars), REQUIRED),
            (
                "start",
                self.micros(&bars, |bar| bar.execution.start - origin(bar.track)),
                REQUIRED,
            ),
            (
                "duration",
                self.micros(&bars, |bar| bar.execution.duration),
                REQUIRED,
            ),
        ])
    }

    /// The executions of the median step, or the `whole` trace, lane by lane and in order of time. Those at one
    /// `level` of a lane do not overlap. Each step's critical path is marked, if it has one.
    pub fn timeline_table(&self, whole: bool) -> RecordBatch {
        let trace = &self.trace;
        let step = trace.median_step().filter(|_| !whole);
        let mut bars = bars(step.map_or(&trace.tracks, |step| trace.tracks_of(step)));
        if self
            .traced_step(Clock::Time, None)
            .is_ok_and(|step| step.is_some())
        {
            let steps = bars.chunk_by_mut(|first, second| first.track.step == second.track.step);
            for bars in steps.filter(|bars| bars[0].track.step != NONE) {
                let chains = Chains::of(self, bars[0].track.step as usize);
                for index in chains.heaviest() {
                    bars[chains.timed[index as usize].position as usize].is_critical = true;
                }
            }
        }
        // The longer first, so that what is nested lies under it.
        bars.sort_by_key(|bar| {
            (
                bar.track.lane,
                bar.execution.start,
                Reverse(bar.execution.duration),
            )
        });
        let first = bars
            .iter()
            .map(|bar| bar.execution.start)
            .min()
            .unwrap_or(0);
        let origin = step.map_or(first, |step| trace.steps[step].start);
        let is_critical: Vec<_> = bars.iter().map(|bar| bar.is_critical).collect();
        let lanes = bars.iter().map(|bar| bar.track.lane as i32);
        batch([
            ("node", nodes(&bars), REQUIRED),
            ("lane", array(Int32Array::from_iter_values(lanes)), REQUIRED),
            ("level", array(Int32Array::from(levels(&bars))), REQUIRED),
            (
                "start",
                self.micros(&bars, |bar| bar.execution.start - origin),
                REQUIRED,
            ),
            (
                "duration",
                self.micros(&bars, |bar| bar.execution.duration),
                REQUIRED,
            ),
            ("critical", array(BooleanArray::from(is_critical)), REQUIRED),
        ])
    }

    pub fn lane_names(&self) -> impl Iterator<Item = &str> {
        self.trace.lanes.iter().map(|lane| &*lane.name)
    }

    fn lanes(&self, bars: &[Bar]) -> ArrayRef {
        // Some readers refuse a dictionary in which a name repeats.
        let mut names = crate::cost::model::names::Interner::default();
        let numbers: Vec<_> = self
            .lane_names()
            .map(|name| names.number(name.as_bytes()))
            .collect();
        let keys = bars
            .iter()
            .map(|bar| numbers[bar.track.lane as usize] as i32);
        let names = Arc::new(LargeStringArray::from(names.values));
        array(DictionaryArray::new(
            Int32Array::from_iter_values(keys),
            names,
        ))
    }

    fn micros(&self, bars: &[Bar], ticks: impl Fn(&Bar) -> Ticks) -> ArrayRef {
        let values = bars.iter().map(|bar| micros(self.trace.picos(ticks(bar))));
        array(Float64Array::from_iter_values(values))
    }
}

fn bars(tracks: &[Track]) -> Vec<Bar<'_>> {
    let mut bars = Vec::with_capacity(tracks.iter().map(|track| track.executions.len()).sum());
    for track in tracks {
        interrupt::check();
        bars.extend(track.executions.iter().map(|execution| Bar {
            execution,
            track,
            is_critical: false,
        }));
    }
    bars
}

fn nodes(bars: &[Bar]) -> ArrayRef {
    let rows = bars.iter().map(|bar| bar.execution.node.into());
    array(Int64Array::from_iter_values(rows))
}

/// The lowest level of its lane that is free when each bar starts.
fn levels(bars: &[Bar]) -> Vec<i32> {
    let mut levels = Vec::with_capacity(bars.len());
    for lane in bars.chunk_by(|first, second| first.track.lane == second.track.lane) {
        let (mut busy, mut free) = (BinaryHeap::new(), BinaryHeap::new());
        for Bar { execution, .. } in lane {
            while let Some(&Reverse((end, level))) = busy.peek()
                && end <= execution.start
            {
                busy.pop();
                free.push(Reverse(level));
            }
            let level = free.pop().map_or(busy.len() as i32, |Reverse(level)| level);
            busy.push(Reverse((execution.end(), level)));
            levels.push(level);
        }
    }
    levels
}
