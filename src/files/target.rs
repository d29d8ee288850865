//! Where bytes go: a path or a stream. Every writer ends here.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{iter, process};

use super::{Name, system};
use crate::compression::{Compression, Deflater};
use crate::interrupt;

/// The most that is compressed or written between two checks for Ctrl-C.
const STEP: usize = 1 << 20;
/// What a pipe that is ready takes without waiting.
const PIPE_STEP: usize = 4096;
/// A draft is synced after this much, since no single wait for the disk can be interrupted.
const SYNC_STEP: usize = 64 << 20;

/// A place to be written once, on any thread. Writes are not buffered, so they should be large.
///
/// A path is opened by the first write, so making a target never waits. A regular file there is
/// replaced by [`Self::finish`], and stays whole if the target is dropped instead.
pub struct Target {
    name: Name,
    output: Output,
    deflater: Option<Deflater>,
}

enum Output {
    Path(PathBuf),
    Draft(Draft),
    /// A pipe, a device, or a file that is open already.
    Direct {
        file: File,
        step: usize,
    },
    Stream(Box<dyn Write + Send>),
}

/// A new file, beside the one that it will replace.
struct Draft {
    file: File,
    path: PathBuf,
    destination: PathBuf,
    unsynced: usize,
    /// The process that must remove it, if any: a forked child leaves it alone.
    owner: Option<u32>,
}

impl Target {
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self::new(Name::new(&path), Output::Path(path.as_ref().into()))
    }

    pub fn stream(name: Name, stream: impl Write + Send + 'static) -> Self {
        Self::new(name, Output::Stream(Box::new(stream)))
    }

    fn new(name: Name, output: Output) -> Self {
        let deflater = None;
        Self {
            name,
            output,
            deflater,
        }
    }

    pub fn compressed(self, compression: Option<Compression>) -> Self {
        let deflater = compression.map(Deflater::new);
        Self { deflater, ..self }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Opens it now, so that a path that cannot be written fails before the work is done.
    pub fn open(&mut self) -> io::Result<()> {
        self.output.open()
    }

    /// Whether dropping it takes back all that was written.
    pub fn is_atomic(&self) -> bool {
        matches!(self.output, Output::Path(_) | Output::Draft(_))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.open()?;
        if let Some(deflater) = self.deflater {
            self.output.write_all(&deflater.finish()?)?;
        }
        if let Output::Draft(draft) = &mut self.output {
            draft.file.sync_all()?;
            fs::rename(&draft.path, &draft.destination)?;
            draft.owner = None;
        }
        Ok(())
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check();
        let bytes = &bytes[..bytes.len().min(STEP)];
        match &mut self.deflater {
            Some(deflater) => self.output.write_all(&deflater.push(bytes)?)?,
            None => self.output.write_all(bytes)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    fn open(&mut self) -> io::Result<()> {
        let Self::Path(path) = self else {
            return Ok(());
        };
        let old = match path.metadata() {
            Ok(old) => old,
            Err(error) if error.kind() == ErrorKind::NotFound && names_a_file(path) => {
                return Draft::new(path, None).map(|draft| *self = Self::Draft(draft));
            }
            Err(error) => return Err(error),
        };
        let step = if old.is_file() { STEP } else { PIPE_STEP };
        *self = match system::already_open(path, &old)? {
            Some(file) => Self::Direct { file, step },
            None if old.is_file() => {
                // A rename would replace even a file that may not be written.
                File::options().write(true).open(&path)?;
                Self::Draft(Draft::new(path, Some(&old))?)
            }
            None => {
                let file = system::open_special(path, File::options().write(true))?;
                Self::Direct { file, step }
            }
        };
        Ok(())
    }

    fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.open()?;
        match self {
            Self::Path(_) => unreachable!("just opened"),
            Self::Draft(draft) => draft.write_all(bytes),
            Self::Stream(stream) => stream.write_all(bytes),
            Self::Direct { file, step } => {
                while !bytes.is_empty() {
                    let part = &bytes[..bytes.len().min(*step)];
                    match system::when_ready(file, true, |mut file| file.write(part))? {
                        0 => return Err(ErrorKind::WriteZero.into()),
                        count => bytes = &bytes[count..],
                    }
                }
                Ok(())
            }
        }
    }
}

impl Draft {
    fn new(path: &Path, old: Option<&Metadata>) -> io::Result<Self> {
        // Absolute, since the working directory may change before the rename.
        let destination = std::path::absolute(links(path).last().expect("the path itself"))?;
        let owner = process::id();
        let unique = RandomState::new().hash_one(owner);
        let path = destination.with_file_name(format!(".tfcodec-{unique:016x}.tmp"));
        Ok(Self {
            file: system::create_like(&path, old)?,
            path,
            destination,
            unsynced: 0,
            owner: Some(owner),
        })
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.unsynced >= SYNC_STEP {
            self.file.sync_data()?;
            self.unsynced = 0;
        }
        self.unsynced += bytes.len();
        self.file.write_all(bytes)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.owner == Some(process::id()) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// False for `new/`, which can only be a directory.
fn names_a_file(path: &Path) -> bool {
    let spelled = path.as_os_str().as_encoded_bytes();
    (path.file_name()).is_some_and(|name| spelled.ends_with(name.as_encoded_bytes()))
}

/// `path`, then each path that a chain of symbolic links leads to from it.
pub(super) fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    const MOST_LINKS: usize = 64;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    iter::successors(Some(Path::new(".").join(path)), follow).take(MOST_LINKS)
}
