//! Iterators over containers, and the views that `keys()`, `values()` and `items()` return.

use std::cell::Cell;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyList;

use super::container::{Attached, Container};
use super::indexing;
use super::map;
use super::map::Map;
use crate::py::ffi::{Class, Collection, Gil, Held, Iterable, Iterate, Subtype};
use crate::py::messages::convert::scalar_to_python;
use crate::tree::Table;

type Object<'py> = Bound<'py, PyAny>;

/// What to give of each entry of a map.
#[derive(Clone, Copy)]
pub enum Part {
    Keys,
    Values,
    Items,
}

/// The position of an iterator that has ended, and stays ended.
const ENDED: usize = usize::MAX;

#[pyclass(frozen, subclass, module = "tfcodec")]
pub struct Cursor {
    container: Gil<Held<Container>>,
    position: Gil<Cell<usize>>,
    /// For a map: what to give, and the table's version at the start.
    part: Part,
    version: u64,
}

/// One class for each [`Iterate`] below, which keeps their loops apart.
static CURSORS: PyOnceLock<[Class<Cursor>; 3]> = PyOnceLock::new();

impl Cursor {
    #[inline]
    fn create<'py>(
        class: usize,
        container: &Bound<'py, Container>,
        part: Part,
        version: u64,
    ) -> PyResult<Object<'py>> {
        let py = container.py();
        let classes = CURSORS.get_or_try_init(py, || {
            PyResult::Ok([
                Subtype::new()
                    .iterator::<Scalars>()
                    .build::<Self>(py, "ScalarIterator")?,
                Subtype::new()
                    .iterator::<Messages>()
                    .build::<Self>(py, "MessageIterator")?,
                Subtype::new()
                    .iterator::<Entries>()
                    .build::<Self>(py, "MapIterator")?,
            ])
        })?;
        let (container, position) = (
            Gil::new(Held::new(container.clone())),
            Gil::new(Cell::new(0)),
        );
        Ok(classes[class]
            .instance(py, || Self {
                container,
                position,
                part,
                version,
            })?
            .into_any())
    }

    #[inline]
    pub fn over_elements<'py>(container: &Bound<'py, Container>) -> PyResult<Object<'py>> {
        Self::create(
            container.get().field.message.is_some().into(),
            container,
            Part::Values,
            0,
        )
    }

    pub fn over_entries<'py>(
        container: &Bound<'py, Container>,
        part: Part,
    ) -> PyResult<Object<'py>> {
        Self::create(2, container, part, map::read(container, Table::version))
    }

    #[inline]
    fn state<'a, 'py>(this: &'a Bound<'py, Self>) -> (&'a Bound<'py, Container>, &'a Cell<usize>) {
        let (py, cursor) = (this.py(), this.get());
        (cursor.container.get(py).bind(py), cursor.position.get(py))
    }
}

/// Iterates over a repeated field, of messages or not.
struct Elements<const MESSAGES: bool>;
type Scalars = Elements<false>;
type Messages = Elements<true>;

impl<const MESSAGES: bool> Iterate for Elements<MESSAGES> {
    type State = Cursor;

    #[inline(always)] // "read every node"
    fn next<'py>(this: &Bound<'py, Cursor>) -> PyResult<Option<Object<'py>>> {
        let (container, position) = Cursor::state(this);
        let index = position.get();
        let item = match MESSAGES {
            true => indexing::message_at(container, index, 0)?,
            false => indexing::scalar_at(container, index)?,
        };
        position.set(if item.is_some() { index + 1 } else { ENDED });
        Ok(item)
    }
}

struct Entries;

impl Iterate for Entries {
    type State = Cursor;

    #[inline(always)] // "read every node"
    fn next<'py>(this: &Bound<'py, Cursor>) -> PyResult<Option<Object<'py>>> {
        let (py, part, (container, position)) = (this.py(), this.get().part, Cursor::state(this));
        let (node, field) = (container.node(), container.get().field);
        let body = node.read();
        let table = body.map(field).table(field.message_type());
        let next = match position.get() {
            ENDED => None,
            _ if table.version() != this.get().version => {
                return Err(PyRuntimeError::new_err("map changed size during iteration"));
            }
            start => table.entries_from(start).next(),
        };
        position.set(next.map_or(ENDED, |(at, _)| at + 1));
        let Some((at, entry)) = next else {
            return Ok(None);
        };
        let key = match part {
            Part::Values => None,
            _ => Some(scalar_to_python(py, field.map_key(), &entry.key)?),
        };
        drop(body);
        Ok(Some(match (key, part) {
            (Some(key), Part::Keys) => key,
            (Some(key), _) => (key, map::value(container, at)?)
                .into_pyobject(py)?
                .into_any(),
            (None, _) => map::value(container, at)?,
        }))
    }
}

#[pyclass(frozen, subclass, module = "tfcodec")]
pub struct MapView {
    container: Gil<Held<Container>>,
    part: Part,
}

impl MapView {
    pub fn create<'py>(container: &Bound<'py, Container>, part: Part) -> PyResult<Object<'py>> {
        static CLASSES: [PyOnceLock<Class<MapView>>; 3] = [const { PyOnceLock::new() }; 3];
        let py = container.py();
        let class = CLASSES[part as usize].get_or_try_init(py, || Self::class(py, part))?;
        let container = Gil::new(Held::new(container.clone()));
        class
            .instance(py, || Self { container, part })
            .map(Bound::into_any)
    }

    /// Keys and items borrow their set operations from the abstract class.
    fn class(py: Python, part: Part) -> PyResult<Class<Self>> {
        let name = ["KeysView", "ValuesView", "ItemsView"][part as usize];
        let class = Subtype::new().iterable().build::<Self>(py, name)?;
        let abstract_class = py.import("_collections_abc")?.getattr(name)?;
        abstract_class.call_method1("register", (class.bind(py),))?;
        if !matches!(part, Part::Values) {
            let operators = "le lt gt ge eq and rand or ror sub rsub xor rxor hash".split(' ');
            let methods = operators.map(|operator| format!("__{operator}__"));
            for method in methods.chain(["isdisjoint", "_from_iterable"].map(String::from)) {
                class
                    .bind(py)
                    .setattr(&method, abstract_class.getattr(&method)?)?;
            }
        }
        Ok(class)
    }
}

impl Iterable for MapView {
    #[inline]
    fn iter<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        let (py, view) = (this.py(), this.get());
        Cursor::over_entries(view.container.get(py).bind(py), view.part)
    }
}

#[pymethods]
impl MapView {
    fn __len__(&self, py: Python) -> usize {
        Map::len(self.container.get(py).bind(py))
    }

    fn __contains__(&self, item: &Object) -> PyResult<bool> {
        let py = item.py();
        let map = self.container.get(py).bind(py);
        match (self.part, item.extract::<(Object, Object)>()) {
            (Part::Keys, _) => Map::contains(map, item),
            (Part::Values, _) => Cursor::over_entries(map, Part::Values)?.contains(item),
            (Part::Items, Ok((key, value))) => {
                Ok(Map::contains(map, &key)? && map.get_item(key)?.eq(value)?)
            }
            (Part::Items, Err(_)) => Ok(false),
        }
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        let items = this.py().get_type::<PyList>().call1((this,))?;
        Ok(format!("{}({})", this.get_type().name()?, items.repr()?))
    }
}
