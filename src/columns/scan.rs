//! Files as a stream of record batches: what scans of every kind share.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::files::Name;
use crate::interrupt;

/// Small files share a job and a batch, up to about this size and number, since handing over a
/// batch costs as much as reading one of them.
const GROUP_BYTES: u64 = 1 << 20;
const GROUP_FILES: usize = 64;

/// A table that is read from files, anew on each pass.
pub trait Scan: Send + Sync + 'static {
    type Error: std::fmt::Display + Send + 'static;

    fn schema(&self) -> Result<SchemaRef, Self::Error>;

    /// Starts reading. Nothing after an error is to be used.
    fn pass(self: Arc<Self>) -> Result<Pass<Self::Error>, Self::Error>;
}

pub type Pass<E> = Box<dyn Iterator<Item = Result<Found, E>> + Send>;

pub enum Found<T = RecordBatch> {
    Rows(T),
    Skipped(Skipped),
}

/// A file, or a part of one, that was bad and left out.
pub struct Skipped {
    /// A position in [`Files::paths`].
    pub file: usize,
    pub reason: String,
}

/// What to read, and how.
pub struct Files {
    pub paths: Vec<PathBuf>,
    /// By default, one for each core.
    pub threads: Option<usize>,
    pub skip_bad: bool,
    /// The limit on one message: a record, or else a whole file.
    pub max_size: u64,
    pub was_read: AtomicBool,
}

/// Files that are next to each other in a scan.
pub enum Group {
    Small(Range<usize>),
    Large(usize),
}

impl Group {
    pub fn files(self) -> Range<usize> {
        match self {
            Self::Small(files) => files,
            Self::Large(file) => file..file + 1,
        }
    }
}

impl Files {
    pub fn name(&self, file: usize) -> Name {
        Name::new(&self.paths[file])
    }

    /// Fails if a file is a pipe, which a second pass would find empty.
    pub fn refuse_pipes(&self, advice: &str) -> io::Result<()> {
        for (file, path) in self.paths.iter().enumerate() {
            interrupt::check_at(file);
            if path
                .metadata()
                .is_ok_and(|status| !status.is_file() && !status.is_dir())
            {
                let name = self.name(file);
                return Err(io::Error::other(format!(
                    "{name}a pipe can be read only once: {advice}"
                )));
            }
        }
        Ok(())
    }

    /// Begins a pass.
    pub fn groups(self: &Arc<Self>) -> io::Result<impl Iterator<Item = Group> + use<>> {
        if self.was_read.swap(true, Relaxed) {
            self.refuse_pipes("save it to a file, or keep the first pass")?;
        }
        let (files, mut start) = (self.clone(), 0);
        Ok(std::iter::from_fn(move || {
            let (rest, mut bytes) = (
                files.paths.get(start..).filter(|rest| !rest.is_empty())?,
                0_u64,
            );
            let fitting = rest.iter().take(GROUP_FILES).take_while(|path| {
                bytes = bytes.saturating_add(path.metadata().map_or(0, |status| status.len()));
                bytes <= GROUP_BYTES
            });
            let (first, count) = (start, fitting.count());
            start += count.max(1);
            Some(if count == 0 {
                Group::Large(first)
            } else {
                Group::Small(first..start)
            })
        }))
    }
}
