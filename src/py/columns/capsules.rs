//! Arrow's PyCapsule interface.
//!
//! A capsule owns its C struct. A consumer moves the struct out and marks it released; otherwise
//! the capsule's destructor drops it, which releases it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};

use arrow_array::ffi::{FFI_ArrowArray, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchIterator, RecordBatchOptions, StructArray};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::py::errors::{ConversionError, wrong_type};
use crate::py::interrupt::{is_pythons_thread, watch};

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
        let describe = |py: Python| {
            // First, as Python would take the signal while it made a string.
            let name = raised.get_type(py).name().map(|name| name.to_string()).ok();
            if raised.is_instance_of::<PyKeyboardInterrupt>(py) {
                // The consumer raises an error of its own, which a program may catch and go on.
                // SAFETY: it has no conditions.
                unsafe { pyo3::ffi::PyErr_SetInterrupt() };
            }
            name
        };
        // On another library's thread, whoever waits for it may hold the GIL.
        let name = is_pythons_thread()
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

/// Passes each batch of any object that exports a table, and the number of rows before it. The first
/// is empty, so that the columns of a table without rows are seen too. Returns the number of rows.
pub fn for_each_batch(
    table: &Bound<PyAny>,
    mut each: impl FnMut(&RecordBatch, usize) -> PyResult<()>,
) -> PyResult<usize> {
    let py = table.py();
    let (mut stream, mut only) = (None, None);
    let schema = if let Some(export) = table.getattr_opt(intern!(py, "__arrow_c_stream__"))? {
        let capsule = export.call0()?.cast_into::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds that struct, which this moves out.
        let stream =
            stream.insert(unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) });
        columns_of(&ask(
            py,
            stream,
            stream.get_schema(),
            FFI_ArrowSchema::empty(),
        )?)?
    } else if let Some(export) = table.getattr_opt(intern!(py, "__arrow_c_array__"))? {
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
        let pointer = array.pointer_checked(Some(c"arrow_array"))?;
        // SAFETY: as above.
        only = Some(unsafe { FFI_ArrowArray::from_raw(pointer.cast().as_ptr()) });
        columns_of(schema_in(&schema)?)?
    } else {
        return Err(wrong_type(
            "expected an Arrow table, such as a data frame or pyarrow.table(columns)",
            table,
        ));
    };
    let (schema, mut rows) = (SchemaRef::new(schema), 0);
    each(&RecordBatch::new_empty(schema.clone()), 0)?;
    loop {
        let array = match &mut stream {
            Some(stream) => Some(ask(py, stream, stream.get_next(), FFI_ArrowArray::empty())?),
            None => only.take(),
        };
        let Some(array) = array.filter(|array| !array.is_released()) else {
            return Ok(rows);
        };
        // SAFETY: the interface promises that the schema describes the array.
        let batch = unsafe { imported(array, &schema) }?;
        each(&batch, rows)?;
        rows += batch.num_rows();
    }
}

fn columns_of(schema: &FFI_ArrowSchema) -> PyResult<Schema> {
    Schema::try_from(schema).map_err(|error| {
        match schema
            .children()
            .find(|column| DataType::try_from(*column).is_err())
        {
            Some(column) => {
                let name = column.name().unwrap_or_default();
                ConversionError::new_err(format!(
                    "column {name:?}: its type is not one of Arrow's; cast it ({error})"
                ))
            }
            None => value_error(error),
        }
    })
}

type Callback<T> = Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> c_int>;

/// Has one of a stream's own callbacks fill `answer`.
fn ask<T: Send>(
    py: Python,
    stream: &mut FFI_ArrowArrayStream,
    callback: Callback<T>,
    mut answer: T,
) -> PyResult<T> {
    let callback = callback.filter(|_| stream.release().is_some());
    let callback =
        callback.ok_or_else(|| PyValueError::new_err("the table's stream was already consumed"))?;
    // The producer may be waiting for a thread that needs the GIL.
    // SAFETY: the stream is not released, and both pointers are exclusive.
    let code = py.detach(|| unsafe { callback(&raw mut *stream, &raw mut answer) });
    py.check_signals()?;
    if code == 0 {
        return Ok(answer);
    }
    // SAFETY: after a failure it gives null, or a C string that lasts until the next call.
    let reason = stream
        .get_last_error()
        .and_then(|last| unsafe { last(stream).as_ref().map(|text| CStr::from_ptr(text)) });
    let reason = reason.unwrap_or_default().to_string_lossy();
    Err(PyValueError::new_err(format!(
        "cannot read the table: {reason}"
    )))
}

/// # Safety
/// `schema` must describe `array`.
unsafe fn imported(mut array: FFI_ArrowArray, schema: &SchemaRef) -> PyResult<RecordBatch> {
    let data_type = DataType::Struct(schema.fields().clone());
    // SAFETY: the caller's promise.
    let data = unsafe {
        drop_buffers_of_nulls((&raw mut array).cast(), &data_type);
        from_ffi_and_data_type(array, data_type)
    };
    let rows = StructArray::from(data.map_err(value_error)?);
    if rows.null_count() > 0 {
        return Err(PyValueError::new_err("a table's row cannot be null"));
    }
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    RecordBatch::try_new_with_options(schema.clone(), rows.into_parts().1, &options)
        .map_err(value_error)
}

/// How the C interface's `ArrowArray` starts.
#[repr(C)]
struct RawArray {
    length_null_count_and_offset: [i64; 3],
    n_buffers: i64,
    n_children: i64,
    buffers: *const c_void,
    children: *const *mut RawArray,
}

/// polars gives a column of nothing but nulls a buffer, for which arrow-rs would refuse the table.
///
/// # Safety
/// `array` must be of this type, and not be shared.
unsafe fn drop_buffers_of_nulls(array: *mut RawArray, data_type: &DataType) {
    let children = match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => std::slice::from_ref(item),
        _ => &[],
    };
    // SAFETY: the caller's promise, which holds for each child and its type too.
    unsafe {
        if data_type.is_null() {
            (*array).n_buffers = 0;
        }
        for (place, field) in children
            .iter()
            .enumerate()
            .take((*array).n_children as usize)
        {
            drop_buffers_of_nulls(*(*array).children.add(place), field.data_type());
        }
    }
}
