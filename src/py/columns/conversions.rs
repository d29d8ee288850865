//! The native halves of `to_table`, `from_table` and `write_examples`.

use std::io::Write;

use arrow_array::RecordBatch;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::capsules::for_each_batch;
use super::tables::ArrowTable;
use crate::columns::examples::Features;
use crate::columns::{Layout, Messages, Misfit, to_batches};
use crate::py::errors::{ConversionError, wrong_type};
use crate::py::ffi::{Attached, Container, Live, Message};
use crate::py::files::{RecordReader, target};
use crate::py::interrupt::detach;
use crate::py::messages::classes::type_of;
use crate::py::messages::sequence::MessageSequence;
use crate::records;
use crate::reflect::{Draft, Snapshot, list};
use crate::schema::{Label, MessageType};
use crate::wire::Span;

/// Messages that come one at a time are gathered up to this size, then converted without the GIL.
const GATHERED: usize = 8 << 20;

impl From<Misfit> for PyErr {
    fn from(misfit: Misfit) -> Self {
        ConversionError::new_err(misfit.to_string())
    }
}

/// A table under construction.
struct Rows {
    fields: Option<Vec<String>>,
    /// From when the type is known.
    layout: Option<Layout>,
    batches: Vec<RecordBatch>,
}

impl Rows {
    fn expect(&mut self, ty: &'static MessageType) -> PyResult<()> {
        match self.layout.as_ref().map(Layout::ty) {
            None => {
                let layout = Layout::new(ty, self.fields.as_deref());
                self.layout =
                    Some(layout.map_err(|misfit| PyValueError::new_err(misfit.to_string()))?);
            }
            Some(own) if own != ty => {
                let text = format!(
                    "expected {} messages, not a {}",
                    own.full_name, ty.full_name
                );
                return Err(PyTypeError::new_err(text));
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Adds the messages that are field `number` in `encoded`.
    fn add(&mut self, py: Python, encoded: &[u8], number: u32) -> PyResult<()> {
        if let Some(layout) = &self.layout {
            self.batches
                .extend(detach(py, || to_batches(layout, encoded, number))??);
        }
        Ok(())
    }

    fn add_each(
        &mut self,
        py: Python,
        mut messages: impl Iterator<Item = PyResult<(&'static MessageType, Span)>>,
    ) -> PyResult<()> {
        loop {
            let (mut draft, mut size) = (Draft::default(), 0);
            while size < GATHERED
                && let Some((ty, span)) = messages.next().transpose()?
            {
                self.expect(ty)?;
                draft.bytes(list::field(), &span);
                size += span.len() + 16;
            }
            self.add(py, &list::finish(draft)?, list::field().number)?;
            if size < GATHERED {
                return Ok(());
            }
        }
    }
}

/// Returns the name of the type, if any, and the table. Items that are not our messages are passed
/// to `convert`.
#[pyfunction]
fn to_table(
    messages: &Bound<PyAny>,
    fields: Option<Vec<String>>,
    kind: Option<&Bound<PyAny>>,
    convert: &Bound<PyAny>,
) -> PyResult<(Option<&'static str>, ArrowTable)> {
    let (py, mut rows) = (
        messages.py(),
        Rows {
            fields,
            layout: None,
            batches: Vec::new(),
        },
    );
    if let Some(class) = kind {
        rows.expect(type_of(class)?)?;
    }
    if let Ok(container) = messages.cast::<Container>() {
        let field = container.get().field;
        let ty = field.message.filter(|_| field.label == Label::Repeated);
        rows.expect(ty.ok_or_else(|| {
            wrong_type(
                "expected a list of messages, such as a map's values()",
                messages,
            )
        })?)?;
        rows.add(py, &Snapshot::of(&container.node())?.span, field.number)?;
    } else if let Ok(sequence) = messages.cast::<MessageSequence>() {
        rows.expect(sequence.get().ty())?;
        rows.add(
            py,
            &sequence.get().encoded_as(py, list::field())?,
            list::field().number,
        )?;
    } else if let Ok(reader) = messages.cast::<RecordReader>() {
        let mut reader = reader.try_borrow_mut()?;
        if let Some(ty) = reader.message_type() {
            rows.expect(ty)?;
        }
        rows.add_each(
            py,
            std::iter::from_fn(|| reader.next_validated(py).transpose()),
        )?;
    } else {
        let encoded = |item: PyResult<Bound<PyAny>>| {
            let item = item?;
            let message = match item.cast::<Message>() {
                Ok(message) => message.clone(),
                Err(_) => convert.call1((item,))?.cast_into()?,
            };
            Ok((message.node().ty(), Snapshot::of(message.node())?.span))
        };
        rows.add_each(py, messages.try_iter()?.map(encoded))?;
    }
    let schema = rows
        .layout
        .as_ref()
        .map_or_else(|| arrow_schema::Schema::empty().into(), Layout::schema);
    let name = rows.layout.map(|layout| layout.ty().qualified_name());
    Ok((name, ArrowTable::new(schema, rows.batches)))
}

#[pyfunction]
fn from_table(table: &Bound<PyAny>, kind: &Bound<PyAny>) -> PyResult<MessageSequence> {
    let (py, ty, mut lists) = (table.py(), type_of(kind)?, Vec::new());
    let len = for_each_batch(table, |batch, earlier| {
        let encode = || {
            Messages::new(batch)
                .encoder(ty, earlier)?
                .lists()
                .collect::<Result<Vec<_>, _>>()
        };
        lists.extend(detach(py, encode)??);
        Ok(())
    })?;
    Ok(MessageSequence::new(ty, len, py.detach(|| lists.concat())))
}

/// Returns the number of records.
#[pyfunction]
fn write_examples(file: &Bound<PyAny>, table: &Bound<PyAny>, compression: &str) -> PyResult<usize> {
    let (py, mut target) = (file.py(), target(file, compression)?);
    let (name, mut framed) = (target.name().clone(), Vec::new());
    let count = for_each_batch(table, |batch, earlier| {
        detach(py, || {
            for encoded in Features::new(batch).encoder(earlier)?.lists() {
                framed.clear();
                let written = list::messages(&encoded?, list::field().number)
                    .try_for_each(|message| records::write(&mut framed, message));
                written
                    .and_then(|()| target.write_all(&framed))
                    .map_err(|error| name.blame(error))?;
            }
            Ok(())
        })?
    })?;
    detach(py, || target.finish())?.map_err(|error| name.blame(error))?;
    Ok(count)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_table, module)?)?;
    module.add_function(wrap_pyfunction!(from_table, module)?)?;
    module.add_function(wrap_pyfunction!(write_examples, module)?)
}
