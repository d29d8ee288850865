//! What went wrong with a file, as an exception.

use std::io;

use pyo3::exceptions::{PyMemoryError, PyOSError};
use pyo3::prelude::*;

use crate::files::{Error, Failure, Name};
use crate::py::errors::{DecodeError, MessageTypeError, RecordError};
use crate::py::messages::classes::class_of;

impl From<Failure> for PyErr {
    #[cold]
    fn from(failure: Failure) -> Self {
        let text = failure.to_string();
        match failure.error {
            Error::Io(error) => os_error(error, &failure.name, text),
            Error::OutOfMemory => PyMemoryError::new_err(text),
            Error::Record { position, path, .. } => {
                RecordError::new_err((text, position.offset, path, position.index))
            }
            Error::WrongType { found, .. } | Error::Ambiguous(found) => Python::attach(|py| {
                let class = |ty| Ok(class_of(py, ty)?.bind(py).clone().unbind());
                match found.into_iter().map(class).collect::<PyResult<Vec<_>>>() {
                    Ok(classes) => MessageTypeError::new_err((text, classes)),
                    Err(error) => error,
                }
            }),
            Error::Unlike { error: None, .. } => MessageTypeError::new_err(text),
            Error::DamagedOneOf { offset, .. } => DecodeError::new_err((text, offset)),
            Error::Truncated(error)
            | Error::Unlike {
                error: Some(error), ..
            }
            | Error::Binary(error) => DecodeError::new_err((text, error.offset, error.path())),
            _ => DecodeError::new_err(text),
        }
    }
}

/// What Python's `open` would raise, with `errno` and the file's name; or what a stream raised.
fn os_error(error: io::Error, name: &Name, text: String) -> PyErr {
    let Some(code) = error.raw_os_error() else {
        return match error.downcast::<PyErr>() {
            Ok(raised) => raised,
            Err(error) => io::Error::new(error.kind(), text).into(),
        };
    };
    let reason = error
        .to_string()
        .replace(&format!(" (os error {code})"), "");
    let path = name.path().map(|path| path.as_os_str().to_owned());
    // The fourth argument counts on Windows alone, where the code is not an errno.
    PyOSError::new_err((code, reason, path, cfg!(windows).then_some(code)))
}
