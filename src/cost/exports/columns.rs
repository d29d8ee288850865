//! Arrow arrays from plain values.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, Int64Array, LargeStringArray, PrimitiveArray, RecordBatch,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};

use crate::cost::model::{MICROSECOND, Picos};

/// A name, values, and whether they may be null.
pub type Column = (&'static str, ArrayRef, bool);

pub const NULLABLE: bool = true;
pub const REQUIRED: bool = false;

#[inline]
pub fn micros(time: Picos) -> f64 {
    // Converting 128 bits takes a call.
    let picos = i64::try_from(time).map_or_else(|_| time as f64, |picos| picos as f64);
    picos / MICROSECOND as f64
}

pub fn batch(columns: impl IntoIterator<Item = Column>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns).expect("columns of one length")
}

pub fn array(array: impl arrow_array::Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// Sizes, of which the negative ones are unknown.
pub fn sizes(values: &ScalarBuffer<i64>) -> ArrayRef {
    match values.iter().fold(0, |signs, size| signs | size) < 0 {
        true => numbers::<Int64Type>(values.iter().map(|size| (*size >= 0).then_some(*size))),
        false => array(Int64Array::new(values.clone(), None)),
    }
}

pub fn bits(flags: &[bool]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(flags.len(), |index| flags[index])
}

pub fn nulls(valid: &[bool]) -> Option<NullBuffer> {
    valid.contains(&false).then(|| NullBuffer::new(bits(valid)))
}

pub fn offsets(rows: usize) -> Vec<i64> {
    let mut ends = Vec::with_capacity(rows + 1);
    ends.push(0);
    ends
}

// These fill plain vectors, which takes a fraction of the time of Arrow's builders.

/// A zero lies under each null, for readers that look past the mask.
#[inline]
pub fn numbers<T: ArrowPrimitiveType>(
    values: impl ExactSizeIterator<Item = Option<T::Native>>,
) -> ArrayRef {
    let (valid, values): (Vec<_>, Vec<_>) = values
        .map(|value| (value.is_some(), value.unwrap_or_default()))
        .unzip();
    array(PrimitiveArray::<T>::new(values.into(), nulls(&valid)))
}

#[inline]
pub fn strings<'a>(
    values: impl ExactSizeIterator<Item = Option<&'a str>>,
    bytes: usize,
) -> ArrayRef {
    let (mut text, mut ends) = (Vec::with_capacity(bytes), offsets(values.len()));
    let valid = values.map(|value| {
        text.extend_from_slice(value.unwrap_or_default().as_bytes());
        ends.push(text.len() as i64);
        value.is_some()
    });
    let nulls = nulls(&valid.collect::<Vec<_>>());
    array(LargeStringArray::new(
        OffsetBuffer::new(ends.into()),
        text.into(),
        nulls,
    ))
}

/// Strings without nulls.
#[inline]
pub fn texts<'a>(values: impl ExactSizeIterator<Item = &'a str>, bytes: usize) -> ArrayRef {
    strings(values.map(Some), bytes)
}
