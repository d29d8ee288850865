//! The records of a scan's files, dealt out to threads in chunks.
//!
//! Threads take turns to read the next chunk of a large file. A group of small files is one
//! thread's to read.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::scan::{Files, Found, Group, Skipped};
use super::{Ahead, Emit};
use crate::compression::Damage;
use crate::files::{self, Failure, Source, Type};
use crate::records::{self, Cause, Position, Reader};
use crate::tree::{self, Refuse};
use crate::wire::{DecodeError, Span, Writer};

/// About how much of a file makes a chunk.
const CHUNK_BYTES: usize = 1 << 20;

/// What the files must hold.
#[derive(Clone, Copy)]
pub struct Expected {
    pub ty: Type,
    /// How an error calls it.
    pub name: &'static str,
    /// Whether a file may stop inside a record, as one does that is still being written.
    pub may_be_cut_off: bool,
    /// The most records in a chunk.
    pub max_records: usize,
}

struct Record {
    file: usize,
    position: Position,
    bytes: Range<usize>,
}

/// Records that passed their checksums. They may not be valid messages.
#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    records: Vec<Record>,
    /// What came after them, or was taken out.
    bad: Vec<Bad>,
}

struct Bad {
    file: usize,
    error: files::Error,
    may_be_skipped: bool,
}

/// What is wrong with a record.
pub struct Objection {
    pub row: usize,
    pub what: String,
}

/// Gives what `work` makes of each chunk, in order.
///
/// `work` need only read what writers usually write, and need not undo anything. If it objects, it
/// gets the chunk again, validated and in canonical form. If it objects again, that is an error,
/// whatever `skip_bad` says, and it gets the records before that one.
pub fn read<T: Send + 'static>(
    files: &Arc<Files>,
    expected: Expected,
    work: impl Fn(&Chunk) -> Result<T, Objection> + Send + Sync + 'static,
) -> Result<Ahead<Result<Found<T>, Failure>>, Failure> {
    type Job = Box<dyn Iterator<Item = Chunk> + Send>;
    let shared = files.clone();
    let unnamed = |error| files::Name::default().blame(error);
    let jobs = files.groups().map_err(unnamed)?.flat_map(
        move |group| -> Box<dyn Iterator<Item = Job> + Send> {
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
        },
    );
    let shared = files.clone();
    let run = move |job: Job, emit: Emit<Result<Found<T>, Failure>>| {
        for mut chunk in job {
            let mut is_tidy = false;
            while !chunk.records.is_empty() {
                match work(&chunk) {
                    Ok(rows) => {
                        emit(Ok(Found::Rows(rows)));
                        break;
                    }
                    Err(objection) if is_tidy => chunk.end_at(objection),
                    Err(_) => {
                        chunk.tidy(expected, shared.skip_bad);
                        is_tidy = true;
                    }
                }
            }
            for Bad {
                file,
                error,
                may_be_skipped,
            } in chunk.bad
            {
                emit(match shared.skip_bad && may_be_skipped {
                    true => Ok(Found::Skipped(Skipped {
                        file,
                        reason: error.to_string(),
                    })),
                    false => Err(shared.name(file).blame(error)),
                });
            }
        }
    };
    Ahead::start(jobs, files.threads, run).map_err(unnamed)
}

impl Chunk {
    /// Each record, after its file.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = (usize, &[u8])> {
        let records = self.records.iter();
        records.map(|record| (record.file, &self.bytes[record.bytes.clone()]))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Encodes the records afresh, without those that are invalid.
    #[cold]
    fn tidy(&mut self, expected: Expected, skip_bad: bool) {
        let ty = expected.ty;
        let (old, mut bad) = (Span::sharing(mem::take(&mut self.bytes)), Vec::new());
        for Record {
            file,
            position,
            bytes,
        } in mem::take(&mut self.records)
        {
            let (message, start) = (&old[bytes], self.bytes.len());
            if let Err(error) = validate(ty, message) {
                bad.push(Bad {
                    file,
                    error: invalid(expected, message, position, &error),
                    may_be_skipped: true,
                });
                if skip_bad { continue } else { break }
            }
            Writer::with(true, |writer| {
                writer.encoded(ty, &old.share(message));
                writer.for_each_piece(|piece| self.bytes.extend_from_slice(piece));
            });
            self.records.push(Record {
                file,
                position,
                bytes: start..self.bytes.len(),
            });
        }
        self.bad.splice(..0, bad);
    }

    fn end_at(&mut self, Objection { row, what }: Objection) {
        let Record { file, position, .. } = self.records[row];
        self.records.truncate(row);
        self.bad.insert(
            0,
            Bad {
                file,
                error: files::Error::record(position, what),
                may_be_skipped: false,
            },
        );
    }
}

pub fn validate(ty: Type, message: &[u8]) -> Result<(), DecodeError> {
    let options = tree::Options {
        refuse: Refuse::Mistyped,
        threads: Some(1),
        ..Default::default()
    };
    tree::validate(ty, message, options)
}

fn invalid(
    expected: Expected,
    message: &[u8],
    position: Position,
    error: &DecodeError,
) -> files::Error {
    let (why, path) = match files::identify_record(message, &files::Options::default()) {
        Ok(found) if found != expected.ty => (format!("it holds a {}", found.full_name), None),
        _ => (error.to_string(), Some(error.path())),
    };
    let what = format!("it is intact, but no {} ({why})", expected.name);
    files::Error::Record {
        position,
        what,
        path,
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
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let (mut chunk, mut size) = (Chunk::default(), 0);
        while size < CHUNK_BYTES
            && chunk.records.len() < self.expected.max_records
            && chunk.bad.is_empty()
            && !self.left.is_empty()
        {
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
                    chunk.bad.push(Bad {
                        file,
                        error: error.into(),
                        may_be_skipped: true,
                    });
                    if goes_on {
                        break;
                    }
                }
            }
            (self.left.start, self.reader) = (file + 1, None);
        }
        (size > 0 || !chunk.bad.is_empty()).then_some(chunk)
    }
}

fn is_cut_off(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Truncated(_) | Cause::TruncatedHeader | Cause::Compression(Damage::Truncated)
    )
}
