//! Sharing a pass over a large input between threads.
//!
//! The threads end with the call, which leaves nothing behind for a forked child to wait for.

use std::thread;

use crate::interrupt::{self, Worker};
use crate::tree::cores;
use crate::wire::records;

/// With fewer nodes, a thread costs more to start than it saves.
const LEAST_ROWS: usize = 4096;
/// The same, in bytes for each thread.
const LEAST_BYTES: usize = 256 << 10;
const MAX_THREADS: usize = 8;
/// Little enough to stay in the cache while it is decoded.
const PIECE: usize = 64 << 10;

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

/// Cuts a valid message into a share for each of at most `threads`, and reads them. A share is a
/// run of whole records, and so a valid message too. The results are in the order of the input.
pub(crate) fn shares<'a, T: Send>(
    message: &'a [u8],
    threads: Option<usize>,
    read: impl Fn(&'a [u8]) -> T + Sync,
) -> Vec<T> {
    let useful = (message.len() / LEAST_BYTES).min(MAX_THREADS);
    if useful < 2 {
        return vec![read(message)];
    }
    let count = threads.unwrap_or_else(cores).clamp(1, useful);
    let read = &read;
    thread::scope(|scope| {
        let mut rest = message;
        let mut start = |_| {
            let share = cut(&mut rest, message.len() / count);
            Worker::spawn(scope, move || read(share)).map_err(|_| share)
        };
        let helpers: Vec<_> = (1..count).map(&mut start).collect();
        let last = read(rest);
        let results = helpers.into_iter();
        let results = results.map(|helper| helper.map_or_else(read, Worker::join));
        results.chain([last]).collect()
    })
}

/// A valid message as short runs of whole records, to be decoded one by one.
pub(crate) fn pieces(mut message: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        interrupt::check();
        (!message.is_empty()).then(|| cut(&mut message, PIECE))
    })
}

/// Takes whole records off the front, until they have at least `size` bytes.
fn cut<'a>(message: &mut &'a [u8], size: usize) -> &'a [u8] {
    if message.len() <= size {
        return std::mem::take(message);
    }
    let mut taken = 0;
    for record in records(message) {
        taken += record.encoded.len();
        if taken >= size {
            break;
        }
    }
    message.split_off(..taken).expect("its own records")
}
