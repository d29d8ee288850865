//! The column of a stat. Each value has a type of its own, so the column's is chosen last.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, LargeBinaryArray,
    LargeStringArray, UInt64Array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use foldhash::HashMap;

use super::{Plane, Value};
use crate::interrupt;

/// Numbers strings in order of first appearance.
#[derive(Default)]
pub struct Strings<'a> {
    values: Vec<Cow<'a, [u8]>>,
    numbers: HashMap<Cow<'a, [u8]>, i32>,
}

impl<'a> Strings<'a> {
    pub fn number(&mut self, value: impl Into<Cow<'a, [u8]>>) -> i32 {
        let entry = self.numbers.entry(value.into());
        *entry.or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as i32 - 1
        })
    }

    fn into_binary(self) -> LargeBinaryArray {
        LargeBinaryArray::from_iter_values(self.values)
    }

    /// They must all be UTF-8.
    pub fn into_text(self) -> ArrayRef {
        Arc::new(LargeStringArray::from(self.into_binary()))
    }
}

/// What a cell holds, as one bit. An integer's says which columns could hold it exactly.
mod tag {
    pub const NULL: u8 = 0;
    /// From zero to 2^53.
    pub const SMALL: u8 = 1;
    pub const SMALL_NEGATIVE: u8 = 2;
    pub const LARGE: u8 = 4;
    pub const LARGE_NEGATIVE: u8 = 8;
    /// From 2^63.
    pub const UNSIGNED: u8 = 16;
    pub const DOUBLE: u8 = 32;
    pub const TEXT: u8 = 64;
    pub const BYTES: u8 = 128;
}

/// One stat's values in one batch.
#[derive(Default)]
pub struct Cells<'a> {
    tags: Vec<u8>,
    /// A number's bits, or a position in `strings`.
    bits: Vec<u64>,
    strings: Strings<'a>,
}

impl<'a> Cells<'a> {
    pub fn new(capacity: usize) -> Self {
        Self {
            tags: Vec::with_capacity(capacity),
            bits: Vec::with_capacity(capacity),
            strings: Strings::default(),
        }
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.tags.push(tag::NULL);
        self.bits.push(0);
    }

    pub fn set_last(&mut self, plane: &Plane<'a>, value: Value<'a>) {
        const EXACT: i64 = 1 << f64::MANTISSA_DIGITS;
        let integer = |value: i64| match value {
            0..=EXACT => (tag::SMALL, value as u64),
            _ if value > 0 => (tag::LARGE, value as u64),
            _ if value >= -EXACT => (tag::SMALL_NEGATIVE, value as u64),
            _ => (tag::LARGE_NEGATIVE, value as u64),
        };
        let cell = match (value, plane.text(value)) {
            (_, Some(text)) => (tag::TEXT, self.strings.number(text.as_bytes()) as u64),
            (Value::Bytes(bytes), _) => (tag::BYTES, self.strings.number(bytes) as u64),
            (Value::Int(value), _) => integer(value),
            (Value::Uint(value), _) => i64::try_from(value).map_or((tag::UNSIGNED, value), integer),
            (Value::Double(value), _) => (tag::DOUBLE, value.to_bits()),
            _ => (tag::NULL, 0),
        };
        let last = self.tags.len() - 1;
        (self.tags[last], self.bits[last]) = cell;
    }

    fn nulls(&self) -> Option<NullBuffer> {
        let is_set = |row| self.tags[row] != tag::NULL;
        Some(BooleanBuffer::collect_bool(self.tags.len(), is_set).into())
    }

    fn into_doubles(self) -> ArrayRef {
        let nulls = self.nulls();
        let double = |(bits, tag): (u64, &u8)| match *tag {
            tag::DOUBLE => f64::from_bits(bits),
            _ => bits as i64 as f64,
        };
        let values: Vec<_> = self.bits.into_iter().zip(&self.tags).map(double).collect();
        Arc::new(Float64Array::new(values.into(), nulls))
    }

    /// Positions in `all`, with numbers spelled out.
    fn into_keys(self, all: &mut Strings<'a>) -> Int32Array {
        interrupt::check();
        let nulls = self.nulls();
        let own = self.strings.values.into_iter();
        let own: Vec<_> = own.map(|value| all.number(value)).collect();
        let key = |(bits, tag): (&u64, &u8)| match *tag {
            tag::NULL => 0,
            tag::TEXT | tag::BYTES => own[*bits as usize],
            tag::DOUBLE => all.number(format!("{:?}", f64::from_bits(*bits)).into_bytes()),
            tag::UNSIGNED => all.number(bits.to_string().into_bytes()),
            _ => all.number((*bits as i64).to_string().into_bytes()),
        };
        Int32Array::new(self.bits.iter().zip(&self.tags).map(key).collect(), nulls)
    }
}

/// A stat's array for each batch, in the first type that holds all its values exactly: int64,
/// uint64, float64, text, bytes.
pub fn stat_column(batches: Vec<Cells>) -> Vec<ArrayRef> {
    let tags = batches.iter().flat_map(|cells| &cells.tags);
    let present = tags.fold(0, |present, tag| present | tag);
    let only = |allowed: u8| present & !allowed == 0;
    let batches = batches.into_iter();
    if only(tag::SMALL | tag::SMALL_NEGATIVE | tag::LARGE | tag::LARGE_NEGATIVE) {
        let signed = |cells: Cells| -> ArrayRef {
            let (nulls, bits) = (cells.nulls(), ScalarBuffer::from(cells.bits));
            Arc::new(Int64Array::new(bits.into_inner().into(), nulls))
        };
        return batches.map(signed).collect();
    }
    if only(tag::SMALL | tag::LARGE | tag::UNSIGNED) {
        let unsigned = |cells: Cells| -> ArrayRef {
            let nulls = cells.nulls();
            Arc::new(UInt64Array::new(cells.bits.into(), nulls))
        };
        return batches.map(unsigned).collect();
    }
    if only(tag::SMALL | tag::SMALL_NEGATIVE | tag::DOUBLE) {
        return batches.map(Cells::into_doubles).collect();
    }
    let mut all = Strings::default();
    let keys: Vec<_> = batches.map(|cells| cells.into_keys(&mut all)).collect();
    let values: ArrayRef = match only(!tag::BYTES) {
        true => all.into_text(),
        false => Arc::new(all.into_binary()),
    };
    let column = |keys| Arc::new(DictionaryArray::<Int32Type>::new(keys, values.clone())) as _;
    keys.into_iter().map(column).collect()
}
