//! The Python module `tfcodec._native`.
//!
//! One rule holds throughout: no borrow of a [`crate::tree::Node`] lasts across anything that can
//! run Python code, the garbage collector included. Arguments are converted first.

mod array;
mod classes;
mod construct;
mod container;
mod convert;
mod cost;
mod cost_tables;
mod delimited;
mod describe;
mod dicts;
mod errors;
mod ffi;
mod field;
mod files;
mod indexing;
mod iterate;
mod json;
mod map;
mod message;
mod presence;
mod records;
mod repeated;
mod serial;
mod stream;
mod strings;
mod text;

use pyo3::prelude::*;

#[cfg(not(feature = "memcheck"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// Messages count references without atomics, and rely on the GIL.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<message::Message>()?;
    classes::register(module)?;
    container::register(module)?;
    cost::register(module)?;
    describe::register(module)?;
    files::register(module)?;
    records::register(module)?;
    json::register(module)?;
    text::register(module)?;
    Ok(())
}
