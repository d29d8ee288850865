//! The text format, JSON and dicts.

mod dicts;
pub mod json;
pub mod text;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::messages::serial;
use crate::wire::MAX_DEPTH;

/// An option that is on if its argument is true to Python, whatever its type.
#[derive(Clone, Copy)]
struct Flag(bool);

impl FromPyObject<'_, '_> for Flag {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        object.is_truthy().map(Self)
    }
}

/// The levels allowed below the root. Google's keyword counts the root too, and has no upper limit.
fn levels(max_depth: i64, max_recursion_depth: Option<&Bound<PyAny>>) -> PyResult<u16> {
    match max_recursion_depth {
        None => Ok(serial::options(max_depth, None)?.max_depth),
        Some(depth) if depth.gt(MAX_DEPTH)? => Ok(MAX_DEPTH),
        Some(depth) if depth.ge(1)? => Ok(depth.extract::<u16>()? - 1),
        Some(_) => Err(PyValueError::new_err(
            "max_recursion_depth must be at least 1",
        )),
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    json::register(module)?;
    text::register(module)
}
