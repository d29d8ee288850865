//! Gzip and zlib streams, for record files and for whole messages.

use std::io::{self, BufRead, Read, Write};
use std::{error, fmt, mem};

use flate2::write::{GzEncoder, ZlibEncoder};
use flate2::{Decompress, FlushDecompress, Status};

use crate::interrupt;

/// The most that is unpacked between two checks for Ctrl-C.
const STEP: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zlib,
}

impl Compression {
    /// The stream whose header `bytes` start with (RFC 1952, RFC 1950).
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match *bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [method, flags, ..] if method & 0x8f == 8 => {
                (u16::from_be_bytes([method, flags]) % 31 == 0).then_some(Self::Zlib)
            }
            _ => None,
        }
    }

    fn decompressor(self) -> Decompress {
        match self {
            Self::Gzip => Decompress::new_gzip(15),
            Self::Zlib => Decompress::new(true),
        }
    }
}

/// Why a compressed stream stops early. [`Inflater`] wraps it in an [`io::Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    Truncated,
    Corrupt,
}

impl Damage {
    pub fn of(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Truncated => "truncated: the compressed stream stops before its end",
            Self::Corrupt => "the compressed stream is damaged",
        })
    }
}

impl error::Error for Damage {}

/// Decompresses one stream, or several end to end. Unlike flate2's readers, it hands over all
/// that precedes damage before it reports the damage.
pub struct Inflater<R> {
    input: R,
    compression: Compression,
    /// `None` between streams.
    stream: Option<Decompress>,
    corrupt: bool,
}

impl<R: BufRead> Inflater<R> {
    pub fn new(input: R, compression: Compression) -> Self {
        Self {
            input,
            compression,
            stream: None,
            corrupt: false,
        }
    }
}

impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let len = output.len().min(STEP);
        let output = &mut output[..len];
        while !self.corrupt {
            interrupt::check();
            let input = self.input.fill_buf()?;
            let exhausted = input.is_empty();
            if output.is_empty() || (exhausted && self.stream.is_none()) {
                return Ok(0);
            }
            let stream = self
                .stream
                .get_or_insert_with(|| self.compression.decompressor());
            let before = (stream.total_in(), stream.total_out());
            let status = stream.decompress(input, output, FlushDecompress::None);
            self.input.consume((stream.total_in() - before.0) as usize);
            let written = (stream.total_out() - before.1) as usize;
            match status {
                Ok(Status::StreamEnd) => self.stream = None,
                Ok(_) if exhausted && written == 0 => {
                    return Err(io::Error::other(Damage::Truncated));
                }
                Ok(_) => {}
                Err(_) => self.corrupt = true,
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Err(io::Error::other(Damage::Corrupt))
    }
}

/// Compresses into memory, since flate2's writers would write to a file when they are dropped.
pub enum Deflater {
    Gzip(GzEncoder<Vec<u8>>),
    Zlib(ZlibEncoder<Vec<u8>>),
}

impl Deflater {
    pub fn new(compression: Compression) -> Self {
        let level = flate2::Compression::default();
        match compression {
            Compression::Gzip => Self::Gzip(GzEncoder::new(Vec::new(), level)),
            Compression::Zlib => Self::Zlib(ZlibEncoder::new(Vec::new(), level)),
        }
    }

    /// Takes more input, and gives the output that is ready.
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
            Self::Zlib(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
        }
        .map(mem::take)
    }

    /// The rest of the output.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zlib(encoder) => encoder.finish(),
        }
    }
}
