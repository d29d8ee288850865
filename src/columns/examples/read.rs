//! Filling the columns of a known set of features.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, NullArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use foldhash::HashMap;

use super::{Column, Home, LIST_PREFIX, NO_EXAMPLE, contents, for_each_entry};
use crate::columns::Emit;
use crate::columns::builders::{Present, Starts, Values, item};
use crate::columns::chunks::{Chunk, Record};
use crate::files::Failure;
use crate::interrupt;
use crate::proto::{BytesList, Feature, FeatureList, FloatList, Int64List};
use crate::schema::Kind;
use crate::tree::with_decoded;
use crate::wire::Span;

/// A missing value takes room too, so a batch has about this many cells at most.
const MAX_CELLS: usize = 4 << 20;

pub struct Columns {
    pub schema: SchemaRef,
    columns: Vec<Column>,
    /// By [`Home`], then by key, a place in `columns`.
    places: [HashMap<Box<[u8]>, usize>; 2],
    /// Whether these were all the features that the records had.
    are_all: bool,
    max_rows: usize,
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

    pub fn read(&self, chunk: &Chunk, emit: Emit<Result<RecordBatch, Failure>>) {
        for records in chunk.records.chunks(self.max_rows) {
            match self.batch(chunk, records) {
                Ok(batch) => emit(Ok(batch)),
                Err((row, what)) => {
                    // The bad record left a part of itself in the columns, so they start afresh.
                    if let (1.., Ok(batch)) = (row, self.batch(chunk, &records[..row])) {
                        emit(Ok(batch));
                    }
                    return emit(Err(chunk.blame(&records[row], what)));
                }
            }
        }
    }

    /// Fails with a row, and what is wrong there.
    fn batch(&self, chunk: &Chunk, records: &[Record]) -> Result<RecordBatch, (usize, String)> {
        let mut builders: Vec<_> = self.columns.iter().map(Builder::new).collect();
        let mut entries = Vec::new();
        for (row, record) in records.iter().enumerate() {
            self.gather(&chunk.message(record), &mut builders, &mut entries)
                .map_err(|what| (row, what))?;
            for Entry { place, home, value } in entries.drain(..) {
                let builder = &mut builders[place];
                builder
                    .push(row, home, &value)
                    .map_err(|what| (row, format!("feature {:?} {what}", builder.column.name)))?;
            }
        }
        let arrays = builders
            .into_iter()
            .map(|builder| builder.finish(records.len()));
        let options = RecordBatchOptions::new().with_row_count(Some(records.len()));
        let batch =
            RecordBatch::try_new_with_options(self.schema.clone(), arrays.collect(), &options);
        Ok(batch.expect("the columns of the schema"))
    }

    /// Lists the entries of a record that count, at most one for each column.
    #[inline]
    fn gather(
        &self,
        record: &Span,
        builders: &mut [Builder],
        entries: &mut Vec<Entry>,
    ) -> Result<(), String> {
        let mut stranger = None;
        let is_example = for_each_entry(record, |home, key, value| {
            let Some(&place) = self.places[home as usize].get(key) else {
                if self.are_all {
                    stranger = Some(String::from_utf8_lossy(key).into_owned());
                }
                return;
            };
            let (builder, value) = (&mut builders[place], value.clone());
            match entries
                .get_mut(builder.entry)
                .filter(|earlier| earlier.place == place)
            {
                None => {
                    builder.entry = entries.len();
                    entries.push(Entry { place, home, value });
                }
                Some(earlier) if earlier.home == home || builder.column.has_steps => {
                    *earlier = Entry { place, home, value }
                }
                Some(_) => {}
            }
        });
        match stranger {
            _ if !is_example => Err(NO_EXAMPLE.into()),
            Some(key) => Err(format!(
                "feature {key:?} is new since this scan found its columns: make another"
            )),
            None => Ok(()),
        }
    }
}

/// How many values a feature must have.
fn count(column: &Column) -> Option<usize> {
    let sizes = column.shape.as_ref()?.iter();
    Some(sizes.fold(1_usize, |count, size| count.saturating_mul(*size as usize)))
}

struct Entry {
    place: usize,
    home: Home,
    value: Span,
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

    /// Fails with the rest of a sentence that starts with the feature.
    #[inline]
    fn push(&mut self, row: usize, home: Home, value: &Span) -> Result<(), String> {
        match (home, self.column.has_steps) {
            (Home::Context, false) => self.push_feature(row, value),
            (Home::Context, true) => {
                Err("is a plain feature here, but its column holds a feature list".into())
            }
            (Home::Lists, _) => with_decoded(value, |list| self.push_list(row, list)),
        }
    }

    #[inline]
    fn push_feature(&mut self, place: usize, feature: &Span) -> Result<(), String> {
        with_decoded(feature, |feature: &Feature| {
            let Some((kind, list)) = contents(feature) else {
                return Ok(());
            };
            let Some(count) = self.count else {
                self.features.open(place, self.values.len());
                return self.push_values(kind, list).map(drop);
            };
            self.features.present.mark(place);
            self.values.pad(place.saturating_mul(count));
            match self.push_values(kind, list)? {
                found if found == count => Ok(()),
                found => Err(format!(
                    "has a length of {found}, but was declared with {count}"
                )),
            }
        })
    }

    fn push_list(&mut self, row: usize, list: &FeatureList) -> Result<(), String> {
        if self.column.has_steps {
            self.rows.open(row, self.steps);
            return list.feature.spans().try_for_each(|step| {
                interrupt::check_at(self.steps);
                self.steps += 1;
                self.push_feature(self.steps - 1, &step)
            });
        }
        if self.count.is_some() || self.column.kind.is_none() {
            return Err("is a feature list, but its column holds a plain feature".into());
        }
        self.features.open(row, self.values.len());
        list.feature.try_for_each(|step| {
            match contents(step).map_or(Ok(0), |(kind, list)| self.push_values(kind, list))? {
                1 => Ok(()),
                found => Err(format!(
                    "is a feature list with a step of {found} values: declare a list of lists"
                )),
            }
        })
    }

    /// Returns their number.
    #[inline]
    fn push_values(&mut self, kind: Kind, list: &Span) -> Result<usize, String> {
        let (before, values) = (self.values.len(), &mut self.values);
        match (kind, self.column.kind) {
            (Kind::Int64, Some(Kind::Int64)) => {
                with_decoded(list, |list: &Int64List| values.push_numbers(&list.value))
            }
            (Kind::Float, Some(Kind::Float)) => {
                with_decoded(list, |list: &FloatList| values.push_numbers(&list.value))
            }
            (Kind::Bytes, Some(own @ (Kind::Bytes | Kind::String))) => {
                with_decoded(list, |list: &BytesList| {
                    list.value.payloads().try_for_each(|bytes| {
                        if own == Kind::String && simdutf8::basic::from_utf8(bytes).is_err() {
                            return Err("is not UTF-8: declare it as bytes");
                        }
                        values.push_bytes(bytes);
                        Ok(())
                    })
                })?
            }
            (kind, own) => return Err(conflict(kind, own)),
        }
        Ok(values.len() - before)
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
