//! The native half of `tfcodec.json_format`.

use pyo3::prelude::*;

use super::dicts::{Builder, Cursor};
use super::text::{merge_into, with_snapshot, with_text};
use super::{Flag, levels};
use crate::files::Format;
use crate::json;
use crate::json::{Encoded, Mapping, ParseOptions, PrintOptions, Step};
use crate::py::containers::container;
use crate::py::errors::{JsonParseError, SerializeToJsonError};
use crate::py::ffi;
use crate::py::messages::message::{Live, Message};
use crate::reflect::{Draft, Snapshot};
use crate::syntax::Position;

/// The exception that Python raised on the way, if that is what `error` carries.
fn raised(error: &mut json::Error) -> Option<PyErr> {
    error.take_foreign()?.downcast().ok().map(|error| *error)
}

#[cold]
pub(super) fn parse_error(mut error: json::Error) -> PyErr {
    let (line, column) = error.position().map(|at| (at.line, at.column)).unzip();
    raised(&mut error)
        .unwrap_or_else(|| JsonParseError::new_err((error.to_string(), error.path(), line, column)))
}

#[cold]
pub(super) fn print_error(mut error: json::Error) -> PyErr {
    raised(&mut error).unwrap_or_else(|| SerializeToJsonError::new_err(error.to_string()))
}

#[pyfunction]
#[pyo3(signature = (
    message, *, print_defaults, declared_names, enum_numbers, unquote_int64, sort_keys, indent,
    ensure_ascii
))]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
fn print_json<'py>(
    message: &Bound<'py, Message>,
    print_defaults: Flag,
    declared_names: Flag,
    enum_numbers: Flag,
    unquote_int64: Flag,
    sort_keys: Flag,
    indent: Option<String>,
    ensure_ascii: Flag,
) -> PyResult<Bound<'py, PyAny>> {
    let options = PrintOptions {
        mapping: Mapping {
            always_print_fields_with_no_presence: print_defaults.0,
            preserving_proto_field_name: declared_names.0,
            use_integers_for_enums: enum_numbers.0,
            unquote_int64_if_possible: unquote_int64.0,
            sort_keys: sort_keys.0,
        },
        indent,
        ensure_ascii: ensure_ascii.0,
    };
    let text = with_snapshot(message, |snapshot| json::print_utf8(snapshot, &options))?;
    ffi::new_str(message.py(), &text.map_err(print_error)?)
}

#[pyfunction]
#[pyo3(signature = (message, *, print_defaults, declared_names, enum_numbers, unquote_int64))]
fn to_dict<'py>(
    message: &Bound<'py, Message>,
    print_defaults: Flag,
    declared_names: Flag,
    enum_numbers: Flag,
    unquote_int64: Flag,
) -> PyResult<Bound<'py, PyAny>> {
    let mapping = Mapping {
        always_print_fields_with_no_presence: print_defaults.0,
        preserving_proto_field_name: declared_names.0,
        use_integers_for_enums: enum_numbers.0,
        unquote_int64_if_possible: unquote_int64.0,
        sort_keys: false,
    };
    let (py, snapshot) = (message.py(), Snapshot::of(message.node())?);
    let describe = || json::describe(&snapshot, mapping, &mut Builder::new(py));
    ffi::without_gc(py, describe).map_err(print_error)
}

#[pyfunction]
fn parse_json(
    text: &Bound<PyAny>,
    message: &Bound<Message>,
    ignore_unknown_fields: Flag,
    max_depth: i64,
    max_recursion_depth: Option<&Bound<PyAny>>,
) -> PyResult<()> {
    let options = ParseOptions {
        ignore_unknown_fields: ignore_unknown_fields.0,
        max_depth: levels(max_depth, max_recursion_depth)?,
    };
    let (ty, fresh) = (message.node().ty(), message.node().is_blank());
    let refuse = |at: Position, why: &str| {
        JsonParseError::new_err((format!("{at}: {why}"), "", at.line, at.column))
    };
    let encoded = with_text(text, (ty, Format::Json), refuse, |text| {
        json::encode_text(ty, text, &options, fresh).map_err(parse_error)
    })?;
    apply(message, encoded)
}

#[pyfunction]
fn parse_dict(
    value: Bound<PyAny>,
    message: &Bound<Message>,
    ignore_unknown_fields: Flag,
    max_depth: i64,
    max_recursion_depth: Option<&Bound<PyAny>>,
) -> PyResult<()> {
    let options = ParseOptions {
        ignore_unknown_fields: ignore_unknown_fields.0,
        max_depth: levels(max_depth, max_recursion_depth)?,
    };
    let (ty, fresh) = (message.node().ty(), message.node().is_blank());
    let encoded = json::encode(
        ty,
        &mut Cursor::new(value),
        Draft::with_capacity(256),
        &options,
        fresh,
    );
    apply(message, encoded.map_err(parse_error)?)
}

fn apply(root: &Bound<Message>, encoded: Encoded) -> PyResult<()> {
    // The submessages entered so far. `None` stands for one that is absent, with nothing to clear.
    let mut entered: Vec<Option<Bound<Message>>> = Vec::new();
    for step in encoded.steps {
        let current = entered.last().map_or(Some(root), Option::as_ref);
        let holding = |field| current.filter(|message| message.node().read().has(field));
        match step {
            Step::Enter(field) => {
                let child = holding(field).and_then(|parent| parent.node().child(field, 0));
                entered.push(
                    child
                        .map(|node| Message::wrap(root.py(), node))
                        .transpose()?,
                );
            }
            Step::Clear(field) => {
                if let Some(message) = holding(field) {
                    container::detach(message, |held| held.id == field.id)?;
                    message.node().write().clear(field);
                }
            }
            Step::Leave => drop(entered.pop()),
        }
    }
    merge_into(root.node(), encoded.bytes);
    Ok(())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(print_json, module)?)?;
    module.add_function(wrap_pyfunction!(to_dict, module)?)?;
    module.add_function(wrap_pyfunction!(parse_json, module)?)?;
    module.add_function(wrap_pyfunction!(parse_dict, module)?)
}
