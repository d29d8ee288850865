//! A message as the contents of a file.

use std::borrow::Cow;
use std::fmt;

use super::Format;
use crate::proto::MESSAGES;
use crate::reflect::{Item, Snapshot, View};
use crate::schema::{Field, Label};
use crate::syntax::any;
use crate::tree;
use crate::wire::{Cause, DecodeError, EncodeError, MAX_DEPTH, Scalar, Span};
use crate::{json, text};

#[derive(Debug)]
pub enum RenderError {
    /// The first of the fields that the format would lose.
    Unknown(DecodeError),
    Text(EncodeError),
    Json(json::Error),
}

impl fmt::Display for RenderError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let unknown = match self {
            Self::Unknown(unknown) => unknown,
            Self::Text(error) => return error.fmt(f),
            Self::Json(error) => return error.fmt(f),
        };
        write!(f, "text and JSON would lose unknown fields, such as ")?;
        match unknown.cause {
            Cause::Undeclared(number) => write!(f, "number {number}"),
            Cause::Mistyped(name) => write!(f, "a {name} of the wrong wire type"),
            _ => write!(f, "one"),
        }?;
        let path = unknown.path();
        let separator = if path.is_empty() { "" } else { "." };
        write!(f, " in {}{separator}{path}", unknown.message_name)?;
        write!(f, ": save as binary, or pass drop_unknown=True")
    }
}

/// Refuses text or JSON that would lose unknown fields, unless `may_drop` is set.
pub fn render(
    message: &Snapshot,
    format: Format,
    may_drop: bool,
) -> Result<Cow<'_, [u8]>, RenderError> {
    if format == Format::Binary {
        return Ok(Cow::Borrowed(&message.span));
    }
    if !may_drop
        && let Some(unknown) =
            first_unknown(message, &types_that_hold_any()).map_err(RenderError::Text)?
    {
        return Err(RenderError::Unknown(unknown));
    }
    Ok(Cow::Owned(if format == Format::Text {
        let options = text::PrintOptions::default();
        let mut printer = text::Printer::new(&options, None);
        printer.root(message).map_err(RenderError::Text)?;
        printer.finish(true)
    } else {
        let mut bytes =
            json::print_utf8(message, &Default::default()).map_err(RenderError::Json)?;
        bytes.push(b'\n');
        bytes
    }))
}

/// Writes messages as JSON Lines, and refuses unknown fields as [`render`] does.
pub struct LineRenderer {
    options: json::PrintOptions,
    /// `None` if unknown fields may be dropped.
    holds_any: Option<Vec<bool>>,
}

impl LineRenderer {
    pub fn new(may_drop: bool) -> Self {
        Self {
            options: json::PrintOptions {
                indent: None,
                ..Default::default()
            },
            holds_any: (!may_drop).then(types_that_hold_any),
        }
    }

    pub fn append(&self, message: &Snapshot, lines: &mut Vec<u8>) -> Result<(), RenderError> {
        if let Some(holds_any) = &self.holds_any
            && let Some(unknown) = first_unknown(message, holds_any).map_err(RenderError::Text)?
        {
            return Err(RenderError::Unknown(unknown));
        }
        lines.extend(json::print_utf8(message, &self.options).map_err(RenderError::Json)?);
        lines.push(b'\n');
        Ok(())
    }
}

/// Looks inside each `Any` too, since both formats show the message that it holds.
fn first_unknown(root: &Snapshot, holds_any: &[bool]) -> Result<Option<DecodeError>, EncodeError> {
    let mut pending = vec![(root.clone(), true)];
    while let Some((message, is_root)) = pending.pop() {
        if is_root && let Some(unknown) = message.first_unknown() {
            return Ok(Some(unknown));
        }
        message.read(|view| {
            if any::is_any(view.ty()) {
                pending.extend(unpacked(view).map(|held| (held, true)));
            }
            for field in view.fields() {
                if field.message.is_some_and(|ty| holds_any[ty.id]) {
                    pending.extend(children(view, field).map(|child| (child, false)));
                }
            }
        })?;
    }
    Ok(None)
}

/// By id: whether a type is `Any`, or can have one at some depth.
fn types_that_hold_any() -> Vec<bool> {
    let mut holds: Vec<_> = MESSAGES.iter().map(|ty| any::is_any(ty)).collect();
    let leads = |field: &Field, holds: &[bool]| field.message.is_some_and(|ty| holds[ty.id]);
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for ty in MESSAGES.iter() {
            if !holds[ty.id] && ty.fields.iter().any(|field| leads(field, &holds)) {
                (holds[ty.id], grew) = (true, true);
            }
        }
    }
    holds
}

fn children<'a>(view: View<'a>, field: &'a Field) -> impl Iterator<Item = Snapshot> {
    let items: Vec<_> = match field.label {
        Label::Map => view.entries(field).map(|(_, value)| value).collect(),
        Label::Repeated => view.items(field).collect(),
        _ => vec![view.get(field)],
    };
    items.into_iter().filter_map(|item| match item {
        Item::Message(child) => Some(child),
        Item::Scalar(_) => None,
    })
}

fn unpacked(view: View) -> Option<Snapshot> {
    let Item::Scalar(Scalar::Bytes(value)) = view.get(&view.ty().fields[1]) else {
        return None;
    };
    let options = tree::Options {
        max_depth: MAX_DEPTH,
        ..Default::default()
    };
    Snapshot::parse(any::type_at(any::url(view))?, Span::copy_of(value), options).ok()
}
