//! Messages from and to `bytes`, and copies of them.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::convert::{bytes_of, span_of};
use super::google;
use crate::files::Format;
use crate::py::errors::{diagnosed, wrong_type};
use crate::py::ffi::{self, Live, Message};
use crate::reflect::Snapshot;
use crate::schema::MessageType;
use crate::tree::{Node, Options, Refuse, examine};
use crate::wire::{MAX_DEPTH, Span, Writer};

/// Below this size, validating takes less time than taking the GIL back may.
const WITHOUT_GIL_FROM: usize = 256 << 10;

/// For bytes that were a message already.
pub const ANY_DEPTH: Options = Options {
    max_depth: MAX_DEPTH,
    refuse: Refuse::Nothing,
    threads: None,
};

/// Checks the keywords that every parse takes.
#[inline]
pub fn options(max_depth: i64, threads: Option<i64>) -> PyResult<Options> {
    if !(0..=MAX_DEPTH.into()).contains(&max_depth) {
        return Err(PyValueError::new_err(format!(
            "max_depth must be from 0 to {MAX_DEPTH}"
        )));
    }
    if threads.is_some_and(|count| count < 1) {
        return Err(PyValueError::new_err("threads must be at least 1"));
    }
    Ok(Options {
        max_depth: max_depth as u16,
        threads: threads.map(|count| count as usize),
        ..Options::default()
    })
}

/// The bytes of any buffer. Only `bytes` is shared; what could change is copied.
#[inline]
pub fn input(data: &Bound<PyAny>) -> PyResult<Span> {
    if let Ok(bytes) = data.cast_exact() {
        return Ok(span_of(bytes));
    }
    match ffi::copy_buffer(data)? {
        Some(bytes) => Ok(span_of(&bytes)),
        None => Err(wrong_type("expected bytes or another buffer", data)),
    }
}

/// Passes `span` on if it is a valid message.
#[inline(always)] // "parse tiny"
pub fn validated(
    py: Python,
    ty: &'static MessageType,
    span: Span,
    options: Options,
) -> PyResult<Span> {
    let bytes = &*span;
    let checked = match bytes.len() {
        ..WITHOUT_GIL_FROM => examine(ty, bytes, options),
        _ => py.detach(|| examine(ty, bytes, options)),
    };
    let form = checked.map_err(|error| diagnosed(py, error.into(), bytes, ty, Format::Binary))?;
    Ok(span.in_form(form))
}

#[inline]
pub fn serialize<'py>(
    py: Python<'py>,
    node: &Node,
    deterministic: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    if !deterministic && let Some(span) = node.source() {
        return bytes_of(py, &span);
    }
    Writer::with(deterministic, |writer| {
        node.encode(writer);
        ffi::bytes_from(py, writer)
    })
}

/// The contents of a message of type `ty`, ours or Google's, holding on to no larger input.
#[inline]
pub fn copy_of(ty: &'static MessageType, message: &Bound<PyAny>) -> PyResult<Span> {
    match Message::of_type(message, ty) {
        Some(ours) => Ok(Snapshot::of(ours.node())?.span.compact()),
        None => google::contents(ty, message)?.ok_or_else(|| {
            wrong_type(format_args!("expected a {} message", ty.full_name), message)
        }),
    }
}
