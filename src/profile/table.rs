//! Every event of a profile, as Arrow batches.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, RecordBatch};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{Field, Schema, SchemaRef};
use foldhash::HashMap;

use super::cells::{Cells, Strings, stat_column};
use super::{Hosts, Line, Plane, Stat, Value};
use crate::files::Failure;
use crate::tree::Part;
use crate::{interrupt, threads};

const COLUMNS: [&str; 6] = ["host", "plane", "line", "name", "start", "duration"];
const BATCH_ROWS: usize = 256 << 10;
const PICOS_PER_MICROSECOND: f64 = 1e6;

/// Some events of one line.
struct Rows<'a> {
    name: Vec<i32>,
    /// In picoseconds from the line's timestamp, until its place in the profile is known.
    start: Vec<i64>,
    /// The rows that have no start.
    untimed: Vec<usize>,
    duration: Vec<f64>,
    stats: Vec<Cells<'a>>,
}

/// What reading a plane's lines needs of its metadata, by position.
struct Lookup<'a> {
    /// Each kind's place in the dictionary of names.
    names: Vec<i32>,
    unnamed: i32,
    /// The column of each stat that is wanted.
    columns: Vec<Option<usize>>,
    /// The wanted stats of each kind, which its events inherit.
    inherited: Vec<Vec<(usize, Value<'a>)>>,
}

/// A row for each event, with a column for each of the distinct `stats`.
pub fn events(hosts: &Hosts, stats: &[String]) -> Result<(SchemaRef, Vec<RecordBatch>), Failure> {
    let mut names = Strings::default();
    let lookups: Vec<Vec<_>> = (hosts.all.iter())
        .map(|host| {
            let planes = host.planes.iter();
            let lookups = planes.map(|plane| Lookup::new(plane, stats, &mut names));
            lookups.collect()
        })
        .collect();
    let lines = hosts.read_lines(|host, plane, bytes| {
        lookups[host][plane].read(&hosts.all[host].planes[plane], bytes, stats.len())
    })?;

    let mut places: [Strings; 3] = Default::default();
    let (mut parts, mut cells) = (Vec::new(), Vec::from_iter(stats.iter().map(|_| Vec::new())));
    for read in lines {
        let host = &hosts.all[read.host];
        let labels = [&host.name, host.planes[read.plane].name, read.line.name];
        for mut rows in read.made {
            let place = [0, 1, 2].map(|index| places[index].number(labels[index].as_bytes()));
            (cells.iter_mut().zip(rows.stats.drain(..))).for_each(|(all, part)| all.push(part));
            parts.push((place, read.shift, rows));
        }
    }
    if parts.is_empty() {
        parts.push(([0; 3], 0, Rows::new(0, 0)));
        cells.iter_mut().for_each(|all| all.push(Cells::default()));
    }

    // A column that is constant in a batch shares its keys with all others of that value.
    let mut longest = HashMap::<i32, usize>::default();
    for (place, _, rows) in &parts {
        for key in place {
            let len = longest.entry(*key).or_default();
            *len = rows.name.len().max(*len);
        }
    }
    let constants = (longest.into_iter()).map(|(key, len)| (key, vec![key; len].into()));
    let constants: HashMap<i32, ScalarBuffer<i32>> = constants.collect();
    let (places, names) = (places.map(Strings::into_text), names.into_text());
    let mut batches = threads::map(parts.into_iter(), hosts.threads, |(place, shift, rows)| {
        let len = rows.name.len();
        let constant = |(key, values)| dictionary(constants[&key].slice(0, len), values);
        let mut columns: Vec<_> = place.into_iter().zip(&places).map(constant).collect();
        columns.extend(rows.into_columns(shift, &names));
        columns
    });
    for column in cells {
        (batches.iter_mut().zip(stat_column(column))).for_each(|(batch, part)| batch.push(part));
    }

    let fields = column_names(stats).into_iter().zip(&batches[0]);
    let fields = fields.map(|(name, column)| Field::new(name, column.data_type().clone(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let batch = |columns| RecordBatch::try_new(schema.clone(), columns).expect("equal lengths");
    let batches = batches.into_iter().map(batch).collect();
    Ok((schema, batches))
}

/// A stat can have the name of another column: kernels and iterators have one called `name`.
fn column_names(stats: &[String]) -> Vec<String> {
    let mut names = Vec::from(COLUMNS.map(String::from));
    for stat in stats {
        let mut name = stat.clone();
        while names.contains(&name) || (name != *stat && stats.contains(&name)) {
            name.insert_str(0, "stat_");
        }
        names.push(name);
    }
    names
}

fn dictionary(keys: ScalarBuffer<i32>, values: &ArrayRef) -> ArrayRef {
    let keys = Int32Array::new(keys, None);
    Arc::new(DictionaryArray::<Int32Type>::new(keys, values.clone()))
}

impl<'a> Lookup<'a> {
    fn new(plane: &Plane<'a>, wanted: &[String], names: &mut Strings<'a>) -> Self {
        let column = |name: &&str| wanted.iter().position(|stat| stat == name);
        let mut lookup = Self {
            names: Vec::new(),
            unnamed: names.number(b""),
            columns: plane.stat_names.values.iter().map(column).collect(),
            inherited: Vec::new(),
        };
        for kind in &plane.kinds.values {
            interrupt::check_at(lookup.names.len());
            lookup.names.push(names.number(kind.name.as_bytes()));
            let stats = kind.stats.iter();
            let stats = stats.filter_map(|stat| Some((lookup.column(plane, stat.id)?, stat.value)));
            let stats = stats.collect();
            lookup.inherited.push(stats);
        }
        lookup
    }

    #[inline]
    fn column(&self, plane: &Plane, id: i64) -> Option<usize> {
        *self.columns.get(plane.stat_names.position(id))?
    }

    fn read(
        &self,
        plane: &Plane<'a>,
        line: Part<'a>,
        stat_count: usize,
    ) -> Option<(Line<'a>, Vec<Rows<'a>>)> {
        // Few events are shorter than this.
        let fresh = || Rows::new((line.bytes().len() / 12).min(BATCH_ROWS), stat_count);
        let (mut full, mut rows) = (Vec::new(), fresh());
        let line = Line::read(
            line,
            // Forced into the loop over events: the "profiles" benchmarks.
            #[cfg_attr(not(debug_assertions), inline(always))]
            |id| stat_count != 0 && self.column(plane, id).is_some(),
            #[cfg_attr(not(debug_assertions), inline(always))]
            |event, stats| {
                if rows.name.len() == BATCH_ROWS {
                    full.push(std::mem::replace(&mut rows, fresh()));
                }
                let kind = plane.kinds.position(event.kind);
                if event.offset_ps.is_none() {
                    rows.untimed.push(rows.name.len());
                }
                (rows.name).push(*self.names.get(kind).unwrap_or(&self.unnamed));
                rows.start.push(event.offset_ps.unwrap_or(0));
                (rows.duration).push(event.duration_ps as f64 / PICOS_PER_MICROSECOND);
                if stat_count != 0 {
                    self.add_stats(plane, kind, stats, &mut rows.stats);
                }
            },
        )?;
        full.extend(Some(rows).filter(|rows| !rows.name.is_empty()));
        Some((line, full))
    }

    fn add_stats(&self, plane: &Plane<'a>, kind: usize, own: &[Stat<'a>], to: &mut [Cells<'a>]) {
        to.iter_mut().for_each(Cells::push_null);
        for (column, value) in self.inherited.get(kind).into_iter().flatten() {
            to[*column].set_last(plane, *value);
        }
        for stat in own {
            if let Some(column) = self.column(plane, stat.id) {
                to[column].set_last(plane, stat.value);
            }
        }
    }
}

impl Rows<'_> {
    fn new(capacity: usize, stat_count: usize) -> Self {
        Self {
            name: Vec::with_capacity(capacity),
            start: Vec::with_capacity(capacity),
            untimed: Vec::new(),
            duration: Vec::with_capacity(capacity),
            stats: (0..stat_count).map(|_| Cells::new(capacity)).collect(),
        }
    }

    fn into_columns(self, shift: i64, names: &ArrayRef) -> [ArrayRef; 3] {
        let nulls = (!self.untimed.is_empty()).then(|| {
            let mut timed = vec![true; self.start.len()];
            self.untimed.iter().for_each(|row| timed[*row] = false);
            timed.into()
        });
        let micros = |offset: i64| offset.saturating_add(shift) as f64 / PICOS_PER_MICROSECOND;
        let start: Vec<_> = self.start.into_iter().map(micros).collect();
        [
            dictionary(self.name.into(), names),
            Arc::new(Float64Array::new(start.into(), nulls)),
            Arc::new(Float64Array::from(self.duration)),
        ]
    }
}
