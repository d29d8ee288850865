//! The rows of record batches, as encoded messages.

use std::ops::Range;

use arrow_array::RecordBatch;

use super::Misfit;
use super::cells::{Cell, Cells, Member};
use super::layout::{element, field_named};
use crate::reflect::{Draft, list};
use crate::schema::{Field, Kind, Label, MessageType};
use crate::syntax::Quoted;
use crate::tree;
use crate::wire::MAX_DEPTH;
use crate::{interrupt, threads};

/// About how much of a batch one thread takes at a time.
const JOB_BYTES: usize = 1 << 20;
const JOB_ROWS: usize = 1024;

/// What is wrong with a value, and its column.
pub(super) struct Refusal(Box<(String, String)>);

impl Refusal {
    #[cold]
    pub(super) fn new(column: &str, reason: std::fmt::Arguments) -> Self {
        Self(Box::new((column.to_owned(), reason.to_string())))
    }
}

/// Writes a row as the fields of a message.
pub(super) trait Row: Sync {
    fn write(&self, draft: &mut Draft, row: usize) -> Result<(), Refusal>;
}

/// The rows of one batch, ready to be encoded.
pub struct Encoder<'a> {
    columns: Box<dyn Row + 'a>,
    rows: usize,
    /// How many rows of the table came before.
    earlier: usize,
    job_rows: usize,
    /// On average, in the batch.
    row_bytes: usize,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(columns: impl Row + 'a, batch: &RecordBatch, earlier: usize) -> Self {
        let data = batch.columns().iter().map(|column| column.to_data());
        let bytes: usize = data
            .map(|data| {
                data.get_slice_memory_size()
                    .unwrap_or_else(|_| data.get_buffer_memory_size())
            })
            .sum();
        let rows = batch.num_rows();
        let row_bytes = (bytes / rows.max(1)).clamp(1, JOB_BYTES);
        let job_rows = JOB_ROWS.min(JOB_BYTES / row_bytes);
        Self {
            columns: Box::new(columns),
            rows,
            earlier,
            job_rows,
            row_bytes,
        }
    }

    /// Encoded lists in order. Only a few for each core are made ahead.
    pub fn lists(&self) -> impl Iterator<Item = Result<Vec<u8>, Misfit>> {
        let round = 16 * tree::cores() * self.job_rows;
        ranges(0..self.rows, round).flat_map(|rows| {
            let threads = rows.len() / (2 * self.job_rows);
            threads::map(ranges(rows, self.job_rows), threads, |rows| self.list(rows))
        })
    }

    fn list(&self, rows: Range<usize>) -> Result<Vec<u8>, Misfit> {
        let mut draft = Draft::with_capacity(self.row_bytes * rows.len());
        let last = self.earlier + rows.end - 1;
        for row in rows.clone() {
            let message = draft.open(list::field());
            self.columns
                .write(&mut draft, row)
                .map_err(|Refusal(refusal)| {
                    Misfit(format!(
                        "row {}, column {:?}: {}",
                        self.earlier + row,
                        refusal.0,
                        refusal.1
                    ))
                })?;
            draft.close(message);
        }
        list::finish(draft).map_err(|error| Misfit(format!("row {last} or one before it: {error}")))
    }
}

fn ranges(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Send {
    let end = whole.end;
    whole
        .step_by(size)
        .map(move |start| start..end.min(start + size))
}

/// Refuses two columns of one name.
pub(super) fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Result<(), Misfit> {
    let mut seen = foldhash::HashSet::default();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Misfit(format!("there are two columns named {name:?}"))),
        None => Ok(()),
    }
}

/// A batch whose columns are to be the fields of a message type.
pub struct Messages<'a> {
    batch: &'a RecordBatch,
    columns: Vec<Member>,
}

impl<'a> Messages<'a> {
    pub fn new(batch: &'a RecordBatch) -> Self {
        Self {
            batch,
            columns: Cells::of_batch(batch),
        }
    }

    /// `earlier` rows of the table came before this batch.
    pub fn encoder(&self, ty: &'static MessageType, earlier: usize) -> Result<Encoder<'_>, Misfit> {
        Ok(Encoder::new(
            Fields::bind(ty, &self.columns, "")?,
            self.batch,
            earlier,
        ))
    }
}

/// The columns of one message's fields, in order of number.
struct Fields<'a>(Vec<Column<'a>>);

struct Column<'a> {
    field: &'static Field,
    path: String,
    cells: &'a Cells,
    parts: Parts<'a>,
    /// The earlier columns of the same oneof.
    rivals: Vec<usize>,
}

/// What the cells of a column refer to, where that suits the field.
enum Parts<'a> {
    None,
    Fields(Fields<'a>),
    Elements(Box<Column<'a>>),
    /// The key and the value of each entry of a map.
    Entries(&'a Cells, Box<[Column<'a>; 2]>),
    /// A map's values by their keys, which is how Arrow reads a Python dict.
    Named(Vec<(&'a str, Column<'a>)>),
}

impl<'a> Fields<'a> {
    fn bind(ty: &'static MessageType, members: &'a [Member], prefix: &str) -> Result<Self, Misfit> {
        distinct(members.iter().map(|member| &*member.name))?;
        let mut columns = Vec::new();
        for Member { name, cells } in members {
            let path = format!("{prefix}{name}");
            let field = field_named(ty, name)
                .map_err(|text| Misfit(format!("column {}: {text}", Quoted(&path))))?;
            columns.push(Column::bind(field, cells, path)?);
        }
        columns.sort_by_key(|column| column.field.number);
        for place in 0..columns.len() {
            let oneof = columns[place].field.oneof;
            let rivals =
                (0..place).filter(|other| oneof.is_some() && columns[*other].field.oneof == oneof);
            columns[place].rivals = rivals.collect();
        }
        Ok(Self(columns))
    }
}

impl Row for Fields<'_> {
    fn write(&self, draft: &mut Draft, row: usize) -> Result<(), Refusal> {
        for column in &self.0 {
            let cell = column.cells.get(row);
            if matches!(cell, Cell::Null) {
                continue;
            }
            let mut rivals = column.rivals.iter().map(|place| &self.0[*place]);
            if let Some(rival) = rivals.find(|rival| !matches!(rival.cells.get(row), Cell::Null)) {
                let reason =
                    format_args!("{:?} is set too, and a oneof holds one of them", rival.path);
                return Err(Refusal::new(&column.path, reason));
            }
            match column.field.label {
                Label::Repeated | Label::Map => column.write_many(draft, cell)?,
                label => column.write_value(draft, cell, label == Label::Optional)?,
            }
        }
        Ok(())
    }
}

impl<'a> Column<'a> {
    fn bind(field: &'static Field, cells: &'a Cells, path: String) -> Result<Self, Misfit> {
        let value = |cells| Self::single(element(field), cells, path.clone());
        let parts = match (field.label, cells.items(), cells.members()) {
            (Label::Implicit | Label::Optional, ..) => return value(cells),
            (Label::Repeated, Some(items), _) => Parts::Elements(value(items)?.into()),
            (Label::Map, Some(entries), _) => match entries.members() {
                Some([first, second]) => {
                    let (keys, values) = if second.name == "key" {
                        (second, first)
                    } else {
                        (first, second)
                    };
                    let keys = Self::single(field.map_key(), &keys.cells, path.clone())?;
                    Parts::Entries(entries, [keys, value(&values.cells)?].into())
                }
                _ => Parts::None,
            },
            (Label::Map, _, Some(members)) if field.map_key().kind == Kind::String => {
                let named = members
                    .iter()
                    .map(|member| Ok((&*member.name, value(&member.cells)?)));
                Parts::Named(named.collect::<Result<_, Misfit>>()?)
            }
            _ => Parts::None,
        };
        Ok(Self {
            field,
            path,
            cells,
            parts,
            rivals: Vec::new(),
        })
    }

    /// A column with one value of the field in each cell.
    fn single(field: &'static Field, cells: &'a Cells, path: String) -> Result<Self, Misfit> {
        let parts = match (field.message, cells.members()) {
            (Some(ty), Some(members)) => {
                Parts::Fields(Fields::bind(ty, members, &format!("{path}."))?)
            }
            _ => Parts::None,
        };
        Ok(Self {
            field,
            path,
            cells,
            parts,
            rivals: Vec::new(),
        })
    }

    /// Forced inline, like [`Cells::get`].
    #[inline(always)]
    fn write_value(&self, draft: &mut Draft, cell: Cell, even_zero: bool) -> Result<(), Refusal> {
        let field = self.field;
        match (field.kind, cell) {
            (Kind::Message, _) => return self.write_message(draft, cell),
            (Kind::String | Kind::Bytes, Cell::Text(bytes) | Cell::Bytes(bytes)) => {
                // What another library calls a string is not taken on trust.
                if field.kind == Kind::String && tree::check_text(bytes).is_err() {
                    return Err(Refusal::new(
                        &self.path,
                        format_args!("the value is not UTF-8"),
                    ));
                }
                if even_zero || !bytes.is_empty() {
                    draft.bytes(field, bytes);
                }
            }
            (Kind::String | Kind::Bytes, _) => return Err(self.refuse(cell)),
            (kind, _) => {
                let bits = cell.number(kind).or_else(|| self.enum_number(cell));
                let bits = bits.ok_or_else(|| self.refuse(cell))?;
                if even_zero || bits != 0 {
                    draft.number(field, bits);
                }
            }
        }
        Ok(())
    }

    fn enum_number(&self, cell: Cell) -> Option<u64> {
        let Cell::Text(name) = cell else { return None };
        let number = self
            .field
            .enumeration?
            .number_of(str::from_utf8(name).ok()?)?;
        Some(number as u64)
    }

    fn write_message(&self, draft: &mut Draft, cell: Cell) -> Result<(), Refusal> {
        match (cell, &self.parts) {
            (Cell::Struct(row), Parts::Fields(fields)) => {
                let message = draft.open(self.field);
                fields.write(draft, row)?;
                draft.close(message);
            }
            (Cell::Bytes(bytes), _) => {
                let ty = self.field.message_type();
                let options = tree::Options {
                    max_depth: MAX_DEPTH,
                    threads: Some(1),
                    ..Default::default()
                };
                tree::validate(ty, bytes, options).map_err(|error| {
                    Refusal::new(
                        &self.path,
                        format_args!("the value is no {}: {error}", ty.full_name),
                    )
                })?;
                draft.bytes(self.field, bytes);
            }
            (other, _) => return Err(self.refuse(other)),
        }
        Ok(())
    }

    fn write_many(&self, draft: &mut Draft, cell: Cell) -> Result<(), Refusal> {
        match (cell, &self.parts) {
            (Cell::List(start, end), _) if start == end => {}
            (Cell::List(start, end), Parts::Elements(items)) => {
                for row in start..end {
                    interrupt::check_at(row);
                    items.write_value(draft, items.cells.get(row), true)?;
                }
            }
            (Cell::List(start, end), Parts::Entries(entries, pair)) => {
                for row in start..end {
                    interrupt::check_at(row);
                    let Cell::Struct(row) = entries.get(row) else {
                        return Err(Refusal::new(&self.path, format_args!("an entry is null")));
                    };
                    let entry = draft.open(self.field);
                    for half in pair.iter() {
                        half.write_value(draft, half.cells.get(row), true)?;
                    }
                    draft.close(entry);
                }
            }
            (Cell::Struct(row), Parts::Named(values)) => {
                for (key, column) in values {
                    let value = column.cells.get(row);
                    if !matches!(value, Cell::Null) {
                        let entry = draft.open(self.field);
                        draft.bytes(self.field.map_key(), key.as_bytes());
                        column.write_value(draft, value, true)?;
                        draft.close(entry);
                    }
                }
            }
            (other, _) => {
                let wanted = if self.field.label == Label::Map {
                    "a map"
                } else {
                    "a list"
                };
                return Err(Refusal::new(
                    &self.path,
                    format_args!("the field takes {wanted}, not {other}"),
                ));
            }
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, cell: Cell) -> Refusal {
        let wanted = match (self.field.message, self.field.enumeration) {
            (Some(ty), _) => ty.full_name.to_owned(),
            (_, Some(ty)) => ty.full_name.to_owned(),
            _ => format!("{:?}", self.field.kind).to_lowercase(),
        };
        Refusal::new(
            &self.path,
            format_args!("{cell} does not fit a field of type {wanted}"),
        )
    }
}
