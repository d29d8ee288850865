//! Why a file holds no message of the wanted type.

use std::{fmt, io};

use super::Type;
use crate::compression::Damage;
use crate::records;
use crate::syntax::Position;
use crate::wire::DecodeError;

/// Displays as a sentence to put after the file's name and a colon.
pub enum Error {
    Io(io::Error),
    /// A record is damaged, or is no message of the wanted type: then `path` may name the field.
    Record {
        position: records::Position,
        what: String,
        path: Option<String>,
    },
    /// It has no fields, and no single type was given.
    Empty,
    /// It is no protobuf, but what this says.
    Foreign(&'static str),
    Compression(Damage),
    /// It has, or unpacks to, more than this many bytes.
    TooLarge {
        limit: u64,
    },
    OutOfMemory,
    /// It is a sound message, of one of the types `found`.
    WrongType {
        wanted: Vec<Type>,
        found: Vec<Type>,
    },
    /// These types fit equally well.
    Ambiguous(Vec<Type>),
    /// It resembles none of the types.
    Unrecognized,
    /// It ends inside a field.
    Truncated(DecodeError),
    /// A declared field has another wire type, and no known type fits instead.
    Mistyped(DecodeError),
    Binary(DecodeError),
    /// It is valid both as binary and as text.
    AmbiguousFormat,
    /// It is text that is malformed in the encoding of this name.
    Encoding(Position, &'static str),
    /// It is text that fails at the same place as every type: this is one of the failures.
    UnrecognizedText(String),
    /// It is text or JSON with a mistake, which if `cut_off` is at its very end.
    Syntax {
        message: String,
        cut_off: bool,
    },
}

impl Error {
    pub fn record(position: records::Position, what: impl fmt::Display) -> Self {
        let (what, path) = (what.to_string(), None);
        Self::Record {
            position,
            what,
            path,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match Damage::of(&error) {
            Some(damage) => Self::Compression(damage),
            None if error.kind() == io::ErrorKind::OutOfMemory => Self::OutOfMemory,
            None => Self::Io(error),
        }
    }
}

impl From<records::Error> for Error {
    fn from(error: records::Error) -> Self {
        match error.cause {
            records::Cause::Io(error) => error.into(),
            cause => Self::record(error.position, cause),
        }
    }
}

/// Such as `a GraphDef or an Event`.
pub struct OneOf<'a>(pub &'a [Type]);

impl fmt::Display for OneOf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, ty) in self.0.iter().enumerate() {
            let name = ty.qualified_name();
            let separator = match index {
                0 => "",
                _ if index + 1 == self.0.len() => " or ",
                _ => ", ",
            };
            let vowel = name.starts_with(['A', 'E', 'I', 'O']);
            write!(f, "{separator}{} {name}", if vowel { "an" } else { "a" })?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Record { position, what, .. } => write!(f, "{position}: {what}"),
            Self::Empty => write!(f, "the file is empty"),
            Self::Foreign(what) => write!(f, "the file is {what}"),
            Self::Compression(damage) => damage.fmt(f),
            Self::TooLarge { limit } => write!(
                f,
                "the file holds more than the limit of {limit} bytes (max_size=)"
            ),
            Self::OutOfMemory => write!(f, "there is not enough memory to read the file"),
            Self::WrongType { wanted, found } => {
                write!(f, "this is {}, not {}", OneOf(found), OneOf(wanted))
            }
            Self::Ambiguous(types) => {
                write!(f, "this could be {}: give the type", OneOf(types))
            }
            Self::Unrecognized => write!(
                f,
                "this resembles none of the usual message types: if it is another, give the type"
            ),
            Self::Truncated(error) => {
                write!(
                    f,
                    "the file is truncated, as by an unfinished download: {error}"
                )
            }
            Self::Mistyped(error) => write!(f, "{error}, which shows another message type"),
            Self::Binary(error) => error.fmt(f),
            Self::AmbiguousFormat => write!(
                f,
                "this is valid both as binary and as text: give the format"
            ),
            Self::Encoding(position, name) => write!(
                f,
                "{position}: the text is not valid {name}: save it as UTF-8"
            ),
            Self::UnrecognizedText(example) => write!(
                f,
                "this text fits none of the usual message types ({example}): if it is another, give the type"
            ),
            Self::Syntax {
                message,
                cut_off: true,
            } => write!(f, "{message}; the file ends there, so it may be truncated"),
            Self::Syntax { message, .. } => f.write_str(message),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
