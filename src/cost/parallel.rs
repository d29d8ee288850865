//! Two independent passes over a large graph, at once.

use std::{panic, thread};

use crate::tree::cores;

/// With fewer nodes, a thread costs more to start than it saves.
const LEAST_ROWS: usize = 4096;

/// The thread ends with the call, which leaves nothing behind for a forked child to wait for.
pub(super) fn both<A: Send, B>(
    rows: usize,
    first: impl Fn() -> A + Sync,
    second: impl FnOnce() -> B,
) -> (A, B) {
    if rows < LEAST_ROWS || cores() < 2 {
        return (first(), second());
    }
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, &first);
        let second = second();
        let first = match helper {
            Ok(helper) => helper.join().unwrap_or_else(|it| panic::resume_unwind(it)),
            Err(_) => first(),
        };
        (first, second)
    })
}
