//! The codec's errors as the exceptions of `tfcodec._errors`, and what becomes of an unwind.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyBaseException, PyMemoryError, PyTypeError};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use super::ffi::OutOfMemory;
use super::interrupt;
use crate::files::{Format, diagnose};
use crate::schema::MessageType;
use crate::wire;

macro_rules! exceptions {
    ($($name:ident),*) => {
        $(pyo3::import_exception!(tfcodec._errors, $name);)*

        /// Nothing can be imported once the interpreter is exiting, when they may still be raised.
        fn import_exceptions(py: Python) -> PyResult<()> {
            py.import("tfcodec._errors")?;
            $(py.get_type::<$name>();)*
            Ok(())
        }
    };
}

exceptions!(
    ConversionError,
    CostGraphError,
    DecodeError,
    EncodeError,
    JsonParseError,
    MessageTypeError,
    RecordError,
    SerializeToJsonError,
    TextParseError
);

impl From<wire::DecodeError> for PyErr {
    #[cold]
    fn from(error: wire::DecodeError) -> Self {
        DecodeError::new_err((error.to_string(), error.offset, error.path()))
    }
}

impl From<wire::EncodeError> for PyErr {
    #[cold]
    fn from(error: wire::EncodeError) -> Self {
        EncodeError::new_err(error.to_string())
    }
}

/// Adds to the error of a failed parse the cause that `load` would name, such as another type.
#[cold]
pub fn diagnosed(
    py: Python,
    error: PyErr,
    input: &[u8],
    ty: &'static MessageType,
    format: Format,
) -> PyErr {
    let add_cause = || {
        if let Some(cause) = interrupt::detach(py, || diagnose(input, ty, format))? {
            let error = error.value(py);
            error.setattr("args", (format!("{error}; {cause}"),))?;
        }
        PyResult::Ok(())
    };
    add_cause().err().unwrap_or(error)
}

/// A `TypeError` that names what was wanted and what was given.
#[cold]
pub fn wrong_type(wanted: impl std::fmt::Display, given: &Bound<PyAny>) -> PyErr {
    match given.get_type().fully_qualified_name() {
        Ok(name) => PyTypeError::new_err(format!("{wanted}, not {name}")),
        Err(error) => error,
    }
}

/// Runs `job` where an unwind would abort, as in a callback from C. PyO3's functions need no guard.
pub fn guarded<R>(job: impl FnOnce() -> R) -> PyResult<R> {
    catch_unwind(AssertUnwindSafe(job)).map_err(unwound)
}

/// The exception for a failed allocation or a panic.
#[cold]
pub fn unwound(payload: Box<dyn Any + Send>) -> PyErr {
    if payload.is::<OutOfMemory>() {
        return PyMemoryError::new_err(());
    }
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    PanicException::new_err(text.unwrap_or("internal error in tfcodec").to_owned())
}

/// How a `PanicException` starts when the cause is a lack of memory: PyO3's words for a payload that
/// is not text, which only [`OutOfMemory`] is; for an object that Python could not make; and
/// stacker's for a stack that it could not map.
const LACK_OF_MEMORY: [&str; 3] = [
    "panic from Rust code",
    "PyObject pointer is null",
    "mmap failed to allocate stack",
];

/// `PanicException.__new__`. PyO3 makes one of every unwind that leaves a function, and the class
/// is this library's own, so here one change gives all functions their `MemoryError`.
#[pyfunction]
#[pyo3(signature = (class, *arguments))]
fn exception_for_panic<'py>(
    class: &Bound<'py, PyType>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = class.py();
    let lacks_memory = |text: &str| LACK_OF_MEMORY.iter().any(|start| text.starts_with(start));
    // Python 3.11 may ask again, with the first answer.
    let is_cause = |cause: Bound<PyAny>| {
        cause.is_instance_of::<PyMemoryError>() || cause.extract().is_ok_and(lacks_memory)
    };
    if arguments.iter().any(is_cause) {
        return py.get_type::<PyMemoryError>().call0();
    }
    py.get_type::<PyBaseException>()
        .call_method1("__new__", (class,))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    let new = wrap_pyfunction!(exception_for_panic, module)?;
    py.get_type::<PanicException>().setattr("__new__", new)?;
    import_exceptions(py)
}
