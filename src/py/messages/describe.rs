//! The schema and unknown fields as plain records, from which the package builds its descriptors.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList};

use super::classes::find;
use crate::proto::FILES;
use crate::py::ffi;
use crate::schema::{EnumType, File, Label, MessageType};
use crate::wire::reader::Reader;
use crate::wire::{Depth, EncodeError, Payload, WireType};

type Names = Vec<&'static str>;

fn names(messages: &[&MessageType], enums: &[&EnumType]) -> (Names, Names) {
    (
        messages.iter().map(|ty| ty.full_name).collect(),
        enums.iter().map(|ty| ty.full_name).collect(),
    )
}

/// Lists are made when they are read, as each `*_pb2` module looks for one file among all.
#[pyclass(frozen, module = "tfcodec._native")]
struct SchemaFile(&'static File);

#[pymethods]
impl SchemaFile {
    #[getter]
    fn path(&self) -> &str {
        self.0.path
    }

    #[getter]
    fn package(&self) -> &str {
        self.0.package
    }

    #[getter]
    fn is_proto3(&self) -> bool {
        self.0.proto3
    }

    #[getter]
    fn imports(&self) -> &[&str] {
        self.0.imports
    }

    #[getter]
    fn public_imports(&self) -> Names {
        let indices = self.0.public_imports.iter();
        indices.map(|index| self.0.imports[*index]).collect()
    }

    #[getter]
    fn messages(&self) -> Names {
        self.0.messages.iter().map(|ty| ty.full_name).collect()
    }

    #[getter]
    fn enums(&self) -> Names {
        self.0.enums.iter().map(|ty| ty.full_name).collect()
    }
}

#[pyclass(frozen, get_all, module = "tfcodec._native")]
#[derive(Clone)]
struct SchemaField {
    name: &'static str,
    json_name: &'static str,
    number: u32,
    /// As `FieldDescriptorProto.Type` numbers it.
    kind: u32,
    type_name: Option<&'static str>,
    is_repeated: bool,
    has_presence: bool,
    is_packed: bool,
    is_deprecated: bool,
    oneof_index: Option<usize>,
}

#[pyclass(frozen, get_all, module = "tfcodec._native")]
struct SchemaMessage {
    path: &'static str,
    is_map_entry: bool,
    /// In the order of their declaration.
    fields: Vec<SchemaField>,
    oneofs: Names,
    messages: Names,
    enums: Names,
}

#[pyfunction]
fn schema_files() -> Vec<SchemaFile> {
    FILES.iter().map(|file| SchemaFile(file)).collect()
}

#[pyfunction]
fn schema_message(full_name: &str) -> PyResult<SchemaMessage> {
    let ty = find(full_name)?;
    let mut fields: Vec<_> = ty.fields.iter().collect();
    fields.sort_by_key(|field| field.id);
    let fields = fields.into_iter().map(|field| SchemaField {
        name: field.name,
        json_name: field.json_name,
        number: field.number,
        kind: field.kind as u32,
        type_name: (field.message.map(|ty| ty.full_name))
            .or(field.enumeration.map(|ty| ty.full_name)),
        is_repeated: matches!(field.label, Label::Repeated | Label::Map),
        has_presence: field.label == Label::Optional,
        is_packed: field.packed,
        is_deprecated: field.deprecated,
        oneof_index: field.oneof,
    });
    let (messages, enums) = names(ty.messages, ty.enums);
    Ok(SchemaMessage {
        path: ty.file.path,
        is_map_entry: ty.is_map_entry,
        fields: fields.collect(),
        oneofs: ty.oneofs.iter().map(|oneof| oneof.name).collect(),
        messages,
        enums,
    })
}

/// The number of each name of an enum, in the order of their declaration.
#[pyfunction]
fn schema_enum<'py>(py: Python<'py>, full_name: &str) -> PyResult<Bound<'py, PyDict>> {
    let ty = EnumType::find(full_name).ok_or_else(|| PyKeyError::new_err(full_name.to_owned()))?;
    ty.values.iter().copied().into_py_dict(py)
}

#[derive(IntoPyObject)]
struct UnknownRecord<'py> {
    field_number: u32,
    wire_type: u32,
    /// For a group, a list of records.
    data: Bound<'py, PyAny>,
}

/// The records up to the end of `reader` or of the group that it is in. Each is read once, however
/// deep groups nest.
pub fn unknown_fields<'py>(
    py: Python<'py>,
    reader: &mut Reader,
    depth: Depth,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    while !reader.is_empty() {
        let (number, wire_type) = reader.tag().expect("validated input");
        let data = match wire_type {
            WireType::END_GROUP => break,
            WireType::START_GROUP => {
                let nested = depth.descend(|depth| unknown_fields(py, reader, depth));
                nested.ok_or(EncodeError::TooDeep)??.into_any()
            }
            _ => match reader.payload(number, wire_type).expect("validated input") {
                Payload::Number(raw) => ffi::new_uint(py, raw)?,
                Payload::Bytes(bytes) => ffi::new_bytes(py, bytes)?.into_any(),
            },
        };
        list.append(UnknownRecord {
            field_number: number,
            wire_type: wire_type.0.into(),
            data,
        })?;
    }
    Ok(list)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(schema_files, module)?)?;
    module.add_function(wrap_pyfunction!(schema_message, module)?)?;
    module.add_function(wrap_pyfunction!(schema_enum, module)?)
}
