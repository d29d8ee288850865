//! What repeated fields and maps share: they are live views of one field of a message.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::map::{Map, MessageMapBase, ViewOf};
use super::repeated::{Add, Append, Extend, Repeated, ScalarsBase};
pub use crate::py::ffi::{Attached, Container};
use crate::py::ffi::{Class, Live, Message, Subtype};
use crate::reflect::detach_field;
use crate::schema::{Field, Label};

/// For repeated scalars, repeated messages, maps of scalars and maps of messages.
static CLASSES: PyOnceLock<[Class<Container>; 4]> = PyOnceLock::new();

impl Container {
    /// The one container for this field of this message.
    #[inline(always)] // "read every node"
    pub fn of<'py>(
        message: &Bound<'py, Message>,
        field: &'static Field,
    ) -> PyResult<Bound<'py, Self>> {
        let class = match field.label {
            Label::Map => 2 + usize::from(field.map_value().message.is_some()),
            _ => usize::from(field.message.is_some()),
        };
        let classes = CLASSES.get(message.py()).expect("made on import");
        Self::of_class(&classes[class], message, field)
    }
}

#[pymethods]
impl Container {
    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "a field cannot be pickled or copied alone; convert it to a list or dict",
        ))
    }
}

/// Hands the live containers of the `wanted` fields their contents to keep.
#[inline]
pub fn detach(message: &Bound<Message>, wanted: impl Fn(&Field) -> bool) -> PyResult<()> {
    if !Container::any(message) {
        return Ok(());
    }
    for container in Container::all(message) {
        let field = container.get().field;
        if wanted(field) {
            let orphan = Message::wrap(message.py(), detach_field(message.node(), field))?;
            Container::move_to(&container, orphan);
        }
    }
    Ok(())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    let (sequence, mapping) = (
        || {
            Subtype::new()
                .sequence::<Repeated>()
                .unary_method::<Append>()
                .unary_method::<Extend>()
        },
        || {
            Subtype::new()
                .mapping::<Map>()
                .plain_method::<ViewOf<0>>()
                .plain_method::<ViewOf<1>>()
                .plain_method::<ViewOf<2>>()
        },
    );
    let classes = CLASSES.get_or_try_init(py, || {
        PyResult::Ok([
            sequence().build::<ScalarsBase>(py, "RepeatedScalarContainer")?,
            sequence()
                .keyword_method::<Add>()
                .build::<Repeated>(py, "RepeatedCompositeContainer")?,
            mapping().build::<Map>(py, "ScalarMap")?,
            mapping().build::<MessageMapBase>(py, "MessageMap")?,
        ])
    })?;
    // `collections.abc` only re-exports this module, which Python has already loaded.
    let abc = py.import("_collections_abc")?;
    let protocols = [
        ("MutableSequence", "A repeated field of scalars."),
        ("MutableSequence", "A repeated field of messages."),
        ("MutableMapping", "A map field whose values are scalars."),
        ("MutableMapping", "A map field whose values are messages."),
    ];
    for (class, (protocol, doc)) in classes.iter().zip(protocols) {
        let class = class.bind(py);
        class.setattr("__module__", "tfcodec._native")?;
        class.setattr("__doc__", doc)?;
        abc.getattr(protocol)?.call_method1("register", (class,))?;
        module.add(class.name()?, class)?;
    }
    Ok(())
}
