//! A Python binary file as a Rust stream, for use with or without the GIL.
//!
//! An exception travels inside the [`io::Error`], and PyO3 takes it out again.

use std::io::{self, Read, Write};

use pyo3::exceptions::{PyBlockingIOError, PyOSError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes};

use super::errors::wrong_type;
use super::ffi;
use crate::interrupt::unwatched;

/// The most that one call moves, since each makes a copy.
const MAX_CALL: usize = 1 << 20;

pub struct Stream(pub Py<PyAny>);

/// Up to `len` bytes; none at the end of the file.
pub fn read<'py>(file: &Bound<'py, PyAny>, len: usize) -> PyResult<Bound<'py, PyBytes>> {
    let len = len.min(MAX_CALL);
    let data = file.call_method1(intern!(file.py(), "read"), (len,))?;
    let data = match data.cast::<PyBytes>() {
        Ok(bytes) => bytes.clone(),
        Err(_) if data.is_none() => return Err(not_blocking()),
        Err(_) => ffi::copy_buffer(&data)?
            .ok_or_else(|| wrong_type("open the file in binary mode: expected bytes", &data))?,
    };
    if data.as_bytes().len() > len {
        return Err(PyOSError::new_err(
            "read() returned more than it was asked for",
        ));
    }
    Ok(data)
}

/// Writes all of `bytes`, or fails.
pub fn write(file: &Bound<PyAny>, bytes: &Bound<PyBytes>) -> PyResult<()> {
    let (py, mut rest, mut part) = (file.py(), bytes.as_bytes(), bytes.clone());
    loop {
        let answer = file.call_method1(intern!(py, "write"), (&part,))?;
        // A raw file says how much it took, or None if it would block. Others may say nothing.
        let taken = match answer.extract::<usize>() {
            Ok(taken) if !answer.is_instance_of::<PyBool>() => taken.min(part.as_bytes().len()),
            _ if answer.is_none() && may_refuse(file)? => 0,
            _ => part.as_bytes().len(),
        };
        rest = &rest[taken..];
        if rest.is_empty() {
            return Ok(());
        } else if taken == 0 {
            return Err(not_blocking());
        }
        py.check_signals()?;
        // No more than twice what it took, so that a file that takes little costs few copies.
        part = ffi::new_bytes(py, &rest[..rest.len().min(2 * taken)])?;
    }
}

/// Whether a file is raw, or wraps a descriptor that does not block.
#[cold]
fn may_refuse(file: &Bound<PyAny>) -> PyResult<bool> {
    let py = file.py();
    let blocks = || {
        let descriptor = file.call_method0("fileno")?;
        py.import("os")?
            .call_method1("get_blocking", (descriptor,))?
            .is_truthy()
    };
    Ok(file.is_instance(&py.import("io")?.getattr("RawIOBase")?)? || matches!(blocks(), Ok(false)))
}

fn not_blocking() -> PyErr {
    PyBlockingIOError::new_err("the file must be blocking")
}

impl Stream {
    fn call<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> io::Result<T> {
        unwatched(|| Python::attach(|py| call(self.0.bind(py)))).map_err(io::Error::other)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(|file| Ok(read(file, buffer.len())?.as_bytes().read(buffer)?))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(MAX_CALL)];
        self.call(|file| write(file, &ffi::new_bytes(file.py(), part)?))?;
        Ok(part.len())
    }

    /// The file's owner flushes it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
