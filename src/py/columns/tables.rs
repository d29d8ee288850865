//! Record batches for Python: through the Arrow PyCapsule interface, as arrays and as lists.
//!
//! A capsule owns its C struct. A consumer moves the struct out and marks it released; otherwise
//! the capsule's destructor drops it, which releases it. So none of this needs `unsafe`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyCapsule, PyList};

use crate::cost::{FileError, Scan};
use crate::py::cost::analysis::file_error;

type Capsule<'py> = PyResult<Bound<'py, PyCapsule>>;
type Bytes<'py> = Bound<'py, PyByteArray>;

fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> Capsule<'py> {
    let schema = FFI_ArrowSchema::try_from(schema).expect("types that Arrow's C interface has");
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

fn stream_capsule(
    py: Python<'_>,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> Capsule<'_> {
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

#[pyclass(frozen, module = "tfcodec._native")]
pub struct ArrowTable(pub RecordBatch);

#[pymethods]
impl ArrowTable {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    /// Each column's name, and whether it holds numbers or booleans.
    fn columns(&self) -> Vec<(&str, bool)> {
        let is_number = |ty: &DataType| ty.is_integer() || *ty == DataType::Boolean;
        let fields = self.0.schema_ref().fields().iter();
        fields
            .map(|it| (&**it.name(), is_number(it.data_type())))
            .collect()
    }

    fn schema<'py>(&self, py: Python<'py>) -> Capsule<'py> {
        schema_capsule(py, self.0.schema_ref())
    }

    fn stream<'py>(&self, py: Python<'py>) -> Capsule<'py> {
        stream_capsule(py, self.0.schema(), [Ok(self.0.clone())].into_iter())
    }

    /// The first `limit` values of a column.
    fn values<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        limit: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        to_list(py, self.column(name)?, 0..limit.min(self.0.num_rows()))
    }

    /// A numeric column's NumPy type, a copy of its values, and a byte for each that is null.
    fn numbers<'py>(
        &self,
        py: Python<'py>,
        name: &str,
    ) -> PyResult<(&'static str, Bytes<'py>, Option<Bytes<'py>>)> {
        let column = self.column(name)?;
        let flags = |flags: &mut dyn Iterator<Item = bool>| {
            PyByteArray::new(py, &flags.map(u8::from).collect::<Vec<_>>())
        };
        let copy = |values: &[u8]| PyByteArray::new(py, values);
        let (dtype, values) = match column.data_type() {
            DataType::Int32 => (
                "i4",
                copy(column.as_primitive::<Int32Type>().values().inner()),
            ),
            DataType::Int64 => (
                "i8",
                copy(column.as_primitive::<Int64Type>().values().inner()),
            ),
            DataType::Boolean => ("?", flags(&mut column.as_boolean().values().iter())),
            _ => {
                let text = format!("{name:?} is no numeric column; use to_list");
                return Err(PyValueError::new_err(text));
            }
        };
        let nulls = column.nulls().filter(|it| it.null_count() > 0);
        Ok((
            dtype,
            values,
            nulls.map(|it| flags(&mut it.iter().map(|valid| !valid))),
        ))
    }
}

impl ArrowTable {
    fn column(&self, name: &str) -> PyResult<&ArrayRef> {
        let column = self.0.column_by_name(name);
        column.ok_or_else(|| PyKeyError::new_err(name.to_owned()))
    }
}

fn to_list<'py>(
    py: Python<'py>,
    column: &ArrayRef,
    rows: Range<usize>,
) -> PyResult<Bound<'py, PyList>> {
    let column = column.slice(rows.start, rows.len());
    match column.data_type() {
        DataType::Int32 => PyList::new(py, column.as_primitive::<Int32Type>()),
        DataType::Int64 => PyList::new(py, column.as_primitive::<Int64Type>()),
        DataType::Boolean => PyList::new(py, column.as_boolean()),
        DataType::LargeUtf8 => PyList::new(py, column.as_string::<i64>()),
        _ => {
            let lists = column.as_list::<i64>().iter();
            let lists = lists.map(|it| it.map(|it| to_list(py, &it, 0..it.len())).transpose());
            PyList::new(py, lists.collect::<PyResult<Vec<_>>>()?)
        }
    }
}

/// What all passes over one list of files share.
struct Files {
    paths: Arc<[PathBuf]>,
    /// What an error about each starts with. These hold no control characters, and so no NUL.
    labels: Vec<String>,
    threads: Option<usize>,
    /// Why each bad file was skipped, if they are to be.
    skipped: Option<Mutex<BTreeMap<usize, String>>>,
}

type Batches = dyn Iterator<Item = Result<RecordBatch, (usize, FileError)>> + Send;

impl Files {
    fn pass(self: Arc<Self>) -> Box<Batches> {
        let scan = Scan::new(self.paths.clone(), self.threads);
        Box::new(scan.filter(move |outcome| {
            let (Err((index, error)), Some(skipped)) = (outcome, &self.skipped) else {
                return true;
            };
            let mut skipped = skipped.lock().unwrap_or_else(PoisonError::into_inner);
            skipped.insert(*index, error.to_string());
            false
        }))
    }
}

#[pyclass(frozen, module = "tfcodec._native")]
pub struct ArrowScan(Arc<Files>);

#[pymethods]
impl ArrowScan {
    #[new]
    fn new(paths: Vec<PathBuf>, labels: Vec<String>, threads: Option<usize>, skip: bool) -> Self {
        Self(Arc::new(Files {
            paths: paths.into(),
            labels,
            threads,
            skipped: skip.then(Mutex::default),
        }))
    }

    fn __iter__(&self) -> Pass {
        Pass(self.0.clone(), self.0.clone().pass().into())
    }

    fn schema<'py>(&self, py: Python<'py>) -> Capsule<'py> {
        schema_capsule(py, &Scan::schema())
    }

    fn stream<'py>(&self, py: Python<'py>) -> Capsule<'py> {
        let files = self.0.clone();
        // The message becomes a C string.
        let named = move |(index, error): (usize, FileError)| {
            let text = format!("{}{error}", files.labels[index]);
            ArrowError::ParseError(text.replace('\0', "\\0"))
        };
        let batches = self.0.clone().pass().map(move |it| it.map_err(&named));
        stream_capsule(py, Scan::schema(), batches)
    }

    fn skipped(&self) -> BTreeMap<usize, String> {
        let skipped = self.0.skipped.as_ref();
        skipped
            .map(|it| it.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .unwrap_or_default()
    }
}

/// The mutex makes the class `Sync`, and is never locked.
#[pyclass(module = "tfcodec._native")]
struct Pass(Arc<Files>, Mutex<Box<Batches>>);

#[pymethods]
impl Pass {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<ArrowTable>> {
        let (files, batches) = (&self.0, self.1.get_mut().expect("never locked"));
        let batch = py.detach(|| batches.next()).transpose();
        let raise =
            |(at, error): (usize, _)| file_error(py, &files.labels[at], files.paths.get(at), error);
        Ok(batch.map_err(raise)?.map(ArrowTable))
    }
}
