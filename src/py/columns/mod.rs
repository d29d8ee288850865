//! Arrow tables and scans.

pub mod tables;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<tables::ArrowTable>()?;
    module.add_class::<tables::ArrowScan>()
}
