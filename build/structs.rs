//! Runs prost-build over a view of the schema in which its derive loses nothing.
//!
//! | in the schema | shown to prost as | because the derive would |
//! |---|---|---|
//! | `float`, `double` | `fixed32`, `fixed64` | drop `-0.0` as a default |
//! | enum | `int32` | generate Rust enums that nothing needs |
//! | proto2 `string` | `bytes` | refuse the invalid UTF-8 that upb accepts |
//! | oneof | its members, each with presence | write it at its lowest number |
//! | map | repeated entries | drop default keys and unknown fields |
//! | message or string with presence | `required` | add an `Option`; our types track presence |

use std::error::Error;

use prost_build::{Config, Module};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FieldOptions, FileDescriptorProto};

use crate::model::{Message, Schema, is_number, struct_name};

const RUNTIME: &str = "crate::tree::prost";

pub fn generate(schema: &Schema) -> Result<String, Box<dyn Error>> {
    let mut config = Config::new();
    config.prost_path(RUNTIME).bytes(["."]).skip_debug(["."]);

    let mut file = FileDescriptorProto {
        name: Some("all.proto".into()),
        package: Some("all".into()),
        syntax: Some("proto3".into()),
        ..Default::default()
    };
    for message in &schema.messages {
        let name = struct_name(&message.full_name);
        let fields = &message.proto.field;
        for field in fields {
            if field.r#type() == Type::Message && field.label() != Label::Repeated {
                config.boxed(format!(".all.{name}.{}", field.name()));
            }
        }
        file.message_type.push(DescriptorProto {
            name: Some(name),
            field: fields.iter().map(|field| shown(message, field)).collect(),
            ..Default::default()
        });
    }

    let modules = config.generate(vec![(Module::from_parts(["all"]), file)])?;
    let lines = modules.values().flat_map(|code| code.lines());
    // Copying and comparing go through reflection, so keep only prost's own derive.
    let derive = format!("#[derive({RUNTIME}::Message)]");
    let lines = lines.map(|line| {
        if line.starts_with("#[derive(") {
            &derive
        } else {
            line
        }
    });
    Ok(lines.collect::<Vec<_>>().join("\n"))
}

fn shown(message: &Message, field: &FieldDescriptorProto) -> FieldDescriptorProto {
    assert!(
        field.r#type() != Type::Group
            && field.label() != Label::Required
            && field.default_value.is_none(),
        "{}.{}: groups, required fields and custom defaults are not supported",
        message.full_name,
        field.name(),
    );
    let kind = match field.r#type() {
        Type::Float => Type::Fixed32,
        Type::Double => Type::Fixed64,
        Type::Enum => Type::Int32,
        Type::String if !message.is_proto3() => Type::Bytes,
        other => other,
    };
    let has_presence = message.has_presence(field);
    let label = if has_presence && !is_number(field) {
        Label::Required
    } else {
        field.label()
    };
    FieldDescriptorProto {
        name: field.name.clone(),
        number: field.number,
        label: Some(label.into()),
        r#type: Some(kind.into()),
        type_name: (kind == Type::Message)
            .then(|| format!(".all.{}", struct_name(field.type_name()))),
        proto3_optional: Some(has_presence && is_number(field)),
        options: Some(FieldOptions {
            packed: Some(message.is_packed(field)),
            ..Default::default()
        }),
        ..Default::default()
    }
}
