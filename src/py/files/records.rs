//! The native half of `write_records`.

use std::io::{self, Write};

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::files::Target;
use crate::py::errors::EncodeError;
use crate::py::interrupt::detach;
use crate::py::messages::message::{Live, Message};
use crate::py::messages::sequence::MessageSequence;
use crate::py::messages::serial;
use crate::records::{self, MAX_LENGTH};
use crate::reflect::{Snapshot, list};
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
    let py = file.py();
    let (target, batch) = (super::target(file, compression)?, Vec::new());
    let mut writer = Writer {
        target,
        batch,
        count: 0,
        is_sound: true,
    };
    let written = if let Ok(sequence) = items.cast::<MessageSequence>() {
        let all = sequence.get().encoded_as(py, list::field())?;
        list::messages(&all, list::field().number).try_for_each(|data| writer.add(py, data))
    } else {
        let mut items = items.try_iter()?;
        writer.detached(py, |target, _| target.open())?;
        items.try_for_each(|item| writer.add(py, &encoded(&item?, convert)?))
    };
    // An open file gets the records that came before a bad item.
    if written.is_ok() || (writer.is_sound && !writer.target.is_atomic()) {
        writer.detached(py, |target, batch| target.write_all(batch))?;
        let name = writer.target.name().clone();
        detach(py, || writer.target.finish())?.map_err(|error| name.blame(error))?;
    }
    written.map(|()| writer.count)
}

struct Writer {
    target: Target,
    batch: Vec<u8>,
    count: u64,
    /// False once a write has failed or was interrupted.
    is_sound: bool,
}

impl Writer {
    #[inline]
    fn add(&mut self, py: Python, data: &[u8]) -> PyResult<()> {
        self.count += 1;
        if self.batch.len() + records::size(data.len()) < BATCH {
            return Ok(records::write(&mut self.batch, data)?);
        }
        self.detached(py, |target, batch| {
            if data.len() >= BATCH {
                return target
                    .write_all(batch)
                    .and_then(|()| records::write(target, data));
            }
            records::write(batch, data).and_then(|()| target.write_all(batch))
        })
    }

    /// Runs `write` without the GIL, and empties the batch.
    fn detached(
        &mut self,
        py: Python,
        write: impl FnOnce(&mut Target, &mut Vec<u8>) -> io::Result<()> + Send,
    ) -> PyResult<()> {
        self.is_sound = false;
        let written = detach(py, || write(&mut self.target, &mut self.batch))?;
        written.map_err(|error| self.target.name().blame(error))?;
        self.batch.clear();
        self.is_sound = true;
        Ok(())
    }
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
