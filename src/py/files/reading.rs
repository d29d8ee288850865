//! The iterator that `read_records` returns.

use std::collections::VecDeque;
use std::sync::Mutex;

use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyGenericAlias, PyList, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::files::{self, Error, Name, Source, Type};
use crate::proto::Example;
use crate::py::ffi;
use crate::py::interrupt::detach;
use crate::py::messages::classes::type_of;
use crate::py::messages::message::Message;
use crate::py::messages::serial;
use crate::records::{self, Position, Reader};
use crate::tree::{self, Described, Node, Refuse};
use crate::wire::{Cause, DecodeError, Span};

/// Below this size, validating takes less time than taking the GIL back may.
const WITHOUT_GIL_FROM: usize = 256 << 10;

/// The records of some files, in order. Once it has raised, it raises the same again.
#[pyclass(module = "tfcodec", weakref)]
pub struct RecordReader {
    /// Only ever borrowed whole. The mutex makes the class `Sync`, and is never locked.
    files: Mutex<Files>,
    parser: Parser,
    skip_bad: bool,
    /// A `RecordError` for each record, or damaged stretch, that was passed over so far.
    #[pyo3(get)]
    skipped: Py<PyList>,
    raised: Option<Py<PyBaseException>>,
}

#[derive(Default)]
struct Files {
    current: Option<Reader<'static>>,
    name: Name,
    waiting: VecDeque<Source>,
    max_size: usize,
}

struct Parser {
    contents: Contents,
    options: tree::Options,
}

#[derive(Clone, Copy)]
enum Contents {
    Bytes,
    Messages(Type),
    /// The first record decides.
    Undecided,
}

/// Why a record whose checksums are right is not yielded.
enum Refusal {
    Invalid(Error),
    /// It is sound, so it must not be skipped.
    NeedsType(Error),
    Raised(PyErr),
}

#[pymethods]
impl RecordReader {
    #[new]
    #[pyo3(signature = (places, class, *, max_size, max_depth, skip_bad))]
    fn new(
        py: Python,
        places: Vec<Bound<PyAny>>,
        class: Option<&Bound<PyAny>>,
        max_size: usize,
        max_depth: i64,
        skip_bad: bool,
    ) -> PyResult<Self> {
        let contents = match class {
            None => Contents::Undecided,
            Some(class) if class.is(py.get_type::<PyBytes>()) => Contents::Bytes,
            Some(class) => Contents::Messages(type_of(class)?),
        };
        let options = tree::Options {
            refuse: Refuse::Mistyped,
            ..serial::options(max_depth, None)?
        };
        let waiting = places.iter().map(super::source).collect::<PyResult<_>>()?;
        Ok(Self {
            files: Files {
                waiting,
                max_size,
                ..Files::default()
            }
            .into(),
            parser: Parser { contents, options },
            skip_bad,
            skipped: PyList::empty(py).unbind(),
            raised: None,
        })
    }

    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if let Contents::Bytes = self.parser.contents {
            let copy =
                |_: &mut Parser, _, data: &[u8]| ffi::new_bytes(py, data).map_err(Refusal::Raised);
            return Ok(self.next_with(py, copy)?.map(Bound::into_any));
        }
        let wrap = |(ty, span)| Ok(Message::wrap(py, Node::new(ty, span))?.into_any());
        self.next_validated(py)?.map(wrap).transpose()
    }

    /// Closes the files that it opened. It then yields nothing more.
    fn close(&mut self) {
        *self.files.get_mut().expect("never locked") = Files::default();
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __exit__(
        &mut self,
        _raised: &Bound<PyAny>,
        _value: &Bound<PyAny>,
        _traceback: &Bound<PyAny>,
    ) {
        self.close();
    }

    #[classmethod]
    fn __class_getitem__<'py>(
        class: &Bound<'py, PyType>,
        item: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyGenericAlias>> {
        PyGenericAlias::new(class.py(), class.as_any(), item)
    }

    // An exception's traceback leads back to the frame that holds this.
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.skipped)?;
        visit.call(&self.raised)
    }

    fn __clear__(&mut self) {
        self.raised = None;
    }
}

impl RecordReader {
    /// The type of the messages, once it is given or decided. `None` too if it yields `bytes`.
    pub fn message_type(&self) -> Option<Type> {
        match self.parser.contents {
            Contents::Messages(ty) => Some(ty),
            Contents::Bytes | Contents::Undecided => None,
        }
    }

    /// The next message, with no Python object made for it.
    #[inline]
    pub fn next_validated(&mut self, py: Python) -> PyResult<Option<(Type, Span)>> {
        self.next_with(py, |parser, position, data| {
            parser.parse(py, position, data)
        })
    }

    /// Lends the next record, unparsed.
    pub fn with_next<T>(
        &mut self,
        py: Python,
        mut take: impl FnMut(&[u8]) -> T,
    ) -> PyResult<Option<T>> {
        self.next_with(py, |_, _, data| Ok(take(data)))
    }

    /// Whether it has raised an error that it will raise again.
    pub fn has_failed(&self) -> bool {
        self.raised.is_some()
    }

    #[inline]
    fn next_with<T>(
        &mut self,
        py: Python,
        mut take: impl FnMut(&mut Parser, Position, &[u8]) -> Result<T, Refusal>,
    ) -> PyResult<Option<T>> {
        loop {
            let files = self.files.get_mut().expect("never locked");
            let refusal = match files.current.as_mut().and_then(Reader::pop) {
                Some((position, data)) => match take(&mut self.parser, position, data) {
                    Ok(item) => return Ok(Some(item)),
                    Err(refusal) => refusal,
                },
                None if self.raised.is_some() => return Err(self.raised_again(py)),
                // Ctrl-C loses nothing here, so reading can go on after it.
                None => match detach(py, || files.fill(self.skip_bad))? {
                    Ok(true) => continue,
                    Ok(false) => return Ok(None),
                    Err(error @ Error::Record { .. }) => Refusal::Invalid(error),
                    Err(error) => Refusal::Raised(files.name.blame(error).into()),
                },
            };
            self.refuse(py, refusal)?;
        }
    }

    #[cold]
    fn raised_again(&self, py: Python) -> PyErr {
        let raised = self.raised.as_ref().expect("an earlier error");
        PyErr::from_value(raised.bind(py).clone().into_any())
    }

    /// Lists a bad record as skipped, or ends the reading with its error.
    #[cold]
    fn refuse(&mut self, py: Python, refusal: Refusal) -> PyResult<()> {
        let name = &self.files.get_mut().expect("never locked").name;
        let error: PyErr = match refusal {
            Refusal::Invalid(error) if self.skip_bad => {
                return self
                    .skipped
                    .bind(py)
                    .append(PyErr::from(name.blame(error)).into_value(py));
            }
            Refusal::Invalid(error) | Refusal::NeedsType(error) => name.blame(error).into(),
            Refusal::Raised(error) => error,
        };
        self.close();
        self.raised = Some(error.value(py).clone().unbind());
        Err(error)
    }
}

impl Files {
    /// Reads until a record is ready. False after the last file.
    fn fill(&mut self, skip_bad: bool) -> Result<bool, Error> {
        loop {
            if let Some(reader) = &mut self.current {
                match reader.fill() {
                    Ok(()) if reader.is_ready() => return Ok(true),
                    Ok(()) => self.current = None,
                    Err(error) if skip_bad => return Err(passed_over(reader, error)),
                    Err(error) => return Err(error.into()),
                }
            }
            let Some(source) = self.waiting.pop_front() else {
                return Ok(false);
            };
            self.name = source.name().clone();
            self.current = Some(Reader::new(source, self.max_size));
        }
    }
}

/// Moves past the damage that `error` reports, and says how far.
fn passed_over(reader: &mut Reader, error: records::Error) -> Error {
    match (reader.skip(&error.cause), error.into()) {
        (Ok(skipped), Error::Record { position, what, .. }) => {
            Error::record(position, format_args!("{what}; {skipped}"))
        }
        (Ok(_), other) => other,
        (Err(error), _) => error.into(),
    }
}

impl Parser {
    #[inline]
    fn parse(
        &mut self,
        py: Python,
        position: Position,
        data: &[u8],
    ) -> Result<(Type, Span), Refusal> {
        let ty = match self.contents {
            Contents::Messages(ty) => ty,
            Contents::Bytes | Contents::Undecided => self.decide(position, data)?,
        };
        let check = || tree::examine(ty, data, self.options);
        match if data.len() < WITHOUT_GIL_FROM {
            check()
        } else {
            py.detach(check)
        } {
            // A copy, so that a record that is kept does not keep its neighbours.
            Ok(form) => Ok((ty, Span::copy_of(data).in_form(form))),
            Err(error) => Err(self.explain(ty, position, data, &error)),
        }
    }

    #[cold]
    fn decide(&mut self, position: Position, data: &[u8]) -> Result<Type, Refusal> {
        let ty =
            files::type_of_records(data, &self.file_options()).map_err(|error| match error {
                Error::Unrecognized | Error::Ambiguous(_) => {
                    Refusal::NeedsType(Error::record(position, error))
                }
                _ => Refusal::Invalid(Error::record(position, error)),
            })?;
        self.contents = Contents::Messages(ty);
        if ty == Example::descriptor() {
            // So a later record that has more must not pass for one.
            self.options.refuse = Refuse::Unknown;
        }
        Ok(ty)
    }

    #[cold]
    fn explain(&self, ty: Type, position: Position, data: &[u8], error: &DecodeError) -> Refusal {
        let options = self.file_options();
        let identified = files::identify(data, &[ty], &options).map_err(|error| {
            match (error, files::identify_record(data, &options)) {
                (Error::Unlike { wanted, .. }, Ok(found)) => Error::WrongType {
                    wanted,
                    found: vec![found],
                },
                (error, _) => error,
            }
        });
        match identified {
            Ok(_) | Err(Error::WrongType { .. } | Error::Unlike { error: None, .. })
                if matches!(error.cause, Cause::Undeclared(_)) =>
            {
                let what = "it has more fields than the Example before it: give the type";
                Refusal::NeedsType(Error::record(position, what))
            }
            Err(other @ Error::WrongType { .. }) => {
                Refusal::Invalid(Error::record(position, other))
            }
            _ => {
                let (what, path) = (error.to_string(), Some(error.path()));
                Refusal::Invalid(Error::Record {
                    position,
                    what,
                    path,
                })
            }
        }
    }

    fn file_options(&self) -> files::Options {
        files::Options {
            max_depth: self.options.max_depth,
            ..files::Options::default()
        }
    }
}
