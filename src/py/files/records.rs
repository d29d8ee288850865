//! The native half of `write_records`.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::py::errors::EncodeError;
use crate::py::interrupt::detach;
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::records::{self, MAX_LENGTH};
use crate::reflect::Snapshot;
use crate::wire::Span;

/// Records are gathered up to this size, then compressed and written without the GIL.
const BATCH: usize = 256 << 10;

/// Writes messages or `bytes`, passing anything else to `convert`. Returns their number.
#[pyfunction]
fn write_records(
    file: &Bound<PyAny>,
    items: &Bound<PyAny>,
    compression: &str,
    convert: &Bound<PyAny>,
) -> PyResult<u64> {
    let (py, mut items) = (file.py(), items.try_iter()?);
    let mut target = super::target(file, compression)?;
    let name = target.name().clone();
    let named =
        |result: std::io::Result<()>| result.map_err(|error| PyErr::from(name.blame(error)));
    named(detach(py, || target.open())?)?;
    let (mut batch, mut broken) = (Vec::new(), false);
    let count = items.try_fold(0, |count, item| {
        let data = &*encoded(&item?, convert)?;
        if batch.len() + records::size(data.len()) < BATCH {
            records::write(&mut batch, data)?;
        } else {
            broken = true;
            let write = || {
                target
                    .write_all(&batch)
                    .and_then(|()| records::write(&mut target, data))
            };
            named(detach(py, write)?)?;
            batch.clear();
            broken = false;
        }
        Ok(count + 1)
    });
    // An open file gets the records that came before a bad item.
    if count.is_ok() || !(broken || target.is_atomic()) {
        named(detach(py, || {
            target.write_all(&batch).and_then(|()| target.finish())
        })?)?;
    }
    count
}

#[inline]
fn encoded(item: &Bound<PyAny>, convert: &Bound<PyAny>) -> PyResult<Span> {
    let data = match item.cast::<Message>() {
        Ok(message) => Snapshot::of(message.node())?.span,
        Err(_) if item.is_instance_of::<PyBytes>() => serial::input(item)?,
        Err(_) => serial::input(&convert.call1((item,))?)?,
    };
    if data.len() > MAX_LENGTH {
        return Err(EncodeError::new_err("a record must be under 2 GiB"));
    }
    Ok(data)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_records, module)?)
}
