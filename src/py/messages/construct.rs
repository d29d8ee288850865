//! Messages from keyword arguments and dicts.
//!
//! The struct being filled belongs to no node yet, so conversions are free to run Python code,
//! and a failure leaves nothing behind.

use std::rc::Rc;

use pyo3::exceptions::{PyRecursionError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping};

use super::convert::{name_of, scalar_from_python};
use super::field::interned;
use super::sequence::MessageSequence;
use super::serial::copy_of;
use crate::py::containers::array;
use crate::py::errors::wrong_type;
use crate::py::ffi::Arguments;
use crate::reflect::Snapshot;
use crate::schema::{Field, Label, MessageType};
use crate::tree::{Body, Merge, Node};
use crate::wire::{Depth, EncodeError, Scalar, Span};

#[inline]
pub fn construct(
    ty: &'static MessageType,
    keywords: Arguments,
    depth: Depth,
) -> PyResult<Rc<Node>> {
    if let Arguments::None = keywords {
        return Ok(Node::new(ty, Span::EMPTY));
    }
    let mut body = Body::decode(ty, &Span::EMPTY);
    keywords.for_each(|name, value| {
        let field = field_named(ty, name)?;
        if value.is_none() {
            Ok(())
        } else {
            fill(&mut body, field, value, depth)
        }
    })?;
    Ok(Node::from_body(body))
}

#[inline(always)] // "construct"
pub fn field_named(ty: &'static MessageType, name: &Bound<PyAny>) -> PyResult<&'static Field> {
    if let Some(field) = interned(ty, name) {
        return Ok(field);
    }
    ty.field_named(name_of(name)?)
        .ok_or_else(|| no_such(ty, "field", name))
}

#[cold]
pub fn no_such(ty: &MessageType, what: &str, name: &Bound<PyAny>) -> PyErr {
    PyValueError::new_err(format!("{} has no {what} named {name:?}", ty.full_name))
}

#[inline]
fn fill(body: &mut Body, field: &Field, value: &Bound<PyAny>, depth: Depth) -> PyResult<()> {
    match (field.label, field.message) {
        (Label::Map, _) => fill_map(body, field, value, depth),
        (Label::Repeated, Some(ty)) => match MessageSequence::for_field(field, value)? {
            Some(parent) => {
                body.merge(&parent, Merge::Message);
                Ok(())
            }
            None => for_each_item(value, |item| {
                body.list_mut(field).push(child(ty, item, depth)?);
                Ok(())
            }),
        },
        (Label::Repeated, None) => fill_scalars(body, field, value),
        (_, Some(ty)) => {
            let node = child(ty, value, depth)?;
            body.claim(field);
            body.child_mut(field).own(node);
            Ok(())
        }
        (_, None) => scalar_from_python(field, value).map(|scalar| body.set(field, scalar)),
    }
}

fn fill_scalars(body: &mut Body, field: &Field, values: &Bound<PyAny>) -> PyResult<()> {
    if let Some(array) = array::read(field, values)? {
        array::append(body, field, array);
        return Ok(());
    }
    for_each_item(values, |item| {
        scalar_from_python(field, item).map(|scalar| body.push(field, scalar))
    })
}

fn fill_map(body: &mut Body, field: &Field, mapping: &Bound<PyAny>, depth: Depth) -> PyResult<()> {
    let mut insert = |key: &Bound<PyAny>, value: &Bound<PyAny>| {
        let key = scalar_from_python(field.map_key(), key)?;
        let value = match field.map_value().message {
            Some(ty) => Scalar::Bytes(Snapshot::of(&*child(ty, value, depth)?)?.span),
            None => scalar_from_python(field.map_value(), value)?,
        };
        body.map_mut(field)
            .edit(field.message_type())
            .insert(key, value);
        Ok(())
    };
    if let Ok(dict) = mapping.cast_exact::<PyDict>() {
        return Arguments::Dict(dict.as_borrowed()).for_each(insert);
    }
    if mapping.cast::<PyMapping>().is_err() {
        return Err(wrong_type(format_args!("{field} takes a mapping"), mapping));
    }
    for_each_item(
        &mapping.call_method0(intern!(mapping.py(), "items"))?,
        |pair| {
            let (key, value): (Bound<PyAny>, Bound<PyAny>) = pair.extract()?;
            insert(&key, &value)
        },
    )
}

/// A new submessage: a copy of a message, or what a dict describes.
fn child(ty: &'static MessageType, value: &Bound<PyAny>, depth: Depth) -> PyResult<Rc<Node>> {
    let Ok(dict) = value.cast::<PyDict>() else {
        return Ok(Node::new(ty, copy_of(ty, value)?));
    };
    let built = depth.descend(|depth| construct(ty, Arguments::Dict(dict.as_borrowed()), depth));
    built.ok_or_else(|| PyRecursionError::new_err(EncodeError::TooDeep.to_string()))?
}

/// Calls `each` with the items of an iterable.
#[inline]
pub fn for_each_item<'py>(
    iterable: &Bound<'py, PyAny>,
    mut each: impl FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    match iterable.cast_exact::<PyList>() {
        Ok(list) => list.iter().try_for_each(|item| each(&item)),
        Err(_) => iterable.try_iter()?.try_for_each(|item| each(&item?)),
    }
}
