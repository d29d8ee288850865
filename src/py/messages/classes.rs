//! The Python class of each message type, made on first use.

use std::cell::{OnceCell, RefCell};

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};

use super::field::FieldAttribute;
use super::message::{CopyFrom, Message};
use super::presence::{HasField, WhichOneof};
use crate::proto::{FIELD_COUNT, MESSAGE_COUNT};
use crate::py::ffi::{Class, Gil, Held, Subtype};
use crate::schema::{Field, MessageType};
use crate::tree::Node;
use crate::wire::Span;

static CLASSES: Gil<[OnceCell<Class<Message>>; MESSAGE_COUNT]> =
    Gil::new([const { OnceCell::new() }; MESSAGE_COUNT]);

/// By the address of their class.
static TYPES: Gil<RefCell<HashMap<usize, &'static MessageType, FixedState>>> =
    Gil::new(RefCell::new(HashMap::with_hasher(FixedState::with_seed(0))));

static FIELD_DESCRIPTORS: Gil<[OnceCell<Held<PyAny>>; FIELD_COUNT]> =
    Gil::new([const { OnceCell::new() }; FIELD_COUNT]);

static FIELD_NAMES: Gil<[OnceCell<Held<PyString>>; FIELD_COUNT]> =
    Gil::new([const { OnceCell::new() }; FIELD_COUNT]);

/// The name of each type's first oneof, which in most is the only one.
static ONEOF_NAMES: Gil<[OnceCell<Held<PyString>>; MESSAGE_COUNT]> =
    Gil::new([const { OnceCell::new() }; MESSAGE_COUNT]);

/// The class, if it has been made.
#[inline]
pub fn made(py: Python, ty: &MessageType) -> Option<&'static Class<Message>> {
    CLASSES.get(py)[ty.id].get()
}

/// Runs Python code the first time.
#[inline]
pub fn class_of(py: Python, ty: &'static MessageType) -> PyResult<&'static Class<Message>> {
    match made(py, ty) {
        Some(class) => Ok(class),
        None => create(py, ty),
    }
}

#[cold]
fn create(py: Python, ty: &'static MessageType) -> PyResult<&'static Class<Message>> {
    let name = ty.qualified_name();
    let mut class = Subtype::new()
        .constructor()
        .fast_assignment()
        .unary_method::<CopyFrom>()
        .unary_method::<HasField>();
    // A lookup of our own halves the cost of a field, but makes Python allocate a bound method for
    // each call. Reading a oneof starts with such a call, so those types gain nothing.
    class = if ty.oneofs.is_empty() {
        class.fast_lookup()
    } else {
        class.unary_method::<WhichOneof>()
    };
    let class = class.build::<Message>(py, &name.replace('.', "_"))?;
    let object = class.bind(py);
    object.setattr("__name__", name.rsplit('.').next())?;
    object.setattr("__qualname__", name)?;
    object.setattr(
        "__doc__",
        format!("The message `{}`, from {}.", ty.full_name, ty.file.path),
    )?;
    // Bound once, rather than on each call.
    object.setattr("FromString", object.getattr("FromString")?)?;
    for field in ty.fields {
        object.setattr(field.name, FieldAttribute::create(py, field)?)?;
    }
    // Kept, since nothing can be imported while the interpreter exits.
    static DECORATE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let decorate = DECORATE.import(py, "tfcodec._messages.classes", "decorate")?;
    decorate.call1((object, ty.full_name))?;

    // Another thread may have made the class meanwhile. The first to get here wins.
    let class = CLASSES.get(py)[ty.id].get_or_init(|| class);
    TYPES
        .get(py)
        .borrow_mut()
        .insert(class.bind(py).as_ptr().addr(), ty);
    Ok(class)
}

/// The message type that a class stands for.
#[inline]
pub fn type_of(class: &Bound<PyAny>) -> PyResult<&'static MessageType> {
    let found = TYPES
        .get(class.py())
        .borrow()
        .get(&class.as_ptr().addr())
        .copied();
    found.ok_or_else(|| PyTypeError::new_err(format!("{class:?} is not a tfcodec message type")))
}

/// The `FieldDescriptor` of a field.
#[inline]
pub fn descriptor_of<'py>(py: Python<'py>, field: &Field) -> PyResult<Bound<'py, PyAny>> {
    let cell = &FIELD_DESCRIPTORS.get(py)[field.id];
    if let Some(descriptor) = cell.get() {
        return Ok(descriptor.bind(py).clone());
    }
    let message = class_of(py, field.owner())?
        .bind(py)
        .getattr("DESCRIPTOR")?;
    let descriptor = message
        .getattr("fields_by_number")?
        .get_item(field.number)?;
    Ok(cell.get_or_init(|| Held::new(descriptor)).bind(py).clone())
}

/// The name of a field, interned.
#[inline]
pub fn name_of<'py>(py: Python<'py>, field: &Field) -> Bound<'py, PyString> {
    let name =
        FIELD_NAMES.get(py)[field.id].get_or_init(|| Held::new(PyString::intern(py, field.name)));
    name.bind(py).clone()
}

/// Whether `name` is the very object that names the type's first oneof, as a literal would be.
#[inline]
pub fn names_first_oneof(ty: &MessageType, name: &Bound<PyAny>) -> bool {
    let py = name.py();
    ty.oneofs.first().is_some_and(|oneof| {
        let interned = || Held::new(PyString::intern(py, oneof.name));
        name.is(ONEOF_NAMES.get(py)[ty.id].get_or_init(interned).bind(py))
    })
}

pub fn find(full_name: &str) -> PyResult<&'static MessageType> {
    MessageType::find(full_name).ok_or_else(|| PyKeyError::new_err(full_name.to_owned()))
}

/// The class of the message type with this full name.
#[pyfunction]
fn message_class<'py>(py: Python<'py>, full_name: &str) -> PyResult<Bound<'py, PyType>> {
    Ok(class_of(py, find(full_name)?)?.bind(py).clone())
}

/// An empty message of the type with this full name. Stored pickles call this by name.
#[pyfunction]
fn empty_message<'py>(py: Python<'py>, full_name: &str) -> PyResult<Bound<'py, Message>> {
    Message::wrap(py, Node::new(find(full_name)?, Span::EMPTY))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(message_class, module)?)?;
    module.add_function(wrap_pyfunction!(empty_message, module)?)
}
