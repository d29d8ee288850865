//! `google.protobuf.Any`, which both formats show as the message that it holds.

use crate::reflect::{Item, View};
use crate::schema::MessageType;
use crate::wire::Scalar;

/// How many may hold each other in expanded form. Each is encoded again inside the next.
pub const MAX_NESTED: u16 = 100;

pub fn too_many() -> String {
    format!("more than {MAX_NESTED} Any messages are nested in each other")
}

#[inline]
pub fn is_any(ty: &MessageType) -> bool {
    ty.full_name == "google.protobuf.Any"
}

pub fn url(any: View<'_>) -> &str {
    match any.get(&any.ty().fields[0]) {
        Item::Scalar(Scalar::Bytes(url)) => str::from_utf8(url).expect("a proto3 string"),
        _ => unreachable!("an Any"),
    }
}

/// The type that the end of a URL names.
pub fn type_at(url: &str) -> Option<&'static MessageType> {
    MessageType::find(url.rsplit('/').next()?)
}
