//! Whole files and record files.

mod errors;
mod places;
mod reading;
mod records;
pub mod whole;

use pyo3::prelude::*;

pub use places::{source, target};
pub use reading::RecordReader;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<RecordReader>()?;
    places::register(module)?;
    records::register(module)?;
    whole::register(module)
}
