//! A scan of the nodes of many files.

use pyo3::prelude::*;

use super::analysis::file_error;
use crate::columns::{Blamed, WholeFiles};
use crate::cost::{FileError, Graph, Selection};
use crate::proto::CostGraphDef;
use crate::py::columns::scans::{ArrowScan, Reading};
use crate::tree::Described;

#[pyfunction]
pub fn scan_cost_graphs(reading: Reading) -> PyResult<ArrowScan> {
    let empty = Graph::from_validated(CostGraphDef::descriptor(), &[])?;
    let scan = WholeFiles::new(
        reading.into(),
        &empty.nodes_table().schema(),
        |path, options| Ok(Graph::open(path, &Selection::default(), options)?.nodes_table()),
    );
    Ok(ArrowScan::new(
        scan,
        |py, Blamed::<FileError> { name, error }| {
            file_error(
                py,
                &name.to_string(),
                name.path().map(Into::into).as_ref(),
                error,
            )
        },
    ))
}
