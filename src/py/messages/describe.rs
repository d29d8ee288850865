//! The schema and unknown fields as plain tuples, from which the package builds its descriptors.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

use super::classes::find;
use crate::proto::FILES;
use crate::schema::{EnumType, Label, MessageType};
use crate::wire::{Depth, EncodeError, Payload, WireType, records};

type Names = Vec<&'static str>;

fn names(messages: &[&MessageType], enums: &[&EnumType]) -> (Names, Names) {
    (
        messages.iter().map(|it| it.full_name).collect(),
        enums.iter().map(|it| it.full_name).collect(),
    )
}

/// For each file: path, package, syntax, imports, public imports, messages, enums.
#[pyfunction]
fn describe_files(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
    let files = FILES.iter().map(|file| {
        let syntax = if file.proto3 { "proto3" } else { "proto2" };
        let public: Names = file
            .public_imports
            .iter()
            .map(|it| file.imports[*it])
            .collect();
        let (messages, enums) = names(file.messages, file.enums);
        (
            file.path,
            file.package,
            syntax,
            file.imports,
            public,
            messages,
            enums,
        )
    });
    PyList::new(py, files)
}

/// A message's file, whether it is a map entry, its fields, oneofs, nested messages and enums.
#[pyfunction]
fn describe_message<'py>(py: Python<'py>, full_name: &str) -> PyResult<Bound<'py, PyTuple>> {
    let ty = find(full_name)?;
    let mut fields: Vec<_> = ty.fields.iter().collect();
    fields.sort_by_key(|it| it.id);
    let fields = fields.into_iter().map(|it| {
        (
            it.name,
            it.json_name,
            it.number,
            it.kind as u32,
            matches!(it.label, Label::Repeated | Label::Map),
            it.label == Label::Optional,
            it.packed,
            it.deprecated,
            it.message
                .map(|ty| ty.full_name)
                .or(it.enumeration.map(|ty| ty.full_name)),
            it.oneof,
        )
    });
    let oneofs: Names = ty.oneofs.iter().map(|it| it.name).collect();
    let (messages, enums) = names(ty.messages, ty.enums);
    (
        ty.file.path,
        ty.is_map_entry,
        PyList::new(py, fields)?,
        oneofs,
        messages,
        enums,
    )
        .into_pyobject(py)
}

/// An enum's file, and the name and number of each value.
#[pyfunction]
fn describe_enum(full_name: &str) -> PyResult<(&'static str, Vec<(&'static str, i32)>)> {
    let ty = EnumType::find(full_name).ok_or_else(|| PyKeyError::new_err(full_name.to_owned()))?;
    Ok((ty.file.path, ty.values.to_vec()))
}

/// The number, wire type and data of each record; a group's data is another such list.
pub fn unknown_fields<'py>(
    py: Python<'py>,
    bytes: &[u8],
    depth: Depth,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    for record in records(bytes) {
        let data = match record.payload {
            Payload::Number(raw) => raw.into_pyobject(py)?.into_any(),
            Payload::Bytes(bytes) if record.wire_type == WireType::LEN => {
                PyBytes::new(py, bytes).into_any()
            }
            Payload::Bytes(group) => {
                let nested = depth.descend(|depth| unknown_fields(py, group, depth));
                nested.ok_or(EncodeError::TooDeep)??.into_any()
            }
        };
        list.append((record.number, record.wire_type.0, data))?;
    }
    Ok(list)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(describe_files, module)?)?;
    module.add_function(wrap_pyfunction!(describe_message, module)?)?;
    module.add_function(wrap_pyfunction!(describe_enum, module)?)
}
