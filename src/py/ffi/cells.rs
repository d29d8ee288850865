//! Holders for what only a thread with the GIL may touch.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Single-threaded state in a Python object or a static.
pub struct Gil<T>(T);

// SAFETY: `get` needs the GIL, which the module requires even of free-threaded builds. Python
// drops objects with the GIL held, and statics are never dropped.
unsafe impl<T> Send for Gil<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Gil<T> {}

impl<T> Gil<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline]
    pub fn get(&self, _: Python) -> &T {
        &self.0
    }

    #[inline]
    pub(super) fn get_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A strong reference that is released at once. `Py` would put that off in a slot of ours, where
/// PyO3 does not know that the GIL is held. Not `Send`, so it cannot enter `Python::detach`.
pub struct Held<T>(ManuallyDrop<Py<T>>, PhantomData<*mut ()>);

impl<T> Held<T> {
    #[inline]
    pub fn new(object: Bound<T>) -> Self {
        Self(ManuallyDrop::new(object.unbind()), PhantomData)
    }

    #[inline]
    pub fn bind<'py>(&self, py: Python<'py>) -> &Bound<'py, T> {
        self.0.bind(py)
    }

    /// The object, with the proof of the GIL that holding it implies.
    #[inline]
    pub fn get(&self) -> &Bound<'_, T> {
        // SAFETY: see the type's comment.
        self.bind(unsafe { Python::assume_attached() })
    }
}

impl<T> Drop for Held<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and the GIL is held.
        unsafe { pyo3::ffi::Py_DECREF(self.0.as_ptr()) }
    }
}

impl AsRef<[u8]> for Held<PyBytes> {
    fn as_ref(&self) -> &[u8] {
        self.get().as_bytes()
    }
}
