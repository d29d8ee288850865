//! Map fields as mutable mappings.

use std::ffi::CStr;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyNotImplementedError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyDict, PyMapping, PyTuple, PyType};

use super::container::{Attached, Container};
use super::iterate::{Cursor, MapView, Part};
use crate::py::errors::wrong_type;
use crate::py::ffi::{Arguments, Collection, PlainMethod, spares};
use crate::py::messages::classes::class_of;
use crate::py::messages::convert::{key_from_python, scalar_from_python, scalar_to_python};
use crate::py::messages::message::Message;
use crate::py::messages::serial::copy_of;
use crate::schema::Field;
use crate::tree::Table;
use crate::wire::Scalar;

type Object<'py> = Bound<'py, PyAny>;

/// Runs `action`, which must run no Python code, on the entries as they are now.
#[inline(always)] // "large map to dict"
pub fn read<R>(this: &Bound<Container>, action: impl FnOnce(&Table) -> R) -> R {
    let field = this.get().field;
    this.with_node(|node| action(node.read().map(field).table(field.message_type())))
}

#[inline]
fn write<R>(this: &Bound<Container>, action: impl FnOnce(&mut Table) -> R) -> R {
    let field = this.get().field;
    action(
        this.node()
            .write()
            .map_mut(field)
            .edit(field.message_type()),
    )
}

/// Runs Python code only once it has a hold on the value.
#[inline(always)] // "visit every attribute"
pub fn value<'py>(this: &Bound<'py, Container>, position: usize) -> PyResult<Object<'py>> {
    let (py, field) = (this.py(), this.get().field);
    if field.map_value().message.is_some() {
        let node = this.node().map_value(field, position, spares(py));
        return Message::wrap(py, node).map(Bound::into_any);
    }
    read(this, |table| {
        scalar_to_python(py, field.map_value(), &table.entry(position).value)
    })
}

#[inline]
fn find(this: &Bound<Container>, key: &Object) -> PyResult<Option<usize>> {
    let key = key_from_python(this.get().field.map_key(), key)?;
    Ok(read(this, |table| table.find(key)))
}

/// Makes the class of the map's values, after which [`value`] runs no Python code.
fn ready(this: &Bound<Container>) -> PyResult<()> {
    this.get()
        .field
        .map_value()
        .message
        .map_or(Ok(()), |ty| class_of(this.py(), ty).map(drop))
}

/// Removes an entry, and gives its value, which must have been made [`ready`] for.
fn take<'py>(this: &Bound<'py, Container>, position: usize) -> PyResult<Object<'py>> {
    let value = value(this, position)?;
    write(this, |table| table.remove(position));
    Ok(value)
}

fn dict<'py>(this: &Bound<'py, Container>) -> PyResult<Bound<'py, PyDict>> {
    PyDict::from_sequence(&Cursor::over_entries(this, Part::Items)?)
}

/// Sets all entries of a dict, or none if one is refused. Messages are copied.
fn insert_all(this: &Bound<Container>, entries: &Bound<PyDict>) -> PyResult<()> {
    let (key_field, value_field) = (this.get().field.map_key(), this.get().field.map_value());
    let mut new = Vec::with_capacity(entries.len());
    Arguments::Dict(entries.as_borrowed()).for_each(|key, value| {
        let value = match value_field.message {
            Some(ty) => Scalar::Bytes(copy_of(ty, value)?),
            None => scalar_from_python(value_field, value)?,
        };
        scalar_from_python(key_field, key).map(|key| new.push((key, value)))
    })?;
    write(this, |table| {
        new.into_iter()
            .for_each(|(key, value)| _ = table.insert(key, value))
    });
    Ok(())
}

fn refuse_assignment(field: &Field) -> PyResult<()> {
    match field.map_value().message {
        Some(_) => Err(PyValueError::new_err(format!(
            "values of {field} cannot be assigned; use map[key].CopyFrom()"
        ))),
        None => Ok(()),
    }
}

fn missing(key: &Object) -> PyErr {
    PyKeyError::new_err((key.clone().unbind(),))
}

/// The methods of both kinds of map.
#[pyclass(frozen, subclass, extends = Container, module = "tfcodec")]
pub struct Map;

impl Collection for Map {
    type State = Container;

    #[inline]
    fn len(this: &Bound<Container>) -> usize {
        read(this, Table::len)
    }

    /// Inserts a missing key, as google.protobuf does.
    #[inline(always)] // "visit every attribute"
    fn get<'py>(this: &Bound<'py, Container>, key: &Object<'py>) -> PyResult<Object<'py>> {
        let field = this.get().field;
        let key = key_from_python(field.map_key(), key)?;
        let insert = || {
            write(this, |table| {
                table.insert(key.copied(), Scalar::zero(field.map_value().kind))
            })
        };
        value(
            this,
            read(this, |table| table.find(key)).unwrap_or_else(insert),
        )
    }

    fn set(this: &Bound<Container>, key: &Object, value: Option<&Object>) -> PyResult<()> {
        let field = this.get().field;
        let Some(value) = value else {
            let (wanted, ty) = (key_from_python(field.map_key(), key)?, field.message_type());
            let node = this.node();
            let location = node.read().map(field).locate(ty, wanted);
            let location = location.ok_or_else(|| missing(key))?;
            node.write().map_mut(field).remove(ty, location);
            return Ok(());
        };
        refuse_assignment(field)?;
        let (key, value) = (
            scalar_from_python(field.map_key(), key)?,
            scalar_from_python(field.map_value(), value)?,
        );
        write(this, |table| table.insert(key, value));
        Ok(())
    }

    #[inline]
    fn contains(this: &Bound<Container>, key: &Object) -> PyResult<bool> {
        let (py, field) = (this.py(), this.get().field);
        match key_from_python(field.map_key(), key) {
            Ok(key) => Ok((this.node().read().map(field)).contains(field.message_type(), key)),
            Err(error) if error.is_instance_of::<PyTypeError>(py) => Ok(false),
            Err(error) if error.is_instance_of::<PyValueError>(py) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn iter<'py>(this: &Bound<'py, Container>) -> PyResult<Object<'py>> {
        Cursor::over_entries(this, Part::Keys)
    }
}

#[pymethods]
impl Map {
    /// The value of `key`, or `default`. Unlike indexing, this inserts nothing.
    #[pyo3(name = "get", signature = (key, default=None))]
    fn lookup<'py>(
        this: &Bound<'py, Self>,
        key: &Object,
        default: Option<Object<'py>>,
    ) -> PyResult<Option<Object<'py>>> {
        match find(this.as_super(), key)? {
            Some(position) => value(this.as_super(), position).map(Some),
            None => Ok(default),
        }
    }

    /// Remove `key` and return its value. If it is missing, return the default or raise KeyError.
    #[pyo3(signature = (key, /, *default))]
    fn pop<'py>(
        this: &Bound<'py, Self>,
        key: &Object,
        default: &Bound<'py, PyTuple>,
    ) -> PyResult<Object<'py>> {
        if default.len() > 1 {
            return Err(PyTypeError::new_err("pop() takes at most 2 arguments"));
        }
        ready(this.as_super())?;
        match find(this.as_super(), key)? {
            Some(position) => take(this.as_super(), position),
            None => default.iter().next().ok_or_else(|| missing(key)),
        }
    }

    /// Remove and return the last (key, value) pair.
    fn popitem<'py>(this: &Bound<'py, Self>) -> PyResult<(Object<'py>, Object<'py>)> {
        let this = this.as_super();
        ready(this)?;
        let last = read(this, |table| {
            table
                .entries_from(0)
                .next_back()
                .map(|last| (last.0, last.1.key.clone()))
        });
        let (position, key) = last.ok_or_else(|| PyKeyError::new_err("the map is empty"))?;
        Ok((
            scalar_to_python(this.py(), this.get().field.map_key(), &key)?,
            take(this, position)?,
        ))
    }

    /// Set `key` to `default` unless it is there, and return its value.
    #[pyo3(signature = (key, default=None))]
    fn setdefault<'py>(
        this: &Bound<'py, Self>,
        key: &Object<'py>,
        default: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let this = this.as_super();
        if this.get().field.map_value().message.is_some() {
            return Err(PyNotImplementedError::new_err(
                "a message cannot be assigned; use map[key]",
            ));
        }
        let default = default.ok_or_else(|| PyValueError::new_err("setdefault() needs a value"))?;
        if find(this, key)?.is_none() {
            Self::set(this, key, Some(default))?;
        }
        <Self as Collection>::get(this, key)
    }

    /// Set entries as `dict.update` does: all of them, or none if one is refused.
    #[pyo3(signature = (*other, **entries))]
    fn update(
        this: &Bound<Self>,
        other: &Bound<PyTuple>,
        entries: Option<&Bound<PyDict>>,
    ) -> PyResult<()> {
        let entries = this
            .py()
            .get_type::<PyDict>()
            .call(other, entries)?
            .cast_into::<PyDict>()?;
        if entries.is_empty() {
            return Ok(());
        }
        refuse_assignment(this.as_super().get().field)?;
        insert_all(this.as_super(), &entries)
    }

    /// Copy the entries of another map. The value of a shared key is replaced, not merged.
    #[pyo3(name = "MergeFrom", signature = (other, /))]
    fn merge_from(this: &Bound<Self>, other: &Object) -> PyResult<()> {
        let entries = PyDict::new(this.py());
        entries.update(
            other
                .cast()
                .map_err(|_| wrong_type("expected a mapping", other))?,
        )?;
        insert_all(this.as_super(), &entries)
    }

    /// Remove all entries.
    fn clear(this: &Bound<Self>) {
        write(this.as_super(), Table::clear);
    }

    /// The message class of the map's entries.
    #[pyo3(name = "GetEntryClass")]
    fn entry_class<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyType>> {
        Ok(
            class_of(this.py(), this.as_super().get().field.message_type())?
                .bind(this.py())
                .clone(),
        )
    }

    fn __richcmp__(this: &Bound<Self>, other: &Object, op: CompareOp) -> PyResult<Py<PyAny>> {
        let py = this.py();
        let (Ok(other), CompareOp::Eq | CompareOp::Ne) = (other.cast::<PyMapping>(), op) else {
            return Ok(py.NotImplemented());
        };
        let theirs = PyDict::from_sequence(&other.call_method0("items")?)?;
        (dict(this.as_super())?.eq(theirs)? == matches!(op, CompareOp::Eq)).into_py_any(py)
    }

    fn __hash__(this: &Bound<Self>) -> usize {
        this.as_ptr().addr() >> 4
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        dict(this.as_super())?.repr().map(Bound::into_any)
    }
}

/// The method that gives a view of a [`Part`] of each entry.
pub struct ViewOf<const PART: usize>;

impl<const PART: usize> PlainMethod for ViewOf<PART> {
    type State = Container;
    const NAME: &CStr = [c"keys", c"values", c"items"][PART];
    const DOC: &CStr = [
        c"keys($self, /)\n--\n\nA live view of the keys, in wire and insertion order.",
        c"values($self, /)\n--\n\nA live view of the values.",
        c"items($self, /)\n--\n\nA live view of the (key, value) pairs.",
    ][PART];

    #[inline]
    fn call<'py>(this: &Bound<'py, Container>) -> PyResult<Object<'py>> {
        MapView::create(this, [Part::Keys, Part::Values, Part::Items][PART])
    }
}

/// The method that only maps of messages have.
#[pyclass(frozen, subclass, extends = Map, module = "tfcodec")]
pub struct MessageMapBase;

#[pymethods]
impl MessageMapBase {
    /// The value of `key`, which is added if it is missing; the same as indexing.
    fn get_or_create<'py>(this: &Bound<'py, Self>, key: &Object<'py>) -> PyResult<Object<'py>> {
        <Map as Collection>::get(this.as_super().as_super(), key)
    }
}
