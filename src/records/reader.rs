//! Reading records from a stream, in memory bounded by the longest of them.

use std::io::{self, BufReader, Cursor, Read};
use std::ops::Range;
use std::{fmt, mem};

use super::error::{Cause, Error, Position};
use super::{
    HEADER, checksum, length_in, next_header, possible_lengths, snappy, starts_with_header,
};
use crate::compression::{Compression, Damage, Inflater};

/// What one read asks for: enough to spread the cost of a call, little enough to stay in cache.
const CHUNK: usize = 128 << 10;
/// The longest record whose damaged length is worked out: a wrong guess holds that much in memory.
const LONGEST_REPAIR: u64 = 64 << 20;

/// A compressed stream after its damage.
struct Broken(Damage);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0))
    }
}

/// What [`Reader::skip`] passed over.
pub enum Skipped {
    Bytes(u64),
    /// All that follows damage to a compressed stream, which cannot be unpacked.
    Rest,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bytes(count) => write!(f, "skipped {count} bytes"),
            Self::Rest => write!(f, "skipped the rest of the file"),
        }
    }
}

/// Reads in batches. [`Self::fill`] does all the waiting and checking, and [`Self::pop`] none, so
/// a caller can give up a lock once for many records.
pub struct Reader<'a> {
    input: Box<dyn Read + Send + 'a>,
    max_length: usize,
    /// Whether the start of the input has been looked at for compression.
    started: bool,
    buffer: Vec<u8>,
    /// What was read into `buffer` and not yet popped.
    pending: Range<usize>,
    /// The records before this place in `buffer` are whole and have passed their checksums.
    checked: usize,
    position: Position,
    /// The furthest offset that a record claimed, which was then searched for headers.
    searched: u64,
    /// The bytes that were looked at for wrong guesses of a damaged length.
    guessed: u64,
}

impl<'a> Reader<'a> {
    /// `input` may be plain, gzip, zlib or Snappy. A record longer than `max_length` is refused unread.
    pub fn new(input: impl Read + Send + 'a, max_length: usize) -> Self {
        Self {
            input: Box::new(input),
            max_length: max_length.min(isize::MAX as usize / 2),
            started: false,
            buffer: Vec::new(),
            pending: 0..0,
            checked: 0,
            position: Position::default(),
            searched: 0,
            guessed: 0,
        }
    }

    /// Whether [`Self::pop`] has a record.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.pending.start < self.checked
    }

    /// The next of the records that [`Self::fill`] checked.
    #[inline]
    pub fn pop(&mut self) -> Option<(Position, &[u8])> {
        let record = &self.buffer[self.pending.start..self.checked];
        let length = u64::from_le_bytes(*record.first_chunk()?) as usize;
        let (position, size) = (self.position, super::size(length));
        self.pending.start += size;
        self.position.index += 1;
        self.position.offset += size as u64;
        Some((position, &record[HEADER..][..length]))
    }

    /// The next record; `None` at the end.
    pub fn read(&mut self) -> Result<Option<(Position, &[u8])>, Error> {
        self.fill()?;
        Ok(self.pop())
    }

    fn pending(&self) -> &[u8] {
        &self.buffer[self.pending.clone()]
    }

    /// Reads until a record is ready or the input ends. Fails only if the very next record is bad.
    pub fn fill(&mut self) -> Result<(), Error> {
        self.try_fill().map_err(|cause| Error {
            position: self.position,
            cause,
        })
    }

    /// Moves to the next sound header, after [`Self::fill`] failed for `cause`. All that lies before
    /// it counts as one record.
    pub fn skip(&mut self, cause: &Cause) -> io::Result<Skipped> {
        let start = self.position.offset;
        let moved = match cause {
            Cause::Io(_) => return Ok(Skipped::Bytes(0)),
            Cause::Compression(damage) => Err(io::Error::other(*damage)),
            Cause::TooLong { length, .. } => {
                self.discard(length.saturating_add(super::size(0) as u64))
            }
            _ => self.skip_damage(matches!(cause, Cause::DataChecksum | Cause::Truncated(_))),
        };
        self.position.index += 1;
        match moved {
            Ok(()) => Ok(Skipped::Bytes(self.position.offset - start)),
            Err(error) if Damage::of(&error).is_some() => {
                (self.input, self.pending, self.checked) = (Box::new(io::empty()), 0..0, 0);
                Ok(Skipped::Rest)
            }
            Err(error) => Err(error),
        }
    }

    fn skip_damage(&mut self, has_header: bool) -> io::Result<()> {
        if has_header {
            let length = self
                .pending()
                .first_chunk()
                .map_or(0, |length| u64::from_le_bytes(*length));
            let size = super::size(length as usize);
            while self.pending.len() < size + HEADER && self.read_more(size + HEADER)? > 0 {}
            let after = self.pending().get(size..);
            let is_framed =
                after.is_some_and(|after| after.is_empty() || starts_with_header(after));
            // Otherwise it may have been cut short, with more records appended. Searching no byte
            // twice keeps the time linear.
            if is_framed || self.position.offset < self.searched {
                return self.discard(size as u64);
            }
            self.searched = self.position.offset + size as u64;
        } else if let Some(size) = self.repaired_size()? {
            return self.discard(size as u64);
        }
        self.discard(1)?;
        loop {
            if let Some(distance) = next_header(self.pending()) {
                return self.discard(distance as u64);
            }
            self.discard(self.pending.len().saturating_sub(HEADER - 1) as u64)?;
            if self.read_more(HEADER)? == 0 {
                return self.discard(u64::MAX);
            }
        }
    }

    /// The size of the next record, whose header is damaged, if its data's checksum confirms one.
    /// A search for the next header would stop at any that the data holds.
    fn repaired_size(&mut self) -> io::Result<Option<usize>> {
        let Some(mut lengths) = self.pending().first_chunk().map(possible_lengths) else {
            return Ok(None);
        };
        lengths.sort_unstable();
        for length in lengths {
            // This keeps the time linear.
            let allowance =
                (4 * (LONGEST_REPAIR + self.position.offset)).saturating_sub(self.guessed);
            if length > LONGEST_REPAIR.min(allowance).min(self.max_length as u64) {
                break;
            }
            let size = super::size(length as usize);
            while self.pending.len() < size {
                match self.read_more(size) {
                    Ok(0) => break,
                    Ok(_) => {}
                    // The records before that damage are still to be read.
                    Err(error) => {
                        self.input = Box::new(Broken(Damage::of(&error).ok_or(error)?));
                        break;
                    }
                }
            }
            let record = self.pending().get(HEADER..size);
            let parts = record.map(|record| record.split_at(length as usize));
            if parts.is_some_and(|(data, sum)| checksum(data) == sum) {
                return Ok(Some(size));
            }
            self.guessed += size.min(self.pending.len()) as u64;
        }
        Ok(None)
    }

    /// Passes over `count` bytes, or all that there are.
    fn discard(&mut self, mut count: u64) -> io::Result<()> {
        loop {
            let here = count.min(self.pending.len() as u64);
            self.pending.start += here as usize;
            self.position.offset += here;
            self.checked = self.pending.start;
            count -= here;
            if count == 0 || self.read_more(HEADER)? == 0 {
                return Ok(());
            }
        }
    }

    fn try_fill(&mut self) -> Result<(), Cause> {
        if !self.started {
            self.detect_compression()?;
            self.started = true;
        }
        loop {
            let stop = self.check();
            if self.is_ready() {
                return Ok(());
            }
            let size = stop.map_err(|cause| match cause {
                Cause::HeaderChecksum if self.position.offset == 0 => {
                    Cause::NoRecords(self.pending()[..self.pending.len().min(CHUNK)].to_vec())
                }
                cause => cause,
            })?;
            if self.read_more(size)? == 0 {
                return match self.pending.len() {
                    0 => Ok(()),
                    1..HEADER => Err(Cause::TruncatedHeader),
                    len => Err(Cause::Truncated(size - len)),
                };
            }
        }
    }

    fn detect_compression(&mut self) -> io::Result<()> {
        while self.pending.len() < HEADER && self.read_more(HEADER)? > 0 {}
        // A length can look like a stream's header, so the checksum decides.
        let compression = Compression::of(self.pending());
        if starts_with_header(self.pending())
            || (compression.is_none() && !snappy::starts_a_stream(self.pending()))
        {
            return Ok(());
        }
        let start = Cursor::new(self.pending().to_vec());
        let rest = mem::replace(&mut self.input, Box::new(io::empty()));
        let whole = start.chain(BufReader::with_capacity(CHUNK, rest));
        self.input = match compression {
            Some(compression) => Box::new(Inflater::new(whole, compression)),
            None => Box::new(snappy::Unpacker::new(whole)),
        };
        self.pending = 0..0;
        Ok(())
    }

    /// Checks records up to one that is bad, or is not all here: then gives the size it needs.
    fn check(&mut self) -> Result<usize, Cause> {
        loop {
            let rest = &self.buffer[self.checked..self.pending.end];
            let Some(header) = rest.first_chunk() else {
                return Ok(HEADER);
            };
            let (length, limit) = (length_in(header), self.max_length);
            let length = length.ok_or(Cause::HeaderChecksum)?;
            if length > limit as u64 {
                return Err(Cause::TooLong { length, limit });
            }
            let size = super::size(length as usize);
            let Some(record) = rest.get(HEADER..size) else {
                return Ok(size);
            };
            let (data, sum) = record.split_at(length as usize);
            if checksum(data) != sum {
                return Err(Cause::DataChecksum);
            }
            self.checked += size;
        }
    }

    /// Reads once, towards a record of `size` bytes whose start is all that is pending.
    fn read_more(&mut self, size: usize) -> io::Result<usize> {
        if self.pending.start > 0 {
            self.buffer.copy_within(self.pending.clone(), 0);
            (self.pending, self.checked) = (0..self.pending.len(), 0);
        }
        let len = self.pending.end;
        if len == self.buffer.len() {
            // Growth follows the bytes that arrive, so a false length allocates nothing.
            let grown = (size + HEADER).min(4 * len).max(CHUNK);
            self.buffer.try_reserve_exact(grown - len)?;
            self.buffer.resize(grown, 0);
        }
        // What is read past a long record would have to be moved to the front.
        let wanted = if size > CHUNK / 8 {
            size + HEADER
        } else {
            CHUNK
        };
        let end = wanted.min(self.buffer.len());
        let count = self.input.read(&mut self.buffer[len..end])?;
        self.pending.end += count;
        Ok(count)
    }
}
