//! Ctrl-C, for work that runs without the GIL. The work calls [`crate::interrupt::check`].

use std::cell::Cell;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use super::errors::guarded;
use crate::interrupt::Stop;

thread_local! {
    /// What a signal's handler raised, until the work has unwound.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs `work` without the GIL. If a signal's handler raises, stops it and gives that exception.
/// Running out of memory gives `MemoryError`.
pub fn detach<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.check_signals()?;
    py.detach(|| watch(work))
}

/// As [`detach`], for a callback that is entered on any thread, with or without the GIL.
pub fn watch<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    let result = guarded(|| Stop::default().watch(handler_raised, work))?;
    result.ok_or_else(|| {
        RAISED
            .take()
            .unwrap_or_else(|| PyKeyboardInterrupt::new_err(()))
    })
}

/// False on another library's thread, which must not take the GIL: whoever waits for it may hold it.
#[allow(unsafe_code)]
pub fn is_pythons_thread() -> bool {
    // SAFETY: reads a thread-local, which needs no GIL.
    !unsafe { pyo3::ffi::PyGILState_GetThisThreadState() }.is_null()
}

fn handler_raised() -> bool {
    if !is_pythons_thread() {
        return false;
    }
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}
