//! Repeated fields and maps.

pub mod array;
pub mod container;
pub mod indexing;
pub mod iterate;
pub mod map;
pub mod repeated;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<container::Container>()?;
    module.add_class::<iterate::MapView>()?;
    container::register(module)
}
