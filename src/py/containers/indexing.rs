//! Reaching the elements of a repeated field: by index, by slice and by value.

use std::iter::empty;

use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySlice};

use super::container::{Attached, Container};
use super::iterate::Cursor;
use super::repeated::Repeated;
use crate::py::ffi;
use crate::py::ffi::Collection;
use crate::py::messages::construct::for_each_item;
use crate::py::messages::convert::{
    element_to_python, scalar_from_python, span_to_python, value_to_python,
};
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::reflect::{Element, Sequence};
use crate::schema::{Field, Kind};
use crate::tree::{Node, Ref};
use crate::wire::Scalar;

type Object<'py> = Bound<'py, PyAny>;

/// Runs `action`, which must run no Python code, on the field as it is now.
#[inline]
pub fn with<R>(this: &Bound<Container>, action: impl FnOnce(Sequence) -> R) -> R {
    let field = this.get().field;
    this.with_node(|node| action(Sequence { node, field }))
}

/// For `lookups`, see [`Node::element`].
#[inline(always)] // "read every node"
pub fn message_at<'py>(
    this: &Bound<'py, Container>,
    index: usize,
    lookups: u8,
) -> PyResult<Option<Object<'py>>> {
    let (py, field) = (this.py(), this.get().field);
    let element = this.with_node(
        #[inline(always)] // "read every node"
        |node| node.element(field, index, lookups, ffi::spares(py)),
    );
    match element {
        Some(node) => Ok(Some(Message::wrap(py, node)?.into_any())),
        None => Ok(None),
    }
}

#[inline(always)] // "read every node"
pub fn scalar_at<'py>(this: &Bound<'py, Container>, index: usize) -> PyResult<Option<Object<'py>>> {
    let (py, node, field) = (this.py(), this.node(), this.get().field);
    Ok(match node.read().get(field) {
        Ref::Numbers(numbers) => match numbers.get(field.kind, index) {
            Some(bits) => Some(value_to_python(py, field, Scalar::Number(bits))?),
            None => None,
        },
        Ref::Texts(texts) => match texts.unindexed(index) {
            Some(text) => Some(value_to_python(py, field, Scalar::Bytes(text))?),
            None => match texts.get(index) {
                Some(span) => Some(span_to_python(py, field, span)?),
                None => None,
            },
        },
        _ => unreachable!("a repeated scalar field"),
    })
}

#[inline(always)] // "slice nodes"
pub fn item<'py>(this: &Bound<'py, Container>, index: usize) -> PyResult<Option<Object<'py>>> {
    match this.get().field.message {
        Some(_) => message_at(this, index, 1),
        None => scalar_at(this, index),
    }
}

/// The elements at these positions, up to the first that does not exist.
fn items<'py>(
    this: &Bound<'py, Container>,
    indices: impl Iterator<Item = usize>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, field) = (this.py(), this.get().field);
    let mut items = Vec::with_capacity(indices.size_hint().0);
    if field.kind.is_number() {
        let node = this.node();
        let body = node.read();
        let Ref::Numbers(numbers) = body.get(field) else {
            unreachable!("a field of numbers")
        };
        for bits in indices.map_while(|index| numbers.get(field.kind, index)) {
            items.push(value_to_python(py, field, Scalar::Number(bits))?);
        }
    } else {
        for item in indices.map_while(|index| item(this, index).transpose()) {
            items.push(item?);
        }
    }
    ffi::new_list(py, &mut items, 0)
}

pub fn list<'py>(this: &Bound<'py, Container>) -> PyResult<Bound<'py, PyList>> {
    items(this, 0..Repeated::len(this))
}

/// What storing `object` stores: for a message, a copy.
#[inline]
pub fn element(field: &Field, object: &Object) -> PyResult<Element> {
    Ok(match field.message {
        Some(ty) => Element::Message(Node::new(ty, serial::copy_of(ty, object)?)),
        None => Element::Scalar(scalar_from_python(field, object)?),
    })
}

pub fn elements(field: &Field, iterable: &Object) -> PyResult<Vec<Element>> {
    let mut elements =
        Vec::with_capacity(iterable.cast_exact::<PyList>().map_or(0, |list| list.len()));
    for_each_item(iterable, |object| {
        element(field, object).map(|new| elements.push(new))
    })?;
    Ok(elements)
}

/// An index as a number. One that no list can reach is clamped, and so stays out of range.
#[inline]
pub fn integer(index: &Object) -> PyResult<i64> {
    if let Some(index) = ffi::exact_i64(index) {
        return Ok(index);
    }
    let index = ffi::index(index)?;
    Ok(ffi::exact_i64(&index).unwrap_or(if index.lt(0)? { i64::MIN } else { i64::MAX }))
}

/// Counts a negative index from the end.
#[inline]
pub fn position(this: &Bound<Container>, index: i64) -> PyResult<usize> {
    let len = Repeated::len(this);
    let position = if index < 0 { index + len as i64 } else { index };
    usize::try_from(position)
        .ok()
        .filter(|position| *position < len)
        .ok_or_else(out_of_range)
}

pub fn clamp(index: i64, len: usize) -> usize {
    (if index < 0 { index + len as i64 } else { index }).clamp(0, len as i64) as usize
}

#[cold]
pub fn out_of_range() -> PyErr {
    PyIndexError::new_err("list index out of range")
}

/// The positions that a slice selects.
struct Stride {
    start: isize,
    step: isize,
    count: usize,
}

impl Stride {
    fn new(this: &Bound<Container>, slice: &Bound<PySlice>) -> PyResult<Self> {
        let len = Repeated::len(this);
        let indices = slice.indices(len as isize)?;
        if Repeated::len(this) != len {
            return Err(PyIndexError::new_err(
                "the field changed size while it was sliced",
            ));
        }
        let (start, step, count) = (indices.start, indices.step, indices.slicelength);
        Ok(Self { start, step, count })
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.count as isize).map(|index| (self.start + index * self.step) as usize)
    }
}

fn set_slice(
    this: &Bound<Container>,
    slice: &Bound<PySlice>,
    value: Option<&Object>,
) -> PyResult<()> {
    let new = value
        .map(|value| elements(this.get().field, value))
        .transpose()?;
    let stride = Stride::new(this, slice)?;
    with(this, |sequence| {
        match new {
            _ if stride.step == 1 => {
                let start = stride.start as usize;
                sequence.splice(
                    start..start + stride.count,
                    new.unwrap_or_default().into_iter(),
                );
            }
            Some(new) if new.len() != stride.count => {
                let (given, count) = (new.len(), stride.count);
                let text = format!("cannot assign {given} values to an extended slice of {count}");
                return Err(PyValueError::new_err(text));
            }
            Some(new) => {
                sequence.node.attach();
                stride
                    .positions()
                    .zip(new)
                    .for_each(|(at, new)| sequence.set(at, new));
            }
            None => {
                let mut kept = vec![true; sequence.count()];
                stride.positions().for_each(|at| kept[at] = false);
                sequence.select((0..kept.len()).filter(|at| kept[*at]));
            }
        }
        Ok(())
    })
}

/// The first position in `range` of an element that equals `value`.
pub fn find(
    this: &Bound<Container>,
    value: &Object,
    range: std::ops::Range<usize>,
) -> PyResult<Option<usize>> {
    let ours = this
        .get()
        .field
        .message
        .and_then(|ty| Message::of_type(value, ty));
    if let Some(wanted) = ours {
        return Ok(with(this, |sequence| sequence.find(wanted.node(), range))?);
    }
    let kind = this.get().field.kind;
    if (kind.is_number() && !matches!(kind, Kind::Float | Kind::Double | Kind::Bool))
        && let Some(integer) = ffi::exact_i64(value)
    {
        let bits = kind.integer(integer.into());
        return Ok(bits.and_then(|bits| with(this, |sequence| sequence.find_number(bits, range))));
    }
    for index in range {
        let Some(element) = with(this, |sequence| sequence.get(index)) else {
            break;
        };
        if element_to_python(this.py(), this.get().field, element)?.eq(value)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

impl Collection for Repeated {
    type State = Container;

    #[inline]
    fn len(this: &Bound<Container>) -> usize {
        with(this, |sequence| sequence.count())
    }

    #[inline]
    fn get<'py>(this: &Bound<'py, Container>, key: &Object<'py>) -> PyResult<Object<'py>> {
        if let Ok(slice) = key.cast_exact::<PySlice>() {
            return items(this, Stride::new(this, slice)?.positions()).map(Bound::into_any);
        }
        let index = integer(key)?;
        let index = if index < 0 {
            position(this, index)?
        } else {
            index as usize
        };
        item(this, index)?.ok_or_else(out_of_range)
    }

    fn set(this: &Bound<Container>, key: &Object, value: Option<&Object>) -> PyResult<()> {
        let field = this.get().field;
        if value.is_some() && field.message.is_some() {
            return Err(PyTypeError::new_err(format!(
                "items of {field} cannot be assigned; use CopyFrom()"
            )));
        }
        if let Ok(slice) = key.cast_exact::<PySlice>() {
            return set_slice(this, slice, value);
        }
        let index = integer(key)?;
        let new = value.map(|value| element(field, value)).transpose()?;
        let at = position(this, index)?;
        with(this, |sequence| match new {
            Some(new) => sequence.set(at, new),
            None => sequence.splice(at..at + 1, empty()),
        });
        Ok(())
    }

    fn contains(this: &Bound<Container>, value: &Object) -> PyResult<bool> {
        Ok(find(this, value, 0..usize::MAX)?.is_some())
    }

    #[inline]
    fn iter<'py>(this: &Bound<'py, Container>) -> PyResult<Object<'py>> {
        Cursor::over_elements(this)
    }
}
