//! The bytes of the binary format: one reader, one writer, and the spans that they share.

pub(crate) mod depth;
pub(crate) mod error;
pub(crate) mod packed;
pub(crate) mod reader;
pub(crate) mod scalar;
pub(crate) mod skim;
pub(crate) mod span;
pub(crate) mod writer;

pub use depth::{DEFAULT_DEPTH, Depth, MAX_DEPTH};
pub use error::{Cause, DecodeError, EncodeError, Fault, Oversized};
pub use reader::{
    MAX_FIELD_SIZE, Payload, Record, WireType, cut_off_record, length_prefix, records,
};
pub use scalar::{Kind, Scalar};
pub use span::{Form, Span};
pub use writer::{Mark, Writer};
