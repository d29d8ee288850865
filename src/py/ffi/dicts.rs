//! Making and walking many dicts.

use std::ptr;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Runs `build` with the garbage collector off, which would otherwise go through a growing tree
/// again and again. `build` must run no Python code, or other threads would see the change.
pub fn without_gc<R>(_: Python, build: impl FnOnce() -> R) -> R {
    struct Resume(bool);
    impl Drop for Resume {
        fn drop(&mut self) {
            if self.0 {
                // SAFETY: the GIL is still held.
                unsafe { ffi::PyGC_Enable() };
            }
        }
    }
    // SAFETY: needs only the GIL.
    let _resume = Resume(unsafe { ffi::PyGC_Disable() } != 0);
    build()
}

/// The key and the value after `position`. PyO3's iterator would panic if the dict had changed.
#[inline]
pub fn next_item<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut isize,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let (py, mut key, mut value) = (dict.py(), ptr::null_mut(), ptr::null_mut());
    // SAFETY: the call checks `position` against the dict as it is now, and lends both objects.
    unsafe {
        (ffi::PyDict_Next(dict.as_ptr(), position, &mut key, &mut value) != 0).then(|| {
            (
                Bound::from_borrowed_ptr(py, key),
                Bound::from_borrowed_ptr(py, value),
            )
        })
    }
}
