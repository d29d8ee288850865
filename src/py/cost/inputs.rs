//! What Python gives to make a graph, and what a pickle keeps of it.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::cost::{Error, Input};
use crate::files::{self, Contents, Name, Source};
use crate::py::ffi::{Live, Message};
use crate::py::messages::convert::bytes_of;
use crate::reflect::Snapshot;
use crate::schema::MessageType;
use crate::tree;
use crate::wire::MAX_DEPTH;

/// A message, or a file that has yet to be read.
pub enum Given {
    Message(Input),
    File(Source),
}

impl Given {
    pub fn of(source: &Bound<PyAny>) -> PyResult<Self> {
        let Ok(message) = source.cast::<Message>() else {
            return crate::py::files::source(source).map(Self::File);
        };
        let bytes = bytes_of(source.py(), &Snapshot::of(message.node())?.span)?;
        let bytes = Contents::new(PyBackedBytes::from(bytes));
        Ok(Self::Message(Input::new(
            Name::default(),
            message.node().ty(),
            bytes,
        )))
    }

    pub fn open(self, read: impl FnOnce(Source) -> Result<Input, Error>) -> Result<Input, Error> {
        match self {
            Self::Message(input) => Ok(input),
            Self::File(source) => read(source),
        }
    }
}

/// An input in a pickle. Its data is in TensorFlow's format, so that any later release can read it.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Stored {
    name: Option<std::ffi::OsString>,
    message_type: String,
    data: PyBackedBytes,
    run: Option<(String, i64)>,
}

impl Stored {
    pub fn of(py: Python, input: &Input) -> PyResult<Self> {
        Ok(Self {
            name: input.name.path().map(Into::into),
            message_type: input.ty.full_name.to_owned(),
            data: crate::py::ffi::new_bytes(py, &input.bytes)?.into(),
            run: input.run.clone(),
        })
    }

    pub fn restore(self) -> PyResult<Input> {
        let name = self.name.map(Name::new).unwrap_or_default();
        let ty = MessageType::find(&self.message_type);
        let ty = ty.ok_or_else(|| PyValueError::new_err("a damaged pickle of a CostGraph"))?;
        let options = tree::Options {
            max_depth: MAX_DEPTH,
            ..Default::default()
        };
        tree::validate(ty, &self.data, options)
            .map_err(|error| name.blame(files::Error::Binary(error)))?;
        Ok(Input {
            run: self.run,
            ..Input::new(name, ty, Contents::new(self.data))
        })
    }
}
