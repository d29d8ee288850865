//! What repeated fields and maps share: they are live views of one field of a message.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::map::{Map, MessageMapBase};
use super::repeated::{Add, Append, Repeated, ScalarsBase};
use crate::py::ffi::{Class, Gil, Held, Subtype, Unowned};
use crate::py::messages::message::{Live, Message};
use crate::reflect::detach_field;
use crate::schema::{Field, Label};
use crate::tree::Node;

/// A link in the list of a message's live containers.
pub type Containers = Cell<Option<Unowned<Container>>>;

/// The link that leads to the first container that is `wanted`, or else the last link.
#[inline(always)]
fn search<'a>(message: &'a Bound<Message>, wanted: impl Fn(&Field) -> bool) -> &'a Containers {
    let py = message.py();
    let mut link = message.get().containers.get(py);
    while let Some(container) = Unowned::peek(link, py).filter(|it| !wanted(it.field)) {
        link = container.next.get(py);
    }
    link
}

#[pyclass(frozen, subclass, module = "tfcodec")]
pub struct Container {
    owner: Gil<RefCell<Held<Message>>>,
    pub field: &'static Field,
    next: Gil<Containers>,
}

/// For repeated scalars, repeated messages, maps of scalars and maps of messages.
static CLASSES: PyOnceLock<[Class<Container>; 4]> = PyOnceLock::new();

impl Container {
    /// The one container for this field of this message.
    #[inline(never)]
    pub fn of<'py>(
        message: &Bound<'py, Message>,
        field: &'static Field,
    ) -> PyResult<Bound<'py, Self>> {
        let py = message.py();
        let link = search(message, |it| it.id == field.id);
        if let Some(container) = link.get() {
            return Ok(container.upgrade(py));
        }
        let class = match field.label {
            Label::Map => 2 + usize::from(field.map_value().message.is_some()),
            _ => usize::from(field.message.is_some()),
        };
        let class = &CLASSES.get(py).expect("made on import")[class];
        let owner = Gil::new(RefCell::new(Held::new(message.clone())));
        let next = Gil::new(Cell::new(None));
        let container = class.instance(py, Self { owner, field, next })?;
        link.set(Some(Unowned::new(&container)));
        Ok(container)
    }
}

pub trait Attached {
    /// The node that has the field. Python code may change which, so ask again after running any.
    fn node(&self) -> Rc<Node>;
}

impl Attached for Bound<'_, Container> {
    #[inline(always)]
    fn node(&self) -> Rc<Node> {
        self.get()
            .owner
            .get(self.py())
            .borrow()
            .get()
            .node()
            .clone()
    }
}

impl Drop for Container {
    #[inline]
    fn drop(&mut self) {
        let owner = self.owner.get_mut().get_mut().get();
        let link = search(owner, |it| it.id == self.field.id);
        link.set(self.next.get_mut().get());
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
pub fn detach(message: &Bound<Message>, wanted: impl Fn(&Field) -> bool + Copy) -> PyResult<()> {
    let py = message.py();
    while let Some(container) = search(message, wanted).get().map(|it| it.upgrade(py)) {
        let state = container.get();
        let orphan = Message::wrap(py, detach_field(message.node(), state.field))?;
        search(message, |it| it.id == state.field.id).set(state.next.get(py).take());
        orphan
            .get()
            .containers
            .get(py)
            .set(Some(Unowned::new(&container)));
        state.owner.get(py).replace(Held::new(orphan));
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
        },
        || Subtype::new().mapping::<Map>(),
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
