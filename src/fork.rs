//! Keeping a fork from catching threads as they start or end.
//!
//! A child inherits the half-changed stack cache of the C library, and the allocator's locks as
//! they were. Its own first thread then aborts or hangs.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// How many calls of [`postponed`] are at work, plus [`FORK`] for each fork under way.
static STATE: AtomicU64 = AtomicU64::new(0);
const FORK: u64 = 1 << 32;

/// Runs `work`, for whose end any fork waits. So it must be brief, must not wait for the GIL (as a
/// look for Ctrl-C does), and must not call this again.
pub fn postponed<R>(work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            STATE.fetch_sub(1, SeqCst);
        }
    }
    register();
    let enter = |state| (state < FORK).then_some(state + 1);
    wait_until(|| STATE.fetch_update(SeqCst, SeqCst, enter).is_ok());
    let _leave = Leave;
    work()
}

fn wait_until(ready: impl Fn() -> bool) {
    while !ready() {
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// Takes no lock, which a fork could copy while it is held. Registering twice does no harm.
fn register() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn before() {
        STATE.fetch_add(FORK, SeqCst);
        wait_until(|| STATE.load(SeqCst).is_multiple_of(FORK));
    }
    extern "C" fn in_parent() {
        STATE.fetch_sub(FORK, SeqCst);
    }
    extern "C" fn in_child() {
        STATE.store(0, SeqCst);
    }
    if !REGISTERED.load(SeqCst) {
        #[cfg(unix)]
        // SAFETY: the handlers only use an atomic and sleep.
        unsafe {
            libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
        }
        REGISTERED.store(true, SeqCst);
    }
}
