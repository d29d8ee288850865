//! Encoded messages of any type, as record batches.

use std::sync::Arc;

use arrow_array::{ArrayRef, MapArray, RecordBatch, RecordBatchOptions, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

use super::Misfit;
use super::builders::{Present, Starts, Values};
use super::layout::{Layout, element, entries};
use crate::reflect::list;
use crate::schema::{Field, Label, bit};
use crate::tree::{Body, Ref, cores};
use crate::wire::{Scalar, Span, records};
use crate::{interrupt, threads};

/// The input of one batch. Less is not worth a thread, and more would leave the cache.
const LEAST_BYTES: usize = 96 << 10;
const MOST_BYTES: usize = 512 << 10;

/// A row for each record of field `number` in `list`. They must be valid for the layout's type.
pub fn to_batches(layout: &Layout, list: &[u8], number: u32) -> Result<Vec<RecordBatch>, Misfit> {
    let size = (list.len() / (4 * cores())).clamp(LEAST_BYTES, MOST_BYTES);
    let mut rest = list;
    let parts = std::iter::from_fn(|| {
        let mut end = 0;
        records(rest).any(|record| {
            end += record.encoded.len();
            end >= size
        });
        rest.split_off(..end).filter(|part| !part.is_empty())
    });
    let batch = |part| Span::scoped(part, |part| batch(layout, part, number));
    threads::map(parts, list.len() / size, batch)
        .into_iter()
        .collect()
}

fn batch(layout: &Layout, list: &Span, number: u32) -> Result<RecordBatch, Misfit> {
    let mut messages = Messages::new(layout);
    list::messages(list, number).for_each(|message| messages.push(&list.share(message)));
    let rows = messages.len;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    let batch =
        RecordBatch::try_new_with_options(layout.schema(), messages.finish(rows)?, &options);
    Ok(batch.expect("the columns of the layout"))
}

/// The columns of the messages at one place in a table.
struct Messages<'a> {
    layout: &'a Layout,
    wanted: u64,
    /// Holds each message in turn.
    body: Box<Body>,
    columns: Vec<Column<'a>>,
    len: usize,
}

impl<'a> Messages<'a> {
    fn new(layout: &'a Layout) -> Self {
        let columns = layout
            .fields
            .iter()
            .map(|(field, inner)| Column::new(field, inner.as_ref()));
        Self {
            layout,
            wanted: layout.wanted(),
            body: Body::decode(layout.ty, &Span::EMPTY),
            columns: columns.collect(),
            len: 0,
        }
    }

    fn push(&mut self, message: &Span) {
        interrupt::check_at(self.len);
        self.body.refill(message, self.wanted);
        let seen = self.body.seen;
        for column in self
            .columns
            .iter_mut()
            .filter(|column| seen & column.bit != 0)
        {
            column.set(self.len, self.body.get(column.field));
        }
        self.len += 1;
    }

    fn finish(self, rows: usize) -> Result<Vec<ArrayRef>, Misfit> {
        let columns = self.columns.into_iter();
        columns.map(|column| column.finish(rows)).collect()
    }
}

/// The values of a singular field, the elements of a repeated one, or the values of a map.
enum Items<'a> {
    Values(Values),
    Messages(Messages<'a>),
}

impl Items<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Values(values) => values.len(),
            Self::Messages(messages) => messages.len,
        }
    }

    fn pad(&mut self, len: usize) {
        match self {
            Self::Values(values) => values.pad(len),
            Self::Messages(messages) => messages.len = len,
        }
    }

    fn push_span(&mut self, span: &Span) {
        match self {
            Self::Values(values) => values.push_bytes(span),
            Self::Messages(messages) => messages.push(span),
        }
    }

    fn push(&mut self, scalar: &Scalar) {
        match scalar {
            Scalar::Number(bits) => self.values().push_number(*bits),
            Scalar::Bytes(span) => self.push_span(span),
        }
    }

    fn values(&mut self) -> &mut Values {
        match self {
            Self::Values(values) => values,
            Self::Messages(_) => unreachable!("a field of scalars"),
        }
    }

    fn finish(
        self,
        field: &Field,
        rows: usize,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, Misfit> {
        match self {
            // Only a proto2 file allows that.
            Self::Values(values) => values.finish(rows, nulls).map_err(|_| {
                let (owner, name) = (field.owner().full_name, field.name);
                Misfit(format!(
                    "{owner}.{name} holds a string that is not UTF-8; leave it out with fields="
                ))
            }),
            Self::Messages(messages) => {
                let fields = messages.layout.columns.clone();
                let array =
                    StructArray::try_new_with_length(fields, messages.finish(rows)?, nulls, rows);
                Ok(Arc::new(array.expect("the columns of the layout")))
            }
        }
    }
}

struct Column<'a> {
    field: &'static Field,
    bit: u64,
    present: Present,
    starts: Starts,
    keys: Option<Items<'a>>,
    items: Items<'a>,
}

impl<'a> Column<'a> {
    fn new(field: &'static Field, inner: Option<&'a Layout>) -> Self {
        let values = |field: &Field| Items::Values(Values::new(field.kind));
        Self {
            field,
            bit: bit(field.number),
            present: Present::default(),
            starts: Starts::default(),
            keys: (field.label == Label::Map).then(|| values(field.map_key())),
            items: inner.map_or_else(
                || values(element(field)),
                |inner| Items::Messages(Messages::new(inner)),
            ),
        }
    }

    #[inline]
    fn set(&mut self, row: usize, contents: Ref) {
        match contents {
            Ref::Number(Some(bits)) => self.single(row).values().push_number(bits),
            Ref::Number(None) => {}
            Ref::Text(text) => text
                .0
                .iter()
                .for_each(|span| self.single(row).push_span(span)),
            Ref::Child(child) => child
                .span()
                .iter()
                .for_each(|span| self.single(row).push_span(span)),
            Ref::Numbers(numbers) => self.many(row).values().push_numbers(numbers),
            Ref::Texts(texts) => {
                let values = self.many(row).values();
                texts.payloads().for_each(|text| values.push_bytes(text));
            }
            Ref::List(list) => {
                let items = self.many(row);
                list.spans().for_each(|span| items.push_span(&span));
            }
            Ref::Map(map) => {
                self.many(row);
                let keys = self.keys.as_mut().expect("a map's column");
                for (_, entry) in map.table(self.field.message_type()).entries_from(0) {
                    keys.push(&entry.key);
                    self.items.push(&entry.value);
                }
            }
        }
    }

    /// Makes way for the value of a singular field.
    #[inline]
    fn single(&mut self, row: usize) -> &mut Items<'a> {
        if self.field.label == Label::Optional {
            self.present.mark(row);
        }
        self.items.pad(row);
        &mut self.items
    }

    /// Makes way for the items of a list or a map.
    #[inline]
    fn many(&mut self, row: usize) -> &mut Items<'a> {
        self.starts.open(row, self.items.len());
        &mut self.items
    }

    fn finish(self, rows: usize) -> Result<ArrayRef, Misfit> {
        let Self {
            field,
            present,
            starts,
            keys,
            items,
            ..
        } = self;
        let count = items.len();
        match field.label {
            Label::Implicit => items.finish(field, rows, None),
            Label::Optional => items.finish(field, rows, present.finish(rows)),
            Label::Repeated => Ok(starts.list(rows, items.finish(field, count, None)?, None)),
            Label::Map => {
                let keys = keys.expect("a map's column").finish(field, count, None)?;
                let values = items.finish(field, count, None)?;
                let entries = entries(field, values.data_type().clone());
                let DataType::Struct(pair) = entries.data_type() else {
                    unreachable!("entries")
                };
                let pairs = StructArray::new(pair.clone(), vec![keys, values], None);
                // Arrow has no large map, and a batch's input is too short to need one.
                let offsets = starts.finish(rows, count);
                let offsets =
                    OffsetBuffer::new(offsets.iter().map(|offset| *offset as i32).collect());
                Ok(Arc::new(MapArray::new(
                    entries, offsets, pairs, None, false,
                )))
            }
        }
    }
}
