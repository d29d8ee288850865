//! A scan of the nodes of many files.

use std::{fmt, io};

use pyo3::prelude::*;

use crate::columns::{Blamed, WholeFiles};
use crate::cost::{Error, Graph};
use crate::files::{Name, Source};
use crate::py::columns::scans::{ArrowScan, Reading};

/// Displays without the file's name, which a scan keeps apart.
struct Cause(Error);

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Error::File(failure) => failure.error.fmt(out),
            Error::Unusable(_, why) => why.fmt(out),
            other => other.fmt(out),
        }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self(Name::default().blame(error).into())
    }
}

#[pyfunction]
pub fn scan_cost_graphs(reading: Reading) -> ArrowScan {
    let scan = WholeFiles::new(reading.into(), &Graph::nodes_schema(), |path, options| {
        let graph = Graph::open(Source::path(path), options).map_err(Cause)?;
        Ok(graph.nodes_table())
    });
    ArrowScan::new(scan, |_, blamed: Blamed<Cause>| blamed.error.0.into())
}
