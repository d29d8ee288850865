//! Arrow's PyCapsule interface.
//!
//! A capsule owns its C struct. A consumer moves the struct out and marks it released; otherwise
//! the capsule's destructor drops it, which releases it.
#![allow(unsafe_code)]

use arrow_array::ffi::{FFI_ArrowArray, from_ffi};
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader, StructArray};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::py::errors::wrong_type;
use crate::py::interrupt::watch;

pub type Capsule<'py> = PyResult<Bound<'py, PyCapsule>>;

pub fn value_error(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> Capsule<'py> {
    let schema = FFI_ArrowSchema::try_from(schema).map_err(value_error)?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

/// The stream keeps its own types, as the interface allows, and the consumer casts. A request for
/// other columns is refused.
pub fn stream_capsule<'py>(
    py: Python<'py>,
    schema: SchemaRef,
    requested: Option<&Bound<PyCapsule>>,
    mut batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> Capsule<'py> {
    if let Some(requested) = requested {
        let own = FFI_ArrowSchema::try_from(&*schema).map_err(value_error)?;
        check_request(&own, schema_in(requested)?)?;
    }
    let batches = std::iter::from_fn(move || called_back(|| batches.next()));
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

/// Runs a step of a stream for C, which may call on any thread, and takes only text for an error.
fn called_back<T>(
    step: impl FnOnce() -> Option<Result<T, ArrowError>> + Send,
) -> Option<Result<T, ArrowError>> {
    watch(step).unwrap_or_else(|raised| {
        // On another library's thread, whoever waits for it may hold the GIL.
        // SAFETY: reads a thread-local, which needs no GIL.
        let is_pythons = !unsafe { pyo3::ffi::PyGILState_GetThisThreadState() }.is_null();
        let describe = |py: Python| {
            if raised.is_instance_of::<PyKeyboardInterrupt>(py) {
                // The consumer raises an error of its own, which a program may catch and go on.
                // SAFETY: it has no conditions.
                unsafe { pyo3::ffi::PyErr_SetInterrupt() };
            }
            raised.get_type(py).name().map(|name| name.to_string()).ok()
        };
        let name = is_pythons
            .then(|| Python::try_attach(describe).flatten())
            .flatten();
        Some(Err(ArrowError::ComputeError(
            name.unwrap_or("MemoryError".into()),
        )))
    })
}

fn schema_in<'a>(capsule: &'a Bound<PyCapsule>) -> PyResult<&'a FFI_ArrowSchema> {
    let pointer = capsule.pointer_checked(Some(c"arrow_schema"))?;
    // SAFETY: a capsule of this name holds that struct, for as long as it lives.
    let schema: &FFI_ArrowSchema = unsafe { pointer.cast().as_ref() };
    match schema.release() {
        Some(_) => Ok(schema),
        None => Err(PyValueError::new_err(
            "the schema's capsule was already consumed",
        )),
    }
}

fn check_request(own: &FFI_ArrowSchema, requested: &FFI_ArrowSchema) -> PyResult<()> {
    let names = |schema: &FFI_ArrowSchema| -> Vec<String> {
        schema
            .children()
            .map(|child| child.name().unwrap_or_default().into())
            .collect()
    };
    // The two halves of a map's entry may have any names.
    let (have, want, is_entry) = (names(own), names(requested), own.name() == Some("entries"));
    if own.format() == "+s" && have != want && !(is_entry && have.len() == want.len()) {
        let text =
            format!("the requested schema has the fields {want:?}, but the table has {have:?}");
        return Err(PyValueError::new_err(text));
    }
    (own.children().zip(requested.children()))
        .try_for_each(|(own, requested)| check_request(own, requested))
}

/// The batches of any object that exports a table.
pub struct Imported(Box<dyn RecordBatchReader + Send>);

impl Imported {
    pub fn new(table: &Bound<PyAny>) -> PyResult<Self> {
        let py = table.py();
        if let Some(export) = table.getattr_opt(intern!(py, "__arrow_c_stream__"))? {
            let capsule = export.call0()?.cast_into::<PyCapsule>()?;
            let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
            // SAFETY: a capsule of this name holds that struct, which this moves out.
            let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
            let reader = py.detach(|| RecordBatchStreamReader::try_new(stream));
            return Ok(Self(Box::new(reader.map_err(value_error)?)));
        }
        let Some(export) = table.getattr_opt(intern!(py, "__arrow_c_array__"))? else {
            return Err(wrong_type(
                "expected an Arrow table, such as a data frame or pyarrow.table(columns)",
                table,
            ));
        };
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
        let (schema, pointer) = (
            schema_in(&schema)?,
            array.pointer_checked(Some(c"arrow_array"))?,
        );
        // SAFETY: as above, and the interface promises that the schema describes the array.
        let data = unsafe { from_ffi(FFI_ArrowArray::from_raw(pointer.cast().as_ptr()), schema) };
        let data = data.map_err(value_error)?;
        if !matches!(data.data_type(), DataType::Struct(_)) || data.null_count() > 0 {
            return Err(PyValueError::new_err(
                "an array is a table only if it holds structs, and no null",
            ));
        }
        let batch = RecordBatch::from(StructArray::from(data));
        Ok(Self(Box::new(RecordBatchIterator::new(
            [Ok(batch.clone())],
            batch.schema(),
        ))))
    }

    /// Passes each batch, and the number of rows before it. The first is empty, so that the columns
    /// of a table without rows are seen too. Returns the number of rows.
    pub fn for_each(
        mut self,
        py: Python,
        mut each: impl FnMut(&RecordBatch, usize) -> PyResult<()>,
    ) -> PyResult<usize> {
        each(&RecordBatch::new_empty(self.0.schema()), 0)?;
        let mut rows = 0;
        // The producer may be waiting for a thread that needs the GIL.
        while let Some(batch) = py.detach(|| self.0.next()) {
            py.check_signals()?;
            let batch = batch.map_err(value_error)?;
            each(&batch, rows)?;
            rows += batch.num_rows();
        }
        Ok(rows)
    }
}
