//! The scalars of a TensorBoard log directory. `docs/tables.md` states the rules.
//!
//! Threads turn chunks of events into points. The consumer gathers those of a run, since the last
//! event of a run may overwrite the first.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use foldhash::{HashMap, HashSet};

use super::Ahead;
use super::builders::Values;
use super::chunks::{self, Chunk, Expected, Objection};
use super::events::{self, Point, Reading};
use super::scan::{Files, Found, Pass, Scan};
use crate::files::Failure;
use crate::proto::Event;
use crate::schema::Kind;
use crate::tree::Described;
use crate::wire::Span;

const BATCH_ROWS: usize = 1 << 15;

pub struct Scalars {
    files: Arc<Files>,
    /// The run of each file. The files of a run are next to each other.
    runs: Vec<String>,
    tags: Option<HashSet<Vec<u8>>>,
    keep_overwritten: bool,
    schema: SchemaRef,
}

impl Scalars {
    pub fn new(
        files: Files,
        runs: Vec<String>,
        tags: Option<Vec<String>>,
        keep_overwritten: bool,
    ) -> Self {
        assert_eq!(files.paths.len(), runs.len());
        let schema = Schema::new(vec![
            Field::new("run", DataType::LargeUtf8, false),
            Field::new("tag", DataType::LargeUtf8, false),
            Field::new("step", DataType::Int64, false),
            Field::new("wall_time", DataType::Float64, false),
            Field::new("value", DataType::Float64, false),
        ]);
        let tags = tags.map(|tags| tags.into_iter().map(String::into_bytes).collect());
        Self {
            files: files.into(),
            runs,
            tags,
            keep_overwritten,
            schema: schema.into(),
        }
    }

    /// A part for each file in the chunk.
    fn parts(&self, chunk: &Chunk, bytes: &Span) -> Result<Vec<Part>, Objection> {
        let mut parts: Vec<Part> = Vec::new();
        for (row, (file, event)) in chunk.messages().enumerate() {
            chunks::validate(Event::descriptor(), event).map_err(|error| Objection {
                row,
                what: error.to_string(),
            })?;
            if parts.last().is_none_or(|part| part.file != file) {
                parts.push(Part {
                    file,
                    tags: Tags::default(),
                    points: Vec::new(),
                });
            }
            let Part { tags, points, .. } = parts.last_mut().expect("just added");
            events::read(&bytes.share(event), points, |tag, is_scalar| {
                let is_wanted = self.tags.as_ref().is_none_or(|wanted| wanted.contains(tag));
                is_wanted.then(|| tags.number(tag, is_scalar))
            });
        }
        Ok(parts)
    }
}

impl Scan for Scalars {
    type Error = Failure;

    fn schema(&self) -> Result<SchemaRef, Failure> {
        Ok(self.schema.clone())
    }

    fn pass(self: Arc<Self>) -> Result<Pass<Failure>, Failure> {
        let expected = Expected {
            ty: Event::descriptor(),
            name: "Event",
            may_be_cut_off: true,
            max_records: usize::MAX,
        };
        let scan = self.clone();
        let work =
            move |chunk: &Chunk| Span::scoped(chunk.bytes(), |bytes| scan.parts(chunk, bytes));
        let parts = chunks::read(&self.files, expected, work)?;
        Ok(Box::new(Runs {
            scan: self.clone(),
            parts: Some(parts),
            open: None,
            whole: VecDeque::new(),
            rows: 0,
            failure: None,
        }))
    }
}

#[derive(Default)]
struct Tags {
    numbers: HashMap<Box<[u8]>, u32>,
    /// By number: a tag, and whether its first value made it one of scalars.
    list: Vec<(Box<[u8]>, bool)>,
}

impl Tags {
    #[inline]
    fn number(&mut self, tag: &[u8], is_scalar: &dyn Fn() -> bool) -> u32 {
        if let Some(number) = self.numbers.get(tag) {
            return *number;
        }
        let number = self.list.len() as u32;
        self.numbers.insert(tag.into(), number);
        self.list.push((tag.into(), is_scalar()));
        number
    }
}

/// Consecutive points of one run, from `file` on.
struct Part {
    file: usize,
    tags: Tags,
    points: Vec<Point>,
}

/// The parts of a run, all with the numbers of `tags`.
struct Run {
    file: usize,
    tags: Tags,
    parts: VecDeque<Vec<Point>>,
    has_started: bool,
}

impl Run {
    fn add(
        &mut self,
        Part {
            tags, mut points, ..
        }: Part,
    ) {
        let numbers = tags
            .list
            .iter()
            .map(|(tag, is_scalar)| self.tags.number(tag, &|| *is_scalar));
        let numbers: Vec<_> = numbers.collect();
        points.retain_mut(|point| {
            if point.reading == Reading::SessionStart {
                // The first start of a session is no restart.
                return std::mem::replace(&mut self.has_started, true);
            }
            point.tag = numbers[point.tag as usize];
            self.tags.list[point.tag as usize].1
        });
        self.parts.push_back(points);
    }

    /// Leaves only values, and of those only what no later point overwrote.
    fn settle(&mut self, keep_overwritten: bool) {
        // The least steps that come later: of a restart, and of each tag.
        let (mut restart, mut least) = (i128::MAX, vec![i128::MAX; self.tags.list.len()]);
        for points in self.parts.iter_mut().rev() {
            crate::interrupt::check();
            for point in points.iter_mut().rev().filter(|_| !keep_overwritten) {
                let step = i128::from(point.step);
                if point.reading == Reading::SessionStart {
                    restart = restart.min(step);
                    continue;
                }
                let least = &mut least[point.tag as usize];
                if step >= restart.min(*least) {
                    point.reading = Reading::Other;
                }
                *least = step.min(*least);
            }
            points.retain(|point| point.reading == Reading::Value);
        }
    }
}

struct Runs {
    scan: Arc<Scalars>,
    /// Until they end.
    parts: Option<Ahead<Result<Found<Vec<Part>>, Failure>>>,
    open: Option<Run>,
    whole: VecDeque<Run>,
    /// The points in `whole`.
    rows: usize,
    /// What ended the parts.
    failure: Option<Failure>,
}

impl Runs {
    fn add(&mut self, part: Part) {
        let runs = &self.scan.runs;
        if self
            .open
            .as_ref()
            .is_some_and(|run| runs[run.file] != runs[part.file])
        {
            self.close();
        }
        let new = || Run {
            file: part.file,
            tags: Tags::default(),
            parts: VecDeque::new(),
            has_started: false,
        };
        self.open.get_or_insert_with(new).add(part);
    }

    fn close(&mut self) {
        if let Some(mut run) = self.open.take() {
            run.settle(self.scan.keep_overwritten);
            self.rows += run.parts.iter().map(Vec::len).sum::<usize>();
            self.whole.push_back(run);
        }
    }

    fn batch(&mut self) -> RecordBatch {
        let mut columns = [
            Kind::String,
            Kind::String,
            Kind::Int64,
            Kind::Double,
            Kind::Double,
        ]
        .map(Values::new);
        let [runs, tags, steps, times, values] = &mut columns;
        while let Some(run) = self.whole.front_mut().filter(|_| runs.len() < BATCH_ROWS) {
            let Some(points) = run.parts.pop_front() else {
                self.whole.pop_front();
                continue;
            };
            for point in points {
                runs.push_bytes(self.scan.runs[run.file].as_bytes());
                tags.push_bytes(&run.tags.list[point.tag as usize].0);
                steps.push_number(point.step as u64);
                times.push_number(point.wall_time.to_bits());
                values.push_number(point.value.to_bits());
            }
        }
        let rows = runs.len();
        self.rows -= rows;
        let columns = columns.map(|column| column.finish(rows, None).expect("validated strings"));
        RecordBatch::try_new(self.scan.schema.clone(), columns.into())
            .expect("the columns of the schema")
    }
}

impl Iterator for Runs {
    type Item = Result<Found, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.rows < BATCH_ROWS
            && let Some(parts) = &mut self.parts
        {
            match parts.next() {
                Some(Ok(Found::Rows(parts))) => parts.into_iter().for_each(|part| self.add(part)),
                Some(Ok(Found::Skipped(skipped))) => return Some(Ok(Found::Skipped(skipped))),
                end => {
                    (self.parts, self.failure) = (None, end.and_then(Result::err));
                    self.close();
                }
            }
        }
        match self.rows {
            0 => self.failure.take().map(Err),
            _ => Some(Ok(Found::Rows(self.batch()))),
        }
    }
}
