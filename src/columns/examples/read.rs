//! Filling the columns of a known set of features.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, NullArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use foldhash::HashMap;

use super::keys::Keyed;
use super::parts::{self, Home, Outcome, complain};
use super::{Column, LIST_PREFIX};
use crate::columns::builders::{Present, Starts, Values, item};
use crate::columns::chunks::{Chunk, Objection};
use crate::interrupt;
use crate::schema::Kind;
use crate::syntax::Quoted;
use crate::tree::check_text;

/// A missing value takes room too, so a batch has about this many cells at most.
const MAX_CELLS: usize = 4 << 20;

pub struct Columns {
    pub schema: SchemaRef,
    columns: Vec<Column>,
    /// By [`Home`], then by key, a place in `columns`.
    places: [HashMap<Box<[u8]>, usize>; 2],
    /// Whether these were all the features that the records had.
    are_all: bool,
    pub max_rows: usize,
}

impl Columns {
    pub fn new(columns: Vec<Column>, are_all: bool) -> Self {
        let fields = columns
            .iter()
            .map(|column| Field::new(&column.name, column.data_type(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let mut places: [HashMap<_, _>; 2] = Default::default();
        for (place, column) in columns.iter().enumerate() {
            places[Home::Context as usize].insert(column.name.as_bytes().into(), place);
            let list = places[Home::Lists as usize]
                .entry(column.list_key().as_bytes().into())
                .or_insert(place);
            if column.name.starts_with(LIST_PREFIX) && (column.has_steps || !are_all) {
                *list = place;
            }
        }
        let cells = columns.iter().fold(1_usize, |sum, column| {
            sum.saturating_add(count(column).unwrap_or(1))
        });
        Self {
            schema,
            columns,
            places,
            are_all,
            max_rows: MAX_CELLS.div_ceil(cells),
        }
    }

    pub fn batch(&self, chunk: &Chunk) -> Result<RecordBatch, Objection> {
        let mut builders: Vec<_> = self.columns.iter().map(Builder::new).collect();
        let (rows, mut places) = (chunk.messages().len(), Default::default());
        for (row, (_, record)) in chunk.messages().enumerate() {
            let pushed = self.push(row, record, &mut places, &mut builders);
            pushed.map_err(|complaint| Objection {
                row,
                what: *complaint.0,
            })?;
        }
        let arrays = builders.into_iter().map(|builder| builder.finish(rows));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch =
            RecordBatch::try_new_with_options(self.schema.clone(), arrays.collect(), &options);
        Ok(batch.expect("the columns of the schema"))
    }

    fn push<'a>(
        &self,
        row: usize,
        record: &'a [u8],
        places: &mut [Keyed<'a, Option<usize>>; 2],
        builders: &mut [Builder],
    ) -> Outcome {
        // Columns of feature lists whose key a plain feature has too, which is fine beside the list.
        let mut namesakes = Vec::new();
        parts::entries(record, |home, key, value| {
            let look_up = || self.places[home as usize].get(key).copied();
            match *places[home as usize].get_or(key, look_up) {
                Some(place) if home == Home::Context && builders[place].column.has_steps => {
                    namesakes.push(place);
                    Ok(())
                }
                Some(place) => builders[place].push(row, home, value),
                None if self.are_all => {
                    let key = String::from_utf8_lossy(key);
                    complain(format_args!(
                        "feature {} is new since this scan found its columns: make another",
                        Quoted(&key)
                    ))
                }
                None => Ok(()),
            }
        })?;
        let mut namesakes = namesakes.into_iter().map(|place| &builders[place]);
        match namesakes.find(|builder| builder.latest != Some((row, Home::Lists))) {
            Some(builder) => {
                builder.complain("is a plain feature, but its column holds a feature list")
            }
            None => Ok(()),
        }
    }
}

/// How many values a feature must have.
fn count(column: &Column) -> Option<usize> {
    let sizes = column.shape.as_ref()?.iter();
    Some(sizes.fold(1_usize, |count, size| count.saturating_mul(*size as usize)))
}

struct Builder<'a> {
    column: &'a Column,
    count: Option<usize>,
    /// The latest row that had an entry for it, and where that was.
    latest: Option<(usize, Home)>,
    values: Values,
    /// Of each `Feature`: a row, or else a step.
    features: Level,
    steps: usize,
    /// Of each row, if it has steps.
    rows: Level,
}

#[derive(Default)]
struct Level {
    present: Present,
    starts: Starts,
}

impl Level {
    #[inline]
    fn open(&mut self, row: usize, start: usize) {
        self.present.mark(row);
        self.starts.open(row, start);
    }

    fn list(self, rows: usize, items: ArrayRef) -> ArrayRef {
        self.starts.list(rows, items, self.present.finish(rows))
    }
}

impl<'a> Builder<'a> {
    fn new(column: &'a Column) -> Self {
        Self {
            column,
            count: count(column),
            latest: None,
            values: Values::new(column.kind.unwrap_or(Kind::Bytes)),
            features: Level::default(),
            steps: 0,
            rows: Level::default(),
        }
    }

    #[inline]
    fn push(&mut self, row: usize, home: Home, value: &[u8]) -> Outcome {
        match (self.latest, home) {
            // A name stands for the plain feature, where a record has both.
            (Some((latest, Home::Context)), Home::Lists) if latest == row => return Ok(()),
            // In canonical form, only the last is left.
            (Some((latest, _)), _) if latest == row => return self.complain("occurs twice"),
            _ => self.latest = Some((row, home)),
        }
        match home {
            Home::Context => self.push_feature(row, value),
            Home::Lists => self.push_list(row, value),
        }
    }

    /// `place` is that of the row, or else of the step.
    fn push_feature(&mut self, place: usize, feature: &[u8]) -> Outcome {
        let (Some(kind), list) = parts::contents(feature)? else {
            return Ok(());
        };
        self.features.present.mark(place);
        match self.count {
            None => self.features.starts.open(place, self.values.len()),
            Some(count) => self.values.pad(place.saturating_mul(count)),
        }
        match (self.push_values(kind, list)?, self.count) {
            (found, Some(count)) if found != count => self.complain(format_args!(
                "has a length of {found}, but was declared with {count}"
            )),
            _ => Ok(()),
        }
    }

    fn push_list(&mut self, row: usize, list: &[u8]) -> Outcome {
        if self.column.has_steps {
            self.rows.open(row, self.steps);
        } else if self.count.is_none() && self.column.kind.is_some() {
            self.features.open(row, self.values.len());
        } else {
            return self.complain("is a feature list, but its column holds a plain feature");
        }
        parts::steps(list, |step| self.push_step(step))
    }

    fn push_step(&mut self, step: &[u8]) -> Outcome {
        interrupt::check_at(self.steps);
        self.steps += 1;
        if self.column.has_steps {
            return self.push_feature(self.steps - 1, step);
        }
        let (kind, list) = parts::contents(step)?;
        match kind.map_or(Ok(0), |kind| self.push_values(kind, list))? {
            1 => Ok(()),
            found => self.complain(format_args!(
                "is a feature list with a step of {found} values: declare a list of lists"
            )),
        }
    }

    /// Returns their number.
    #[inline]
    fn push_values(&mut self, kind: Kind, list: &[u8]) -> Outcome<usize> {
        let (before, values, mut is_text) = (self.values.len(), &mut self.values, true);
        match (kind, self.column.kind) {
            (Kind::Int64, Some(Kind::Int64)) => {
                parts::values(kind, list, |run| values.push_varints(run))?
            }
            (Kind::Float, Some(Kind::Float)) => {
                parts::values(kind, list, |run| values.push_fixed(run))?
            }
            (Kind::Bytes, Some(own @ (Kind::Bytes | Kind::String))) => {
                parts::values(kind, list, |bytes| {
                    is_text &= own == Kind::Bytes || check_text(bytes).is_ok();
                    values.push_bytes(bytes);
                })?
            }
            (kind, own) => return self.complain(conflict(kind, own)),
        }
        if is_text {
            Ok(self.values.len() - before)
        } else {
            self.complain("is not UTF-8: declare it as bytes")
        }
    }

    #[cold]
    fn complain<T>(&self, what: impl std::fmt::Display) -> Outcome<T> {
        complain(format_args!("feature {} {what}", Quoted(&self.column.name)))
    }

    fn finish(self, rows: usize) -> ArrayRef {
        let Self {
            column,
            values,
            features,
            steps,
            count,
            ..
        } = self;
        let len = if column.has_steps { steps } else { rows };
        let finish =
            |values: Values, len, nulls| values.finish(len, nulls).expect("checked strings");
        let array = match (column.kind, &column.shape) {
            (None, _) if !column.has_steps => Arc::new(NullArray::new(rows)),
            (None, _) => features.list(len, Arc::new(NullArray::new(0))),
            (_, None) => {
                let count = values.len();
                features.list(len, finish(values, count, None))
            }
            (_, Some(shape)) => {
                // The outermost level has the nulls.
                let mut nulls = features.present.finish(len);
                let mut array = finish(
                    values,
                    len.saturating_mul(count.unwrap_or(1)),
                    nulls.take_if(|_| shape.is_empty()),
                );
                for (depth, size) in shape.iter().enumerate().rev() {
                    let field = item(array.data_type().clone());
                    array = Arc::new(FixedSizeListArray::new(
                        field,
                        *size,
                        array,
                        nulls.take_if(|_| depth == 0),
                    ));
                }
                array
            }
        };
        if column.has_steps {
            self.rows.list(rows, array)
        } else {
            array
        }
    }
}

#[cold]
fn conflict(found: Kind, own: Option<Kind>) -> String {
    let name = |kind| match kind {
        Some(Kind::Int64) => "int64_list",
        Some(Kind::Float) => "float_list",
        Some(_) => "bytes_list",
        None => "unset",
    };
    format!(
        "has the kind {}, but was {} before or is declared so",
        name(Some(found)),
        name(own)
    )
}
