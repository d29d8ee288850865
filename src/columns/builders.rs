//! Arrow arrays under construction. Rows that are passed over cost nothing until they are padded,
//! all at once, so a sparse column is as cheap as its values.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, LargeBinaryArray, LargeListArray, LargeStringArray, make_array,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use once_cell::race::OnceBox;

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

/// Columns that nothing was written to, as most of a wide type's are, share their zeros.
fn zeros(bytes: usize) -> Buffer {
    static SHARED: OnceBox<Buffer> = OnceBox::new();
    let new = |bytes: usize| Buffer::from_vec(vec![0_u64; bytes.div_ceil(8)]);
    let shared = SHARED.get_or_init(|| new(256 << 10).into());
    if bytes <= shared.len() {
        shared.slice_with_length(0, bytes)
    } else {
        new(bytes)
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
        if end == 0 {
            return OffsetBuffer::new(zeros(8 * (rows + 1)).into());
        }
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
    /// Of a number.
    width: usize,
    len: usize,
    /// The contents of strings; or little-endian numbers, then zeros for those to come.
    data: Vec<u8>,
    starts: Starts,
}

impl Values {
    pub fn new(kind: Kind) -> Self {
        let (len, data, starts) = Default::default();
        Self {
            kind,
            width: kind.width(),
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
        self.len = len;
    }

    /// Adds `count` zeros, and gives their bytes and at least eight more.
    #[inline]
    fn room(&mut self, count: usize) -> &mut [u8] {
        let start = self.len.saturating_mul(self.width);
        let end = start.saturating_add(count * self.width + 8);
        if self.data.len() < end {
            self.data.resize(end.saturating_add(end.min(4096)), 0);
        }
        self.len += count;
        &mut self.data[start..]
    }

    #[inline]
    pub fn push_number(&mut self, bits: u64) {
        let bits = bits & u64::MAX >> (64 - 8 * self.width);
        self.room(1)[..8].copy_from_slice(&bits.to_le_bytes());
    }

    #[inline]
    pub fn push_numbers(&mut self, numbers: &Numbers) {
        let (kind, width, count) = (self.kind, self.width, numbers.count(self.kind));
        numbers.copy_to(kind, &mut self.room(count)[..count * width]);
    }

    /// Adds a packed run of `float`.
    #[inline]
    pub fn push_fixed(&mut self, run: &[u8]) {
        match *run {
            [_, _, _, _] => self.room(1)[..4].copy_from_slice(run),
            _ => self.room(run.len() / 4)[..run.len()].copy_from_slice(run),
        }
    }

    /// Adds a checked, packed run of `int64`.
    #[inline]
    pub fn push_varints(&mut self, run: &[u8]) {
        if run.len() < SHORT_RUN {
            let mut reader = Reader::new(run);
            while !reader.is_empty()
                && let Ok(bits) = reader.varint()
            {
                self.push_number(bits);
            }
        } else {
            let count = packed::count(run);
            packed::decode(Kind::Int64, run, &mut self.room(count)[..8 * count]);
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
        let size = rows.saturating_mul(self.width);
        let data = match (self.kind.is_number(), self.data.is_empty()) {
            (true, true) => zeros(size),
            (true, false) => {
                self.data.resize(size, 0);
                Buffer::from_vec(self.data)
            }
            (false, _) => Buffer::from_vec(self.data),
        };
        let (kind, starts) = (self.kind, self.starts);
        Ok(match kind {
            Kind::Bool => {
                let flags = BooleanBuffer::collect_bool(rows, |row| data[row] != 0);
                Arc::new(BooleanArray::new(flags, nulls))
            }
            Kind::String => {
                let offsets = starts.finish(rows, data.len());
                Arc::new(LargeStringArray::try_new(offsets, data, nulls)?)
            }
            Kind::Bytes | Kind::Message => {
                let offsets = starts.finish(rows, data.len());
                Arc::new(LargeBinaryArray::new(offsets, data, nulls))
            }
            _ => {
                let array = ArrayData::builder(scalar_type(kind)).len(rows).nulls(nulls);
                make_array(array.add_buffer(data).align_buffers(true).build()?)
            }
        })
    }
}
