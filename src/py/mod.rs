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
mod profile;
mod stream;

use pyo3::prelude::*;

// Messages count references without atomics, and rely on the GIL.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    ffi::install_allocator();
    ffi::enter_interpreter(module.py())?;
    errors::register(module)?;
    messages::register(module)?;
    containers::register(module)?;
    formats::register(module)?;
    files::register(module)?;
    cost::register(module)?;
    profile::register(module)?;
    columns::register(module)
}
