//! The text format, JSON and dicts.

pub mod dicts;
pub mod json;
pub mod text;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    json::register(module)?;
    text::register(module)
}
