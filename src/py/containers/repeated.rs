//! The methods of repeated fields, which make them mutable sequences.

use std::ffi::CStr;
use std::iter::{empty, once};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyDict, PyList, PySequence};
use pyo3::{IntoPyObjectExt, intern};

use super::array;
use super::container::{Attached, Container};
use super::indexing::{
    clamp, element, elements, find, integer, item, list, out_of_range, position, with,
};
use crate::py::ffi::{Arguments, Collection, KeywordMethod, UnaryMethod};
use crate::py::messages::construct::construct;
use crate::py::messages::convert::element_to_python;
use crate::py::messages::google;
use crate::py::messages::message::Message;
use crate::py::messages::sequence::MessageSequence;
use crate::reflect::{Element, Sequence};
use crate::schema::Kind;
use crate::tree::{Merge, Node};
use crate::wire::{Depth, Span};

type Object<'py> = Bound<'py, PyAny>;

/// The methods of both kinds of repeated field.
#[pyclass(frozen, subclass, extends = Container, module = "tfcodec")]
pub struct Repeated;

#[pymethods]
impl Repeated {
    /// The same as `extend`.
    #[pyo3(name = "MergeFrom", signature = (values, /))]
    fn merge_from(this: &Bound<Self>, values: &Object) -> PyResult<()> {
        extend(this.as_super(), values)
    }

    fn __inplace_concat__<'py>(
        this: Bound<'py, Self>,
        values: &Object,
    ) -> PyResult<Bound<'py, Self>> {
        extend(this.as_super(), values).map(|()| this)
    }

    /// Add a value before `index`. A message is copied.
    #[pyo3(signature = (index, value, /))]
    fn insert(this: &Bound<Self>, index: &Object, value: &Object) -> PyResult<()> {
        let this = this.as_super();
        let (index, element) = (integer(index)?, element(this.get().field, value)?);
        let at = clamp(index, Self::len(this));
        with(this, |sequence| sequence.splice(at..at, once(element)));
        Ok(())
    }

    /// Remove and return the element at `index`, by default the last.
    #[pyo3(signature = (index=None, /), text_signature = "($self, index=-1, /)")]
    fn pop<'py>(this: &Bound<'py, Self>, index: Option<&Object>) -> PyResult<Object<'py>> {
        let this = this.as_super();
        let at = position(this, index.map_or(Ok(-1), integer)?)?;
        let element = with(this, |sequence| sequence.get(at)).ok_or_else(out_of_range)?;
        with(this, |sequence| sequence.splice(at..at + 1, empty()));
        element_to_python(this.py(), this.get().field, element)
    }

    /// Remove the first element that equals `value`.
    #[pyo3(signature = (value, /))]
    fn remove(this: &Bound<Self>, value: &Object) -> PyResult<()> {
        // Comparing may have shortened the list.
        let at = position(
            this.as_super(),
            Self::index(this, value, None, None)? as i64,
        )?;
        with(this.as_super(), |sequence| {
            sequence.splice(at..at + 1, empty())
        });
        Ok(())
    }

    /// The position of the first element that equals `value`.
    #[pyo3(signature = (value, start=None, stop=None, /))]
    fn index(
        this: &Bound<Self>,
        value: &Object,
        start: Option<&Object>,
        stop: Option<&Object>,
    ) -> PyResult<usize> {
        let (start, stop) = (
            start.map_or(Ok(0), integer)?,
            stop.map_or(Ok(i64::MAX), integer)?,
        );
        let (this, len) = (this.as_super(), Self::len(this.as_super()));
        find(this, value, clamp(start, len)..clamp(stop, len))?.ok_or_else(|| {
            PyValueError::new_err(format!("the value is not in {}", this.get().field))
        })
    }

    /// How many elements equal `value`.
    #[pyo3(signature = (value, /))]
    fn count(this: &Bound<Self>, value: &Object) -> PyResult<usize> {
        let (mut count, mut next) = (0, 0);
        while let Some(found) = find(this.as_super(), value, next..usize::MAX)? {
            (count, next) = (count + 1, found + 1);
        }
        Ok(count)
    }

    /// Remove all elements.
    fn clear(this: &Bound<Self>) {
        with(this.as_super(), |sequence| {
            sequence.node.write().clear(sequence.field)
        });
    }

    /// Reverse the elements in place.
    fn reverse(this: &Bound<Self>) {
        with(this.as_super(), |sequence| sequence.reverse());
    }

    /// Sort in place, as `list.sort` does. Held elements stay live.
    #[pyo3(signature = (*, key=None, reverse=None), text_signature = "($self, *, key=None, reverse=False)")]
    fn sort(this: &Bound<Self>, key: Option<&Object>, reverse: Option<&Object>) -> PyResult<()> {
        let this = this.as_super();
        let reverse = reverse.map_or(Ok(false), |flag| flag.is_truthy())?;
        let len = Self::len(this);
        let order = match key
            .is_none()
            .then(|| with(this, |sequence| sequence.sorted_order()))
            .flatten()
        {
            // Equal integers or strings cannot be told apart, so stability is no concern.
            Some(order) if reverse => order.into_iter().rev().collect(),
            Some(order) => order,
            None => order_by(this, key, reverse)?,
        };
        if Self::len(this) != len || order.len() != len {
            return Err(PyValueError::new_err("list modified during sort"));
        }
        if len > 0 {
            with(this, |sequence| sequence.select(order.into_iter()));
        }
        Ok(())
    }

    fn __richcmp__(this: &Bound<Self>, other: &Object, op: CompareOp) -> PyResult<Py<PyAny>> {
        let py = this.py();
        let other = match (op, other.cast::<Self>(), other.cast::<PyList>()) {
            (CompareOp::Eq | CompareOp::Ne, Ok(other), _) => list(other.as_super())?,
            (CompareOp::Eq | CompareOp::Ne, _, Ok(other)) => other.clone(),
            (CompareOp::Eq | CompareOp::Ne, ..) if google::is_repeated_field(other)? => {
                other.cast::<PySequence>()?.to_list()?
            }
            _ => return Ok(py.NotImplemented()),
        };
        let same = Self::len(this.as_super()) == other.len() && list(this.as_super())?.eq(other)?;
        (same == matches!(op, CompareOp::Eq)).into_py_any(py)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        list(this.as_super())?.repr().map(Bound::into_any)
    }

    #[pyo3(signature = (_memo=None, /))]
    fn __deepcopy__<'py>(this: &Bound<'py, Self>, _memo: Option<&Object>) -> PyResult<Object<'py>> {
        let field = this.as_super().get().field;
        let owner = Message::wrap(this.py(), Node::new(field.owner(), Span::EMPTY))?;
        let copy = Container::of(&owner, field)?.into_any();
        extend(copy.cast()?, this).map(|()| copy)
    }
}

/// The positions of the elements, as Python sorts them.
fn order_by(this: &Bound<Container>, key: Option<&Object>, reverse: bool) -> PyResult<Vec<usize>> {
    let py = this.py();
    let keys = PyList::empty(py);
    for index in 0..Repeated::len(this) {
        let Some(item) = item(this, index)? else {
            break;
        };
        keys.append(match key {
            Some(key) => key.call1((item,))?,
            None => item,
        })?;
    }
    let options = PyDict::new(py);
    options.set_item(
        intern!(py, "key"),
        keys.getattr(intern!(py, "__getitem__"))?,
    )?;
    options.set_item(intern!(py, "reverse"), reverse)?;
    let order = PyList::new(py, 0..keys.len())?;
    order.call_method(intern!(py, "sort"), (), Some(&options))?;
    order.iter().map(|position| position.extract()).collect()
}

/// The methods that only repeated scalars have.
#[pyclass(frozen, subclass, extends = Repeated, module = "tfcodec")]
pub struct ScalarsBase;

#[pymethods]
impl ScalarsBase {
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Object<'py>>,
        copy: Option<bool>,
    ) -> PyResult<Object<'py>> {
        let (py, this) = (this.py(), this.as_super().as_super());
        if copy == Some(false) {
            return Err(PyValueError::new_err(
                "a repeated field cannot become an array without a copy",
            ));
        }
        let (node, field) = (&this.node(), this.get().field);
        let array = match field.kind {
            // NumPy's own string types would drop trailing zero bytes.
            Kind::String => py
                .import("numpy")?
                .call_method1("array", (list(this)?, "O"))?,
            _ => array::to_numpy(py, Sequence { node, field })?,
        };
        match dtype {
            Some(dtype) => py.import("numpy")?.call_method1("asarray", (array, dtype)),
            None => Ok(array),
        }
    }
}

/// The method that only repeated messages have.
pub struct Add;

impl KeywordMethod for Add {
    type State = Container;
    const NAME: &CStr = c"add";
    const DOC: &CStr =
        c"add($self, /, **fields)\n--\n\nAppend a new message with these fields, and return it.";

    #[inline]
    fn call<'py>(
        this: &Bound<'py, Container>,
        keywords: Arguments<'_, 'py>,
    ) -> PyResult<Object<'py>> {
        let node = construct(this.get().field.message_type(), keywords, Depth::MAX)?;
        let message = Message::wrap(this.py(), node.clone())?;
        with(this, |sequence| sequence.push(Element::Message(node)));
        Ok(message.into_any())
    }
}

fn extend(this: &Bound<Container>, values: &Object) -> PyResult<()> {
    let field = this.get().field;
    if let Some(numbers) = array::read(field, values)? {
        array::append(&mut this.node().write(), field, numbers);
    } else if let Some(parent) = MessageSequence::for_field(field, values)? {
        this.node().merge(parent, Merge::Message);
    } else {
        let new = elements(field, values)?;
        with(this, |sequence| sequence.extend(new.into_iter()));
    }
    Ok(())
}

pub struct Extend;

impl UnaryMethod for Extend {
    type State = Container;
    const NAME: &CStr = c"extend";
    const DOC: &CStr = c"extend($self, values, /)\n--\n\nAdd all values of an iterable or an array, or none if one is refused.";

    #[inline]
    fn call<'py>(this: &Bound<'py, Container>, values: &Object<'py>) -> PyResult<Object<'py>> {
        extend(this, values).map(|()| this.py().None().into_bound(this.py()))
    }
}

pub struct Append;

impl UnaryMethod for Append {
    type State = Container;
    const NAME: &CStr = c"append";
    const DOC: &CStr = c"append($self, value, /)\n--\n\nAdd a value at the end. A message is copied, and the stored copy is returned.";

    #[inline]
    fn call<'py>(this: &Bound<'py, Container>, value: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, element) = (this.py(), element(this.get().field, value)?);
        let stored = match &element {
            Element::Message(node) => Message::wrap(py, node.clone())?.into_any(),
            Element::Scalar(_) => py.None().into_bound(py),
        };
        with(this, |sequence| sequence.push(element));
        Ok(stored)
    }
}
