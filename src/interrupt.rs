//! Stopping long work, as for Ctrl-C.
//!
//! Work calls [`check`] now and then. If it is to stop, that call unwinds to the [`Stop::watch`] or
//! [`Stop::run`] around it, so the functions in between need no error for it. Outside of those two,
//! it does nothing.

use std::cell::{Cell, RefCell};
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// How often a watched thread asks whether to stop, and the longest that any thread waits at once.
pub const PERIOD: Duration = Duration::from_millis(100);

/// A request to stop, shared by all the threads of one job.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

/// What [`check`] unwinds with.
struct Stopped;

struct Watch {
    stop: Stop,
    ask: Option<fn() -> bool>,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
    /// When to ask next. It outlasts a watch, since a C loop may make many short calls.
    static DUE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs `work` with this thread's watch replaced.
fn with_watch<T>(watch: Option<Watch>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }
    let _restore = Restore(WATCH.replace(watch));
    work()
}

impl Stop {
    /// That of the job which this thread works on.
    pub fn current() -> Self {
        WATCH.with_borrow(|watch| {
            watch
                .as_ref()
                .map_or_else(Self::default, |watch| watch.stop.clone())
        })
    }

    pub fn request(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `work` until it ends, or until a stop is requested: then gives `None`.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.catch(None, work)
    }

    /// As [`Self::run`], and requests a stop if `ask`, called every [`PERIOD`], says so.
    pub fn watch<T>(&self, ask: fn() -> bool, work: impl FnOnce() -> T) -> Option<T> {
        self.catch(Some(ask), work)
    }

    fn catch<T>(&self, ask: Option<fn() -> bool>, work: impl FnOnce() -> T) -> Option<T> {
        let stop = self.clone();
        let watched = || with_watch(Some(Watch { stop, ask }), work);
        match panic::catch_unwind(AssertUnwindSafe(watched)) {
            Ok(result) => Some(result),
            Err(payload) if payload.is::<Stopped>() => None,
            Err(payload) => panic::resume_unwind(payload),
        }
    }
}

/// Unwinds if the work is to stop. It reads the clock, so call it once for thousands of small steps.
pub fn check() {
    let state = |watch: &Watch| (watch.stop.0.load(Relaxed), watch.ask);
    let Some((stopped, ask)) = WATCH.with_borrow(|watch| watch.as_ref().map(state)) else {
        return;
    };
    let ask = ask.filter(|_| is_due());
    if !thread::panicking() && (stopped || ask.is_some_and(unwatched)) {
        Stop::current().request();
        panic::resume_unwind(Box::new(Stopped));
    }
}

fn is_due() -> bool {
    let now = Instant::now();
    let is_due = DUE.get().is_none_or(|due| now >= due);
    if is_due {
        DUE.set(Some(now + PERIOD));
    }
    is_due
}

/// [`check`], for a loop of small steps that has a counter.
#[inline]
pub fn check_at(step: usize) {
    if step % 4096 == 4095 {
        check();
    }
}

/// Runs foreign code, through which [`check`] must not unwind.
pub fn unwatched<T>(work: impl FnOnce() -> T) -> T {
    with_watch(None, work)
}

/// Waits for a value, checking meanwhile. `None` if all senders are gone.
pub fn receive<T>(receiver: &Receiver<T>) -> Option<T> {
    loop {
        check();
        match receiver.recv_timeout(PERIOD) {
            Ok(value) => return Some(value),
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

/// A scoped thread that stops with the job which started it.
pub struct Worker<'scope, T> {
    result: Receiver<T>,
    thread: ScopedJoinHandle<'scope, ()>,
}

impl<'scope, T: Send + 'scope> Worker<'scope, T> {
    pub fn spawn(
        scope: &'scope Scope<'scope, '_>,
        work: impl FnOnce() -> T + Send + 'scope,
    ) -> io::Result<Self> {
        let (stop, (sender, result)) = (Stop::current(), mpsc::channel());
        let run = move || drop(stop.run(work).map(|value| sender.send(value)));
        let thread = crate::fork::postponed(|| thread::Builder::new().spawn_scoped(scope, run))?;
        Ok(Self { result, thread })
    }

    /// Waits for the result, checking meanwhile.
    pub fn join(self) -> T {
        receive(&self.result).unwrap_or_else(|| {
            panic::resume_unwind(self.thread.join().err().unwrap_or(Box::new(Stopped)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forever() {
        loop {
            check();
            thread::sleep(Duration::from_millis(1));
        }
    }

    #[test]
    fn a_stop_reaches_the_workers_of_a_thread_that_only_waits() {
        let job = || thread::scope(|scope| Worker::spawn(scope, forever).unwrap().join());
        assert_eq!(Stop::default().watch(|| true, job), None);
    }

    #[test]
    fn foreign_code_is_not_unwound() {
        let stop = Stop::default();
        stop.request();
        assert_eq!(stop.run(|| unwatched(check)), Some(()));
        assert_eq!(stop.run(check), None);
    }
}
