//! Which fields of a message type become columns, and their Arrow types.

use std::sync::Arc;

use arrow_schema::{DataType, Field as Column, FieldRef, Fields, Schema, SchemaRef};

use super::Misfit;
use super::builders::{item, scalar_type};
use crate::schema::{Field, Label, MessageType};
use crate::syntax::no_field;
use crate::tree::EVERY_FIELD;
use crate::wire::DEFAULT_DEPTH;

/// The chosen fields of one message type, at one place in a table.
pub struct Layout {
    pub(super) ty: &'static MessageType,
    /// Each with the layout of its messages, unless they stay encoded.
    pub(super) fields: Vec<(&'static Field, Option<Layout>)>,
    /// For each of `fields`.
    pub(super) columns: Fields,
}

impl Layout {
    /// `paths` are field names joined by dots. Without them, every field is chosen.
    pub fn new(ty: &'static MessageType, paths: Option<&[String]>) -> Result<Self, Misfit> {
        let paths: Option<Vec<_>> = paths.map(|paths| paths.iter().map(String::as_str).collect());
        Self::within(&mut Vec::new(), ty, paths)
    }

    pub fn ty(&self) -> &'static MessageType {
        self.ty
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.columns.clone()))
    }

    /// The set of fields to decode.
    pub(super) fn wanted(&self) -> u64 {
        match self.fields.len() == self.ty.fields.len() {
            true => EVERY_FIELD,
            false => self
                .fields
                .iter()
                .fold(0, |bits, (field, _)| bits | field.bits()),
        }
    }

    fn within(
        outer: &mut Vec<&'static MessageType>,
        ty: &'static MessageType,
        paths: Option<Vec<&str>>,
    ) -> Result<Self, Misfit> {
        if outer.len() > DEFAULT_DEPTH.into() {
            return Err(Misfit(format!(
                "a path may be {DEFAULT_DEPTH} messages deep at most"
            )));
        }
        outer.push(ty);
        let mut fields = Vec::new();
        for (field, paths) in chosen(ty, paths)? {
            let inner = match (element(field).message, paths) {
                (None, None) => None,
                (None, Some(_)) => {
                    let text = format!(
                        "{}.{} holds no messages, so a path must end there",
                        ty.full_name, field.name
                    );
                    return Err(Misfit(text));
                }
                (Some(inner), None) if outer.contains(&inner) => None,
                (Some(inner), paths) => Some(Self::within(outer, inner, paths)?),
            };
            fields.push((field, inner));
        }
        outer.pop();
        let columns = fields
            .iter()
            .map(|(field, inner)| column(field, inner.as_ref()))
            .collect();
        Ok(Self {
            ty,
            fields,
            columns,
        })
    }
}

/// A field, and the paths inside it unless all of it is chosen.
type Choice<'a> = (&'static Field, Option<Vec<&'a str>>);

/// In the order of the paths, or else of the declaration.
fn chosen<'a>(
    ty: &'static MessageType,
    paths: Option<Vec<&'a str>>,
) -> Result<Vec<Choice<'a>>, Misfit> {
    let Some(paths) = paths else {
        let mut all: Vec<_> = ty.fields.iter().map(|field| (field, None)).collect();
        all.sort_by_key(|(field, _)| field.id);
        return Ok(all);
    };
    let mut choices: Vec<Choice> = Vec::new();
    for path in paths {
        let (name, rest) = path
            .split_once('.')
            .map_or((path, None), |(name, rest)| (name, Some(rest)));
        let field = field_named(ty, name).map_err(Misfit)?;
        match (
            choices.iter_mut().find(|(other, _)| other.id == field.id),
            rest,
        ) {
            (None, _) => choices.push((field, rest.map(|rest| vec![rest]))),
            (Some((_, inner)), None) => *inner = None,
            (Some((_, inner)), Some(rest)) => inner.iter_mut().for_each(|paths| paths.push(rest)),
        }
    }
    Ok(choices)
}

/// The field, or else a sentence that suggests one.
pub fn field_named(ty: &'static MessageType, name: &str) -> Result<&'static Field, String> {
    ty.field_named(name.as_bytes())
        .ok_or_else(|| no_field(ty, name, |field| field.name))
}

/// What describes one value of a field: the field itself, or the value of a map's entries.
pub fn element(field: &'static Field) -> &'static Field {
    match field.label {
        Label::Map => field.map_value(),
        _ => field,
    }
}

/// The entries of a map whose values have this type.
pub fn entries(map: &Field, values: DataType) -> FieldRef {
    let key = Column::new("key", scalar_type(map.map_key().kind), false);
    let entry = vec![key, Column::new("value", values, true)];
    Arc::new(Column::new_struct("entries", entry, false))
}

fn column(field: &'static Field, inner: Option<&Layout>) -> Column {
    let value = match inner {
        Some(inner) => DataType::Struct(inner.columns.clone()),
        None => scalar_type(element(field).kind),
    };
    let data_type = match field.label {
        Label::Implicit | Label::Optional => value,
        Label::Repeated => DataType::LargeList(item(value)),
        Label::Map => DataType::Map(entries(field, value), false),
    };
    Column::new(field.name, data_type, true)
}
