//! The JSON form of messages.
//!
//! The mapping is written once in each direction. [`describe`] feeds a [`Sink`] and [`encode`]
//! drains a [`Source`]; JSON text is one of each, and Python's dicts are another.

mod describe;
mod encode;
mod error;
mod reader;
mod scalars;
mod times;
mod writer;

pub use describe::{Key, Mapping, Sink, describe};
pub use encode::{Encoded, ParseOptions, Source, Step, Token, encode};
pub use error::Error;
pub use reader::{encode_text, parse};
pub use writer::{PrintOptions, print, print_utf8};

use self::times::Time;
use crate::schema::{Field, MessageType};
use crate::syntax::any::is_any;

/// The one field of a wrapper type such as `Int32Value`, which stands for the whole message.
#[inline]
fn wrapped(ty: &MessageType) -> Option<&'static Field> {
    (ty.file.path == "google/protobuf/wrappers.proto").then(|| &ty.fields[0])
}

/// Whether JSON has this type as a number, a bool or a string.
#[inline]
fn is_bare(ty: &MessageType) -> bool {
    ty.file.package == "google.protobuf" && (wrapped(ty).is_some() || Time::of(ty).is_some())
}

/// Whether an `Any` has this type under the key `value`, rather than among its own keys.
fn has_own_form(ty: &MessageType) -> bool {
    is_bare(ty) || is_any(ty)
}
