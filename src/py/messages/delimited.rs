//! Streams of messages, each after its length as a varint.

use pyo3::exceptions::PyBlockingIOError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView, PySlice};

use super::serial;
use crate::py::errors::DecodeError;
use crate::py::ffi;
use crate::tree::Node;
use crate::wire::{MAX_FIELD_SIZE, Span, Writer};

/// A damaged length must not make the stream allocate more than this at once.
const MAX_READ: usize = 64 << 20;

fn read(stream: &Bound<PyAny>, len: usize) -> PyResult<Span> {
    let data = stream.call_method1(intern!(stream.py(), "read"), (len.min(MAX_READ),))?;
    if data.is_none() {
        return Err(PyBlockingIOError::new_err("the stream must be blocking"));
    }
    serial::input(&data)
}

fn damaged(what: &str, offset: usize) -> PyErr {
    DecodeError::new_err((
        format!("cannot read a delimited message: {what}"),
        offset,
        "",
    ))
}

/// The next message's length; `None` at the end of the stream. Reads no byte past it.
fn read_length(stream: &Bound<PyAny>) -> PyResult<Option<usize>> {
    let mut len = 0_u64;
    for index in 0..5 {
        let byte = match read(stream, 1)?.first() {
            Some(byte) => *byte,
            None if index == 0 => return Ok(None),
            None => return Err(damaged("truncated inside its length", 0)),
        };
        len |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 && len <= MAX_FIELD_SIZE as u64 {
            return Ok(Some(len as usize));
        } else if byte < 0x80 {
            break;
        }
    }
    Err(damaged("invalid length (a message must be under 2 GiB)", 0))
}

/// The next message's bytes, not yet validated; `None` at the end of the stream.
pub fn read_message(stream: &Bound<PyAny>) -> PyResult<Option<Span>> {
    let Some(len) = read_length(stream)? else {
        return Ok(None);
    };
    let mut message = Span::EMPTY;
    while message.len() < len {
        let missing = len - message.len();
        match read(stream, missing)? {
            part if part.is_empty() => {
                return Err(damaged(
                    &format!("truncated: {missing} more bytes are needed"),
                    message.len(),
                ));
            }
            part if message.is_empty() => message = part,
            part => message.extend(&part),
        }
    }
    Ok(Some(message))
}

pub fn write_message(node: &Node, stream: &Bound<PyAny>) -> PyResult<()> {
    let py = stream.py();
    let bytes: Bound<PyBytes> = Writer::with(false, |writer| {
        writer.length_prefixed(|writer| node.encode(writer));
        ffi::bytes_from(py, writer)
    })?;
    let len = bytes.as_bytes().len();
    let (mut rest, mut done) = (bytes.clone().into_any(), 0);
    // A raw stream may take only a part, and says how much. Some others return nothing.
    while let Ok(taken) = stream
        .call_method1(intern!(py, "write"), (&rest,))?
        .extract::<usize>()
    {
        done += taken;
        if done >= len {
            break;
        } else if taken == 0 {
            return Err(PyBlockingIOError::new_err("the stream takes no more bytes"));
        }
        rest = PyMemoryView::from(&bytes)?.get_item(PySlice::new(
            py,
            done as isize,
            len as isize,
            1,
        ))?;
    }
    Ok(())
}
