//! The text format, JSON and dicts.

mod dicts;
pub mod json;
pub mod text;

use pyo3::prelude::*;

/// An option that is on if its argument is true to Python, whatever its type.
#[derive(Clone, Copy)]
struct Flag(bool);

impl FromPyObject<'_, '_> for Flag {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        object.is_truthy().map(Self)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    json::register(module)?;
    text::register(module)
}
