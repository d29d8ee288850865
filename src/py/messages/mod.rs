//! Message classes, their fields and their descriptors.

pub mod classes;
pub mod construct;
pub mod convert;
pub mod delimited;
pub mod describe;
pub mod field;
pub mod google;
pub mod message;
pub mod presence;
pub mod sequence;
pub mod serial;
pub mod strings;

use pyo3::prelude::*;

use crate::wire::{DEFAULT_DEPTH, MAX_DEPTH};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<message::Message>()?;
    module.add("DEFAULT_DEPTH", DEFAULT_DEPTH)?;
    module.add("MAX_DEPTH", MAX_DEPTH)?;
    classes::register(module)?;
    google::register(module)?;
    sequence::register(module)?;
    describe::register(module)
}
