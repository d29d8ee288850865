//! The descriptors, flattened, with the names that they get in Rust.

use std::collections::HashSet;

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
};

/// A message or an enum, and where it is declared.
pub struct Item<'a, T> {
    pub full_name: String,
    pub file: &'a FileDescriptorProto,
    pub proto: &'a T,
}

pub type Message<'a> = Item<'a, DescriptorProto>;

/// Every file, and every type in them, sorted by full name.
pub struct Schema<'a> {
    pub files: &'a [FileDescriptorProto],
    pub messages: Vec<Message<'a>>,
    pub enums: Vec<Item<'a, EnumDescriptorProto>>,
}

impl<'a> Schema<'a> {
    pub fn new(files: &'a [FileDescriptorProto]) -> Self {
        let mut schema = Self {
            files,
            messages: Vec::new(),
            enums: Vec::new(),
        };
        for file in files {
            schema.add(file, file.package(), &file.message_type, &file.enum_type);
        }
        schema
            .messages
            .sort_by_key(|message| message.full_name.clone());
        schema
            .enums
            .sort_by_key(|enumeration| enumeration.full_name.clone());
        schema
    }

    fn add(
        &mut self,
        file: &'a FileDescriptorProto,
        scope: &str,
        messages: &'a [DescriptorProto],
        enums: &'a [EnumDescriptorProto],
    ) {
        self.enums.extend(enums.iter().map(|proto| Item {
            full_name: format!("{scope}.{}", proto.name()),
            file,
            proto,
        }));
        for proto in messages {
            let full_name = format!("{scope}.{}", proto.name());
            self.add(file, &full_name, &proto.nested_type, &proto.enum_type);
            self.messages.push(Item {
                full_name,
                file,
                proto,
            });
        }
    }

    /// The type of a message field.
    fn target(&self, field: &FieldDescriptorProto) -> Option<&Message<'a>> {
        let name = field.type_name().trim_start_matches('.');
        let found = (self.messages).binary_search_by_key(&name, |message| &message.full_name);
        found.ok().map(|index| &self.messages[index])
    }

    pub fn is_map(&self, field: &FieldDescriptorProto) -> bool {
        self.target(field).is_some_and(Message::is_map_entry)
    }

    /// Whether the message is a map entry or has only a few fields, those of its submessages
    /// included. No cycle of types is all small.
    pub fn is_small(&self, message: &Message) -> bool {
        const MOST_FIELDS: usize = 8;
        let mut fields: Vec<_> = message.proto.field.iter().collect();
        for next in 0..MOST_FIELDS {
            if let Some(inner) = fields.get(next).and_then(|field| self.target(field)) {
                fields.extend(&inner.proto.field);
            }
        }
        message.is_map_entry() || fields.len() <= MOST_FIELDS
    }

    /// Whether the field is, or can hold at any depth, a map or a packed run of varints.
    pub fn is_unsettled(&self, owner: &Message, field: &FieldDescriptorProto) -> bool {
        let (mut pending, mut seen) = (vec![(owner, field)], HashSet::new());
        while let Some((owner, field)) = pending.pop() {
            if self.is_map(field) || owner.is_packed(field) && !is_fixed(field) {
                return true;
            }
            if let Some(inner) = self.target(field)
                && seen.insert(&inner.full_name)
            {
                pending.extend(inner.proto.field.iter().map(|field| (inner, field)));
            }
        }
        false
    }
}

impl Message<'_> {
    pub fn is_proto3(&self) -> bool {
        self.file.syntax() == "proto3"
    }

    pub fn is_map_entry(&self) -> bool {
        self.proto
            .options
            .as_ref()
            .is_some_and(|options| options.map_entry())
    }

    pub fn has_presence(&self, field: &FieldDescriptorProto) -> bool {
        field.label() != Label::Repeated
            && (field.r#type() == Type::Message || field.oneof_index.is_some() || !self.is_proto3())
    }

    pub fn is_packed(&self, field: &FieldDescriptorProto) -> bool {
        let option = field.options.as_ref().and_then(|options| options.packed);
        field.label() == Label::Repeated && is_number(field) && option.unwrap_or(self.is_proto3())
    }
}

pub fn is_number(field: &FieldDescriptorProto) -> bool {
    !matches!(field.r#type(), Type::String | Type::Bytes | Type::Message)
}

fn is_fixed(field: &FieldDescriptorProto) -> bool {
    use Type::{Double, Fixed32, Fixed64, Float, Sfixed32, Sfixed64};
    matches!(
        field.r#type(),
        Double | Float | Fixed32 | Fixed64 | Sfixed32 | Sfixed64
    )
}

/// `tensorflow.CostGraphDef.Node` becomes `CostGraphDefNode`.
pub fn struct_name(full_name: &str) -> String {
    let name = full_name.trim_start_matches('.');
    let name = name.strip_prefix("tensorflow.").unwrap_or(name);
    // Twice, as prost-build converts the result again and `AB` is not a fixed point.
    name.to_upper_camel_case().to_upper_camel_case()
}

/// The name of the static that describes a message, an enum or a file.
pub fn static_name(full_name: &str) -> String {
    let parts = full_name.split('.').filter(|part| !part.is_empty());
    parts
        .map(str::to_shouty_snake_case)
        .collect::<Vec<_>>()
        .join("__")
}
