//! The native half of `tfcodec.CostGraph`. Analyses run without the GIL, and a list of results
//! becomes Python objects only as far as it is read.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::cost::{Change, DevicePeak, Error, FileError, Graph, Grouping, Measure, Row, Selection};
use crate::py::columns::tables::ArrowTable;
use crate::py::files::whole as files;
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::reflect::Snapshot;

pyo3::import_exception!(tfcodec._errors, CostGraphError);
pyo3::import_exception!(tfcodec._errors, RecordError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            Error::Faulty { nodes, .. } => CostGraphError::new_err((text, nodes)),
            _ => CostGraphError::new_err(text),
        }
    }
}

/// The exception for a file. `label` is what its message starts with.
pub fn file_error(py: Python, label: &str, path: Option<&PathBuf>, error: FileError) -> PyErr {
    let text = format!("{label}{error}");
    match error {
        FileError::Message(error) => files::exception(py, label, error).unwrap_or_else(|it| it),
        FileError::Record(at, _) => RecordError::new_err((text, at.offset, py.None(), at.index)),
        FileError::Graph(_) => CostGraphError::new_err(text),
        FileError::Io(error) => match (error.raw_os_error(), path) {
            (Some(code), Some(path)) if cfg!(unix) => {
                let reason = error
                    .to_string()
                    .replace(&format!(" (os error {code})"), "");
                PyOSError::new_err((code, reason, path.clone().into_os_string()))
            }
            _ => std::io::Error::new(error.kind(), text).into(),
        },
    }
}

type Fetch = dyn Fn(Python, usize) -> PyResult<Py<PyAny>> + Send + Sync;

/// A list whose items are converted when they are read.
#[pyclass(frozen, sequence, module = "tfcodec._native")]
struct LazyList {
    len: usize,
    fetch: Box<Fetch>,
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

/// A [`LazyList`] of `$items`, each of which becomes `$value`.
macro_rules! lazy {
    ($items:expr, |$item:pat_param| $value:expr) => {{
        let items = $items;
        LazyList {
            len: items.len(),
            fetch: Box::new(move |py, index| {
                let $item = &items[index];
                $value.into_py_any(py)
            }),
        }
    }};
}

#[pyclass(frozen, module = "tfcodec._native")]
struct CostAnalysis(Arc<Graph>);

#[derive(FromPyObject)]
enum Order {
    Rows(Vec<i64>),
    Names(Vec<PyBackedStr>),
}

#[pymethods]
impl CostAnalysis {
    #[staticmethod]
    fn of_message(message: &Bound<Message>) -> PyResult<Self> {
        let (ty, snapshot) = (message.node().ty(), Snapshot::of(message.node())?);
        let bytes = &*snapshot.span;
        let graph = message.py().detach(|| Graph::from_validated(ty, bytes))?;
        Ok(Self(graph.into()))
    }

    #[staticmethod]
    fn of_path(
        py: Python,
        path: PathBuf,
        label: &str,
        tag: Option<String>,
        step: Option<i64>,
    ) -> PyResult<Self> {
        let graph = py.detach(|| Graph::open(&path, &Selection { tag, step }, &Default::default()));
        let graph = graph.map_err(|error| file_error(py, label, Some(&path), error))?;
        Ok(Self(graph.into()))
    }

    #[staticmethod]
    fn of_contents(
        data: &Bound<PyAny>,
        label: &str,
        tag: Option<String>,
        step: Option<i64>,
    ) -> PyResult<Self> {
        let (py, input) = (data.py(), serial::input(data)?);
        let (bytes, which) = (&*input, Selection { tag, step });
        let graph = py.detach(|| Graph::from_file(bytes, &which, &Default::default()));
        let graph = graph.map_err(|error| file_error(py, label, None, error))?;
        Ok(Self(graph.into()))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn run(&self) -> Option<(&str, i64)> {
        self.0.run.as_ref().map(|it| (&*it.tag, it.step))
    }

    fn recorded(&self) -> (bool, bool) {
        (self.0.has_ops(), self.0.has_executions())
    }

    fn total_cost(&self) -> i128 {
        self.0.total_cost()
    }

    fn edge_count(&self, py: Python) -> usize {
        py.detach(|| self.0.edge_count())
    }

    fn nodes(&self, py: Python) -> ArrowTable {
        ArrowTable(py.detach(|| self.0.nodes_table()))
    }

    fn edges(&self, py: Python) -> ArrowTable {
        ArrowTable(py.detach(|| self.0.edges_table()))
    }

    fn outputs(&self, py: Python) -> ArrowTable {
        ArrowTable(py.detach(|| self.0.outputs_table()))
    }

    fn top(
        &self,
        py: Python,
        count: usize,
        by: &str,
        group: &str,
        depth: NonZeroUsize,
    ) -> PyResult<(LazyList, i128)> {
        let Some(&(_, measure)) = Measure::NAMED.iter().find(|it| it.0 == by) else {
            let names = Measure::NAMED.map(|it| it.0).join(", ");
            return Err(PyValueError::new_err(format!(
                "by must be one of {names}; not {by:?}"
            )));
        };
        let grouping = match group {
            "node" => Grouping::Node,
            "device" => Grouping::Device,
            "op" => Grouping::Op,
            "scope" => Grouping::Scope(depth),
            _ => {
                let text = format!("group must be node, device, op or scope; not {group:?}");
                return Err(PyValueError::new_err(text));
            }
        };
        let (groups, total) = py.detach(|| {
            let (groups, total) = self.0.top(count, measure, grouping)?;
            let owned = groups
                .iter()
                .map(|it| (it.name.to_owned(), it.value, it.nodes));
            Ok::<_, Error>((owned.collect::<Vec<_>>(), total))
        })?;
        Ok((lazy!(groups, |group| group), total))
    }

    fn critical_path(&self, py: Python) -> PyResult<(i128, [LazyList; 2], bool, bool)> {
        let path = py.detach(|| self.0.critical_path())?;
        let nodes = [path.rows, path.costliest].map(|rows| self.nodes_at(rows));
        Ok((path.cost, nodes, path.crosses_loop, path.is_lower_bound))
    }

    fn peak_memory(
        &self,
        py: Python,
        order: Option<Order>,
    ) -> PyResult<(Vec<Py<PyAny>>, LazyList, bool, bool)> {
        let memory = py.detach(|| match order {
            None => self.0.peak_memory(None),
            Some(Order::Rows(rows)) => self.0.peak_memory(Some(&self.0.rows_numbered(&rows)?)),
            Some(Order::Names(names)) => self.0.peak_memory(Some(&self.0.rows_named(&names)?)),
        })?;
        let devices = memory
            .devices
            .into_iter()
            .map(|it| self.device_peak(py, it));
        let (devices, schedule) = (
            devices.collect::<PyResult<_>>()?,
            self.nodes_at(memory.schedule),
        );
        Ok((devices, schedule, memory.aliases_ignored, memory.has_loops))
    }

    fn diff(&self, py: Python, later: &Self) -> PyResult<([LazyList; 5], [i128; 2])> {
        let diff = py.detach(|| self.0.diff(&later.0))?;
        let (old, new) = (self.0.clone(), later.0.clone());
        let lists = [
            later.nodes_at(diff.added),
            self.nodes_at(diff.removed),
            lazy!(diff.moved, |&(from, to)| (
                new.name(to),
                old.device(from),
                new.device(to)
            )),
            later.changes(diff.time),
            later.changes(diff.memory),
        ];
        Ok((lists, diff.total_memory))
    }

    fn check(&self, py: Python) -> LazyList {
        let graph = self.0.clone();
        lazy!(py.detach(|| self.0.check()), |fault| {
            let names: Vec<_> = fault.rows.iter().map(|row| graph.name(*row)).collect();
            (fault.kind.name(), fault.message(&graph), names, &fault.rows)
        })
    }
}

impl CostAnalysis {
    fn nodes_at(&self, rows: Vec<Row>) -> LazyList {
        let graph = self.0.clone();
        lazy!(rows, |&row| (
            graph.name(row),
            row,
            graph.device(row),
            graph.op(row),
            graph.compute_cost(row)
        ))
    }

    fn changes(&self, changes: Vec<Change>) -> LazyList {
        let graph = self.0.clone();
        lazy!(changes, |it| (graph.name(it.row), it.before, it.after))
    }

    fn device_peak(&self, py: Python, it: DevicePeak) -> PyResult<Py<PyAny>> {
        let graph = self.0.clone();
        let tensors = lazy!(it.tensors, |it| (
            graph.name(it.row),
            it.row,
            it.port,
            it.bytes,
            it.persistent
        ));
        let figures = (
            it.peak,
            it.persistent,
            it.temporary,
            self.0.name(it.row),
            it.row,
            it.step,
        );
        let unknown = (it.unknown_sizes, it.hidden_variables);
        (
            it.device,
            figures,
            unknown,
            tensors,
            lazy!(it.timeline, |point| point),
        )
            .into_py_any(py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<CostAnalysis>()
}
