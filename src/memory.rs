//! Allocations whose size the input decides. Where Rust would abort, these unwind to [`catching`],
//! since a failure cannot be returned through the derived code or an iterator.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use smallvec::{Array, SmallVec};

/// What a failed allocation unwinds with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// Unwinds to [`catching`], printing nothing.
#[cold]
pub fn exhausted() -> ! {
    resume_unwind(Box::new(OutOfMemory))
}

/// Runs `job`, and stops [`exhausted`] from unwinding further. A panic goes on.
#[inline]
pub fn catching<R>(job: impl FnOnce() -> R) -> Result<R, OutOfMemory> {
    catch_unwind(AssertUnwindSafe(job)).map_err(|payload| match payload.is::<OutOfMemory>() {
        true => OutOfMemory,
        false => resume_unwind(payload),
    })
}

/// A collection that can grow without aborting.
pub trait Room {
    /// As `reserve`, but a failure is [`exhausted`] and leaves the collection as it was.
    fn make_room(&mut self, additional: usize);
}

impl<T> Room for Vec<T> {
    #[inline]
    fn make_room(&mut self, additional: usize) {
        if self.capacity() - self.len() < additional {
            grow(|| self.try_reserve(additional).is_ok());
        }
    }
}

impl<A: Array> Room for SmallVec<A> {
    #[inline]
    fn make_room(&mut self, additional: usize) {
        if self.capacity() - self.len() < additional {
            grow(|| self.try_reserve(additional).is_ok());
        }
    }
}

#[cold]
fn grow(attempt: impl FnOnce() -> bool) {
    if !attempt() {
        exhausted();
    }
}

/// As `with_capacity`, but a failure is [`exhausted`].
#[inline]
pub fn with_room<C: Room + Default>(capacity: usize) -> C {
    let mut collection = C::default();
    collection.make_room(capacity);
    collection
}

/// As `collect`, but a failure is [`exhausted`].
pub fn collect<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut all: Vec<T> = with_room(items.size_hint().0);
    for item in items {
        all.make_room(1);
        all.push(item);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::{OutOfMemory, Room, catching};

    #[test]
    fn a_refused_allocation_leaves_the_vector_whole() {
        let mut numbers = vec![1_u8, 2];
        assert_eq!(catching(|| numbers.make_room(1 << 60)), Err(OutOfMemory));
        assert_eq!(numbers, [1, 2]);
    }
}
