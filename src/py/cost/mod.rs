//! Cost graphs.

mod analysis;
mod inputs;
mod lazy;
mod results;
mod scan;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scan::scan_cost_graphs, module)?)?;
    module.add_class::<analysis::CostAnalysis>()
}
