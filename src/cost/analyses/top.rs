//! Ranking nodes, and groups of them, by one measure.

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use foldhash::HashMap;

use crate::cost::Error;
use crate::cost::model::{Clock, Graph, MICROSECOND, Row};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Time,
    MinTime,
    MaxTime,
    ComputeCost,
    ComputeTime,
    MemoryTime,
    TotalTime,
    Executions,
    TemporaryMemory,
    PersistentMemory,
    /// The sizes of a node's outputs, without those that alias an input.
    OutputBytes,
}

impl Measure {
    pub const NAMED: [(&str, Self); 11] = [
        ("time", Self::Time),
        ("min_time", Self::MinTime),
        ("max_time", Self::MaxTime),
        ("compute_cost", Self::ComputeCost),
        ("compute_time", Self::ComputeTime),
        ("memory_time", Self::MemoryTime),
        ("total_time", Self::TotalTime),
        ("executions", Self::Executions),
        ("temporary_memory_size", Self::TemporaryMemory),
        ("persistent_memory_size", Self::PersistentMemory),
        ("output_bytes", Self::OutputBytes),
    ];

    /// Whether its values are picoseconds, and not bytes or a count.
    pub fn is_time(self) -> bool {
        use Measure::*;
        !matches!(
            self,
            Executions | TemporaryMemory | PersistentMemory | OutputBytes
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Node,
    Device,
    Op,
    /// The first parts of the name, this many at most.
    Scope(NonZeroUsize),
}

pub struct Group<'a> {
    pub name: &'a str,
    pub value: i128,
    pub nodes: usize,
    /// Its first node.
    pub row: Row,
}

impl Graph {
    /// The `count` largest groups, ties in file order, and the sum over the whole graph.
    pub fn top(
        &self,
        count: usize,
        measure: Measure,
        grouping: Grouping,
    ) -> Result<(Vec<Group<'_>>, i128), Error> {
        self.require(measure)?;
        let value = |row| self.measure(row, measure);
        // A graph that was given for its edges has many nodes that never ran.
        let ran = |row: &Row| self.nodes.figures.is_some() || self.total(*row).is_some();
        let rows = || self.rows().filter(|row| ran(row) || value(*row) != 0);
        let mut groups = match grouping {
            Grouping::Node if self.nodes.replicated => sum_by(rows(), |row| self.name(row), value),
            Grouping::Node => {
                let ranked = rows().map(|row| (Reverse(value(row)), row));
                let group = |(Reverse(value), row)| Group {
                    name: self.name(row),
                    value,
                    nodes: 1,
                    row,
                };
                let groups = smallest(ranked, count).into_iter().map(group);
                return Ok((groups.collect(), rows().map(value).sum()));
            }
            Grouping::Device => self.by_device(value),
            Grouping::Op if !self.has_ops() => return Err(Error::NotRecorded("op types")),
            Grouping::Op => sum_by(rows(), |row| self.op(row).unwrap_or_default(), value),
            Grouping::Scope(depth) => sum_by(
                rows(),
                |row| scope(self.scope(row).unwrap_or(self.name(row)), depth),
                value,
            ),
        };
        let total = groups.iter().map(|group| group.value).sum();
        groups.sort_by_key(|group| Reverse(group.value));
        groups.truncate(count);
        Ok((groups, total))
    }

    fn require(&self, measure: Measure) -> Result<(), Error> {
        match measure {
            Measure::Time | Measure::MinTime | Measure::MaxTime => Ok(()),
            Measure::TotalTime | Measure::Executions if self.has_executions() => Ok(()),
            Measure::TotalTime | Measure::Executions => Err(Error::NotRecorded("step stats")),
            Measure::OutputBytes if self.has_sizes() => Ok(()),
            Measure::OutputBytes => Err(Error::unusable(
                &Default::default(),
                "this source has no sizes of outputs",
            )),
            _ => self.timing_of(Clock::ComputeCost).map(drop),
        }
    }

    /// `_SOURCE` and `_SINK` have no device. Their value goes to that of the partition they open.
    fn by_device(&self, value: impl Fn(Row) -> i128) -> Vec<Group<'_>> {
        let is_real = self.real_devices();
        let mut groups: Vec<Option<Group>> = is_real.iter().map(|_| None).collect();
        let (mut unplaced, mut last) = (0, None);
        for row in self.rows() {
            let (number, name) = (self.nodes.device[row as usize] as usize, self.device(row));
            unplaced += value(row);
            if is_real[number] && !(name.is_empty() && self.is_marker(row)) {
                let group = groups[number].get_or_insert(Group {
                    name,
                    value: 0,
                    nodes: 0,
                    row,
                });
                group.value += std::mem::take(&mut unplaced);
                group.nodes += 1;
                last = Some(number);
            }
        }
        if let Some(group) = last.and_then(|number| groups[number].as_mut()) {
            group.value += unplaced;
        }
        let mut groups: Vec<_> = groups.into_iter().flatten().collect();
        groups.sort_by_key(|group| group.row);
        groups
    }

    #[inline]
    fn measure(&self, row: Row, measure: Measure) -> i128 {
        let spread = || self.spread(row).unwrap_or_default();
        let total = || self.total(row).unwrap_or_default();
        let figures = self.nodes.figures.as_ref();
        let micros = |column: Option<&[i64]>| {
            column.map_or(0, |own| i128::from(own[row as usize]) * MICROSECOND)
        };
        match measure {
            Measure::Time => spread().median,
            Measure::MinTime => spread().least,
            Measure::MaxTime => spread().most,
            Measure::ComputeCost => self.cost(row, Clock::ComputeCost),
            Measure::ComputeTime => micros(figures.map(|figures| &*figures.compute_time)),
            Measure::MemoryTime => micros(figures.map(|figures| &*figures.memory_time)),
            Measure::TotalTime => total().work,
            Measure::Executions => total().count.into(),
            Measure::TemporaryMemory => self.nodes.temporary(row).into(),
            Measure::PersistentMemory => self.nodes.persistent(row).into(),
            Measure::OutputBytes => self.output_bytes(row, !self.links().has_false_aliases),
        }
    }
}

fn scope(name: &str, depth: NonZeroUsize) -> &str {
    let mut slashes = memchr::memchr_iter(b'/', name.as_bytes());
    slashes
        .nth(depth.get() - 1)
        .map_or(name, |end| &name[..end])
}

/// The `count` smallest items, in order.
fn smallest<T: Ord>(items: impl Iterator<Item = T>, count: usize) -> Vec<T> {
    let mut kept = std::collections::BinaryHeap::new();
    for item in items {
        if kept.len() < count {
            kept.push(item);
        } else if let Some(mut largest) = kept.peek_mut().filter(|largest| item < **largest) {
            *largest = item;
        }
    }
    kept.into_sorted_vec()
}

/// The groups in order of first appearance.
fn sum_by<'a>(
    rows: impl Iterator<Item = Row>,
    key: impl Fn(Row) -> &'a str,
    value: impl Fn(Row) -> i128,
) -> Vec<Group<'a>> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::default());
    for row in rows {
        let name = key(row);
        let position = *positions.entry(name).or_insert_with(|| {
            groups.push(Group {
                name,
                value: 0,
                nodes: 0,
                row,
            });
            groups.len() - 1
        });
        groups[position].value += value(row);
        groups[position].nodes += 1;
    }
    groups
}
