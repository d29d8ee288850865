//! Repeated numbers from and to arrays, with no Python object for each element.

use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyList;

use crate::py::ffi;
use crate::py::messages::convert::{key_from_python, out_of_range};
use crate::reflect::Sequence;
use crate::schema::{Field, Kind};
use crate::tree::{Body, Mut, Ref};
use crate::wire::Scalar;

/// The numbers of a list or a one-dimensional buffer, laid out as the field stores them. `None` for
/// any other object, and for a buffer whose elements must be converted or refused one by one.
#[inline]
pub fn read(field: &Field, object: &Bound<PyAny>) -> PyResult<Option<Vec<u8>>> {
    if !field.kind.is_number() {
        return Ok(None);
    }
    if let Ok(list) = object.cast_exact::<PyList>() {
        let numbers = list
            .iter()
            .map(|item| match key_from_python(field, &item)? {
                Scalar::Number(bits) => Ok(bits),
                Scalar::Bytes(_) => unreachable!("a field of numbers"),
            });
        return pack(field.kind, numbers).map(Some);
    }
    match ffi::buffer_of(object) {
        Some(buffer) if buffer.dimensions() == 1 => read_buffer(field, &buffer),
        _ => Ok(None),
    }
}

fn read_buffer(field: &Field, buffer: &PyUntypedBuffer) -> PyResult<Option<Vec<u8>>> {
    let format = buffer.format();
    if cfg!(target_endian = "big") || matches!(format.to_bytes(), [b'>' | b'!', ..] | [.., b'c']) {
        return Ok(None);
    }
    let (element, kind) = (ElementType::from_format(format), field.kind);
    let is_float = matches!(kind, Kind::Float | Kind::Double);
    let bytes = kind.width();
    let same = match kind {
        Kind::Bool => false,
        _ if is_float => element == ElementType::Float { bytes },
        _ if kind.is_signed() => element == ElementType::SignedInteger { bytes },
        _ => element == ElementType::UnsignedInteger { bytes },
    };
    if same {
        return Ok(ffi::gather(buffer));
    }
    macro_rules! convert {
        ($ty:ty, $bits:expr) => {{
            let Some(source) = ffi::gather(buffer) else {
                return Ok(None);
            };
            let values = source
                .as_chunks()
                .0
                .iter()
                .map(|item| <$ty>::from_le_bytes(*item).into());
            pack(kind, values.map($bits)).map(Some)
        }};
    }
    let float = |value: f64| -> PyResult<u64> {
        Ok(if kind == Kind::Float {
            (value as f32).to_bits().into()
        } else {
            value.to_bits()
        })
    };
    let integer = |value: i128| match kind {
        Kind::Bool => Ok((value != 0).into()),
        _ if is_float => float(value as f64),
        _ => kind
            .integer(value)
            .ok_or_else(|| out_of_range(field, value)),
    };
    match element {
        ElementType::Bool if is_float || kind == Kind::Bool => convert!(u8, integer),
        ElementType::SignedInteger { bytes: 1 } => convert!(i8, integer),
        ElementType::SignedInteger { bytes: 2 } => convert!(i16, integer),
        ElementType::SignedInteger { bytes: 4 } => convert!(i32, integer),
        ElementType::SignedInteger { bytes: 8 } => convert!(i64, integer),
        ElementType::UnsignedInteger { bytes: 1 } => convert!(u8, integer),
        ElementType::UnsignedInteger { bytes: 2 } => convert!(u16, integer),
        ElementType::UnsignedInteger { bytes: 4 } => convert!(u32, integer),
        ElementType::UnsignedInteger { bytes: 8 } => convert!(u64, integer),
        ElementType::Float { bytes: 4 } if is_float => convert!(f32, float),
        ElementType::Float { bytes: 8 } if is_float => convert!(f64, float),
        _ => Ok(None),
    }
}

fn pack(kind: Kind, values: impl ExactSizeIterator<Item = PyResult<u64>>) -> PyResult<Vec<u8>> {
    let mut array = Vec::with_capacity(values.len() * kind.width());
    for bits in values {
        match kind.width() {
            1 => array.push(bits? as u8),
            4 => array.extend_from_slice(&(bits? as u32).to_le_bytes()),
            _ => array.extend_from_slice(&bits?.to_le_bytes()),
        }
    }
    Ok(array)
}

/// Appends what [`read`] gave.
pub fn append(body: &mut Body, field: &Field, array: Vec<u8>) {
    let Mut::Numbers(numbers) = body.get_mut(field) else {
        unreachable!("a field of numbers")
    };
    match numbers.edit(field.kind) {
        own if own.is_empty() => *own = array.into(),
        own => own.extend_from_slice(&array),
    }
}

/// A new NumPy array of the field's numbers or `bytes`.
pub fn to_numpy<'py>(py: Python<'py>, sequence: Sequence) -> PyResult<Bound<'py, PyAny>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let kind = sequence.field.kind;
    let dtype = match (kind, kind.width(), kind.is_signed()) {
        (Kind::Bytes, ..) => intern!(py, "O"),
        (Kind::Bool, ..) => intern!(py, "?"),
        (Kind::Float, ..) => intern!(py, "<f4"),
        (Kind::Double, ..) => intern!(py, "<f8"),
        (_, 4, true) => intern!(py, "<i4"),
        (_, 4, false) => intern!(py, "<u4"),
        (_, _, true) => intern!(py, "<i8"),
        (_, _, false) => intern!(py, "<u8"),
    };
    let count = match sequence.node.read().get(sequence.field) {
        Ref::Numbers(numbers) => numbers.count(kind),
        Ref::Texts(texts) => texts.len(),
        _ => unreachable!("a repeated scalar field"),
    };
    let array = EMPTY.import(py, "numpy", "empty")?.call1((count, dtype))?;
    let buffer = PyUntypedBuffer::get(&array)?;
    let filled = match sequence.node.read().get(sequence.field) {
        Ref::Numbers(numbers) => ffi::fill_buffer(&buffer, |out| numbers.copy_to(kind, out)),
        Ref::Texts(texts) => {
            texts.len() == count && ffi::fill_with_bytes(py, &buffer, texts.iter())?
        }
        _ => unreachable!("a repeated scalar field"),
    };
    if filled {
        Ok(array)
    } else {
        Err(PyRuntimeError::new_err(
            "the field changed size while it was read",
        ))
    }
}
