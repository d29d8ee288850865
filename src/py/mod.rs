//! The Python module `tfcodec._native`.
//!
//! One rule holds throughout: no borrow of a [`crate::tree::Node`] lasts across anything that can
//! run Python code, the garbage collector included. Arguments are converted first.

mod columns;
mod containers;
mod cost;
mod errors;
mod ffi;
mod files;
mod formats;
mod interrupt;
mod messages;
mod stream;

use pyo3::prelude::*;

#[cfg(not(feature = "memcheck"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// Messages count references without atomics, and rely on the GIL.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    messages::register(module)?;
    containers::register(module)?;
    formats::register(module)?;
    files::register(module)?;
    cost::register(module)?;
    columns::register(module)
}
