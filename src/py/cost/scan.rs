//! A scan of the nodes of many files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use pyo3::prelude::*;

use super::analysis::file_error;
use crate::cost::{FileError, Scan};
use crate::py::columns::capsules::{Capsule, schema_capsule, stream_capsule};
use crate::py::columns::tables::ArrowTable;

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
        Ok(batch.map_err(raise)?.map(ArrowTable::from))
    }
}
