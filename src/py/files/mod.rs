//! Whole files and record files.

mod bulk;
mod errors;
mod places;
mod reading;
mod records;
mod whole;

use pyo3::prelude::*;

pub use places::{source, target};
pub use reading::RecordReader;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<RecordReader>()?;
    bulk::register(module)?;
    places::register(module)?;
    records::register(module)?;
    whole::register(module)
}
