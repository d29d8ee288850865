//! Why a record cannot be read.

use std::{fmt, io};

use crate::compression::Damage;

/// Where a record starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The number of records before it.
    pub index: u64,
    /// In bytes, after decompression.
    pub offset: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "record {} at byte {}", self.index, self.offset)
    }
}

#[derive(Debug)]
pub enum Cause {
    Io(io::Error),
    Compression(Damage),
    TruncatedHeader,
    /// The input ends this many bytes before the record does.
    Truncated(usize),
    /// The input does not start with a header, but with these bytes.
    NoRecords(Vec<u8>),
    HeaderChecksum,
    DataChecksum,
    TooLong {
        length: u64,
        limit: usize,
    },
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Damage::of(&error).map_or(Self::Io(error), Self::Compression)
    }
}

#[derive(Debug)]
pub struct Error {
    pub position: Position,
    pub cause: Cause,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.position, self.cause)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Compression(damage) => damage.fmt(f),
            Self::TruncatedHeader => write!(f, "truncated inside its header"),
            Self::Truncated(1) => write!(f, "truncated: 1 more byte is needed"),
            Self::Truncated(n) => write!(f, "truncated: {n} more bytes are needed"),
            Self::NoRecords(_) => write!(
                f,
                "the file is not a TFRecord file, or is damaged at its start"
            ),
            Self::HeaderChecksum => write!(f, "damaged: its length fails the checksum"),
            Self::DataChecksum => write!(f, "damaged: its data fails the checksum"),
            Self::TooLong { length, limit } => write!(
                f,
                "its length, {length} bytes, is over the limit of {limit} (max_size=)"
            ),
        }
    }
}

impl std::error::Error for Error {}
