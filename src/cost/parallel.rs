//! Sharing a pass over a large input between threads.
//!
//! The threads end with the call, which leaves nothing behind for a forked child to wait for.

use std::hint::black_box;
use std::ops::Range;
use std::thread;

use crate::interrupt::{self, Worker};
use crate::threads;
use crate::tree::cores;
use crate::wire::records;

/// With fewer nodes, a thread costs more to start than it saves.
const LEAST_ROWS: usize = 4096;
/// The same, in bytes for each thread.
const LEAST_BYTES: usize = 256 << 10;
const MAX_THREADS: usize = 8;
/// Little enough to stay in the cache while it is decoded.
const PIECE: usize = 64 << 10;
/// A message larger than this is not in the cache.
const CACHED: usize = 8 << 20;
/// About what skipping a piece costs, as a part of reading it.
const SKIPPING: f64 = 0.25;

/// Two independent passes over a graph of this many `rows`.
pub(crate) fn both<A: Send, B>(
    rows: usize,
    first: impl Fn() -> A + Sync,
    second: impl FnOnce() -> B,
) -> (A, B) {
    if rows < LEAST_ROWS || cores() < 2 {
        return (first(), second());
    }
    thread::scope(|scope| {
        let helper = Worker::spawn(scope, &first);
        let second = second();
        (helper.map_or_else(|_| first(), Worker::join), second)
    })
}

/// Reads a valid message in shares, one for each of at most `threads`, and gives the results in order.
///
/// Where a record starts shows only from the ones before it. So each thread skips to its share, and
/// a later share is smaller.
pub(crate) fn shares<'a, T: Send>(
    message: &'a [u8],
    threads: Option<usize>,
    read: impl Fn(Pieces<'a>) -> T + Sync,
) -> Vec<T> {
    let useful = (message.len() / LEAST_BYTES).min(MAX_THREADS);
    if useful < 2 {
        return vec![read(pieces(message))];
    }
    let count = threads.unwrap_or_else(cores).clamp(1, useful);
    let weight = |shares: usize| 1.0 - (1.0 - SKIPPING).powi(shares as i32);
    let end = |shares| (message.len() as f64 * (weight(shares) / weight(count))) as usize;
    let share = |index| Pieces {
        starts: end(index)..end(index + 1),
        ..pieces(message)
    };
    threads::map((0..count).map(share), count, read)
}

/// Short runs of whole records. Each is a valid message too, and is decoded while it is in the cache.
pub(crate) struct Pieces<'a> {
    message: &'a [u8],
    offset: usize,
    /// Only the pieces that start here are given.
    starts: Range<usize>,
}

pub(crate) fn pieces(message: &[u8]) -> Pieces<'_> {
    Pieces {
        message,
        offset: 0,
        starts: 0..message.len(),
    }
}

impl Pieces<'_> {
    /// About how many bytes there are in all of them.
    pub fn size(&self) -> usize {
        self.starts.len()
    }

    /// The room for a share's results: the first takes in those of all the others.
    pub fn room(&self) -> usize {
        match self.starts.start {
            0 => self.message.len(),
            _ => self.size(),
        }
    }

    fn length_of_next(&self) -> usize {
        let rest = &self.message[self.offset..];
        if rest.len() <= PIECE {
            return rest.len();
        }
        if self.message.len() > CACHED {
            // Going from record to record waits for memory at each. These loads do not wait for
            // each other: see a million executions in `benches/test_traces.py`.
            black_box((rest[..PIECE].iter().step_by(64)).fold(0, |all, byte| all | byte));
        }
        let mut ends = records(rest).scan(0, |end, record| {
            *end += record.encoded.len();
            Some(*end)
        });
        ends.find(|end| *end >= PIECE).unwrap_or(rest.len())
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        while self.offset < self.starts.end {
            interrupt::check();
            let start = self.offset;
            self.offset += self.length_of_next();
            if start >= self.starts.start {
                return Some(&self.message[start..self.offset]);
            }
        }
        None
    }
}
