//! The native half of `tfcodec.Scan`, and the scans of Examples and of scalars.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::capsules::{Capsule, schema_capsule, stream_capsule};
use super::tables::ArrowTable;
use crate::columns::Scalars;
use crate::columns::examples::{Column, Examples};
use crate::columns::scan::{Files, Found, Pass, Scan, Skipped};
use crate::py::interrupt::detach;
use crate::schema::Kind;

/// The arguments that every scan has.
#[derive(FromPyObject)]
pub struct Reading {
    paths: Vec<PathBuf>,
    threads: Option<usize>,
    skip_bad: bool,
    max_size: u64,
}

impl From<Reading> for Files {
    fn from(
        Reading {
            paths,
            threads,
            skip_bad,
            max_size,
        }: Reading,
    ) -> Self {
        Self {
            paths,
            threads,
            skip_bad,
            max_size,
            was_read: false.into(),
        }
    }
}

/// An error of any scan. Only Python's own iteration can raise it; Arrow takes the text.
struct Problem {
    text: String,
    raise: Box<dyn FnOnce(Python) -> PyErr + Send>,
}

impl Problem {
    fn new<E: Display + Send + 'static>(error: E, raise: fn(Python, E) -> PyErr) -> Self {
        Self {
            text: error.to_string(),
            raise: Box::new(move |py| raise(py, error)),
        }
    }

    fn of_use(text: &'static str) -> Self {
        Self::new(text, |_, text| PyRuntimeError::new_err(text))
    }
}

type Step<T> = Box<dyn Fn() -> Result<T, Problem> + Send + Sync>;

/// What the passes over one scan share.
struct Shared {
    schema: Step<SchemaRef>,
    start: Step<Pass<Problem>>,
    /// Of the pass that started last.
    skipped: Mutex<Arc<Omissions>>,
}

/// By file.
type Omissions = Mutex<BTreeMap<usize, Omission>>;

#[derive(Clone, IntoPyObject)]
struct Omission {
    first_reason: String,
    count: usize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyclass(frozen, module = "tfcodec._native")]
pub struct ArrowScan(Arc<Shared>);

impl ArrowScan {
    pub fn new<S: Scan>(scan: S, raise: fn(Python, S::Error) -> PyErr) -> Self {
        let (scan, problem) = (Arc::new(scan), move |error| Problem::new(error, raise));
        let same = scan.clone();
        Self(Arc::new(Shared {
            schema: Box::new(move || same.schema().map_err(problem)),
            start: Box::new(move || {
                let pass = scan.clone().pass().map_err(problem)?;
                Ok(Box::new(pass.map(move |found| found.map_err(problem))))
            }),
            skipped: Mutex::default(),
        }))
    }

    fn own_schema(&self, py: Python) -> PyResult<SchemaRef> {
        detach(py, &self.0.schema)?.map_err(|problem| (problem.raise)(py))
    }
}

#[pymethods]
impl ArrowScan {
    /// A pass whose tables have this many rows, but for the last; or else as they come.
    fn tables(&self, rows: Option<NonZeroUsize>) -> Tables {
        Tables {
            batches: Batches::new(&self.0).into(),
            rows,
            waiting: Vec::new(),
            problem: None.into(),
        }
    }

    fn columns(&self, py: Python) -> PyResult<Vec<String>> {
        Ok(self
            .own_schema(py)?
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .collect())
    }

    fn schema<'py>(&self, py: Python<'py>) -> Capsule<'py> {
        schema_capsule(py, &*self.own_schema(py)?)
    }

    fn stream<'py>(&self, py: Python<'py>, requested: Option<&Bound<PyCapsule>>) -> Capsule<'py> {
        // The text becomes a C string.
        let as_text = |problem: Problem| ArrowError::ParseError(problem.text.replace('\0', "\\0"));
        let batches = Batches::new(&self.0).map(move |batch| batch.map_err(as_text));
        stream_capsule(py, self.own_schema(py)?, requested, batches)
    }

    fn skipped(&self) -> BTreeMap<usize, Omission> {
        locked(&locked(&self.0.skipped)).clone()
    }
}

/// One pass. It starts with the first batch that is asked for.
struct Batches {
    scan: Arc<Shared>,
    /// The process that made it.
    process: u32,
    /// Unset until it starts, and again once it has ended.
    pass: ManuallyDrop<Option<Pass<Problem>>>,
    skipped: Arc<Omissions>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    Ended,
    /// What is left must not pass for a clean end.
    Failed,
}

impl Batches {
    fn new(scan: &Arc<Shared>) -> Self {
        let (pass, skipped) = Default::default();
        Self {
            scan: scan.clone(),
            process: process::id(),
            pass,
            skipped,
            state: State::Open,
        }
    }

    fn advance(&mut self) -> Result<Option<RecordBatch>, Problem> {
        // Taken out, so that an error or an unwind drops it, which stops its threads.
        let mut pass = self.pass.take().map_or_else(|| self.start(), Ok)?;
        while let Some(found) = pass.next() {
            match found? {
                Found::Rows(batch) => {
                    *self.pass = Some(pass);
                    return Ok(Some(batch));
                }
                Found::Skipped(Skipped { file, reason }) => match locked(&self.skipped).entry(file)
                {
                    Entry::Vacant(entry) => {
                        _ = entry.insert(Omission {
                            first_reason: reason,
                            count: 1,
                        })
                    }
                    Entry::Occupied(entry) => entry.into_mut().count += 1,
                },
            }
        }
        Ok(None)
    }

    fn start(&self) -> Result<Pass<Problem>, Problem> {
        *locked(&self.scan.skipped) = self.skipped.clone();
        (self.scan.start)()
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let refusal = match self.state {
            State::Ended => return None,
            State::Failed => "this pass over the scan has failed: iterate over the scan again",
            _ if self.process != process::id() => {
                "this pass over the scan belongs to the process that forked this one: iterate over the scan again"
            }
            State::Open => {
                self.state = State::Failed;
                let outcome = self.advance();
                if let Ok(batch) = &outcome {
                    self.state = if batch.is_some() {
                        State::Open
                    } else {
                        State::Ended
                    };
                }
                return outcome.transpose();
            }
        };
        Some(Err(Problem::of_use(refusal)))
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        // In a forked child, threads that are gone may hold the locks of its channels.
        if self.process == process::id() {
            self.pass.take();
        }
    }
}

/// The mutexes make the class `Sync`, and are never locked.
#[pyclass(module = "tfcodec._native")]
struct Tables {
    batches: Mutex<Batches>,
    rows: Option<NonZeroUsize>,
    /// Rows that were read and not yet given.
    waiting: Vec<RecordBatch>,
    /// To be raised after those.
    problem: Mutex<Option<Problem>>,
}

#[pymethods]
impl Tables {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<ArrowTable>> {
        let batches = self.batches.get_mut().expect("never locked");
        let problem = self.problem.get_mut().expect("never locked");
        let mut count: usize = self.waiting.iter().map(RecordBatch::num_rows).sum();
        while count < self.rows.map_or(1, usize::from) && problem.is_none() {
            match detach(py, || batches.next())? {
                Some(Ok(batch)) => {
                    count += batch.num_rows();
                    self.waiting.push(batch);
                }
                Some(Err(found)) => *problem = Some(found),
                None => break,
            }
        }
        if count == 0 {
            return problem
                .take()
                .map_or(Ok(None), |problem| Err((problem.raise)(py)));
        }
        let mut given = std::mem::take(&mut self.waiting);
        if let Some(extra @ 1..) = self.rows.and_then(|rows| count.checked_sub(rows.get())) {
            let last = given.pop().expect("rows were counted");
            given.push(last.slice(0, last.num_rows() - extra));
            self.waiting
                .push(last.slice(last.num_rows() - extra, extra));
        }
        Ok(Some(ArrowTable::new(given[0].schema(), given)))
    }
}

/// A feature as `features=` declares it.
#[derive(FromPyObject)]
struct Declared {
    name: String,
    kind: Option<String>,
    shape: Option<Vec<i32>>,
    has_steps: bool,
}

#[pyfunction]
fn scan_examples(reading: Reading, features: Option<Vec<Declared>>) -> PyResult<ArrowScan> {
    let column = |Declared {
                      name,
                      kind,
                      shape,
                      has_steps,
                  }| {
        let kind = match kind.as_deref() {
            None => None,
            Some("int64") => Some(Kind::Int64),
            Some("float32") => Some(Kind::Float),
            Some("bytes") => Some(Kind::Bytes),
            Some("str") => Some(Kind::String),
            Some(other) => {
                return Err(PyValueError::new_err(format!(
                    "no feature is of kind {other:?}"
                )));
            }
        };
        Ok(Column {
            name,
            kind,
            shape,
            has_steps,
        })
    };
    let wanted = features.map(|features| features.into_iter().map(column).collect());
    let scan = Examples::new(reading.into(), wanted.transpose()?);
    Ok(ArrowScan::new(scan, |_, failure| failure.into()))
}

#[pyfunction]
fn scan_scalars(
    reading: Reading,
    runs: Vec<String>,
    tags: Option<Vec<String>>,
    keep_overwritten: bool,
) -> ArrowScan {
    let scan = Scalars::new(reading.into(), runs, tags, keep_overwritten);
    ArrowScan::new(scan, |_, failure| failure.into())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<ArrowScan>()?;
    module.add_function(wrap_pyfunction!(scan_examples, module)?)?;
    module.add_function(wrap_pyfunction!(scan_scalars, module)?)
}
