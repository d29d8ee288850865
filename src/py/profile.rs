//! The native half of `read_profile`.

use pyo3::prelude::*;

use super::columns::tables::ArrowTable;
use super::interrupt::detach;
use super::messages::serial;
use crate::files::{Failure, Options, Source};
use crate::profile::{self, Hosts};
use crate::wire::DEFAULT_DEPTH;

#[pyfunction]
#[pyo3(signature = (places, stats, *, max_size, threads))]
fn read_profile(
    py: Python,
    places: Vec<Bound<PyAny>>,
    stats: Vec<String>,
    max_size: u64,
    threads: Option<i64>,
) -> PyResult<ArrowTable> {
    let options = Options {
        max_size,
        threads: serial::options(DEFAULT_DEPTH.into(), threads)?.threads,
        ..Options::default()
    };
    let sources = places.iter().map(super::files::source);
    let sources: Vec<_> = sources.collect::<PyResult<_>>()?;
    let open = |source: Source| {
        let name = source.name().clone();
        let contents = source.contents(&options);
        let binary = contents.and_then(|contents| profile::binary(contents, &options));
        Ok((name.clone(), binary.map_err(|error| name.blame(error))?))
    };
    let read = || {
        let files = sources.into_iter().map(open);
        let files: Vec<_> = files.collect::<Result<_, Failure>>()?;
        let inputs = Vec::from_iter(files.iter().map(|(name, bytes)| (name, &**bytes)));
        profile::events(&Hosts::read(&inputs, options.threads)?, &stats)
    };
    let (schema, batches) = detach(py, read)??;
    Ok(ArrowTable::new(schema, batches))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_profile, module)?)
}
