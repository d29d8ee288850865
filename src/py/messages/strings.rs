//! Python strings from UTF-8. Short ones, such as op types and attribute names, recur all through
//! a graph, so the latest of them are kept and handed out again.

use std::cell::RefCell;

use pyo3::prelude::*;

use crate::py::ffi;
use crate::py::ffi::{Gil, Held};

const BUCKET_BITS: u32 = 9;

/// A string's length, and its first and last bytes: between them, all of it.
type Key = (usize, u64, u64);
type Bucket = RefCell<Option<(Key, Held<PyAny>)>>;

static RECENT: Gil<[Bucket; 1 << BUCKET_BITS]> =
    Gil::new([const { RefCell::new(None) }; 1 << BUCKET_BITS]);

#[inline]
fn key(text: &[u8]) -> Option<Key> {
    let (first, last) = match text.len() {
        17.. | 0 => return None,
        8.. => (
            u64::from_le_bytes(*text.first_chunk()?),
            u64::from_le_bytes(*text.last_chunk()?),
        ),
        4.. => (
            u32::from_le_bytes(*text.first_chunk()?).into(),
            u32::from_le_bytes(*text.last_chunk()?).into(),
        ),
        len => (
            u64::from(text[0]) << 8 | u64::from(text[len / 2]),
            text[len - 1].into(),
        ),
    };
    Some((text.len(), first, last))
}

#[inline]
pub fn decode<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let Some(key) = key(text) else {
        return ffi::new_str(py, text);
    };
    let hash = (key.1 ^ key.2.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bucket = &RECENT.get(py)[(hash >> (u64::BITS - BUCKET_BITS)) as usize];
    if let Some((known, string)) = &*bucket.borrow()
        && *known == key
    {
        return Ok(string.bind(py).clone());
    }
    let string = ffi::new_str(py, text)?;
    bucket.replace(Some((key, Held::new(string.clone()))));
    Ok(string)
}
