//! The native halves of `load` and `save`.

use std::io::Write;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::files;
use crate::files::Format;
use crate::py::errors::EncodeError;
use crate::py::interrupt::detach;
use crate::py::messages::classes::type_of;
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::reflect::Snapshot;
use crate::tree::Node;
use crate::wire::Span;

const FORMATS: [(&str, Format); 3] = [
    ("binary", Format::Binary),
    ("text", Format::Text),
    ("json", Format::Json),
];

fn format_named(name: &str) -> PyResult<Format> {
    let found = FORMATS.iter().find(|(known, _)| *known == name);
    found.map(|(_, format)| *format).ok_or_else(|| {
        PyValueError::new_err(format!(
            "format must be 'binary', 'text' or 'json', not {name:?}"
        ))
    })
}

/// The message in a file, and the name of its format.
#[pyfunction]
#[pyo3(signature = (place, classes, *, format, max_size, max_depth, threads))]
fn load<'py>(
    place: &Bound<'py, PyAny>,
    classes: Vec<Bound<PyAny>>,
    format: Option<&str>,
    max_size: u64,
    max_depth: i64,
    threads: Option<i64>,
) -> PyResult<(Bound<'py, Message>, &'static str)> {
    let py = place.py();
    let types: Vec<_> = classes.iter().map(type_of).collect::<PyResult<_>>()?;
    let limits = serial::options(max_depth, threads)?;
    let options = files::Options {
        format: format.map(format_named).transpose()?,
        max_size,
        max_depth: limits.max_depth,
        threads: limits.threads,
    };
    let source = super::source(place)?;
    let name = source.name().clone();
    let loaded =
        detach(py, || source.load(&types, &options))?.map_err(|error| name.blame(error))?;
    let message = Message::wrap(
        py,
        Node::new(loaded.ty, Span::sharing(loaded.bytes).in_form(loaded.form)),
    )?;
    Ok((message, FORMATS[loaded.format as usize].0))
}

/// Writes nothing if the message cannot be put in that format.
#[pyfunction]
#[pyo3(signature = (message, place, *, format, compression, drop_unknown))]
fn save(
    message: &Bound<Message>,
    place: &Bound<PyAny>,
    format: &str,
    compression: &str,
    drop_unknown: bool,
) -> PyResult<()> {
    let (format, snapshot) = (format_named(format)?, Snapshot::of(message.node())?);
    let mut target = super::places::target_for(Some((snapshot.ty, format)), place, compression)?;
    let (ty, bytes, name) = (snapshot.ty, &*snapshot.span, target.name().clone());
    let write = |span: &Span| {
        let message = Snapshot::new(ty, span.clone());
        let contents = files::render(&message, format, drop_unknown);
        let contents = contents.map_err(|error| EncodeError::new_err(error.to_string()))?;
        let written = target.write_all(&contents).and_then(|()| target.finish());
        Ok(written.map_err(|error| name.blame(error))?)
    };
    detach(place.py(), || Span::scoped(bytes, write))?
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(save, module)?)
}
