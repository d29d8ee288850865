//! Arrow tables and scans, and messages to and from them.

mod capsules;
mod conversions;
pub mod scans;
pub mod tables;
mod values;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<tables::ArrowTable>()?;
    conversions::register(module)?;
    scans::register(module)
}
