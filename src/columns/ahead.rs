//! Jobs done on several threads ahead of their consumer, with their results in order.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use crate::interrupt::{self, Stop};
use crate::tree::cores;

/// How many jobs, for each thread, may be begun before the consumer asks for them. This is what
/// bounds memory.
const AHEAD: usize = 2;
const MAX_THREADS: usize = 1024;

/// What one job gives, or how it unwound.
type Reply<T> = Receiver<thread::Result<T>>;
/// Takes a job's results, one at a time.
pub type Emit<'a, T> = &'a mut dyn FnMut(T);

/// The results of jobs that threads work on ahead of the consumer, until this is dropped.
pub struct Ahead<T> {
    replies: Receiver<Reply<T>>,
    current: Option<Reply<T>>,
    stop: Stop,
}

struct Crew<I, W, T> {
    /// Taking a job and its place in line is one step.
    line: Mutex<(I, SyncSender<Reply<T>>)>,
    work: W,
    stop: Stop,
}

impl<T: Send + 'static> Ahead<T> {
    /// Uses `threads`, or one for each core. They take turns to advance `jobs`, which may wait.
    pub fn start<J>(
        jobs: impl Iterator<Item = J> + Send + 'static,
        threads: Option<usize>,
        work: impl Fn(J, Emit<T>) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let threads = threads.unwrap_or_else(cores).clamp(1, MAX_THREADS);
        let ((places, replies), stop) = (sync_channel(AHEAD * threads - 1), Stop::default());
        let line = Mutex::new((jobs.fuse(), places));
        Arc::new(Crew {
            line,
            work,
            stop: stop.clone(),
        })
        .hire(threads)?;
        Ok(Self {
            replies,
            current: None,
            stop,
        })
    }
}

impl<I, W, T> Crew<I, W, T>
where
    I: Iterator + Send + 'static,
    W: Fn(I::Item, Emit<T>) + Send + Sync + 'static,
    T: Send + 'static,
{
    /// Starts a thread. Each starts the next once it has a job, so few jobs get few threads.
    fn hire(self: Arc<Self>, mut threads: usize) -> io::Result<()> {
        let run = move || while self.take_job(&mut threads).is_some() {};
        // The usual cause is that there is no room for its stack.
        let spawned = thread::Builder::new().spawn(run);
        spawned
            .map(drop)
            .map_err(|error| io::Error::new(io::ErrorKind::OutOfMemory, error))
    }

    /// `None` when there is no more to do.
    fn take_job(self: &Arc<Self>, threads: &mut usize) -> Option<()> {
        let mut line = self.line.lock().ok()?;
        let (results, reply) = sync_channel(1);
        line.1.send(reply).ok()?;
        let job = || {
            let job = line.0.next()?;
            drop(line);
            if let others @ 1.. = std::mem::replace(threads, 1) - 1 {
                // Without more threads, this one does the work.
                let _ = self.clone().hire(others);
            }
            (self.work)(job, &mut |result| {
                interrupt::check();
                let _ = results.send(Ok(result));
            });
            Some(())
        };
        catch_unwind(AssertUnwindSafe(|| self.stop.run(job).flatten())).unwrap_or_else(|payload| {
            let _ = results.send(Err(payload));
            None
        })
    }
}

impl<T> Iterator for Ahead<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        loop {
            if let Some(result) = self.current.as_ref().and_then(interrupt::receive) {
                return Some(result.unwrap_or_else(|payload| resume_unwind(payload)));
            }
            self.current = Some(interrupt::receive(&self.replies)?);
        }
    }
}

impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        self.stop.request();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_keep_the_order_of_jobs_that_finish_out_of_order() {
        let work = |job: u64, emit: Emit<u64>| {
            thread::sleep(Duration::from_micros(job % 7 * 50));
            (0..3).for_each(|part| emit(3 * job + part));
        };
        assert!(Ahead::start(0..100, Some(5), work).unwrap().eq(0..300));
    }

    #[test]
    fn threads_wait_for_the_consumer() {
        static BEGUN: AtomicUsize = AtomicUsize::new(0);
        let work = |_, emit: Emit<usize>| emit(BEGUN.fetch_add(1, SeqCst));
        let mut results = Ahead::start(0.., Some(3), work).unwrap();
        results.next();
        thread::sleep(Duration::from_millis(50));
        assert!(BEGUN.load(SeqCst) <= AHEAD * 3);
    }

    #[test]
    #[should_panic = "in a job"]
    fn a_panic_reaches_the_consumer_and_is_no_clean_end() {
        let jobs = (0..9).inspect(|job| assert!(*job != 4, "in a job"));
        Ahead::start(jobs, Some(2), |job, emit: Emit<i32>| emit(job))
            .unwrap()
            .for_each(drop);
    }
}
