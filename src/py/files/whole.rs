//! The native halves of `load` and `save`.

use std::borrow::Cow;

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use super::records;
use crate::compression::compressed;
use crate::files;
use crate::files::{Error, Format};
use crate::py::errors::{DecodeError, EncodeError};
use crate::py::messages::classes::{class_of, type_of};
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::py::stream::Stream;
use crate::reflect::Snapshot;
use crate::tree::Node;
use crate::wire::Span;

pyo3::import_exception!(tfcodec._errors, MessageTypeError);

const FORMATS: [(&str, Format); 3] = [
    ("binary", Format::Binary),
    ("text", Format::Text),
    ("json", Format::Json),
];

fn format_named(name: &str) -> PyResult<Format> {
    let found = FORMATS.iter().find(|it| it.0 == name);
    found.map(|it| it.1).ok_or_else(|| {
        PyValueError::new_err(format!(
            "format must be 'binary', 'text' or 'json', not {name:?}"
        ))
    })
}

/// The message in a file's contents, and the name of its format. An error starts with `name`.
#[pyfunction]
fn load<'py>(
    data: &Bound<'py, PyAny>,
    name: &str,
    classes: Vec<Bound<PyAny>>,
    format: Option<&str>,
    max_size: u64,
    max_depth: i64,
    threads: Option<i64>,
) -> PyResult<(Bound<'py, Message>, &'static str)> {
    let py = data.py();
    let types: Vec<_> = classes.iter().map(type_of).collect::<PyResult<_>>()?;
    let limits = serial::options(max_depth, threads)?;
    let options = files::Options {
        format: format.map(format_named).transpose()?,
        max_size,
        max_depth: limits.max_depth,
        threads: limits.threads,
    };
    let input = serial::input(data)?;
    let bytes = &*input;
    let loaded = match py.detach(|| files::load(bytes, &types, &options)) {
        Ok(loaded) => loaded,
        Err(error) => return Err(exception(py, name, error)?),
    };
    let span = match loaded.bytes {
        Cow::Borrowed(_) => input.clone(),
        Cow::Owned(bytes) => Span::sharing(bytes),
    };
    let message = Message::wrap(py, Node::new(loaded.ty, span))?;
    Ok((message, FORMATS[loaded.format as usize].0))
}

#[cold]
pub fn exception(py: Python, name: &str, error: Error) -> PyResult<PyErr> {
    let text = format!("{name}{error}");
    Ok(match error {
        Error::OutOfMemory => PyMemoryError::new_err(text),
        Error::WrongType { found, .. } | Error::Ambiguous(found) => {
            let class = |ty| Ok(class_of(py, ty)?.bind(py).clone().unbind());
            let classes: Vec<_> = found.into_iter().map(class).collect::<PyResult<_>>()?;
            MessageTypeError::new_err((text, classes))
        }
        Error::Truncated(error) | Error::Mistyped(error) | Error::Binary(error) => {
            DecodeError::new_err((text, error.offset, error.path()))
        }
        _ => DecodeError::new_err(text),
    })
}

/// Writes nothing if the message cannot be put in that format.
#[pyfunction]
fn save(
    file: &Bound<PyAny>,
    message: &Bound<Message>,
    format: &str,
    compression: &str,
    drop_unknown: bool,
) -> PyResult<()> {
    let (format, compression) = (format_named(format)?, records::compression(compression)?);
    let snapshot = Snapshot::of(message.node())?;
    let (ty, bytes, stream) = (snapshot.ty, &*snapshot.span, Stream::new(file));
    let write = |span: &Span| {
        let message = Snapshot::new(ty, span.clone());
        let contents = files::render(&message, format, drop_unknown);
        let contents = contents.map_err(|it| EncodeError::new_err(it.to_string()))?;
        Ok(compressed(stream, compression, |output| {
            output.write_all(&contents)
        })?)
    };
    file.py().detach(|| Span::scoped(bytes, write))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(save, module)?)
}
