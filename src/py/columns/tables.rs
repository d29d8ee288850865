//! The native half of `tfcodec.Table`.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeListArray, RecordBatch, make_array, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Field, SchemaRef};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use super::capsules::{Capsule, schema_capsule, stream_capsule, value_error};
use super::values::{Numbers, numpy_type, objects};
use crate::py::ffi::new_list;

/// How many rows become objects between two looks for Ctrl-C.
const ROWS_AT_ONCE: usize = 4096;

#[pyclass(frozen, module = "tfcodec._native")]
pub struct ArrowTable {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl From<RecordBatch> for ArrowTable {
    fn from(batch: RecordBatch) -> Self {
        Self::new(batch.schema(), vec![batch])
    }
}

impl ArrowTable {
    /// Each batch must have the schema.
    pub fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { schema, batches }
    }

    /// A column's part of each batch, after an empty one. A path leads into structs and lists.
    fn column(&self, path: &str) -> PyResult<Vec<ArrayRef>> {
        let place = |name| Some(self.schema.column_with_name(name)?.0);
        let whole = place(path).map(|index| (index, None));
        let inner = || {
            let (name, rest) = path.split_once('.')?;
            Some((place(name)?, Some(rest)))
        };
        let parts = whole.or_else(inner).and_then(|(index, rest)| {
            let empty = new_empty_array(self.schema.field(index).data_type());
            let parts = [empty]
                .into_iter()
                .chain(self.batches.iter().map(|batch| batch.column(index).clone()));
            let names = || rest.into_iter().flat_map(|rest| rest.split('.'));
            parts
                .map(|part| names().try_fold(part, |part, name| member(&part, name)))
                .collect()
        });
        parts.ok_or_else(|| PyKeyError::new_err(path.to_owned()))
    }
}

/// A field of an array of structs, or of lists of them.
fn member(array: &ArrayRef, name: &str) -> Option<ArrayRef> {
    if let Some(lists) = array.as_list_opt::<i64>() {
        let (_, offsets, items, nulls) = lists.clone().into_parts();
        let items = member(&items, name)?;
        let field = Field::new_list_field(items.data_type().clone(), true);
        return Some(Arc::new(LargeListArray::new(
            field.into(),
            offsets,
            items,
            nulls,
        )));
    }
    let data = array.as_struct_opt()?.column_by_name(name)?.to_data();
    let nulls = NullBuffer::union(array.nulls(), data.nulls());
    data.into_builder()
        .nulls(nulls)
        .build()
        .ok()
        .map(make_array)
}

#[pymethods]
impl ArrowTable {
    /// A pickle holds Arrow's IPC stream format.
    #[new]
    fn unpickle(py: Python, stream: &[u8]) -> PyResult<Self> {
        let read = || {
            let reader = StreamReader::try_new(stream, None)?;
            let schema = reader.schema();
            Ok(Self::new(schema, reader.collect::<Result<_, _>>()?))
        };
        py.detach(read).map_err(value_error)
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        let write = || -> Result<_, ArrowError> {
            let mut writer = StreamWriter::try_new(Vec::new(), &self.schema)?;
            for batch in &self.batches {
                writer.write(batch)?;
            }
            writer.into_inner()
        };
        Ok((py.detach(write).map_err(value_error)?,))
    }

    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn columns(&self) -> Vec<&String> {
        let fields = self.schema.fields().iter();
        fields.map(|field| field.name()).collect()
    }

    /// The columns that `numbers` takes.
    fn numeric_columns(&self) -> Vec<&String> {
        let fields = self.schema.fields().iter();
        let numeric = fields.filter(|field| numpy_type(field.data_type()).is_some());
        numeric.map(|field| field.name()).collect()
    }

    fn schema<'py>(&self, py: Python<'py>) -> Capsule<'py> {
        schema_capsule(py, &self.schema)
    }

    fn stream<'py>(&self, py: Python<'py>, requested: Option<&Bound<PyCapsule>>) -> Capsule<'py> {
        let batches = self.batches.clone().into_iter().map(Ok);
        stream_capsule(py, self.schema.clone(), requested, batches)
    }

    /// The first `limit` values of a column.
    fn values<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        limit: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let mut values = Vec::new();
        for part in self.column(name)? {
            let rows = part.len().min(limit - values.len());
            for start in (0..rows).step_by(ROWS_AT_ONCE) {
                py.check_signals()?;
                let count = ROWS_AT_ONCE.min(rows - start);
                values.extend(objects(py, &part.slice(start, count))?);
            }
        }
        new_list(py, &mut values, 0)
    }

    fn numbers<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Numbers<'py>> {
        let parts = self.column(name)?;
        Numbers::of(py, parts[0].data_type(), parts.iter())?.ok_or_else(|| {
            PyValueError::new_err(format!("{name:?} is no numeric column; use to_list"))
        })
    }
}
