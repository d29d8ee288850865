//! Messages that stay encoded, all in one buffer, until they are read.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyGenericAlias, PyList, PySlice, PyTuple, PyType};

use crate::py::ffi::{Gil, Message};
use crate::reflect::{Draft, Snapshot, list};
use crate::schema::{Field, MessageType};
use crate::tree::Node;
use crate::wire::Span;

/// A sequence of messages, which `extend`, constructors and `write_records` take in bulk.
#[pyclass(frozen, sequence, module = "tfcodec._native")]
pub struct MessageSequence {
    ty: &'static MessageType,
    len: usize,
    contents: Gil<Contents>,
}

struct Contents {
    /// Validated messages, as records of [`list::field`].
    encoded: Span,
    index: OnceCell<Vec<Span>>,
    /// Those that were read. They are kept, as in a list, so that a change to one is not lost.
    live: RefCell<BTreeMap<usize, std::rc::Rc<Node>>>,
}

impl MessageSequence {
    pub fn new(ty: &'static MessageType, len: usize, encoded: Vec<u8>) -> Self {
        let (index, live) = Default::default();
        let contents = Gil::new(Contents {
            encoded: Span::sharing(encoded),
            index,
            live,
        });
        Self { ty, len, contents }
    }

    pub fn ty(&self) -> &'static MessageType {
        self.ty
    }

    /// If `values` is a sequence of the field's type: a message with only that field, to be merged.
    #[inline]
    pub fn for_field(field: &Field, values: &Bound<PyAny>) -> PyResult<Option<Span>> {
        let sequence = values.cast_exact::<Self>().ok().map(Bound::get);
        let sequence = sequence.filter(|sequence| field.message == Some(sequence.ty));
        sequence
            .map(|sequence| sequence.encoded_as(values.py(), field))
            .transpose()
    }

    /// The messages as they are now, as records of `field`.
    pub fn encoded_as(&self, py: Python, field: &Field) -> PyResult<Span> {
        let Contents { encoded, live, .. } = self.contents.get(py);
        let live = live.borrow();
        if field.number == list::field().number && live.is_empty() {
            return Ok(encoded.clone());
        }
        let mut draft = Draft::with_capacity(encoded.len());
        for (position, message) in list::messages(encoded, list::field().number).enumerate() {
            match live.get(&position) {
                Some(node) => draft.bytes(field, &Snapshot::of(node)?.span),
                None => draft.bytes(field, message),
            }
        }
        Ok(Span::sharing(list::finish(draft)?))
    }

    fn item<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, Message>> {
        let Contents {
            encoded,
            index,
            live,
        } = self.contents.get(py);
        let spans = || {
            list::messages(encoded, list::field().number)
                .map(|message| encoded.share(message))
                .collect()
        };
        // A copy, so that a message that is kept does not keep its neighbours.
        let new = || Node::new(self.ty, Span::copy_of(&index.get_or_init(spans)[position]));
        let node = live
            .borrow_mut()
            .entry(position)
            .or_insert_with(new)
            .clone();
        Message::wrap(py, node)
    }

    fn all<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.__getitem__(PySlice::full(py).as_any())?
            .cast_into()
            .map_err(PyErr::from)
    }
}

#[pymethods]
impl MessageSequence {
    fn __len__(&self) -> usize {
        self.len
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = index.py();
        if let Ok(slice) = index.cast::<PySlice>() {
            let (range, items) = (slice.indices(self.len as isize)?, PyList::empty(py));
            for step in 0..range.slicelength as isize {
                py.check_signals()?;
                items.append(self.item(py, (range.start + step * range.step) as usize)?)?;
            }
            return Ok(items.into_any());
        }
        let index: isize = index.extract()?;
        let position = if index < 0 {
            self.len.checked_add_signed(index)
        } else {
            Some(index as usize)
        };
        match position.filter(|position| *position < self.len) {
            Some(position) => self.item(py, position).map(Bound::into_any),
            None => Err(PyIndexError::new_err("index out of range")),
        }
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let builtins = this.py().import("builtins")?;
        let positions = builtins.call_method1("range", (this.get().len,))?;
        builtins.call_method1("map", (this.getattr("__getitem__")?, positions))
    }

    #[pyo3(signature = (*arguments))]
    fn index<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        self.all(arguments.py())?.call_method1("index", arguments)
    }

    #[pyo3(signature = (value, /))]
    fn count(&self, value: &Bound<PyAny>) -> PyResult<usize> {
        self.all(value.py())?.as_sequence().count(value)
    }

    /// Python then asks a sequence or a repeated field on the right to compare itself with a list.
    fn __eq__(&self, other: &Bound<PyAny>) -> PyResult<bool> {
        self.all(other.py())?.eq(other)
    }

    fn __repr__(&self) -> String {
        format!(
            "<sequence of {} {} messages>",
            self.len,
            self.ty.qualified_name()
        )
    }

    /// It comes back as a list.
    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyList>,))> {
        Ok((py.get_type::<PyList>(), (self.all(py)?,)))
    }

    #[classmethod]
    fn __class_getitem__<'py>(
        class: &Bound<'py, PyType>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyGenericAlias>> {
        PyGenericAlias::new(class.py(), class, key)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<MessageSequence>()?;
    let (py, class) = (module.py(), module.py().get_type::<MessageSequence>());
    // `collections.abc` only re-exports this module, which Python has already loaded.
    let protocol = py.import("_collections_abc")?.getattr("Sequence")?;
    protocol.call_method1("register", (class,)).map(drop)
}
