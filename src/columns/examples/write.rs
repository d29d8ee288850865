//! Rows as `Example`s, or as `SequenceExample`s if a column has steps.

use arrow_array::RecordBatch;

use super::LIST_PREFIX;
use crate::columns::Misfit;
use crate::columns::cells::{Cell, Cells, Member};
use crate::columns::from_arrow::{Encoder, Refusal, Row, distinct};
use crate::interrupt;
use crate::proto::{Feature, SequenceExample};
use crate::reflect::Draft;
use crate::schema::{Field, Kind};
use crate::tree::Described;

/// A batch whose columns are to be features.
pub struct Features<'a> {
    batch: &'a RecordBatch,
    columns: Vec<Member>,
}

impl<'a> Features<'a> {
    pub fn new(batch: &'a RecordBatch) -> Self {
        Self {
            batch,
            columns: Cells::of_batch(batch),
        }
    }

    /// `earlier` rows of the table came before this batch.
    pub fn encoder(&self, earlier: usize) -> Result<Encoder<'_>, Misfit> {
        distinct(self.columns.iter().map(|column| &*column.name))?;
        let (mut context, mut lists) = (Vec::new(), Vec::new());
        for Member { name, cells } in &self.columns {
            let key = name.strip_prefix(LIST_PREFIX);
            match cells.items() {
                Some(steps) if is_feature(steps) && (key.is_some() || !is_feature(cells)) => {
                    lists.push(Column::new(name, key.unwrap_or(name), cells));
                }
                _ if is_feature(cells) => context.push(Column::new(name, name, cells)),
                _ => {
                    return Err(Misfit(format!(
                        "column {name:?}: its lists nest deeper than a feature list can"
                    )));
                }
            }
        }
        distinct(lists.iter().map(|column| column.key))?;
        Ok(Encoder::new(
            Columns { context, lists },
            self.batch,
            earlier,
        ))
    }
}

/// Whether a cell's values can be one flat list and lose nothing that the type does not say.
fn is_feature(cells: &Cells) -> bool {
    let mut lists = levels(cells).filter(|level| level.items().is_some());
    lists.clone().count() <= 1 || lists.all(Cells::has_fixed_length)
}

fn levels(cells: &Cells) -> impl Iterator<Item = &Cells> + Clone {
    std::iter::successors(Some(cells), |level| level.items())
}

struct Columns<'a> {
    context: Vec<Column<'a>>,
    lists: Vec<Column<'a>>,
}

struct Column<'a> {
    name: &'a str,
    key: &'a str,
    cells: &'a Cells,
    /// The field of `Feature` for its values, if they have one.
    list: Option<&'static Field>,
}

impl Row for Columns<'_> {
    fn write(&self, draft: &mut Draft, row: usize) -> Result<(), Refusal> {
        let maps = SequenceExample::descriptor().fields;
        write_map(
            draft,
            &maps[0],
            &self.context,
            row,
            |column, draft, cell| column.write_feature(draft, column.cells, cell),
        )?;
        if !self.lists.is_empty() {
            write_map(draft, &maps[1], &self.lists, row, Column::write_steps)?;
        }
        Ok(())
    }
}

/// Writes `holder`, whose one field is a map, with an entry for each column that is not null.
fn write_map<'a>(
    draft: &mut Draft,
    holder: &Field,
    columns: &[Column<'a>],
    row: usize,
    write_value: impl Fn(&Column<'a>, &mut Draft, Cell) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let (map, whole) = (&holder.message_type().fields[0], draft.open(holder));
    let (key, value) = (map.map_key(), map.map_value());
    for column in columns {
        let cell = column.cells.get(row);
        if !matches!(cell, Cell::Null) {
            let entry = draft.open(map);
            draft.bytes(key, column.key.as_bytes());
            let contents = draft.open(value);
            write_value(column, draft, cell)?;
            draft.close(contents);
            draft.close(entry);
        }
    }
    draft.close(whole);
    Ok(())
}

impl<'a> Column<'a> {
    fn new(name: &'a str, key: &'a str, cells: &'a Cells) -> Self {
        let list = levels(cells).last().and_then(Cells::kind).and_then(|kind| {
            Feature::descriptor().field_named(match kind {
                Kind::Bytes => b"bytes_list",
                Kind::Double => b"float_list",
                _ => b"int64_list",
            })
        });
        Self {
            name,
            key,
            cells,
            list,
        }
    }

    fn write_steps(&self, draft: &mut Draft, cell: Cell) -> Result<(), Refusal> {
        let (Cell::List(start, end), Some(steps)) = (cell, self.cells.items()) else {
            unreachable!("a column of lists")
        };
        let field = &crate::proto::FeatureList::descriptor().fields[0];
        for row in start..end {
            let step = draft.open(field);
            self.write_feature(draft, steps, steps.get(row))?;
            draft.close(step);
        }
        Ok(())
    }

    /// `cell` is one of `cells`.
    #[inline]
    fn write_feature(&self, draft: &mut Draft, cells: &Cells, cell: Cell) -> Result<(), Refusal> {
        match (cell, self.list) {
            (Cell::Null, _) => {}
            (cell, Some(field)) => {
                let list = draft.open(field);
                self.write_values(draft, &field.message_type().fields[0], cells, cell)?;
                draft.close(list);
            }
            (Cell::List(start, end), None) => {
                let items = cells.items().expect("a column of lists");
                (start..end)
                    .take(1)
                    .try_for_each(|row| Err(self.refuse(&items.get(row))))?;
            }
            (other, None) => return Err(self.refuse(&other)),
        }
        Ok(())
    }

    fn write_values(
        &self,
        draft: &mut Draft,
        field: &Field,
        cells: &Cells,
        cell: Cell,
    ) -> Result<(), Refusal> {
        let (Cell::List(start, end), Some(items)) = (cell, cells.items()) else {
            return self.write_value(draft, field, cell);
        };
        for row in start..end {
            interrupt::check_at(row);
            match items.get(row) {
                inner @ Cell::List(..) => self.write_values(draft, field, items, inner)?,
                value => self.write_value(draft, field, value)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn write_value(&self, draft: &mut Draft, field: &Field, cell: Cell) -> Result<(), Refusal> {
        match cell {
            Cell::Text(bytes) | Cell::Bytes(bytes) => draft.bytes(field, bytes),
            Cell::Bool(flag) => draft.number(field, flag.into()),
            _ => draft.number(
                field,
                cell.number(field.kind).ok_or_else(|| self.refuse(&cell))?,
            ),
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, cell: &Cell) -> Refusal {
        let list = self.list.map_or("Feature", |field| field.name);
        Refusal::new(
            self.name,
            format_args!("{cell} does not fit among the values of a record's {list}"),
        )
    }
}
