//! Jobs done on several threads, with their results in order.

use std::sync::Mutex;
use std::thread;

use crate::interrupt::{self, Worker};
use crate::tree::cores;

/// Does all the jobs before it returns, on at most `threads`, of which the caller is one.
pub fn map<J, R: Send>(
    jobs: impl Iterator<Item = J> + Send,
    threads: usize,
    work: impl Fn(J) -> R + Sync,
) -> Vec<R> {
    let jobs = Mutex::new(jobs.enumerate());
    let share = || {
        let taken = std::iter::from_fn(|| jobs.lock().ok()?.next());
        let done = taken
            .inspect(|_| interrupt::check())
            .map(|(place, job)| (place, work(job)));
        done.collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let helpers = (1..threads.min(cores())).map_while(|_| Worker::spawn(scope, share).ok());
        let helpers: Vec<_> = helpers.collect();
        let mut results = share();
        results.extend(helpers.into_iter().flat_map(Worker::join));
        results
    });
    results.sort_unstable_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}
