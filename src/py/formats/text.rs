//! The native half of `tfcodec.text_format`, and what it shares with `tfcodec.json_format`.

use pyo3::exceptions::{PyTypeError, PyUnicodeEncodeError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::{Flag, levels};
use crate::files::Format;
use crate::py::errors::{TextParseError, diagnosed};
use crate::py::messages::classes::find;
use crate::py::messages::convert::scalar_from_python;
use crate::py::messages::message::{Live, Message};
use crate::py::messages::serial;
use crate::py::messages::serial::copy_of;
use crate::py::{ffi, interrupt};
use crate::reflect::{Draft, Item, Snapshot};
use crate::schema::MessageType;
use crate::syntax;
use crate::syntax::Position;
use crate::text;
use crate::text::{ParseOptions, PrintOptions, Printer};
use crate::tree::{Merge, Node};
use crate::wire::{EncodeError, Span};

/// Below these sizes, the work takes less time than taking the GIL back may.
const PARSED_WITHOUT_GIL_FROM: usize = 256 << 10;
const PRINTED_WITHOUT_GIL_FROM: usize = 64 << 10;

impl From<text::Error> for PyErr {
    #[cold]
    fn from(error: text::Error) -> Self {
        let Position { line, column } = error.position;
        TextParseError::new_err((error.to_string(), line, column))
    }
}

/// Runs `parse` on a `str` or on a buffer of UTF-8, without the GIL if it is large.
/// `refuse` makes the error for input that is not Unicode.
pub(super) fn with_text<R: Send, E: Send + Into<PyErr>>(
    text: &Bound<PyAny>,
    (ty, format): (&'static MessageType, Format),
    refuse: impl FnOnce(Position, &str) -> PyErr,
    parse: impl FnOnce(&str) -> Result<R, E> + Send,
) -> PyResult<R> {
    let buffer;
    let py = text.py();
    let encoded = match text.cast::<PyString>().map(|text| text.to_str()) {
        Ok(Ok(text)) => Ok(text),
        Ok(Err(error)) if !error.is_instance_of::<PyUnicodeEncodeError>(py) => return Err(error),
        other => {
            buffer = match other {
                // A lone surrogate is then found as the invalid UTF-8 that it makes.
                Ok(_) => serial::input(&text.call_method1("encode", ("utf-8", "surrogatepass"))?)?,
                Err(_) => serial::input(text)?,
            };
            simdutf8::compat::from_utf8(&buffer).map_err(|error| {
                let valid = String::from_utf8_lossy(&buffer[..error.valid_up_to()]);
                (&*buffer, Position::of(&valid, valid.len()))
            })
        }
    };
    let (input, outcome) = match encoded {
        Ok(text) if text.len() < PARSED_WITHOUT_GIL_FROM => (text, parse(text)),
        Ok(text) => (text, interrupt::detach(py, || parse(text))?),
        Err((input, position)) => {
            let error = refuse(position, "the text is not valid UTF-8");
            return Err(diagnosed(py, error, input, ty, format));
        }
    };
    outcome.map_err(|error| diagnosed(py, error.into(), input.as_bytes(), ty, format))
}

/// Runs `print` on the message as it is now, without the GIL if it is large.
pub(super) fn with_snapshot<R: Send>(
    message: &Bound<Message>,
    print: impl FnOnce(&Snapshot) -> R + Send,
) -> PyResult<R> {
    let snapshot = Snapshot::of(message.node())?;
    let (ty, bytes) = (snapshot.ty, &*snapshot.span);
    if bytes.len() < PRINTED_WITHOUT_GIL_FROM {
        return Ok(print(&snapshot));
    }
    let form = snapshot.span.form();
    let print = |span: &Span| print(&Snapshot::new(ty, span.clone().in_form(form)));
    interrupt::detach(message.py(), || Span::scoped(bytes, print))
}

/// The text of a message, as `str` gives it under default options.
pub(in crate::py) fn to_text<'py>(
    message: &Bound<'py, Message>,
    options: &PrintOptions,
    trim: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let text = with_snapshot(message, |snapshot| {
        let mut printer = Printer::new(options, None);
        printer.root(snapshot).map(|()| printer.finish(trim))
    })??;
    ffi::new_str(message.py(), &text)
}

/// How to lay text out.
#[pyclass(frozen, module = "tfcodec._native")]
struct TextStyle(PrintOptions);

/// A function, as a constructor's keywords would first be put into a dict.
#[pyfunction]
#[pyo3(signature = (
        *, as_utf8, as_one_line, short_lists, pointy_brackets, index_order, field_numbers,
        unknown_fields, force_colon, indent
    ))]
#[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
fn text_style(
    as_utf8: Flag,
    as_one_line: Flag,
    short_lists: Flag,
    pointy_brackets: Flag,
    index_order: Flag,
    field_numbers: Flag,
    unknown_fields: Flag,
    force_colon: Flag,
    indent: i64,
) -> PyResult<TextStyle> {
    Ok(TextStyle(PrintOptions {
        as_utf8: as_utf8.0,
        as_one_line: as_one_line.0,
        use_short_repeated_primitives: short_lists.0,
        pointy_brackets: pointy_brackets.0,
        use_index_order: index_order.0,
        use_field_number: field_numbers.0,
        print_unknown_fields: unknown_fields.0,
        force_colon: force_colon.0,
        indent: indent.max(0).try_into()?,
    }))
}

/// Prints with the GIL held, asking `formatter` about each message until it raises.
fn formatted<'py>(
    py: Python<'py>,
    options: &PrintOptions,
    trim: bool,
    formatter: Option<&Bound<PyAny>>,
    print: impl FnOnce(&mut Printer) -> Result<(), EncodeError>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut failure = None;
    let mut ask = |snapshot: &Snapshot, indent: usize| {
        let formatter = formatter.filter(|_| failure.is_none())?;
        let answer = Message::wrap(py, Node::new(snapshot.ty, snapshot.span.clone()))
            .and_then(|message| formatter.call1((message, indent, options.as_one_line)))
            .and_then(|answer| answer.extract::<Option<String>>());
        answer.map_err(|error| failure = Some(error)).ok()?
    };
    let mut printer = Printer::new(options, Some(&mut ask));
    let text = print(&mut printer).map(|()| printer.finish(trim));
    match failure {
        Some(error) => Err(error),
        None => ffi::new_str(py, &text?),
    }
}

#[pyfunction]
fn print_text<'py>(
    message: &Bound<'py, Message>,
    style: &TextStyle,
    formatter: Option<&Bound<PyAny>>,
    trim: bool,
) -> PyResult<Bound<'py, PyAny>> {
    if formatter.is_none() {
        return to_text(message, &style.0, trim);
    }
    let snapshot = Snapshot::of(message.node())?;
    formatted(message.py(), &style.0, trim, formatter, |printer| {
        printer.root(&snapshot)
    })
}

/// One value of field `number` of the type `owner`, with the field's name if `named`.
#[pyfunction]
fn print_text_field<'py>(
    owner: &str,
    number: u32,
    value: &Bound<'py, PyAny>,
    style: &TextStyle,
    formatter: Option<&Bound<PyAny>>,
    named: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let field = find(owner)?.field(number);
    let field = field.ok_or_else(|| PyTypeError::new_err("not a field of a tfcodec message"))?;
    let scalar;
    let item = match field.message {
        Some(ty) => Item::Message(Snapshot::new(ty, copy_of(ty, value)?)),
        None => {
            scalar = scalar_from_python(field, value)?;
            Item::Scalar(scalar.borrowed())
        }
    };
    formatted(
        value.py(),
        &style.0,
        false,
        formatter,
        |printer| match named {
            true => printer.field(field, &item),
            false => printer.value(field, &item),
        },
    )
}

#[pyfunction]
#[pyo3(signature = (
    text, message, max_depth, max_recursion_depth, *, merge, skip_extensions, field_numbers,
    skip_unknown
))]
#[expect(
    clippy::too_many_arguments,
    reason = "Python gives the options by name"
)]
fn parse_text(
    text: &Bound<PyAny>,
    message: &Bound<Message>,
    max_depth: i64,
    max_recursion_depth: Option<&Bound<PyAny>>,
    merge: bool,
    skip_extensions: Flag,
    field_numbers: Flag,
    skip_unknown: Flag,
) -> PyResult<()> {
    let options = ParseOptions {
        merge,
        allow_unknown_field: skip_unknown.0,
        allow_unknown_extension: skip_extensions.0,
        allow_field_number: field_numbers.0,
        max_depth: levels(max_depth, max_recursion_depth)?,
    };
    let (node, ty) = (message.node(), message.node().ty());
    let present: Vec<_> = match node.is_blank() {
        true => Vec::new(),
        false => node.read().present().collect(),
    };
    let refuse = |position, why: &str| {
        text::Error {
            position,
            message: why.into(),
        }
        .into()
    };
    let bytes = with_text(text, (ty, Format::Text), refuse, |text| {
        text::encode(ty, text, &options, &present)
    })?;
    merge_into(node, bytes);
    Ok(())
}

/// Merges a finished draft. An empty one leaves an absent submessage absent.
pub(super) fn merge_into(node: &std::rc::Rc<Node>, bytes: Vec<u8>) {
    if !bytes.is_empty() {
        node.merge(Draft::span(bytes), Merge::Records);
    }
}

/// The one of `known` that is most like `name`, or None if none is close.
#[pyfunction]
fn nearest_name(name: &Bound<PyString>, known: Vec<String>) -> Option<String> {
    syntax::nearest(&name.to_string_lossy(), known.iter().map(String::as_str)).map(str::to_owned)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(text_style, module)?)?;
    module.add_function(wrap_pyfunction!(print_text, module)?)?;
    module.add_function(wrap_pyfunction!(print_text_field, module)?)?;
    module.add_function(wrap_pyfunction!(parse_text, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_name, module)?)
}
