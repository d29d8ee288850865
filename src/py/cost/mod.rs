//! Cost graphs.

pub mod analysis;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    analysis::register(module)
}
