//! Whole files and record files.

mod errors;
mod places;
pub mod records;
pub mod whole;

use pyo3::prelude::*;

pub use places::{source, target};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    places::register(module)?;
    records::register(module)?;
    whole::register(module)
}
