//! Holders for what only a thread with the GIL may touch.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::subtype::Instance;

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

    #[inline(always)]
    pub fn get(&self, _: Python) -> &T {
        &self.0
    }

    /// As `get`, for a `Drop`, which Python calls with the GIL on the object that holds `_other`.
    #[inline(always)]
    pub fn beside<U>(&self, _other: &mut Gil<U>) -> &T {
        &self.0
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A strong reference that is released at once. `Py` would put that off in a slot of ours, where
/// PyO3 does not know that the GIL is held. Not `Send`, so it cannot enter `Python::detach`.
pub struct Held<T>(ManuallyDrop<Py<T>>, PhantomData<*mut ()>);

impl<T> Held<T> {
    #[inline(always)]
    pub fn new(object: Bound<T>) -> Self {
        Self(ManuallyDrop::new(object.unbind()), PhantomData)
    }

    #[inline(always)]
    pub fn bind<'py>(&self, py: Python<'py>) -> &Bound<'py, T> {
        self.0.bind(py)
    }

    /// The object, with the proof of the GIL that holding it implies.
    #[inline(always)]
    pub fn get(&self) -> &Bound<'_, T> {
        // SAFETY: see the type's comment.
        self.bind(unsafe { Python::assume_attached() })
    }
}

impl<T> Drop for Held<T> {
    #[inline(always)]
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

/// A pointer to an object whose `Drop` removes that pointer from wherever it is kept.
pub struct Unowned<T>(NonNull<PyObject>, PhantomData<T>);

impl<T> Copy for Unowned<T> {}

impl<T> Clone for Unowned<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Unowned<T> {
    /// The state of the object in `cell`, until the next time that Python frees anything.
    #[inline(always)]
    pub fn peek<'a>(cell: &'a Cell<Option<Self>>, _: Python) -> Option<&'a T> {
        // SAFETY: as in `upgrade`. Unlike that, this is also sound while the object is being dropped.
        cell.get()
            .map(|it| unsafe { &(*it.0.as_ptr().cast::<Instance<T>>()).value })
    }

    #[inline(always)]
    pub fn new(object: &Bound<T>) -> Self {
        Self(
            NonNull::new(object.as_ptr()).expect("an object"),
            PhantomData,
        )
    }

    #[inline(always)]
    pub fn upgrade<'py>(&self, py: Python<'py>) -> Bound<'py, T> {
        // SAFETY: the object is a live `T`, or it would have removed this pointer.
        unsafe { Bound::from_borrowed_ptr(py, self.0.as_ptr()).cast_into_unchecked() }
    }
}

impl Unowned<crate::py::messages::message::Message> {
    /// The object that stands for `node`.
    #[inline(always)]
    pub fn peer_of(node: &crate::tree::Node) -> Option<Self> {
        NonNull::new(node.peer.get().cast()).map(|it| Self(it, PhantomData))
    }

    #[inline(always)]
    pub fn become_peer_of(self, node: &crate::tree::Node) {
        node.peer.set(self.0.as_ptr().cast());
    }
}
