//! Why a file holds no message of the wanted type.

use std::{fmt, io};

use super::Type;
use crate::compression::Damage;
use crate::records;
use crate::syntax::Position;
use crate::wire::{Cause, DecodeError};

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
    /// It has no bytes, and a profile's name.
    EmptyProfile,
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
    /// It resembles none of the types that were asked for, and is no other known type.
    Unlike {
        wanted: Vec<Type>,
        error: Option<DecodeError>,
    },
    /// It is damaged, and what is sound fits these types equally well.
    DamagedOneOf {
        types: Vec<Type>,
        offset: usize,
        is_cut: bool,
    },
    Binary(DecodeError),
    /// It is valid both as binary and as text.
    AmbiguousFormat,
    /// It is text that is malformed in the encoding of this name.
    Encoding(Position, &'static str),
    /// It is text that gives no good evidence for a type. None has a field past this place.
    UnrecognizedText(Option<Position>),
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
            records::Cause::NoRecords(start) => {
                let what = super::foreign(&start)
                    .unwrap_or("not a TFRecord file, or is damaged at its start");
                Self::record(error.position, format_args!("the file is {what}"))
            }
            cause => Self::record(error.position, cause),
        }
    }
}

/// Such as `a GraphDef or an Event`.
pub struct OneOf<'a>(pub &'a [Type]);

impl fmt::Display for OneOf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MOST_NAMED: usize = 6;
        for (index, ty) in self.0.iter().enumerate() {
            if index == MOST_NAMED && index + 1 < self.0.len() {
                return write!(f, " or one of {} more types", self.0.len() - index);
            }
            let name = ty.qualified_name();
            let separator = match index {
                0 => "",
                _ if index + 1 == self.0.len() => " or ",
                _ => ", ",
            };
            let vowel = name.starts_with(['A', 'E', 'I', 'O', 'X']) || name.starts_with("Hlo");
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
            Self::EmptyProfile => write!(
                f,
                "the file is empty, as the profiler leaves it when a profile passes protobuf's limit of 2 GB, or when the program is killed as it writes: profile fewer steps"
            ),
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
                "this is none of the known types, or shows too little to tell: give the type"
            ),
            Self::Truncated(error) => {
                write!(
                    f,
                    "the file is truncated, as by an unfinished download: {error}"
                )
            }
            Self::Unlike { wanted, error } => {
                write!(
                    f,
                    "this does not look like {}, or any other of the known types",
                    OneOf(wanted)
                )?;
                match error {
                    Some(error)
                        if matches!(error.cause, Cause::Truncated(_) | Cause::TruncatedVarint) =>
                    {
                        write!(
                            f,
                            " (the field at byte {} would run past its end)",
                            error.offset
                        )
                    }
                    Some(error) => write!(f, " ({error})"),
                    None => Ok(()),
                }
            }
            Self::DamagedOneOf {
                types,
                offset,
                is_cut,
            } => {
                let what = if *is_cut {
                    "truncated, as by an unfinished download,"
                } else {
                    "damaged"
                };
                write!(
                    f,
                    "the file is {what} at byte {offset}; it could be {}",
                    OneOf(types)
                )
            }
            Self::Binary(error) => error.fmt(f),
            Self::AmbiguousFormat => write!(
                f,
                "this is valid both as binary and as text: give the format"
            ),
            Self::Encoding(position, name) => write!(
                f,
                "{position}: the text is not valid {name}: save it as UTF-8"
            ),
            Self::UnrecognizedText(stop) => {
                write!(f, "this text is none of the known types")?;
                if let Some(position) = stop {
                    write!(f, " (none reads past {position})")?;
                }
                write!(f, ": if it is a message, give the type")
            }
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
