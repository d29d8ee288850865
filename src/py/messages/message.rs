//! The base class of all messages.

use std::ffi::CStr;
use std::rc::Rc;

use pyo3::exceptions::PyNotImplementedError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyMemoryView, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};

use super::classes::{class_of, descriptor_of, type_of};
use super::construct::{construct, field_named, no_such};
use super::convert::name_of;
use super::serial;
use super::serial::{ANY_DEPTH, copy_of, options, validated};
use super::{classes, delimited, describe, field, google, presence};
use crate::py::containers::container;
use crate::py::errors::wrong_type;
use crate::py::ffi;
use crate::py::ffi::{Arguments, Constructor, Gil, SharedBytes, UnaryMethod};
pub use crate::py::ffi::{Live, Message};
use crate::reflect::{discard_unknown, equal, overwrite};
use crate::schema::{Field, Kind, Label, MessageType};
use crate::tree::{Merge, Node, Options};
use crate::wire::reader::Reader;
use crate::wire::{DEFAULT_DEPTH, Depth, MAX_FIELD_SIZE, Scalar, Span, Writer};

impl Message {
    /// The one object that stands for `node`. Runs Python code on the first use of its type.
    #[inline(always)] // "read every node"
    pub fn wrap(py: Python<'_>, node: Rc<Node>) -> PyResult<Bound<'_, Self>> {
        class_of(py, node.ty())?.message(py, node)
    }

    /// `object`, if it is a message of type `ty`.
    #[inline]
    pub fn of_type<'a, 'py>(
        object: &'a Bound<'py, PyAny>,
        ty: &MessageType,
    ) -> Option<&'a Bound<'py, Self>> {
        let message = classes::made(object.py(), ty)?.cast(object)?;
        // Assigning `__class__` changes the class, but not the contents.
        (message.node().ty() == ty).then_some(message)
    }

    /// Replaces the contents with validated bytes. Children and containers keep the old ones.
    pub fn replace(this: &Bound<Self>, span: Span) -> PyResult<()> {
        container::detach(this, |_| true)?;
        this.node().replace(span);
        Ok(())
    }
}

#[inline]
fn parsed(ty: &'static MessageType, data: &Bound<PyAny>, options: Options) -> PyResult<Span> {
    validated(data.py(), ty, serial::input(data)?, options)
}

fn bytes_field(ty: &'static MessageType, name: &Bound<PyAny>) -> PyResult<&'static Field> {
    Some(field_named(ty, name)?)
        .filter(|field| field.kind == Kind::Bytes && field.label != Label::Repeated)
        .ok_or_else(|| no_such(ty, "bytes field", name))
}

/// [`Message::CopyFrom`] without PyO3's wrapper, as loops call it for each element.
pub struct CopyFrom;

impl UnaryMethod for CopyFrom {
    type State = Message;
    const NAME: &CStr = c"CopyFrom";
    const DOC: &CStr = c"CopyFrom($self, other, /)\n--\n\nReplace the contents with a copy of `other`, a tfcodec or Google message of this type.";

    #[inline]
    fn call<'py>(
        this: &Bound<'py, Message>,
        other: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Message::CopyFrom(this, other).map(|()| this.py().None().into_bound(this.py()))
    }
}

impl Constructor for Message {
    #[inline]
    fn construct<'py>(
        class: &Bound<'py, PyType>,
        keywords: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Self::wrap(
            class.py(),
            construct(type_of(class)?, keywords, Depth::MAX)?,
        )
        .map(Bound::into_any)
    }
}

#[pymethods]
#[expect(non_snake_case, reason = "the names are those of google.protobuf")]
impl Message {
    /// Parse a new message from any buffer of bytes.
    ///
    /// The whole input is validated here, so no later read can fail. `max_depth` limits nesting.
    /// `threads` limits the threads that validate a large input; by default, one for each core.
    #[classmethod]
    #[pyo3(signature = (data, *, max_depth=DEFAULT_DEPTH.into(), threads=None))]
    fn FromString<'py>(
        class: &Bound<'py, PyType>,
        data: &Bound<PyAny>,
        max_depth: i64,
        threads: Option<i64>,
    ) -> PyResult<Bound<'py, Self>> {
        let ty = type_of(class)?;
        Self::wrap(
            class.py(),
            Node::new(ty, parsed(ty, data, options(max_depth, threads)?)?),
        )
    }

    /// Replace the contents with `data`, parsed as by `FromString`. Return its size.
    #[pyo3(signature = (data, *, max_depth=DEFAULT_DEPTH.into(), threads=None))]
    fn ParseFromString(
        this: &Bound<Self>,
        data: &Bound<PyAny>,
        max_depth: i64,
        threads: Option<i64>,
    ) -> PyResult<usize> {
        let span = parsed(this.node().ty(), data, options(max_depth, threads)?)?;
        let size = span.len();
        Self::replace(this, span).map(|()| size)
    }

    /// Merge `data`, parsed as by `FromString`, into this message. Return its size.
    #[pyo3(signature = (data, *, max_depth=DEFAULT_DEPTH.into(), threads=None))]
    fn MergeFromString(
        this: &Bound<Self>,
        data: &Bound<PyAny>,
        max_depth: i64,
        threads: Option<i64>,
    ) -> PyResult<usize> {
        let span = parsed(this.node().ty(), data, options(max_depth, threads)?)?;
        let size = span.len();
        this.node().merge(span, Merge::Records);
        Ok(size)
    }

    /// Read the next length-prefixed message from a binary stream, or None at its end.
    #[classmethod]
    #[pyo3(signature = (stream, *, max_depth=DEFAULT_DEPTH.into(), max_size=MAX_FIELD_SIZE))]
    fn parse_delimited<'py>(
        class: &Bound<'py, PyType>,
        stream: &Bound<PyAny>,
        max_depth: i64,
        max_size: usize,
    ) -> PyResult<Option<Bound<'py, Self>>> {
        let (py, ty, options) = (class.py(), type_of(class)?, options(max_depth, None)?);
        let wrap = |span| Self::wrap(py, Node::new(ty, validated(py, ty, span, options)?));
        delimited::read_within(stream, max_size)?
            .map(wrap)
            .transpose()
    }

    /// Write this message to a binary stream after its length, as Java's `writeDelimitedTo` does.
    fn write_delimited(this: &Bound<Self>, stream: &Bound<PyAny>) -> PyResult<()> {
        delimited::write_message(this.node(), stream)
    }

    /// The binary encoding. What was parsed and not changed is copied as it came.
    ///
    /// With `deterministic`, everything is encoded afresh, to the same bytes as google.protobuf's.
    #[pyo3(signature = (*, deterministic=None))]
    fn SerializeToString<'py>(
        this: &Bound<'py, Self>,
        deterministic: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        serial::serialize(
            this.py(),
            this.node(),
            deterministic.map_or(Ok(false), |flag| flag.is_truthy())?,
        )
    }

    /// The same as `SerializeToString`, as no field is required.
    #[pyo3(signature = (*, deterministic=None))]
    fn SerializePartialToString<'py>(
        this: &Bound<'py, Self>,
        deterministic: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        Self::SerializeToString(this, deterministic)
    }

    /// The length of `SerializeToString()`.
    fn ByteSize(this: &Bound<Self>) -> PyResult<usize> {
        if let Some(span) = this.node().source() {
            return Ok(span.len());
        }
        Ok(Writer::with(false, |writer| {
            this.node().encode(writer);
            writer.size()
        })?)
    }

    /// Replace the contents with a copy of `other`, a tfcodec or Google message of this type.
    #[pyo3(signature = (other, /))]
    fn CopyFrom(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<()> {
        if this.is(other) {
            return Ok(());
        }
        let span = copy_of(this.node().ty(), other)?;
        // Handles on unset fields have nothing to keep, and stay attached.
        container::detach(this, |field| this.node().read().has(field))?;
        overwrite(this.node(), span);
        Ok(())
    }

    /// Merge `other`, a tfcodec or Google message of this type, into this one.
    fn MergeFrom(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<()> {
        this.node()
            .merge(copy_of(this.node().ty(), other)?, Merge::Message);
        Ok(())
    }

    /// Reset every field.
    fn Clear(this: &Bound<Self>) -> PyResult<()> {
        Self::replace(this, Span::EMPTY)
    }

    /// Reset one field, or the member of a oneof that is set.
    fn ClearField(this: &Bound<Self>, field_name: &Bound<PyAny>) -> PyResult<()> {
        let node = this.node();
        let field = match node.ty().oneof_named(name_of(field_name)?) {
            Some(oneof) => node.read().which(oneof),
            None => Some(field_named(node.ty(), field_name)?),
        };
        node.attach();
        if let Some(field) = field {
            container::detach(this, |held| held.id == field.id)?;
            node.write().clear(field);
        }
        Ok(())
    }

    /// Whether a field with presence, or any member of a oneof, is set.
    #[pyo3(signature = (field_name, /))]
    fn HasField(this: &Bound<Self>, field_name: &Bound<PyAny>) -> PyResult<bool> {
        presence::has_field(this, field_name)
    }

    /// The name of the member of a oneof that is set, or None.
    #[pyo3(signature = (oneof_group, /))]
    fn WhichOneof<'py>(
        this: &Bound<'py, Self>,
        oneof_group: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        presence::WhichOneof::call(this, oneof_group)
    }

    /// A (descriptor, value) pair for each field that is present, in order of number.
    fn ListFields<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyList>> {
        let py = this.py();
        let fields: smallvec::SmallVec<[_; 16]> = this.node().read().present().collect();
        let pairs = PyList::empty(py);
        for field in fields {
            pairs.append((descriptor_of(py, field)?, field::get(this, field)?))?;
        }
        Ok(pairs)
    }

    /// Mark this submessage as present in its parent.
    fn SetInParent(this: &Bound<Self>) {
        this.node().attach();
    }

    /// Remove the fields that the schema does not declare, at every depth.
    fn DiscardUnknownFields(this: &Bound<Self>) -> PyResult<()> {
        discard_unknown(this.node())?;
        this.node().attach();
        Ok(())
    }

    /// True, as no field is required.
    #[pyo3(signature = (errors=None))]
    #[expect(unused_variables)]
    fn IsInitialized(&self, errors: Option<&Bound<PyAny>>) -> bool {
        true
    }

    /// An empty list, as no field is required.
    fn FindInitializationErrors(&self) -> Vec<String> {
        Vec::new()
    }

    /// Not implemented, as in google.protobuf: use `tfcodec.unknown_fields.UnknownFieldSet`.
    fn UnknownFields(&self) -> PyResult<()> {
        Err(PyNotImplementedError::new_err(
            "use tfcodec.unknown_fields.UnknownFieldSet(message)",
        ))
    }

    fn _unknown_fields<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyList>> {
        let unknown = this.node().read().unknown.clone();
        describe::unknown_fields(this.py(), &mut Reader::new(&unknown), Depth::MAX)
    }

    /// A read-only view of a bytes field, without a copy.
    fn _buffer<'py>(
        this: &Bound<'py, Self>,
        field_name: &Bound<PyAny>,
    ) -> PyResult<Bound<'py, PyMemoryView>> {
        let field = bytes_field(this.node().ty(), field_name)?;
        let Scalar::Bytes(span) = this.node().read().scalar(field) else {
            unreachable!("a bytes field")
        };
        PyMemoryView::from(Bound::new(this.py(), SharedBytes(Gil::new(span)))?.as_any())
    }

    /// Set a bytes field to a copy of a one-dimensional buffer, without making `bytes` of it.
    fn _set_buffer(
        this: &Bound<Self>,
        field_name: &Bound<PyAny>,
        data: &Bound<PyAny>,
    ) -> PyResult<()> {
        let field = bytes_field(this.node().ty(), field_name)?;
        let bytes = ffi::buffer_of(data).and_then(|buffer| ffi::gather(&buffer));
        let bytes = bytes.ok_or_else(|| wrong_type("expected a one-dimensional buffer", data))?;
        this.node()
            .write()
            .set(field, Scalar::Bytes(Span::sharing(bytes)));
        Ok(())
    }

    /// Read-only, since the class of a message must match its contents.
    #[getter(__class__)]
    fn class<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyType> {
        this.get_type()
    }

    fn __contains__(this: &Bound<Self>, field_name: &Bound<PyAny>) -> PyResult<bool> {
        Self::HasField(this, field_name)
    }

    fn __richcmp__(this: &Bound<Self>, other: &Bound<PyAny>, op: CompareOp) -> PyResult<Py<PyAny>> {
        let py = this.py();
        let ty = this.node().ty();
        let theirs = match (op, other.cast::<Self>()) {
            (CompareOp::Eq | CompareOp::Ne, Ok(other)) => Some(other.node().clone()),
            (CompareOp::Eq | CompareOp::Ne, Err(_)) => {
                google::contents(ty, other)?.map(|span| Node::new(ty, span))
            }
            _ => None,
        };
        let Some(theirs) = theirs else {
            return Ok(py.NotImplemented());
        };
        let same = this.is(other) || equal(this.node(), &theirs)?;
        PyBool::new(py, same == matches!(op, CompareOp::Eq)).into_py_any(py)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        crate::py::formats::text::to_text(this, &Default::default(), true)
    }

    fn __copy__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let ty = this.node().ty();
        Self::wrap(this.py(), Node::new(ty, copy_of(ty, this)?))
    }

    #[pyo3(signature = (_memo=None, /))]
    fn __deepcopy__<'py>(
        this: &Bound<'py, Self>,
        _memo: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, Self>> {
        Self::__copy__(this)
    }

    fn __getstate__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let state = PyDict::new(this.py());
        state.set_item(
            intern!(this.py(), "serialized"),
            serial::serialize(this.py(), this.node(), false)?,
        )?;
        Ok(state)
    }

    fn __setstate__(this: &Bound<Self>, state: &Bound<PyAny>) -> PyResult<()> {
        let data = state.get_item(intern!(this.py(), "serialized"))?;
        Self::replace(this, parsed(this.node().ty(), &data, ANY_DEPTH)?)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let empty = EMPTY.import(this.py(), "tfcodec._native", "empty_message")?;
        (
            empty,
            (this.node().ty().full_name,),
            Self::__getstate__(this)?,
        )
            .into_pyobject(this.py())
    }
}
