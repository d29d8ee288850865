//! Filling the columns of a known set of features.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, NullArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use foldhash::HashMap;

use super::parts::{self, Encoded, Home, NO_EXAMPLE};
use super::{Column, LIST_PREFIX};
use crate::columns::builders::{Present, Starts, Values, item};
use crate::columns::chunks::{Chunk, Objection};
use crate::interrupt;
use crate::schema::Kind;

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
        let (rows, mut entries) = (chunk.messages().len(), Vec::new());
        for (row, (_, record)) in chunk.messages().enumerate() {
            self.gather(row, record, &mut builders, &mut entries)?;
            for Entry { place, home, value } in &entries {
                builders[*place].push(row, *home, value)?;
            }
            entries.clear();
        }
        let arrays = builders.into_iter().map(|builder| builder.finish(rows));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch =
            RecordBatch::try_new_with_options(self.schema.clone(), arrays.collect(), &options);
        Ok(batch.expect("the columns of the schema"))
    }

    /// Lists the entries of a record that count, at most one for each column.
    #[inline]
    fn gather<'a>(
        &self,
        row: usize,
        record: &'a [u8],
        builders: &mut [Builder],
        entries: &mut Vec<Entry<'a>>,
    ) -> Result<(), Objection> {
        let mut stranger = None;
        let is_example = parts::entries(record, |home, key, value| {
            let Some(&place) = self.places[home as usize].get(key) else {
                return stranger = Some(key);
            };
            let builder = &mut builders[place];
            match entries
                .get_mut(builder.entry)
                .filter(|earlier| earlier.place == place)
            {
                None => {
                    builder.entry = entries.len();
                    entries.push(Entry { place, home, value });
                }
                // Of a feature and a feature list with one key, the one that suits the column.
                Some(earlier)
                    if earlier.home == home
                        || (home == Home::Lists) == builder.column.has_steps =>
                {
                    *earlier = Entry { place, home, value };
                }
                Some(_) => {}
            }
        })?;
        let what = match stranger
            .filter(|_| self.are_all)
            .map(String::from_utf8_lossy)
        {
            _ if !is_example => NO_EXAMPLE.into(),
            Some(key) => {
                format!("feature {key:?} is new since this scan found its columns: make another")
            }
            None => return Ok(()),
        };
        Err(Objection::Unfit(row, what))
    }
}

/// How many values a feature must have.
fn count(column: &Column) -> Option<usize> {
    let sizes = column.shape.as_ref()?.iter();
    Some(sizes.fold(1_usize, |count, size| count.saturating_mul(*size as usize)))
}

struct Entry<'a> {
    place: usize,
    home: Home,
    value: Encoded<'a>,
}

struct Builder<'a> {
    column: &'a Column,
    count: Option<usize>,
    /// Where the column's latest entry was listed.
    entry: usize,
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
            entry: 0,
            values: Values::new(column.kind.unwrap_or(Kind::Bytes)),
            features: Level::default(),
            steps: 0,
            rows: Level::default(),
        }
    }

    #[inline]
    fn push(&mut self, row: usize, home: Home, value: &[u8]) -> Result<(), Objection> {
        match (home, self.column.has_steps) {
            (Home::Context, false) => self.push_feature(row, row, value),
            (Home::Context, true) => Err(self.unfit(
                row,
                "is a plain feature, but its column holds a feature list",
            )),
            (Home::Lists, _) => self.push_list(row, value),
        }
    }

    /// `place` is that of the row, or else of the step.
    #[inline]
    fn push_feature(&mut self, row: usize, place: usize, feature: &[u8]) -> Result<(), Objection> {
        let (Some(kind), list) = parts::contents(feature)? else {
            return Ok(());
        };
        self.features.present.mark(place);
        match self.count {
            None => self.features.starts.open(place, self.values.len()),
            Some(count) => self.values.pad(place.saturating_mul(count)),
        }
        match (self.push_values(row, kind, &list)?, self.count) {
            (found, Some(count)) if found != count => Err(self.unfit(
                row,
                format_args!("has a length of {found}, but was declared with {count}"),
            )),
            _ => Ok(()),
        }
    }

    fn push_list(&mut self, row: usize, list: &[u8]) -> Result<(), Objection> {
        if self.column.has_steps {
            self.rows.open(row, self.steps);
        } else if self.count.is_none() && self.column.kind.is_some() {
            self.features.open(row, self.values.len());
        } else {
            return Err(self.unfit(
                row,
                "is a feature list, but its column holds a plain feature",
            ));
        }
        let mut outcome = Ok(());
        parts::steps(list, |step| {
            if outcome.is_ok() {
                outcome = self.push_step(row, step);
            }
            Ok(())
        })?;
        outcome
    }

    fn push_step(&mut self, row: usize, step: &[u8]) -> Result<(), Objection> {
        interrupt::check_at(self.steps);
        self.steps += 1;
        if self.column.has_steps {
            return self.push_feature(row, self.steps - 1, step);
        }
        let (kind, list) = parts::contents(step)?;
        match kind.map_or(Ok(0), |kind| self.push_values(row, kind, &list))? {
            1 => Ok(()),
            found => Err(self.unfit(
                row,
                format_args!(
                    "is a feature list with a step of {found} values: declare a list of lists"
                ),
            )),
        }
    }

    /// Returns their number.
    #[inline]
    fn push_values(&mut self, row: usize, kind: Kind, list: &[u8]) -> Result<usize, Objection> {
        let (before, values, mut is_text) = (self.values.len(), &mut self.values, true);
        match (kind, self.column.kind) {
            (Kind::Int64, Some(Kind::Int64)) | (Kind::Float, Some(Kind::Float)) => {
                parts::values(kind, list, |run| values.push_run(run))?;
            }
            (Kind::Bytes, Some(own @ (Kind::Bytes | Kind::String))) => {
                parts::values(kind, list, |bytes| {
                    is_text &= own == Kind::Bytes || simdutf8::basic::from_utf8(bytes).is_ok();
                    values.push_bytes(bytes);
                })?
            }
            (kind, own) => return Err(self.unfit(row, conflict(kind, own))),
        }
        match is_text {
            true => Ok(self.values.len() - before),
            false => Err(self.unfit(row, "is not UTF-8: declare it as bytes")),
        }
    }

    #[cold]
    fn unfit(&self, row: usize, what: impl std::fmt::Display) -> Objection {
        Objection::Unfit(row, format!("feature {:?} {what}", self.column.name))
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
