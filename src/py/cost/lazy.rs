//! Results for Python: lists that become objects only as far as they are read, and times.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::cost::{MICROSECOND, Picos};

type Fetch = dyn Fn(Python, usize) -> PyResult<Py<PyAny>> + Send + Sync;

#[pyclass(frozen, sequence, module = "tfcodec._native")]
pub struct LazyList {
    pub len: usize,
    pub fetch: Box<Fetch>,
}

#[pymethods]
impl LazyList {
    fn __len__(&self) -> usize {
        self.len
    }

    fn __getitem__(&self, py: Python, index: usize) -> PyResult<Py<PyAny>> {
        match index < self.len {
            true => (self.fetch)(py, index),
            false => Err(PyIndexError::new_err("index out of range")),
        }
    }
}

/// A [`LazyList`] of `$items`, each of which becomes `$value`: the fields of a named tuple.
macro_rules! lazy {
    ($items:expr, |$item:pat_param| $value:expr) => {{
        let items = $items;
        $crate::py::cost::lazy::LazyList {
            len: items.len(),
            fetch: Box::new(move |py, index| {
                let $item = &items[index];
                pyo3::IntoPyObjectExt::into_py_any($value, py)
            }),
        }
    }};
}
pub(super) use lazy;

#[derive(Clone, Copy)]
pub enum Amount {
    /// In microseconds: an exact `int` if it is whole, and otherwise a `float`.
    Time(Picos),
    Count(i128),
}

impl<'py> IntoPyObject<'py> for Amount {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self {
            Self::Count(count) => count.into_bound_py_any(py),
            Self::Time(time) if time % MICROSECOND == 0 => {
                (time / MICROSECOND).into_bound_py_any(py)
            }
            Self::Time(time) => (time as f64 / MICROSECOND as f64).into_bound_py_any(py),
        }
    }
}
