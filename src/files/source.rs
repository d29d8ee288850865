//! Where bytes come from: a path, memory or a stream. Every reader starts here.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::{Error, Loaded, Name, Options, Type, gunzip, system};
use crate::compression::Compression;
use crate::{interrupt, records, tree};

/// Enough of a file to tell whether it holds records, even through a compressor's header.
const HEAD: usize = 8 << 10;
/// The most that is read between two checks for Ctrl-C.
const STEP: usize = 8 << 20;

/// All the bytes of a file, whoever owns them.
pub struct Contents(Box<dyn AsRef<[u8]> + Send + Sync>);

impl Contents {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Box::new(owner))
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Bytes to be read once, on any thread. A path is opened by the first read, so making a source
/// never waits. Every wait answers [`interrupt`].
pub struct Source {
    name: Name,
    input: Input,
    /// What was read to look at the start, and is read again first.
    head: Cursor<Vec<u8>>,
}

enum Input {
    Path(PathBuf),
    /// The file's own position is not used, since a forked child would move it.
    Regular {
        file: File,
        size: u64,
        position: u64,
    },
    /// A pipe or a device.
    Special(File),
    Memory(Cursor<Contents>),
    Stream {
        stream: Box<dyn Read + Send>,
        likely_size: u64,
    },
}

impl Source {
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self::new(Name::new(&path), Input::Path(path.as_ref().into()))
    }

    pub fn bytes(name: Name, owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self::new(name, Input::Memory(Cursor::new(Contents::new(owner))))
    }

    /// A right `likely_size` saves growing the buffer of [`Self::contents`].
    pub fn stream(name: Name, stream: impl Read + Send + 'static, likely_size: u64) -> Self {
        let stream = Box::new(stream);
        Self::new(
            name,
            Input::Stream {
                stream,
                likely_size,
            },
        )
    }

    fn new(name: Name, input: Input) -> Self {
        let head = Cursor::default();
        Self { name, input, head }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Whether it starts as a record file does, compressed or not. Call it before any read.
    pub fn holds_records(&mut self) -> io::Result<bool> {
        self.start().map(records::starts_a_file)
    }

    /// As [`Self::holds_records`], but also if the start is damaged. An archive of record files has
    /// headers too, and is none.
    pub fn resembles_records(&mut self) -> io::Result<bool> {
        let start = self.start()?;
        Ok(records::starts_a_file(start)
            || records::starts_a_damaged_file(start)
            || (records::next_header(start).is_some() && super::foreign(start).is_none()))
    }

    fn start(&mut self) -> io::Result<&[u8]> {
        let head = self.head.get_mut();
        match &mut self.input {
            Input::Memory(contents) => Ok(contents.get_ref()),
            input => {
                input.take((HEAD - head.len()) as u64).read_to_end(head)?;
                Ok(head)
            }
        }
    }

    /// The message that it holds: see [`super::parse`].
    pub fn load(self, types: &[Type], options: &Options) -> Result<Loaded, Error> {
        super::parse(self.contents(options)?, types, options)
    }

    /// All of it, unpacked if it is gzipped, within `options.max_size`. Memory is not copied.
    pub fn contents(self, options: &Options) -> Result<Contents, Error> {
        let limit = options.max_size;
        // Gzip makes a file larger by at most its header and a few bytes for each block.
        let packed_limit = limit.saturating_add(limit / 1000 + HEAD as u64);
        let is_profile = self
            .name
            .path()
            .is_some_and(|path| path.as_os_str().as_encoded_bytes().ends_with(b".xplane.pb"));
        let stored = self.stored(packed_limit, options.threads)?;
        match stored.ok_or(Error::TooLarge { limit })? {
            // No message starts as gzip does, but some start as zlib does.
            packed if Compression::of(&packed) == Some(Compression::Gzip) => {
                gunzip::gunzip(&packed, limit).map(Contents::new)
            }
            plain if plain.is_empty() && is_profile => Err(Error::EmptyProfile),
            plain if plain.len() as u64 > limit => Err(Error::TooLarge { limit }),
            plain => Ok(plain),
        }
    }

    /// `None` if there are more than `limit` bytes.
    fn stored(mut self, limit: u64, threads: Option<usize>) -> io::Result<Option<Contents>> {
        self.input.open()?;
        let mut bytes = Vec::new();
        match self.input {
            Input::Memory(contents) => return Ok(Some(contents.into_inner())),
            Input::Regular { size, .. } if size > limit => return Ok(None),
            Input::Regular {
                ref file,
                size,
                ref mut position,
            } => {
                // The spare byte lets the read that finds the end do so without growing.
                bytes.try_reserve_exact(size as usize + 1)?;
                if size >= STEP as u64 / 2 {
                    let threads = threads.unwrap_or_else(tree::cores);
                    system::read_start(file, &mut bytes, size as usize, threads)?;
                    *position = bytes.len() as u64;
                    self.head = Cursor::default();
                }
            }
            Input::Stream { likely_size, .. } => {
                bytes.try_reserve_exact(likely_size.min(limit) as usize + 1)?;
            }
            Input::Path(_) | Input::Special(_) => {}
        }
        let mut filled = bytes.len();
        while filled as u64 <= limit {
            if filled == bytes.len() {
                bytes.try_reserve(if filled == bytes.capacity() { HEAD } else { 0 })?;
                bytes.resize(bytes.capacity().min(filled + STEP / 8), 0);
            }
            match self.read(&mut bytes[filled..])? {
                0 => {
                    bytes.truncate(filled);
                    return Ok(Some(Contents::new(bytes)));
                }
                count => filled += count,
            }
        }
        Ok(None)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.input.read(buffer),
            count => Ok(count),
        }
    }
}

impl Input {
    fn open(&mut self) -> io::Result<()> {
        let Self::Path(path) = self else {
            return Ok(());
        };
        let metadata = path.metadata()?;
        *self = if metadata.is_file() || metadata.is_dir() {
            // A directory has a size too, but its first read fails.
            let size = if metadata.is_file() {
                metadata.len()
            } else {
                0
            };
            let file = File::open(path)?;
            Self::Regular {
                file,
                size,
                position: 0,
            }
        } else {
            Self::Special(system::open_special(path, File::options().read(true))?)
        };
        Ok(())
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check();
        self.open()?;
        let len = buffer.len().min(STEP);
        let buffer = &mut buffer[..len];
        match self {
            Self::Path(_) => unreachable!("just opened"),
            Self::Regular { file, position, .. } => {
                match system::read_at(file, buffer, *position) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => self.read(buffer),
                    result => result.inspect(|count| *position += *count as u64),
                }
            }
            Self::Special(file) => system::when_ready(file, false, |mut file| file.read(buffer)),
            Self::Memory(contents) => contents.read(buffer),
            Self::Stream { stream, .. } => stream.read(buffer),
        }
    }
}
