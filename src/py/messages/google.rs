//! Recognising the objects of google.protobuf, without importing it.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PySequence, PyType};

use super::serial::{ANY_DEPTH, input, validated};
use crate::schema::MessageType;
use crate::wire::Span;

/// `sys.modules`, kept since `sys` cannot be imported while the interpreter exits.
static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();

/// The full name of one of Google's message classes, or None for any other class. TensorBoard has
/// its own copy of TensorFlow's schema, whose types are given the names of the originals.
#[pyfunction]
fn google_type_name(class: &Bound<PyType>) -> PyResult<Option<String>> {
    let py = class.py();
    let modules = MODULES.import(py, "sys", "modules")?;
    // If nothing has imported protobuf, this cannot be one of its classes.
    let module = modules.get_item(intern!(py, "google.protobuf.message"))?;
    let base = module.and_then(|module| module.getattr(intern!(py, "Message")).ok());
    if !base.map_or(Ok(false), |base| class.is_subclass(&base))? {
        return Ok(None);
    }
    let descriptor = class.getattr(intern!(py, "DESCRIPTOR"))?;
    let Some(name) = descriptor.getattr_opt(intern!(py, "full_name"))? else {
        return Ok(None);
    };
    let name: String = name.extract()?;
    Ok(Some(match name.strip_prefix("tensorboard.") {
        Some(rest) => format!("tensorflow.{rest}"),
        None => name,
    }))
}

/// The bytes of `object`, if it is one of Google's messages and of type `ty`.
#[cold]
pub fn contents(ty: &'static MessageType, object: &Bound<PyAny>) -> PyResult<Option<Span>> {
    if google_type_name(&object.get_type())?.as_deref() != Some(ty.full_name) {
        return Ok(None);
    }
    let bytes = object.call_method0(intern!(object.py(), "SerializePartialToString"))?;
    validated(object.py(), ty, input(&bytes)?, ANY_DEPTH).map(Some)
}

/// Whether `object` is a repeated field of one of Google's messages. They have no common base.
#[cold]
pub fn is_repeated_field(object: &Bound<PyAny>) -> PyResult<bool> {
    let name = object.get_type().fully_qualified_name()?;
    Ok(name.to_str()?.starts_with("google.") && object.cast::<PySequence>().is_ok())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    MODULES.import(module.py(), "sys", "modules")?;
    module.add_function(wrap_pyfunction!(google_type_name, module)?)
}
