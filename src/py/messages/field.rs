//! Reading and assigning a message's fields as attributes.

use std::cell::Cell;

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::classes::name_of;
use super::convert::{scalar_from_python, span_to_python, value_to_python};
use super::message::{Live, Message};
use crate::proto::FIELD_COUNT;
use crate::py::containers::container::Container;
use crate::py::errors::wrong_type;
use crate::py::ffi::{Attributes, Class, Descriptor, Gil, Subtype, spares};
use crate::schema::{Field, Label, MessageType};

/// The descriptor that a message class has for each field.
#[pyclass(frozen, subclass, module = "tfcodec")]
pub struct FieldAttribute(&'static Field);

impl FieldAttribute {
    pub fn create<'py>(py: Python<'py>, field: &'static Field) -> PyResult<Bound<'py, Self>> {
        static CLASS: PyOnceLock<Class<FieldAttribute>> = PyOnceLock::new();
        let name = name_of(py, field);
        bucket(field.owner(), &name).set(Some((name.as_ptr().addr(), field)));
        let class = || Subtype::new().descriptor().build::<Self>(py, "Field");
        CLASS
            .get_or_try_init(py, class)?
            .instance(py, || Self(field))
    }

    #[inline]
    fn message<'a, 'py>(
        &self,
        instance: &'a Bound<'py, PyAny>,
    ) -> PyResult<&'a Bound<'py, Message>> {
        Message::of_type(instance, self.0.owner()).ok_or_else(|| {
            wrong_type(
                format_args!("{} is a field of its own class", self.0),
                instance,
            )
        })
    }
}

impl Descriptor for FieldAttribute {
    #[inline(always)] // "read every node"
    fn get<'py>(
        this: &Bound<'py, Self>,
        instance: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let attribute = this.get();
        match instance {
            Some(instance) => get(attribute.message(instance)?, attribute.0),
            None => Err(refusal(
                attribute.0,
                "belongs to instances; DESCRIPTOR describes it",
            )),
        }
    }

    #[inline(always)] // "read every node"
    fn set(
        this: &Bound<Self>,
        instance: &Bound<PyAny>,
        value: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        set(this.get().message(instance)?, this.get().0, value)
    }
}

#[inline(always)] // "read every node"
fn set(
    message: &Bound<Message>,
    field: &'static Field,
    value: Option<&Bound<PyAny>>,
) -> PyResult<()> {
    let Some(value) = value else {
        return Err(refusal(field, "cannot be deleted; use ClearField()"));
    };
    match field.label {
        // `m.values += more` ends by assigning the container to its own field.
        Label::Repeated if get(message, field)?.is(value) => Ok(()),
        Label::Repeated => Err(refusal(
            field,
            "is repeated and cannot be assigned; use extend()",
        )),
        Label::Map => Err(refusal(
            field,
            "is a map and cannot be assigned; set its items",
        )),
        _ if field.message.is_some() => Err(refusal(
            field,
            "is a message and cannot be assigned; use CopyFrom()",
        )),
        _ => {
            let scalar = scalar_from_python(field, value)?;
            message.node().write().set(field, scalar);
            Ok(())
        }
    }
}

#[cold]
fn refusal(field: &Field, why: &str) -> PyErr {
    PyAttributeError::new_err(format!("field {field} {why}"))
}

#[inline(always)] // "read every node"
pub fn get<'py>(
    message: &Bound<'py, Message>,
    field: &'static Field,
) -> PyResult<Bound<'py, PyAny>> {
    let py = message.py();
    if matches!(field.label, Label::Repeated | Label::Map) {
        return Container::of(message, field).map(Bound::into_any);
    }
    if field.message.is_some() {
        return submessage(message, field);
    }
    (message.node()).with_scalar(
        field,
        #[inline(always)] // "read every node"
        |scalar, span| match span {
            Some(span) => span_to_python(py, field, span),
            None => value_to_python(py, field, scalar),
        },
    )
}

#[inline(never)]
fn submessage<'py>(
    message: &Bound<'py, Message>,
    field: &'static Field,
) -> PyResult<Bound<'py, PyAny>> {
    let py = message.py();
    Message::wrap(py, message.node().submessage(field, spares(py))).map(Bound::into_any)
}

/// An open-addressed table of the fields whose class has been made, by their interned name's address.
/// It spares attribute access the search through the class and the call to a descriptor.
static BY_NAME: Gil<[Bucket; BUCKETS]> = Gil::new([const { Cell::new(None) }; BUCKETS]);
type Bucket = Cell<Option<(usize, &'static Field)>>;
const BUCKETS: usize = (FIELD_COUNT * 4).next_power_of_two();

/// The bucket that holds a field's name, or else the one where it belongs.
#[inline]
fn bucket(ty: &MessageType, name: &Bound<PyAny>) -> &'static Bucket {
    let address = name.as_ptr().addr();
    let mut index = (address >> 4) + ty.id * 61;
    loop {
        let bucket = &BY_NAME.get(name.py())[index % BUCKETS];
        if bucket
            .get()
            .is_none_or(|(known, field)| known == address && field.owner() == ty)
        {
            return bucket;
        }
        index += 1;
    }
}

/// The field whose interned name is this very object.
#[inline]
pub fn interned(ty: &MessageType, name: &Bound<PyAny>) -> Option<&'static Field> {
    bucket(ty, name).get().map(|(_, field)| field)
}

impl Attributes for Message {
    type Key = &'static Field;

    #[inline]
    fn find(this: &Bound<Self>, name: &Bound<PyAny>) -> Option<Self::Key> {
        interned(this.node().ty(), name)
    }

    #[inline(always)] // "read every node"
    fn get<'py>(this: &Bound<'py, Self>, field: Self::Key) -> PyResult<Bound<'py, PyAny>> {
        get(this, field)
    }

    #[inline(always)] // "read every node"
    fn set(this: &Bound<Self>, field: Self::Key, value: Option<&Bound<PyAny>>) -> PyResult<()> {
        set(this, field, value)
    }
}
