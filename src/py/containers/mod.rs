//! Repeated fields and maps.

pub mod array;
pub mod container;
pub mod indexing;
pub mod iterate;
pub mod map;
pub mod repeated;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    container::register(module)
}
