//! Message classes, their fields and their descriptors.

pub mod classes;
pub mod construct;
pub mod convert;
pub mod delimited;
pub mod describe;
pub mod field;
pub mod message;
pub mod presence;
pub mod serial;
pub mod strings;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<message::Message>()?;
    classes::register(module)?;
    describe::register(module)
}
