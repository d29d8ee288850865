//! The native halves of `read_records` and `write_records`.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::files;
use crate::files::{Name, Type};
use crate::proto::{Event, Example, SequenceExample};
use crate::py::errors::EncodeError;
use crate::py::interrupt::detach;
use crate::py::messages::classes::type_of;
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::records;
use crate::records::{Cause, MAX_LENGTH, Position, Reader};
use crate::reflect::Snapshot;
use crate::tree;
use crate::tree::{Described, Node, Refuse};
use crate::wire;
use crate::wire::Span;

pyo3::import_exception!(tfcodec._errors, RecordError);

/// Records are gathered up to this size, then compressed and written without the GIL.
const BATCH: usize = 256 << 10;

#[derive(Clone, Copy)]
enum Contents {
    Bytes,
    Messages(Type),
    /// The first record decides.
    Undecided,
}

#[pyclass(module = "tfcodec")]
struct RecordReader {
    /// Only ever borrowed whole. The mutex makes the class `Sync`, and is never locked.
    reader: std::sync::Mutex<Reader<'static>>,
    parser: Parser,
    /// What an error starts with.
    name: Name,
}

struct Parser {
    contents: Contents,
    options: tree::Options,
}

#[pymethods]
impl RecordReader {
    #[new]
    fn new(
        file: &Bound<PyAny>,
        class: Option<&Bound<PyAny>>,
        max_size: usize,
        max_depth: i64,
    ) -> PyResult<Self> {
        let contents = match class {
            None => Contents::Undecided,
            Some(class) if class.is(file.py().get_type::<PyBytes>()) => Contents::Bytes,
            Some(class) => Contents::Messages(type_of(class)?),
        };
        let options = tree::Options {
            refuse: Refuse::Mistyped,
            ..serial::options(max_depth, None)?
        };
        let source = super::source(file)?;
        let name = source.name().clone();
        let reader = Reader::new(source, max_size);
        Ok(Self {
            reader: reader.into(),
            parser: Parser { contents, options },
            name,
        })
    }

    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let reader = self.reader.get_mut().expect("never locked");
        if !reader.is_ready() {
            let filled = detach(py, || reader.fill())?;
            filled.map_err(|error| damaged(&self.name, error, reader.pending()))?;
        }
        let Some((position, data)) = reader.pop() else {
            return Ok(None);
        };
        let ty = match self.parser.contents {
            Contents::Bytes => return Ok(Some(PyBytes::new(py, data).into_any())),
            Contents::Messages(ty) => ty,
            Contents::Undecided => self.parser.decide(data, &self.name, position)?,
        };
        // A copy, so that a record that is kept does not keep its neighbours.
        match serial::validated(py, ty, Span::copy_of(data), self.parser.options) {
            Ok(span) => Ok(Some(Message::wrap(py, Node::new(ty, span))?.into_any())),
            Err(_) => Err(self.parser.explain(ty, data, &self.name, position)),
        }
    }
}

impl Parser {
    #[cold]
    fn decide(&mut self, data: &[u8], name: &Name, position: Position) -> PyResult<Type> {
        let example = Example::descriptor();
        let usual = [example, SequenceExample::descriptor(), Event::descriptor()];
        let ty = match files::identify(data, &usual, &self.file_options()) {
            Ok(ty) => ty,
            // A SequenceExample with only a context is an Example, byte for byte.
            Err(files::Error::Ambiguous(types)) if types[0] == example => example,
            Err(_) if data.is_empty() => example,
            Err(error) => return Err(record_error(name, position, error, None)),
        };
        self.contents = Contents::Messages(ty);
        if ty == example {
            // So a later record that has more must not pass for one.
            self.options.refuse = Refuse::Unknown;
        }
        Ok(ty)
    }

    #[cold]
    fn explain(&self, ty: Type, data: &[u8], name: &Name, position: Position) -> PyErr {
        let error = tree::validate(ty, data, self.options).expect_err("an invalid record");
        match files::identify(data, &[ty], &self.file_options()) {
            Ok(_) | Err(files::Error::WrongType { .. })
                if matches!(error.cause, wire::Cause::Undeclared(_)) =>
            {
                let what = "it has more fields than the Example before it: give the type";
                record_error(name, position, what, None)
            }
            Err(other @ files::Error::WrongType { .. }) => {
                record_error(name, position, other, None)
            }
            _ => record_error(name, position, &error, Some(error.path())),
        }
    }

    fn file_options(&self) -> files::Options {
        files::Options {
            max_depth: self.options.max_depth,
            ..files::Options::default()
        }
    }
}

fn record_error(
    name: &Name,
    position: Position,
    what: impl std::fmt::Display,
    path: Option<String>,
) -> PyErr {
    let text = format!("{name}{position}: {what}");
    RecordError::new_err((text, position.offset, path, position.index))
}

#[cold]
fn damaged(name: &Name, error: records::Error, start: &[u8]) -> PyErr {
    let position = error.position;
    match (error.cause, files::foreign(start)) {
        (Cause::Io(error), _) => name.blame(error).into(),
        (Cause::HeaderChecksum, what) if position.index == 0 => {
            let what = what.unwrap_or("not a TFRecord file, or is damaged at its start");
            record_error(name, position, format_args!("the file is {what}"), None)
        }
        (cause, _) => record_error(name, position, cause, None),
    }
}

/// Writes messages or `bytes`, passing anything else to `convert`. Returns their number.
#[pyfunction]
fn write_records(
    file: &Bound<PyAny>,
    items: &Bound<PyAny>,
    compression: &str,
    convert: &Bound<PyAny>,
) -> PyResult<u64> {
    let (py, mut items) = (file.py(), items.try_iter()?);
    let mut target = super::target(file, compression)?;
    let name = target.name().clone();
    let named =
        |result: std::io::Result<()>| result.map_err(|error| PyErr::from(name.blame(error)));
    named(detach(py, || target.open())?)?;
    let (mut batch, mut broken) = (Vec::new(), false);
    let count = items.try_fold(0, |count, item| {
        let data = &*encoded(&item?, convert)?;
        if batch.len() + records::size(data.len()) < BATCH {
            records::write(&mut batch, data)?;
        } else {
            broken = true;
            let write = || {
                target
                    .write_all(&batch)
                    .and_then(|()| records::write(&mut target, data))
            };
            named(detach(py, write)?)?;
            batch.clear();
            broken = false;
        }
        Ok(count + 1)
    });
    // An open file gets the records that came before a bad item.
    if count.is_ok() || !(broken || target.is_atomic()) {
        named(detach(py, || {
            target.write_all(&batch).and_then(|()| target.finish())
        })?)?;
    }
    count
}

#[inline]
fn encoded(item: &Bound<PyAny>, convert: &Bound<PyAny>) -> PyResult<Span> {
    let data = match item.cast::<Message>() {
        Ok(message) => Snapshot::of(message.node())?.span,
        Err(_) if item.is_instance_of::<PyBytes>() => serial::input(item)?,
        Err(_) => serial::input(&convert.call1((item,))?)?,
    };
    if data.len() > MAX_LENGTH {
        return Err(EncodeError::new_err("a record must be under 2 GiB"));
    }
    Ok(data)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<RecordReader>()?;
    module.add_function(wrap_pyfunction!(write_records, module)?)
}
