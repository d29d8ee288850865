//! Why bytes are not a message, or a message cannot be written.

use std::fmt;

use super::depth::MAX_DEPTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A field ends this many bytes past the end of its message.
    Truncated(usize),
    /// A varint runs into the end of its message.
    TruncatedVarint,
    /// A varint has more than ten bytes.
    LongVarint,
    /// A tag has more than five bytes or 32 bits.
    BadTag,
    /// A tag names field 0.
    FieldZero,
    /// Wire types 6 and 7 do not exist.
    BadWireType(u8),
    /// A length has more than five bytes, or is 2 GiB or more.
    BadLength,
    /// A group has no end, or an end has no group.
    BadGroup,
    /// Packed values do not fill their field.
    RaggedPacked,
    InvalidUtf8,
    /// Messages nest deeper than the limit.
    TooDeep,
    /// This field number is not declared, and the caller refuses unknown fields.
    Undeclared(u32),
    /// The field of this name has another wire type, and the caller refuses that.
    Mistyped(&'static str),
}

/// A failure on its way out of the derived code. Boxed, so that success is one register.
#[derive(Debug)]
pub struct Fault(Box<(Cause, usize)>);

impl Fault {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(cause: Cause, at: *const u8) -> Self {
        Self(Box::new((cause, at.addr())))
    }

    /// The derive reports names without indices, so the path is found afterwards instead.
    #[inline]
    pub fn push(&mut self, _message: &str, _field: &str) {}

    /// The cause, and the address of the byte at fault.
    pub(crate) fn into_parts(self) -> (Cause, usize) {
        *self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    pub message_name: &'static str,
    pub cause: Cause,
    /// From the start of the input.
    pub offset: usize,
    pub(crate) steps: Vec<String>,
    pub(crate) max_depth: u16,
}

impl DecodeError {
    /// Such as `node[812].name`; empty for a fault between the root's fields.
    pub fn path(&self) -> String {
        self.steps.join(".")
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cannot parse {}: ", self.message_name)?;
        match self.steps.len() {
            0 => {}
            1..=16 => write!(f, "{}: ", self.path())?,
            len => {
                let (head, tail) = (&self.steps[..6], &self.steps[len - 6..]);
                write!(f, "{}...{}: ", head.join("."), tail.join("."))?;
            }
        }
        match self.cause {
            Cause::Truncated(1) => write!(f, "truncated: 1 more byte is needed by the field"),
            Cause::Truncated(n) => write!(f, "truncated: {n} more bytes are needed by the field"),
            Cause::TruncatedVarint => write!(f, "truncated varint"),
            Cause::LongVarint => write!(f, "varint longer than 10 bytes"),
            Cause::BadTag => write!(f, "invalid tag"),
            Cause::FieldZero => write!(f, "invalid tag: field number 0"),
            Cause::BadWireType(bits) => write!(f, "invalid wire type {bits}"),
            Cause::BadLength => write!(f, "invalid length (a field must be under 2 GiB)"),
            Cause::BadGroup => write!(f, "unmatched group tag"),
            Cause::RaggedPacked => write!(f, "packed field ends inside a value"),
            Cause::InvalidUtf8 => write!(f, "invalid UTF-8"),
            Cause::TooDeep => write!(f, "nested deeper than {} levels", self.max_depth),
            Cause::Undeclared(number) => write!(f, "unknown field {number}"),
            Cause::Mistyped(name) => write!(f, "wrong wire type for field {name}"),
        }?;
        write!(f, " at byte {}", self.offset)?;
        if self.cause == Cause::TooDeep {
            write!(f, "; max_depth= sets the limit, up to {MAX_DEPTH}")?;
        }
        Ok(())
    }
}

impl std::error::Error for DecodeError {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EncodeError {
    /// Messages nest deeper than [`MAX_DEPTH`].
    TooDeep,
    /// One field holds 2 GiB or more, which no parser would accept.
    TooLarge(Box<Oversized>),
}

/// The first field that was too large, and held no other such.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Oversized {
    /// Such as `GraphDef.node.name`.
    pub name: String,
    pub size: usize,
    /// Its number, then those of the fields around it.
    pub(crate) numbers: Vec<u32>,
    /// Where it starts in the writer's buffer.
    pub(super) position: usize,
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TooDeep => write!(f, "the message is nested deeper than {MAX_DEPTH} levels"),
            Self::TooLarge(field) => write!(
                f,
                "{} holds {} bytes, but protobuf cannot encode a field of 2 GiB or more",
                field.name, field.size
            ),
        }
    }
}

impl std::error::Error for EncodeError {}
