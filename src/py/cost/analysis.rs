//! The native half of `tfcodec.CostGraph`. Analyses run without the GIL.

use std::num::NonZeroUsize;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyDict};

use super::inputs::{Given, Stored};
use super::lazy::Amount::{self, Count, Time};
use super::lazy::{LazyList, lazy};
use super::results::{self, CriticalPath, Diff, PeakMemory, Ranking};
use crate::cost::{Clock, Error, Graph, Grouping, Input, Inputs, Measure, Selection};
use crate::files::Options;
use crate::py::columns::tables::ArrowTable;
use crate::py::errors::CostGraphError;
use crate::py::ffi;
use crate::py::interrupt::detach;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::File(failure) => failure.into(),
            Error::Faulty { message, nodes } => CostGraphError::new_err((message, nodes)),
            other => CostGraphError::new_err(other.to_string()),
        }
    }
}

#[pyclass(frozen, module = "tfcodec._native")]
pub struct CostAnalysis {
    graph: Arc<Graph>,
    inputs: Inputs,
}

#[derive(FromPyObject)]
enum Order {
    Rows(Vec<i64>),
    Names(Vec<PyBackedStr>),
}

/// [`Inputs`] in a pickle.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
struct State {
    steps: Vec<Stored>,
    graph: Option<Stored>,
    tag: Option<String>,
    step: Option<i64>,
}

#[pymethods]
impl CostAnalysis {
    /// Each of `steps`, and `graph`, is a message or what [`crate::py::files::source`] takes.
    #[staticmethod]
    #[pyo3(signature = (steps, *, graph, tag, step, max_size))]
    fn load(
        py: Python,
        steps: Vec<Bound<PyAny>>,
        graph: Option<Bound<PyAny>>,
        tag: Option<String>,
        step: Option<i64>,
        max_size: u64,
    ) -> PyResult<Self> {
        let steps = steps.iter().map(Given::of).collect::<PyResult<Vec<_>>>()?;
        let graph = graph.as_ref().map(Given::of).transpose()?;
        let selection = Selection { tag, step };
        let options = Options {
            max_size,
            ..Options::default()
        };
        let read = || {
            let step = |given: Given| given.open(|file| Input::open(file, &selection, &options));
            let graph = graph.map(|given| given.open(|file| Input::open_graph(file, &options)));
            Self::of(Inputs {
                steps: steps.into_iter().map(step).collect::<Result<_, _>>()?,
                graph: graph.transpose()?,
                selection: selection.clone(),
            })
        };
        Ok(detach(py, read)??)
    }

    fn state(&self, py: Python) -> PyResult<State> {
        let store = |input| Stored::of(py, input);
        Ok(State {
            steps: self
                .inputs
                .steps
                .iter()
                .map(store)
                .collect::<PyResult<_>>()?,
            graph: self.inputs.graph.as_ref().map(store).transpose()?,
            tag: self.inputs.selection.tag.clone(),
            step: self.inputs.selection.step,
        })
    }

    #[staticmethod]
    fn restore(py: Python, state: State) -> PyResult<Self> {
        let State {
            steps,
            graph,
            tag,
            step,
        } = state;
        detach(py, || {
            Ok(Self::of(Inputs {
                steps: steps
                    .into_iter()
                    .map(Stored::restore)
                    .collect::<PyResult<_>>()?,
                graph: graph.map(Stored::restore).transpose()?,
                selection: Selection { tag, step },
            })?)
        })?
    }

    fn __len__(&self) -> usize {
        self.graph.len()
    }

    #[getter]
    fn tag(&self) -> Option<&str> {
        Some(&self.inputs.steps.last()?.run.as_ref()?.0)
    }

    #[getter]
    fn step(&self) -> Option<i64> {
        let run = self.inputs.steps.last()?.run.as_ref();
        run.map(|(_, step)| *step).or(self.inputs.selection.step)
    }

    #[getter]
    fn has_ops(&self) -> bool {
        self.graph.has_ops()
    }

    #[getter]
    fn has_executions(&self) -> bool {
        self.graph.has_executions()
    }

    #[getter]
    fn total_cost(&self) -> Option<i128> {
        self.graph.total_cost()
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.graph.notes.clone()
    }

    #[getter]
    fn step_time(&self) -> Option<Amount> {
        self.graph.step_time().map(Time)
    }

    #[getter]
    fn step_times(&self) -> Vec<Amount> {
        self.graph.step_times().into_iter().map(Time).collect()
    }

    #[getter]
    fn lanes(&self) -> Vec<&str> {
        self.graph.lane_names().collect()
    }

    fn timing(&self, by: &str) -> PyResult<&'static str> {
        Ok(self.graph.timing_of(clock(by)?)?.name())
    }

    /// `None` if the source says nothing of edges.
    fn edge_count(&self, py: Python) -> PyResult<Option<usize>> {
        detach(py, || {
            self.graph.has_edges().then(|| self.graph.edge_count())
        })
    }

    fn matched(&self, py: Python) -> PyResult<Option<f64>> {
        detach(py, || self.graph.matched())
    }

    fn table(&self, py: Python, name: &str) -> PyResult<ArrowTable> {
        let make = match name {
            "nodes" => Graph::nodes_table,
            "edges" => Graph::edges_table,
            "outputs" => Graph::outputs_table,
            _ => Graph::executions_table,
        };
        detach(py, || make(&self.graph).into())
    }

    /// The median step's executions, or all of them.
    fn timeline(&self, py: Python, whole: bool) -> PyResult<ArrowTable> {
        detach(py, || self.graph.timeline_table(whole).into())
    }

    fn top(
        &self,
        py: Python,
        count: usize,
        by: &str,
        group: &str,
        depth: NonZeroUsize,
    ) -> PyResult<Ranking> {
        let Some(&(_, measure)) = Measure::NAMED.iter().find(|(name, _)| *name == by) else {
            let names = Measure::NAMED.map(|(name, _)| name).join(", ");
            let text = format!("by must be one of {names}; not {by:?}");
            return Err(PyValueError::new_err(text));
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
        let amount: fn(i128) -> Amount = if measure.is_time() { Time } else { Count };
        let rank = || {
            let (groups, total) = self.graph.top(count, measure, grouping)?;
            let owned = groups.iter().map(|group| {
                let row = Some(group.row).filter(|_| grouping == Grouping::Node);
                (group.name.to_owned(), amount(group.value), group.nodes, row)
            });
            Ok::<_, Error>((owned.collect::<Vec<_>>(), amount(total)))
        };
        let ((groups, total), graph) = (detach(py, rank)??, self.graph.clone());
        let items = lazy!(groups, |(name, value, nodes, row)| {
            let (op, scope) = row.map_or((None, None), |row| (graph.op(row), graph.scope(row)));
            (name, *value, nodes, op, scope)
        });
        Ok(Ranking { items, total })
    }

    fn critical_path(&self, py: Python, by: &str, step: Option<usize>) -> PyResult<CriticalPath> {
        let clock = clock(by)?;
        let path = detach(py, || self.graph.critical_path(clock, step))??;
        Ok(CriticalPath::of(&self.graph, path))
    }

    /// Of nodes that share a name, the least.
    fn slack<'py>(
        &self,
        py: Python<'py>,
        by: &str,
        step: Option<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let clock = clock(by)?;
        let slack = detach(py, || self.graph.slack_by_name(clock, step))??;
        let by_name = ffi::new_dict(py)?;
        for (row, slack) in slack {
            by_name.set_item(self.graph.name(row), Time(slack))?;
        }
        Ok(by_name)
    }

    fn peak_memory(&self, py: Python, order: Option<Order>) -> PyResult<PeakMemory> {
        let graph = &self.graph;
        let memory = detach(py, || match order {
            None => graph.peak_memory(None),
            Some(Order::Rows(rows)) => graph.peak_memory(Some(&graph.rows_numbered(&rows)?)),
            Some(Order::Names(names)) => graph.peak_memory(Some(&graph.rows_named(&names)?)),
        })??;
        Ok(PeakMemory::of(graph, memory))
    }

    fn diff(&self, py: Python, later: &Self, by: &str) -> PyResult<Diff> {
        let clock = clock(by)?;
        let diff = detach(py, || self.graph.diff(&later.graph, clock))??;
        Ok(Diff::of(&self.graph, &later.graph, diff))
    }

    fn check(&self, py: Python) -> PyResult<LazyList> {
        let faults = detach(py, || self.graph.check())?;
        Ok(results::faults(py, &self.graph, faults))
    }

    fn to_message<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        ffi::new_bytes(py, &detach(py, || self.graph.to_message())??)
    }
}

impl CostAnalysis {
    fn of(inputs: Inputs) -> Result<Self, Error> {
        let graph = Graph::read(&inputs, None)?.into();
        Ok(Self { graph, inputs })
    }
}

fn clock(by: &str) -> PyResult<Clock> {
    match by {
        "time" => Ok(Clock::Time),
        "compute_cost" => Ok(Clock::ComputeCost),
        _ => Err(PyValueError::new_err(format!(
            "by must be time or compute_cost; not {by:?}"
        ))),
    }
}
