//! What one `Event` says about scalars.

use crate::proto::{
    Event, SessionLog, Summary, SummaryMetadata, SummaryMetadataPluginData, SummaryValue,
    TensorProto, TensorShapeProto,
};
use crate::schema::Kind;
use crate::tree::with_decoded;
use crate::wire::Span;

/// `SessionLog.START`.
const START: i32 = 1;
/// Of `DataClass`.
const UNKNOWN_CLASS: i32 = 0;
const SCALAR_CLASS: i32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Value,
    /// A value that is no number. It still overwrites earlier steps.
    Other,
    /// Has no tag and no value.
    SessionStart,
}

pub struct Point {
    pub reading: Reading,
    pub tag: u32,
    pub step: i64,
    pub wall_time: f64,
    pub value: f64,
}

/// Adds a point for each value whose tag `number` numbers. That is also given a way to ask whether
/// the value, were it the tag's first, would make it a tag of scalars.
#[inline]
pub fn read(
    event: &Span,
    points: &mut Vec<Point>,
    mut number: impl FnMut(&[u8], &dyn Fn() -> bool) -> Option<u32>,
) {
    with_decoded(event, |event: &Event| {
        let (step, wall_time) = (event.step, f64::from_bits(event.wall_time));
        let point = |reading, tag, value| Point {
            reading,
            tag,
            step,
            wall_time,
            value,
        };
        if let Some(summary) = event.summary.span() {
            with_decoded(summary, |summary: &Summary| {
                summary.value.for_each(|value| {
                    if let Some(tag) = number(&value.tag, &|| starts_scalars(value)) {
                        points.push(match scalar(value) {
                            Some(value) => point(Reading::Value, tag, value),
                            None => point(Reading::Other, tag, 0.0),
                        });
                    }
                });
            });
        } else if let Some(log) = event.session_log.span()
            && with_decoded(log, |log: &SessionLog| log.status == START)
        {
            points.push(point(Reading::SessionStart, 0, 0.0));
        }
    });
}

fn starts_scalars(value: &SummaryValue) -> bool {
    let metadata: SummaryMetadata = value.metadata.decoded();
    let plugin: SummaryMetadataPluginData = metadata.plugin_data.decoded();
    match metadata.data_class {
        UNKNOWN_CLASS => value.simple_value.is_some() || *plugin.plugin_name == *b"scalars",
        class => class == SCALAR_CLASS,
    }
}

#[inline]
fn scalar(value: &SummaryValue) -> Option<f64> {
    match value.simple_value {
        Some(bits) => Some(f32::from_bits(bits).into()),
        None => with_decoded(value.tensor.span()?, only_element),
    }
}

/// The number in a tensor of one real element.
fn only_element(tensor: &TensorProto) -> Option<f64> {
    let has_one = |shape: &TensorShapeProto| shape.dim.decoded().all(|dim| dim.size == 1);
    if !tensor
        .tensor_shape
        .span()
        .is_none_or(|shape| shape.is_empty() || with_decoded(shape, has_one))
    {
        return None;
    }
    let int = (&tensor.int_val as &crate::tree::Numbers, Kind::Int32);
    // By `DataType`: where the element is listed, its width in `tensor_content`, and its meaning.
    let ((listed, kind), width, value): (_, usize, fn(u64) -> f64) = match tensor.dtype {
        1 => ((&*tensor.float_val, Kind::Float), 4, |bits| {
            f32::from_bits(bits as u32).into()
        }),
        2 => ((&*tensor.double_val, Kind::Double), 8, f64::from_bits),
        3 => (int, 4, |bits| (bits as i32).into()),
        4 => (int, 1, |bits| (bits as u8).into()),
        5 => (int, 2, |bits| (bits as i16).into()),
        6 => (int, 1, |bits| (bits as i8).into()),
        9 => ((&*tensor.int64_val, Kind::Int64), 8, |bits| {
            bits as i64 as f64
        }),
        10 => ((&*tensor.bool_val, Kind::Bool), 1, |bits| {
            (bits != 0).into()
        }),
        14 => ((&*tensor.half_val, Kind::Int32), 2, |bits| {
            f32::from_bits((bits as u32) << 16).into()
        }),
        17 => (int, 2, |bits| (bits as u16).into()),
        19 => ((&*tensor.half_val, Kind::Int32), 2, |bits| {
            Half::from_bits(bits as u16).into()
        }),
        22 => ((&*tensor.uint32_val, Kind::Uint32), 4, |bits| {
            (bits as u32).into()
        }),
        23 => ((&*tensor.uint64_val, Kind::Uint64), 8, |bits| bits as f64),
        _ => return None,
    };
    let mut bytes = [0; 8];
    match tensor.tensor_content.len() {
        // A tensor that lists no value is zero.
        0 => (listed.len(kind) <= 1).then(|| value(listed.get(kind, 0).unwrap_or(0))),
        len if len == width => {
            bytes[..width].copy_from_slice(&tensor.tensor_content);
            Some(value(u64::from_le_bytes(bytes)))
        }
        _ => None,
    }
}

type Half = <arrow_array::types::Float16Type as arrow_array::ArrowPrimitiveType>::Native;
