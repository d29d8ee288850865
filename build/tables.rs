//! Writes the statics of `src/schema.rs` that describe each file, message and enum.

use std::fmt::{self, Write};

use heck::ToSnakeCase;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, EnumDescriptorProto, FieldDescriptorProto};

use crate::model::{Message, Schema, is_number, static_name, struct_name};

pub fn generate(schema: &Schema) -> Result<String, fmt::Error> {
    let mut out = String::new();
    for file in schema.files {
        writeln!(
            out,
            "static {}: File = File {{ path: {:?}, package: {:?}, proto3: {}, \
             imports: &{:?}, public_imports: &{:?}, {} }};",
            static_name(file.name()),
            file.name(),
            file.package(),
            file.syntax() == "proto3",
            file.dependency,
            file.public_dependency,
            members(file.package(), &file.message_type, &file.enum_type),
        )?;
    }
    for item in &schema.enums {
        let values = item
            .proto
            .value
            .iter()
            .map(|value| (value.name(), value.number()));
        writeln!(
            out,
            "static {}: EnumType = EnumType {{ full_name: {:?}, file: &{}, values: &{:?}, has_aliases: {} }};",
            static_name(&item.full_name),
            item.full_name,
            static_name(item.file.name()),
            values.collect::<Vec<_>>(),
            (item.proto.options.as_ref()).is_some_and(|options| options.allow_alias()),
        )?;
    }
    let mut first_field = 0;
    for (id, message) in schema.messages.iter().enumerate() {
        write_message(&mut out, schema, message, id, first_field)?;
        first_field += message.proto.field.len();
    }
    let files = references(schema.files.iter().map(|file| file.name()));
    let enums = references(schema.enums.iter().map(|item| &item.full_name));
    let messages = references(schema.messages.iter().map(|item| &item.full_name));
    writeln!(out, "pub static FILES: &[&File] = {files};")?;
    writeln!(out, "pub static ENUMS: &[&EnumType] = {enums};")?;
    writeln!(out, "pub static MESSAGES: &[&MessageType] = {messages};")?;
    writeln!(
        out,
        "pub const MESSAGE_COUNT: usize = {};",
        schema.messages.len()
    )?;
    writeln!(out, "pub const FIELD_COUNT: usize = {first_field};")?;
    Ok(out)
}

fn references(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names
        .map(|name| format!("&{}", static_name(name.as_ref())))
        .collect();
    format!("&[{}]", names.join(", "))
}

fn members(scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto]) -> String {
    format!(
        "messages: {}, enums: {}",
        references(
            messages
                .iter()
                .map(|item| format!("{scope}.{}", item.name()))
        ),
        references(enums.iter().map(|item| format!("{scope}.{}", item.name()))),
    )
}

/// The union of the fields' bits, as `schema::bit` assigns them.
fn bits<'a>(fields: impl Iterator<Item = &'a FieldDescriptorProto>) -> String {
    let bits: Vec<_> = fields
        .map(|field| format!("bit({})", field.number()))
        .collect();
    if bits.is_empty() {
        "0".into()
    } else {
        bits.join(" | ")
    }
}

/// The call that offers a field to a pass.
fn step(message: &Message, field: &FieldDescriptorProto) -> String {
    let kind = match field.r#type() {
        Type::String if !message.is_proto3() => Type::Bytes,
        other => other,
    };
    let (repeated, packed) = (field.label() == Label::Repeated, message.is_packed(field));
    let (number, written_as) = (field.number(), if packed { Type::Bytes } else { kind });
    let call = match kind {
        Type::Message => format!("message::<{}>({number}", struct_name(field.type_name())),
        _ => format!("scalar({number}, const {{ Kind::{written_as:?}.wire_type() }}"),
    };
    format!(
        "pass.{call}, Step {{ kind: Kind::{kind:?}, packed: {packed}, repeats: {}, \
         may_be_zero: {}, oneof: {} }})?;\n",
        repeated && !packed,
        repeated || message.has_presence(field) || message.is_map_entry(),
        field.oneof_index.map_or(0, |index| 1_u64 << (index % 64)),
    )
}

fn write_message(
    out: &mut String,
    schema: &Schema,
    message: &Message,
    id: usize,
    first_field: usize,
) -> fmt::Result {
    let (name, table) = (
        struct_name(&message.full_name),
        static_name(&message.full_name),
    );
    let proto = message.proto;
    let guarded = (proto.field.iter()).filter(|field| {
        field.oneof_index.is_some() || (message.has_presence(field) && is_number(field))
    });
    let mut fields: Vec<_> = proto.field.iter().enumerate().collect();
    fields.sort_by_key(|(_, field)| field.number());
    let steps = fields.iter().map(|(_, field)| step(message, field));
    writeln!(
        out,
        "// SAFETY: the table is this struct's alone.\n\
         unsafe impl Described for {name} {{ type Repeated = {}; const GUARDED: u64 = {}; \
         const IS_MAP_ENTRY: bool = {}; const IS_SMALL: bool = {}; \
         #[inline] fn descriptor() -> &'static MessageType {{ &{table} }} \
         #[cfg_attr(not(debug_assertions), inline(always))] #[allow(unused_variables)] \
         fn in_order(pass: &mut impl InOrder) -> Option<()> {{ {} Some(()) }} }}",
        if message.is_map_entry() {
            "Map"
        } else {
            "List"
        },
        bits(guarded),
        message.is_map_entry(),
        schema.is_small(message),
        steps.collect::<String>(),
    )?;

    let numbers: Vec<_> = fields.iter().map(|(_, field)| field.number()).collect();
    writeln!(
        out,
        "static {table}: MessageType = MessageType {{ id: {id}, full_name: {:?}, file: &{}, \
         is_map_entry: {}, {}, codec: Codec::of::<{name}>(), by_bit: positions_by_bit(&{numbers:?}), \
         nesting: {}, unsettled: {}, reserved_names: &{:?}, oneofs: &[",
        message.full_name,
        static_name(message.file.name()),
        message.is_map_entry(),
        members(&message.full_name, &proto.nested_type, &proto.enum_type),
        bits((proto.field.iter()).filter(|field| field.r#type() == Type::Message)),
        bits((proto.field.iter()).filter(|field| schema.is_unsettled(message, field))),
        proto.reserved_name,
    )?;
    for (index, oneof) in (0..).zip(&proto.oneof_decl) {
        let members = proto
            .field
            .iter()
            .filter(|field| field.oneof_index == Some(index));
        writeln!(
            out,
            "Oneof {{ name: {:?}, bits: {} }},",
            oneof.name(),
            bits(members)
        )?;
    }
    writeln!(out, "], fields: &[")?;
    for (index, field) in fields {
        let label = match field.label() {
            Label::Repeated if schema.is_map(field) => "Map",
            Label::Repeated => "Repeated",
            _ if message.has_presence(field) => "Optional",
            _ => "Implicit",
        };
        let target = |kind| match field.r#type() == kind {
            true => format!("Some(&{})", static_name(field.type_name())),
            false => "None".into(),
        };
        writeln!(
            out,
            "Field {{ id: {}, name: {:?}, json_name: {:?}, number: {}, bit: bit({3}), kind: Kind::{:?}, \
             label: Label::{label}, packed: {}, deprecated: {}, oneof: {:?}, message: {}, \
             enumeration: {}, place: place!({name}, r#{}, {table}) }},",
            first_field + index,
            field.name(),
            field.json_name(),
            field.number(),
            field.r#type(),
            message.is_packed(field),
            field
                .options
                .as_ref()
                .is_some_and(|options| options.deprecated()),
            field.oneof_index,
            target(Type::Message),
            target(Type::Enum),
            field.name().to_snake_case(),
        )?;
    }
    writeln!(out, "] }};")
}
