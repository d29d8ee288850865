//! Numbers, strings and buffers, where PyO3 has no way without an extra copy or check.

use std::ffi::c_int;
use std::ptr;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList};

use super::Gil;
use crate::wire::{Span, Writer};

/// The value of an `int`, not a subclass, that fits.
#[inline]
pub fn exact_i64(object: &Bound<PyAny>) -> Option<i64> {
    if !object.is_exact_instance_of::<PyInt>() {
        return None;
    }
    let mut overflow = 0;
    // SAFETY: for an `int`, this sets no exception.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(object.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(value)
}

/// `operator.index`.
pub fn index<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: returns a new reference, or null with an exception.
    unsafe { Bound::from_owned_ptr_or_err(object.py(), ffi::PyNumber_Index(object.as_ptr())) }
}

// PyO3's constructors panic where these raise `MemoryError`.

#[inline]
#[allow(clippy::unnecessary_fallible_conversions, clippy::useless_conversion)]
pub fn new_int(py: Python<'_>, value: i64) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: either returns a new reference, or null with an exception. The first is quicker.
    unsafe {
        let made = match std::ffi::c_long::try_from(value) {
            Ok(value) => ffi::PyLong_FromLong(value),
            Err(_) => ffi::PyLong_FromLongLong(value),
        };
        Bound::from_owned_ptr_or_err(py, made)
    }
}

#[inline]
pub fn new_uint(py: Python<'_>, value: u64) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: as above.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyLong_FromUnsignedLongLong(value)) }
}

#[inline]
pub fn new_float(py: Python<'_>, value: f64) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: as above.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyFloat_FromDouble(value)) }
}

#[inline]
pub fn new_dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    // SAFETY: as above, and the object is a dict.
    unsafe { Ok(Bound::from_owned_ptr_or_err(py, ffi::PyDict_New())?.cast_into_unchecked()) }
}

#[inline]
pub fn new_bytes<'py>(py: Python<'py>, contents: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    // SAFETY: reads the slice, and returns new `bytes`, or null with an exception.
    unsafe {
        let bytes = ffi::PyBytes_FromStringAndSize(contents.as_ptr().cast(), contents.len() as _);
        Ok(Bound::from_owned_ptr_or_err(py, bytes)?.cast_into_unchecked())
    }
}

/// Moves the objects from `start` on into a list.
#[inline]
pub fn new_list<'py>(
    py: Python<'py>,
    objects: &mut Vec<Bound<'py, PyAny>>,
    start: usize,
) -> PyResult<Bound<'py, PyList>> {
    let objects = objects.drain(start..);
    // SAFETY: each place in the new list is given a reference before any other code can see it.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(objects.len() as _))?;
        for (index, object) in objects.enumerate() {
            ffi::PyList_SetItem(list.as_ptr(), index as _, object.into_ptr());
        }
        Ok(list.cast_into_unchecked())
    }
}

/// Decodes UTF-8.
#[inline]
pub fn new_str<'py>(py: Python<'py>, utf8: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: reads the slice, and returns a new reference, or null with an exception.
    unsafe {
        let text = ffi::PyUnicode_DecodeUTF8(utf8.as_ptr().cast(), utf8.len() as _, ptr::null());
        Bound::from_owned_ptr_or_err(py, text)
    }
}

/// The writer's output, copied once.
#[inline]
pub fn bytes_from<'py>(py: Python<'py>, writer: &Writer) -> PyResult<Bound<'py, PyBytes>> {
    let size = writer.size()?;
    // SAFETY: a new `bytes` may be filled before it is shared, and the pieces add up to `size`.
    unsafe {
        let bytes = ffi::PyBytes_FromStringAndSize(ptr::null(), size as _);
        let bytes = Bound::from_owned_ptr_or_err(py, bytes)?;
        let mut next = ffi::PyBytes_AsString(bytes.as_ptr()).cast::<u8>();
        writer.for_each_piece(|piece| {
            ptr::copy_nonoverlapping(piece.as_ptr(), next, piece.len());
            next = next.add(piece.len());
        });
        Ok(bytes.cast_into_unchecked())
    }
}

/// The contents of a buffer, strided or not, as `bytes`. `None` if the object has no buffer.
pub fn copy_buffer<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    // SAFETY: the second call returns a new, exact `bytes`, or null with an exception.
    unsafe {
        if ffi::PyObject_CheckBuffer(object.as_ptr()) == 0 {
            return Ok(None);
        }
        let bytes =
            Bound::from_owned_ptr_or_err(object.py(), ffi::PyBytes_FromObject(object.as_ptr()))?;
        Ok(Some(bytes.cast_into_unchecked()))
    }
}

/// Lets `fill`, which must run no Python code, write a new array. False if it is not writable.
pub fn fill_buffer(buffer: &PyUntypedBuffer, fill: impl FnOnce(&mut [u8]) -> bool) -> bool {
    if buffer.readonly() || !buffer.is_c_contiguous() || buffer.format() == c"O" {
        return false;
    }
    match buffer.len_bytes() {
        0 => fill(&mut []),
        // SAFETY: just checked; no one else has the new array yet; and writable memory is never
        // part of a span.
        len => fill(unsafe { std::slice::from_raw_parts_mut(buffer.buf_ptr().cast(), len) }),
    }
}

/// Puts `bytes` objects into a new array of objects. False if it is anything else, or is too long.
pub fn fill_with_bytes<'a>(
    py: Python,
    buffer: &PyUntypedBuffer,
    values: impl Iterator<Item = &'a [u8]>,
) -> PyResult<bool> {
    let slots = buffer.buf_ptr().cast::<*mut ffi::PyObject>();
    if buffer.readonly() || !buffer.is_c_contiguous() || buffer.format() != c"O" {
        return Ok(false);
    }
    let (count, mut filled) = (buffer.item_count(), 0);
    values.take(count).try_for_each(|value| {
        // SAFETY: the buffer has `count` slots, each an owned reference or null. Those of a new
        // array are to `None`, so releasing them runs no Python code; nor does making `bytes`.
        unsafe {
            let bytes = new_bytes(py, value)?;
            let slot = slots.add(filled);
            let old = slot.read_unaligned();
            slot.write_unaligned(bytes.into_ptr());
            ffi::Py_XDECREF(old);
        }
        filled += 1;
        PyResult::Ok(())
    })?;
    Ok(filled == count)
}

/// Exports a span as a read-only buffer.
#[pyclass(frozen, module = "tfcodec")]
pub struct SharedBytes(pub Gil<Span>);

#[pymethods]
impl SharedBytes {
    unsafe fn __getbuffer__(
        this: Bound<Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let span = this.get().0.get(this.py());
        let (start, len) = (span.as_ptr().cast_mut().cast(), span.len() as _);
        // SAFETY: the view keeps `this` alive, and with it the span, which never changes.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, len, 1, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

/// The buffer of an object that offers one.
pub fn buffer_of(object: &Bound<PyAny>) -> Option<PyUntypedBuffer> {
    // SAFETY: looks only at the object's type. Asking first saves making an exception.
    let offered = unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } != 0;
    offered.then(|| PyUntypedBuffer::get(object).ok()).flatten()
}

/// A copy of the items of a one-dimensional buffer, end to end. `None` for any other buffer.
pub fn gather(buffer: &PyUntypedBuffer) -> Option<Vec<u8>> {
    let (&[count], &[stride], None) = (buffer.shape(), buffer.strides(), buffer.suboffsets())
    else {
        return None;
    };
    let (runs, run_len) = match buffer.is_c_contiguous() {
        true => (count.min(1), buffer.len_bytes()),
        false => (count, buffer.item_size()),
    };
    let mut bytes = Vec::<u8>::with_capacity(runs * run_len);
    // SAFETY: the exporter keeps these runs readable while the buffer is held, and they fill the
    // capacity. No reference to them is made, as another thread may be writing there.
    unsafe {
        for run in 0..runs {
            let from = buffer.buf_ptr().cast::<u8>().offset(run as isize * stride);
            ptr::copy_nonoverlapping(from, bytes.as_mut_ptr().add(run * run_len), run_len);
        }
        bytes.set_len(runs * run_len);
    }
    Some(bytes)
}
