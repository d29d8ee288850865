//! Arrow arrays under construction. Rows that are passed over cost nothing until they are padded,
//! all at once, so a sparse column is as cheap as its values.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, LargeBinaryArray, LargeListArray, LargeStringArray, make_array,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field, FieldRef};

use crate::schema::Kind;
use crate::tree::Numbers;
use crate::wire::packed;
use crate::wire::reader::Reader;

/// Below this many bytes, varints are not worth decoding in bulk.
const SHORT_RUN: usize = 64;

pub fn scalar_type(kind: Kind) -> DataType {
    match kind {
        Kind::Bool => DataType::Boolean,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Enum => DataType::Int32,
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => DataType::Int64,
        Kind::Uint32 | Kind::Fixed32 => DataType::UInt32,
        Kind::Uint64 | Kind::Fixed64 => DataType::UInt64,
        Kind::String => DataType::LargeUtf8,
        Kind::Bytes | Kind::Message => DataType::LargeBinary,
    }
}

pub fn item(data_type: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(data_type, true))
}

/// The rows that are not null.
#[derive(Default)]
pub struct Present(Vec<u8>);

impl Present {
    #[inline]
    pub fn mark(&mut self, row: usize) {
        if row / 8 >= self.0.len() {
            self.0.resize(row / 4 + 8, 0);
        }
        self.0[row / 8] |= 1 << (row % 8);
    }

    pub fn finish(mut self, rows: usize) -> Option<NullBuffer> {
        self.0.resize(rows.div_ceil(8), 0);
        let nulls = NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(self.0), 0, rows));
        (nulls.null_count() > 0).then_some(nulls)
    }
}

/// Where each row's items start. They end where those of the next row start.
#[derive(Default)]
pub struct Starts(Vec<i64>);

impl Starts {
    /// Rows that were passed over are empty.
    #[inline]
    pub fn open(&mut self, row: usize, start: usize) {
        if self.0.len() < row {
            self.0.resize(row, start as i64);
        }
        self.0.push(start as i64);
    }

    pub fn finish(mut self, rows: usize, end: usize) -> OffsetBuffer<i64> {
        self.open(rows, end);
        OffsetBuffer::new(self.0.into())
    }

    pub fn list(self, rows: usize, items: ArrayRef, nulls: Option<NullBuffer>) -> ArrayRef {
        let (field, offsets) = (
            item(items.data_type().clone()),
            self.finish(rows, items.len()),
        );
        Arc::new(LargeListArray::new(field, offsets, items, nulls))
    }
}

/// Numbers or strings of one kind. A message counts as its bytes.
pub struct Values {
    kind: Kind,
    len: usize,
    /// Little-endian numbers of the kind's width, or the contents of strings.
    data: Vec<u8>,
    starts: Starts,
}

impl Values {
    pub fn new(kind: Kind) -> Self {
        let (len, data, starts) = Default::default();
        Self {
            kind,
            len,
            data,
            starts,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds zeros or empty strings, up to `len`.
    #[inline]
    pub fn pad(&mut self, len: usize) {
        if self.len < len && self.kind.is_number() {
            self.data.resize(len * self.kind.width(), 0);
        }
        self.len = len;
    }

    #[inline]
    pub fn push_number(&mut self, bits: u64) {
        self.len += 1;
        self.data.extend_from_slice(&bits.to_le_bytes());
        self.data.truncate(self.len * self.kind.width());
    }

    #[inline]
    pub fn push_numbers(&mut self, numbers: &Numbers) {
        let start = self.data.len();
        self.pad(self.len + numbers.count(self.kind));
        numbers.copy_to(self.kind, &mut self.data[start..]);
    }

    /// Adds a checked, packed run of `int64` or of `float`.
    #[inline]
    pub fn push_run(&mut self, run: &[u8]) {
        if self.kind == Kind::Float {
            self.data.extend_from_slice(run);
            self.len += run.len() / 4;
        } else if run.len() < SHORT_RUN {
            let mut reader = Reader::new(run);
            while !reader.is_empty()
                && let Ok(bits) = reader.varint()
            {
                self.data.extend_from_slice(&bits.to_le_bytes());
                self.len += 1;
            }
        } else {
            let start = self.data.len();
            self.pad(self.len + packed::count(run));
            packed::decode(self.kind, run, &mut self.data[start..]);
        }
    }

    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.starts.open(self.len, self.data.len());
        self.data.extend_from_slice(bytes);
        self.len += 1;
    }

    /// Fails if a string is not UTF-8.
    pub fn finish(
        mut self,
        rows: usize,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, ArrowError> {
        self.pad(rows);
        let Self {
            kind, data, starts, ..
        } = self;
        Ok(match kind {
            Kind::Bool => {
                let flags = BooleanBuffer::collect_bool(rows, |row| data[row] != 0);
                Arc::new(BooleanArray::new(flags, nulls))
            }
            Kind::String => {
                let offsets = starts.finish(rows, data.len());
                Arc::new(LargeStringArray::try_new(
                    offsets,
                    Buffer::from_vec(data),
                    nulls,
                )?)
            }
            Kind::Bytes | Kind::Message => {
                let offsets = starts.finish(rows, data.len());
                Arc::new(LargeBinaryArray::new(
                    offsets,
                    Buffer::from_vec(data),
                    nulls,
                ))
            }
            _ => {
                let array = ArrayData::builder(scalar_type(kind)).len(rows).nulls(nulls);
                make_array(
                    array
                        .add_buffer(Buffer::from_vec(data))
                        .align_buffers(true)
                        .build()?,
                )
            }
        })
    }
}
