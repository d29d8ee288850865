//! What the command does with many records, a slice at a time so that it can show progress.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::RecordReader;
use crate::files::{self, Entries, LineRenderer};
use crate::py::errors::EncodeError;
use crate::py::ffi;
use crate::py::messages::classes::type_of;
use crate::reflect::Snapshot;

/// About how many bytes of records one call handles.
const SLICE: usize = 1 << 20;

/// What some records hold, as [`files::Census`] counts it.
#[pyclass(module = "tfcodec._native")]
struct Census(files::Census);

#[derive(IntoPyObject)]
struct Totals {
    type_name: Option<&'static str>,
    records: u64,
    bytes: u64,
    invalid: u64,
}

#[derive(IntoPyObject)]
struct Entry {
    name: String,
    kinds: Vec<String>,
    records: u64,
    least: i64,
    most: i64,
}

#[pymethods]
impl Census {
    #[new]
    fn new(class: Option<&Bound<PyAny>>) -> PyResult<Self> {
        let ty = class.map(type_of).transpose()?;
        Ok(Self(files::Census {
            ty,
            ..Default::default()
        }))
    }

    /// Counts the next slice of records. False if there was none.
    fn add(&mut self, py: Python, records: &mut RecordReader) -> PyResult<bool> {
        let mut done = 0;
        while done < SLICE {
            let mut add = |record: &[u8]| {
                self.0.add(record);
                crate::records::size(record.len())
            };
            let Some(size) = records.with_next(py, &mut add)? else {
                break;
            };
            done += size;
        }
        Ok(done > 0)
    }

    fn totals(&self) -> Totals {
        let files::Census {
            ty,
            records,
            bytes,
            invalid,
            ..
        } = self.0;
        Totals {
            type_name: ty.map(|ty| ty.qualified_name()),
            records,
            bytes,
            invalid,
        }
    }

    fn features(&self) -> Vec<Entry> {
        sorted(&self.0.features)
    }

    fn feature_lists(&self) -> Vec<Entry> {
        sorted(&self.0.feature_lists)
    }

    fn tags(&self) -> Vec<Entry> {
        sorted(&self.0.tags)
    }
}

fn sorted(entries: &Entries) -> Vec<Entry> {
    let converted = entries.iter().map(|(name, entry)| Entry {
        name: String::from_utf8_lossy(name).into_owned(),
        kinds: entry.kinds.clone(),
        records: entry.records,
        least: entry.least,
        most: entry.most,
    });
    let mut all: Vec<_> = converted.collect();
    all.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    all
}

/// The next slice of records as JSON Lines; empty after the last. If the reader fails, the lines
/// before the failure come first, and the next call raises.
#[pyfunction]
#[pyo3(signature = (records, *, drop_unknown))]
fn json_lines<'py>(
    py: Python<'py>,
    records: &mut RecordReader,
    drop_unknown: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let (renderer, mut lines) = (LineRenderer::new(drop_unknown), Vec::new());
    while lines.len() < SLICE {
        let (ty, span) = match records.next_validated(py) {
            Ok(Some(message)) => message,
            Err(error) if lines.is_empty() || !records.has_failed() => return Err(error),
            Ok(None) | Err(_) => break,
        };
        let rendered = renderer.append(&Snapshot::new(ty, span), &mut lines);
        rendered.map_err(|error| EncodeError::new_err(error.to_string()))?;
    }
    ffi::new_bytes(py, &lines)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Census>()?;
    module.add_function(wrap_pyfunction!(json_lines, module)?)
}
