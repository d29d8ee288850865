//! The records of a scan's files, dealt out to threads in chunks.
//!
//! Threads take turns to read the next chunk of a large file. A group of small files is one
//! thread's to read.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use super::scan::{Files, Found, Group, Skipped};
use super::{Ahead, Emit};
use crate::compression::Damage;
use crate::files::{self, Failure, Source, Type};
use crate::records::{self, Cause, Position, Reader};
use crate::tree::{self, Refuse};
use crate::wire::Span;

/// About how much of a file makes a chunk.
const CHUNK_BYTES: usize = 1 << 20;

/// What the files must hold.
#[derive(Clone, Copy)]
pub struct Expected {
    pub ty: Type,
    /// Whether a file may stop inside a record, as one does that is still being written.
    pub may_be_cut_off: bool,
}

pub struct Record {
    pub file: usize,
    pub position: Position,
    bytes: Range<usize>,
}

/// Records that are valid messages.
pub struct Chunk<'a> {
    files: &'a Files,
    bytes: Span,
    pub records: Vec<Record>,
}

impl Chunk<'_> {
    #[inline]
    pub fn message(&self, record: &Record) -> Span {
        self.bytes.share(&self.bytes[record.bytes.clone()])
    }

    pub fn blame(&self, record: &Record, what: impl Display) -> Failure {
        self.files
            .name(record.file)
            .blame(files::Error::record(record.position, what))
    }
}

/// Gives what `work` makes of each chunk, in order.
pub fn read<T: Send + 'static>(
    files: &Arc<Files>,
    expected: Expected,
    work: impl Fn(&Chunk, Emit<Result<T, Failure>>) + Send + Sync + 'static,
) -> Result<Ahead<Result<Found<T>, Failure>>, Failure> {
    type Job = Box<dyn Iterator<Item = Unchecked> + Send>;
    let shared = files.clone();
    let jobs = files
        .groups()
        .flat_map(move |group| -> Box<dyn Iterator<Item = Job> + Send> {
            let is_large = matches!(group, Group::Large(_));
            let chunks = Chunks {
                files: shared.clone(),
                expected,
                left: group.files(),
                reader: None,
            };
            match is_large {
                true => Box::new(chunks.map(|chunk| Box::new(std::iter::once(chunk)) as Job)),
                false => Box::new(std::iter::once(Box::new(chunks) as Job)),
            }
        });
    let shared = files.clone();
    let run = move |job: Job, emit: Emit<Result<Found<T>, Failure>>| {
        for unchecked in job {
            let (chunk, bad) = unchecked.check(&shared, expected.ty);
            if !chunk.records.is_empty() {
                work(&chunk, &mut |rows| emit(rows.map(Found::Rows)));
            }
            for Bad { file, error } in bad {
                emit(match shared.skip_bad {
                    true => Ok(Found::Skipped(Skipped {
                        file,
                        reason: error.to_string(),
                    })),
                    false => Err(shared.name(file).blame(error)),
                });
            }
        }
    };
    Ahead::start(jobs, files.threads, run).map_err(|error| files::Name::default().blame(error))
}

struct Bad {
    file: usize,
    error: files::Error,
}

/// Records that passed their checksums, and what ended them early.
#[derive(Default)]
struct Unchecked {
    bytes: Vec<u8>,
    records: Vec<Record>,
    bad: Option<Bad>,
}

impl Unchecked {
    fn check<'a>(self, files: &'a Files, ty: Type) -> (Chunk<'a>, Vec<Bad>) {
        let Self {
            bytes,
            mut records,
            bad: last,
        } = self;
        let options = tree::Options {
            refuse: Refuse::Mistyped,
            threads: Some(1),
            ..Default::default()
        };
        let mut bad = Vec::new();
        records.retain(|record| {
            let (file, message) = (record.file, &bytes[record.bytes.clone()]);
            if !bad.is_empty() && !files.skip_bad {
                return false;
            }
            let refusal = |error| {
                bad.push(Bad {
                    file,
                    error: invalid(ty, message, record.position, error),
                })
            };
            tree::validate(ty, message, options)
                .map_err(refusal)
                .is_ok()
        });
        bad.extend(last);
        (
            Chunk {
                files,
                bytes: Span::sharing(bytes),
                records,
            },
            bad,
        )
    }
}

#[cold]
fn invalid(
    ty: Type,
    message: &[u8],
    position: Position,
    error: crate::wire::DecodeError,
) -> files::Error {
    match files::identify(message, &[ty], &files::Options::default()) {
        Err(other @ files::Error::WrongType { .. }) => files::Error::record(position, other),
        _ => files::Error::Record {
            position,
            what: error.to_string(),
            path: Some(error.path()),
        },
    }
}

struct Chunks {
    files: Arc<Files>,
    expected: Expected,
    /// The files that were not read to their end.
    left: Range<usize>,
    reader: Option<Reader<'static>>,
}

impl Iterator for Chunks {
    type Item = Unchecked;

    fn next(&mut self) -> Option<Unchecked> {
        let (mut chunk, mut size) = (Unchecked::default(), 0);
        while size < CHUNK_BYTES && chunk.bad.is_none() && !self.left.is_empty() {
            let file = self.left.start;
            let reader = self.reader.get_or_insert_with(|| {
                let limit = self.files.max_size.try_into().unwrap_or(usize::MAX);
                Reader::new(Source::path(&self.files.paths[file]), limit)
            });
            let next = if reader.is_ready() {
                Ok(reader.pop())
            } else {
                reader.read()
            };
            match next {
                Ok(Some((position, message))) => {
                    if size == 0 {
                        chunk
                            .bytes
                            .reserve(CHUNK_BYTES + 2 * message.len().min(CHUNK_BYTES));
                    }
                    let start = chunk.bytes.len();
                    chunk.bytes.extend_from_slice(message);
                    chunk.records.push(Record {
                        file,
                        position,
                        bytes: start..chunk.bytes.len(),
                    });
                    size += records::size(message.len());
                    continue;
                }
                Ok(None) => {}
                Err(error) if self.expected.may_be_cut_off && is_cut_off(&error.cause) => {}
                Err(error) => {
                    let can_skip = self.files.skip_bad && !matches!(error.cause, Cause::Io(_));
                    let goes_on = can_skip && reader.skip(&error.cause).is_ok();
                    chunk.bad = Some(Bad {
                        file,
                        error: error.into(),
                    });
                    if goes_on {
                        break;
                    }
                }
            }
            (self.left.start, self.reader) = (file + 1, None);
        }
        (size > 0 || chunk.bad.is_some()).then_some(chunk)
    }
}

fn is_cut_off(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Truncated(_) | Cause::TruncatedHeader | Cause::Compression(Damage::Truncated)
    )
}
