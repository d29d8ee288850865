//! Cost graphs.

pub mod analysis;
mod scan;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scan::scan_cost_graphs, module)?)?;
    analysis::register(module)
}
