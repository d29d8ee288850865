//! Cost graphs.

pub mod analysis;
mod scan;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<scan::ArrowScan>()?;
    analysis::register(module)
}
