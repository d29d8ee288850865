//! Whole files and record files.

pub mod records;
pub mod whole;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    records::register(module)?;
    whole::register(module)
}
