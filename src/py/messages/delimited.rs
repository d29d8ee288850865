//! Streams of messages, each after its length as a varint.

use pyo3::prelude::*;

use super::serial;
use crate::py::errors::DecodeError;
use crate::py::{ffi, stream};
use crate::tree::Node;
use crate::wire::{Span, Writer, length_prefix};

fn damaged(what: &str, offset: usize) -> PyErr {
    let text = format!("cannot read a delimited message: {what}");
    DecodeError::new_err((text, offset, ""))
}

/// The next message's length; `None` at the end of the file. Reads no byte past it.
fn read_length(file: &Bound<PyAny>) -> PyResult<Option<usize>> {
    let mut prefix = [0; 5];
    for index in 0..prefix.len() {
        prefix[index] = match stream::read(file, 1)?.as_bytes() {
            [byte] => *byte,
            _ if index == 0 => return Ok(None),
            _ => return Err(damaged("truncated inside its length", 0)),
        };
        match length_prefix(&prefix[..=index]) {
            Ok(None) => {}
            Ok(len) => return Ok(len),
            Err(_) => break,
        }
    }
    Err(damaged("invalid length (a message must be under 2 GiB)", 0))
}

/// The next message's bytes, not yet validated; `None` at the end of the file.
pub fn read_within(file: &Bound<PyAny>, max_size: usize) -> PyResult<Option<Span>> {
    let len = match read_length(file)? {
        None => return Ok(None),
        Some(0) => return Ok(Some(Span::EMPTY)),
        Some(len) if len > max_size => {
            let what = format!("its length, {len} bytes, is over the limit of {max_size}");
            return Err(damaged(&format!("{what} (max_size=)"), 0));
        }
        Some(len) => len,
    };
    // Memory follows the bytes that arrive, so a false length allocates nothing.
    let mut message = Vec::new();
    while message.len() < len {
        let missing = len - message.len();
        let part = stream::read(file, missing)?;
        let bytes = part.as_bytes();
        if bytes.len() == len {
            return serial::input(&part).map(Some);
        } else if bytes.is_empty() {
            let what = format!("truncated: {missing} more bytes are needed");
            return Err(damaged(&what, message.len()));
        }
        if message.capacity() - message.len() < bytes.len() {
            let room = (8 * (message.len() + bytes.len())).min(missing);
            message
                .try_reserve_exact(room)
                .map_err(std::io::Error::from)?;
        }
        message.extend_from_slice(bytes);
        file.py().check_signals()?;
    }
    Ok(Some(Span::sharing(message)))
}

pub fn write_message(node: &Node, file: &Bound<PyAny>) -> PyResult<()> {
    let bytes = Writer::with(false, |writer| {
        writer.length_prefixed(|writer| node.encode(writer));
        ffi::bytes_from(file.py(), writer)
    })?;
    stream::write(file, &bytes)
}
