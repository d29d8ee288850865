//! Arrow tables and scans.

pub mod capsules;
pub mod tables;
mod values;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<tables::ArrowTable>()
}
