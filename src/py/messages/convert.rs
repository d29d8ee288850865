//! Scalars to and from Python objects, accepting what upb accepts.

use std::fmt;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyString};

use super::strings;
use crate::py::errors::wrong_type;
use crate::py::ffi;
use crate::py::ffi::{Held, Message};
use crate::reflect::{Element, Value};
use crate::schema::{Field, Kind};
use crate::wire::{Scalar, Span};

/// Smaller `bytes` are cheaper to copy than to share.
const SHARED_FROM: usize = 256;

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.owner().qualified_name(), self.name)
    }
}

/// The contents of a `bytes`. A subclass is copied, since freeing it could run Python code.
#[inline(always)] // "parse tiny"
pub fn span_of(bytes: &Bound<PyBytes>) -> Span {
    let contents = bytes.as_bytes();
    if contents.len() >= SHARED_FROM && bytes.is_exact_instance_of::<PyBytes>() {
        Span::sharing(Held::new(bytes.clone()))
    } else {
        Span::copy_of(contents)
    }
}

/// A span as `bytes`: the very object that it came from, if it is all of one.
#[inline]
pub fn bytes_of<'py>(py: Python<'py>, span: &Span) -> PyResult<Bound<'py, PyBytes>> {
    match span.whole_owner::<Held<PyBytes>>() {
        Some(owner) => Ok(owner.bind(py).clone()),
        None => ffi::new_bytes(py, span),
    }
}

/// Runs no Python code, so a node may stay borrowed.
#[inline(always)] // "read every node"
pub fn value_to_python<'py>(
    py: Python<'py>,
    field: &Field,
    scalar: Scalar<&[u8]>,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(match Value::new(field.kind, scalar) {
        Value::Bool(value) => PyBool::new(py, value).to_owned().into_any(),
        Value::Int(value) => ffi::new_int(py, value)?,
        Value::Uint(value) => ffi::new_uint(py, value)?,
        Value::Enum(value) => ffi::new_int(py, value.into())?,
        Value::Float(value) => ffi::new_float(py, value.into())?,
        Value::Double(value) => ffi::new_float(py, value)?,
        Value::String(text) if field.owner().file.proto3 || str::from_utf8(text).is_ok() => {
            strings::decode(py, text)?
        }
        Value::String(bytes) | Value::Bytes(bytes) => ffi::new_bytes(py, bytes)?.into_any(),
    })
}

#[inline(always)] // "read every node"
pub fn span_to_python<'py>(
    py: Python<'py>,
    field: &Field,
    span: &Span,
) -> PyResult<Bound<'py, PyAny>> {
    match field.kind {
        Kind::Bytes => bytes_of(py, span).map(Bound::into_any),
        _ => value_to_python(py, field, Scalar::Bytes(span)),
    }
}

#[inline]
pub fn element_to_python<'py>(
    py: Python<'py>,
    field: &Field,
    element: Element,
) -> PyResult<Bound<'py, PyAny>> {
    match element {
        Element::Message(node) => Message::wrap(py, node).map(Bound::into_any),
        Element::Scalar(scalar) => scalar_to_python(py, field, &scalar),
    }
}

#[inline(always)] // "message map keys"
pub fn scalar_to_python<'py>(
    py: Python<'py>,
    field: &Field,
    scalar: &Scalar,
) -> PyResult<Bound<'py, PyAny>> {
    match scalar {
        Scalar::Bytes(span) => span_to_python(py, field, span),
        Scalar::Number(bits) => value_to_python(py, field, Scalar::Number(*bits)),
    }
}

/// The value that `object` gives a scalar field. May run Python code.
#[inline(always)] // "build a GraphDef"
pub fn scalar_from_python(field: &Field, object: &Bound<PyAny>) -> PyResult<Scalar> {
    if field.kind == Kind::Bytes {
        let bytes = object.cast().map_err(|_| refuse(field, "bytes", object))?;
        return Ok(Scalar::Bytes(span_of(bytes)));
    }
    key_from_python(field, object).map(Scalar::copied)
}

/// As [`scalar_from_python`], without a copy, for any kind but `bytes`.
#[inline(always)] // "build a GraphDef"
pub fn key_from_python<'a>(field: &Field, object: &'a Bound<PyAny>) -> PyResult<Scalar<&'a [u8]>> {
    Ok(Scalar::Number(match field.kind {
        Kind::String => return text(field, object).map(Scalar::Bytes),
        Kind::Float => (float(field, object)? as f32).to_bits().into(),
        Kind::Double => float(field, object)?.to_bits(),
        Kind::Bool => boolean(field, object)?.into(),
        kind => match ffi::exact_i64(object).and_then(|value| kind.integer(value.into())) {
            Some(bits) => bits,
            None => other_integer(field, object)?,
        },
    }))
}

#[cold]
fn refuse(field: &Field, wanted: &str, given: &Bound<PyAny>) -> PyErr {
    wrong_type(format_args!("{field} takes {wanted}"), given)
}

/// Gives a `TypeError` from a conversion the name of the field.
#[cold]
fn explain(error: PyErr, field: &Field, wanted: &str, given: &Bound<PyAny>) -> PyErr {
    if error.is_instance_of::<PyTypeError>(given.py()) {
        refuse(field, wanted, given)
    } else {
        error
    }
}

#[cold]
pub fn out_of_range(field: &Field, value: impl fmt::Display) -> PyErr {
    let kind = format!("{:?}", field.kind).to_lowercase();
    PyValueError::new_err(format!("{value} is out of range for {field} ({kind})"))
}

#[inline(always)] // "construct"
fn text<'a>(field: &Field, object: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    #[cold]
    fn from_bytes<'a>(field: &Field, object: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
        let bytes = object
            .cast::<PyBytes>()
            .map_err(|_| refuse(field, "a str", object))?;
        // A proto2 map can come from the wire with such a key, which must be found again.
        if !field.owner().file.proto3 && field.owner().is_map_entry && field.number == 1 {
            return Ok(bytes.as_bytes());
        }
        ffi::new_str(object.py(), bytes.as_bytes()).map(|_| bytes.as_bytes())
    }
    match as_str(object) {
        Some(text) => Ok(text.to_str()?.as_bytes()),
        None => from_bytes(field, object),
    }
}

/// Tries the exact type first, as the stable ABI needs a call to test for a subclass.
#[inline]
pub fn as_str<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, PyString>> {
    object.cast_exact().ok().or_else(|| object.cast().ok())
}

#[inline]
fn float(field: &Field, object: &Bound<PyAny>) -> PyResult<f64> {
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        return Ok(float.value());
    }
    if let Some(integer) = ffi::exact_i64(object) {
        return Ok(integer as f64);
    }
    if object.get_type().name()? == "ndarray" {
        return Err(refuse(field, "a float", object));
    }
    object
        .extract()
        .map_err(|error| explain(error, field, "a float", object))
}

#[inline]
fn boolean(field: &Field, object: &Bound<PyAny>) -> PyResult<bool> {
    // PyO3 accepts NumPy's bool too, which has no `__index__`.
    if ffi::exact_i64(object).is_none()
        && let Ok(value) = object.extract()
    {
        return Ok(value);
    }
    ffi::index(object)
        .map_err(|error| explain(error, field, "a bool", object))?
        .is_truthy()
}

#[inline(never)]
fn other_integer(field: &Field, object: &Bound<PyAny>) -> PyResult<u64> {
    if let (Some(enumeration), Some(name)) = (field.enumeration, as_str(object)) {
        return match enumeration.number_of(name.to_str()?) {
            Some(number) => Ok(number as u64),
            None => Err(PyValueError::new_err(format!(
                "{} has no value named {}",
                enumeration.full_name,
                name.repr()?
            ))),
        };
    }
    if object.is_instance_of::<PyBool>() {
        return Err(refuse(field, "an int", object));
    }
    let integer = ffi::index(object).map_err(|error| explain(error, field, "an int", object))?;
    let value = ffi::exact_i64(&integer)
        .map(i128::from)
        .or_else(|| integer.extract().ok());
    let value = value.ok_or_else(|| out_of_range(field, "the integer"))?;
    field
        .kind
        .integer(value)
        .ok_or_else(|| out_of_range(field, value))
}

/// A field or oneof name, given as `str` or `bytes`.
#[inline]
pub fn name_of<'a>(object: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    match (as_str(object), object) {
        (Some(text), _) => Ok(text.to_str()?.as_bytes()),
        (None, other) => match other.cast::<PyBytes>() {
            Ok(bytes) => Ok(bytes.as_bytes()),
            Err(_) => Err(wrong_type("a field name must be a str", object)),
        },
    }
}
