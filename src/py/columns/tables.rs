//! The native half of `tfcodec.Table`.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use super::capsules::{Capsule, schema_capsule, stream_capsule, value_error};
use super::values::{Numbers, numpy_type, objects};

/// How many rows become objects between two looks for Ctrl-C.
const ROWS_AT_ONCE: usize = 4096;

#[pyclass(frozen, module = "tfcodec._native")]
pub struct ArrowTable {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

#[expect(non_snake_case, reason = "until its callers use `from`")]
pub fn ArrowTable(batch: RecordBatch) -> ArrowTable {
    batch.into()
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

    /// A column's type, and its part of each batch.
    fn column(&self, name: &str) -> PyResult<(&DataType, impl Iterator<Item = &ArrayRef> + Clone)> {
        let found = self.schema.column_with_name(name);
        let (index, field) = found.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        let parts = self.batches.iter().map(move |batch| batch.column(index));
        Ok((field.data_type(), parts))
    }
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
        for part in self.column(name)?.1 {
            let rows = part.len().min(limit - values.len());
            for start in (0..rows).step_by(ROWS_AT_ONCE) {
                py.check_signals()?;
                let count = ROWS_AT_ONCE.min(rows - start);
                values.extend(objects(py, &part.slice(start, count))?);
            }
        }
        PyList::new(py, values)
    }

    fn numbers<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Numbers<'py>> {
        let (data_type, parts) = self.column(name)?;
        Numbers::of(py, data_type, parts)?.ok_or_else(|| {
            PyValueError::new_err(format!("{name:?} is no numeric column; use to_list"))
        })
    }
}
