//! The types that generated structs have in place of `String`, `Box` and `Vec`.
//!
//! Each starts as a span of the input. The typed wrappers only tell the derived code which
//! message comes next; what they wrap is the same for every message.

mod child;
mod index;
mod list;
mod map;
mod numbers;
mod records;
mod table;
mod text;

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub use child::Child;
pub use list::List;
pub use map::Map;
pub(super) use map::foreign_entry;
pub use numbers::Numbers;
pub(super) use table::canonical_order;
pub use table::{Entry, Table};
pub use text::{Text, Texts};

use super::body::Stored;
use super::codec::{Described, decode, with_decoded};
use crate::schema::MessageType;
use crate::wire::span::Span;
use crate::wire::writer::Writer;

/// What holds a repeated or map field.
pub trait Many: Stored + Default {
    fn clear(&mut self);
}

/// A list or a map.
pub trait Messages: Many {
    /// Stores records from the start of `from`, a slice of `input`, and returns their size. That is
    /// zero if the first is to be kept as an unknown field.
    fn take(&mut self, ty: &'static MessageType, input: &Span, from: &[u8]) -> usize;
    fn encode(&self, number: u32, ty: &'static MessageType, writer: &mut Writer);
}

/// A type that a repeated field can have.
pub trait Element {
    type Many: Many;
}

macro_rules! elements {
    ($($ty:ty => $many:ty),*) => {$(
        impl Element for $ty {
            type Many = $many;
        }
    )*};
}

elements!(
    bool => Numbers, i32 => Numbers, i64 => Numbers, u32 => Numbers, u64 => Numbers, Text => Texts
);

impl<T: Described> Element for T {
    type Many = T::Repeated;
}

/// A submessage field.
#[repr(transparent)]
pub struct Singular<T>(Child, PhantomData<fn() -> T>);

impl<T: Described> Singular<T> {
    /// The submessage, or the default if unset, in a struct that came from [`decode`].
    pub fn decoded(&self) -> T {
        decode(self.0.span().unwrap_or(&Span::EMPTY))
    }
}

impl<T> Default for Singular<T> {
    #[inline]
    fn default() -> Self {
        Self(Child::default(), PhantomData)
    }
}

impl<T> Deref for Singular<T> {
    type Target = Child;

    #[inline]
    fn deref(&self) -> &Child {
        &self.0
    }
}

impl<T> DerefMut for Singular<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

/// A repeated or map field.
#[repr(transparent)]
pub struct Repeated<T: Element>(T::Many);

impl<T: Element> Repeated<T> {
    #[inline]
    pub fn new() -> Self {
        Self(T::Many::default())
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<T: Element> Default for Repeated<T> {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Described<Repeated = Map>> Repeated<T> {
    /// Lends each entry in wire order, in a struct that came from [`decode`]. Of two with the same
    /// key, the later counts.
    #[inline]
    pub fn for_each_entry(&self, mut read: impl FnMut(&T)) {
        for span in self.0.spans() {
            with_decoded(&span, &mut read);
        }
    }
}

impl<T: Described<Repeated = List>> Repeated<T> {
    /// The elements, one at a time, in a struct that came from [`decode`].
    #[inline]
    pub fn decoded(&self) -> impl Iterator<Item = T> {
        self.0.spans().map(|span| decode(&span))
    }

    /// As [`Self::decoded`], for hot loops: each element is lent, and so never moved.
    #[inline]
    pub fn for_each(&self, mut read: impl FnMut(&T)) {
        for span in self.0.spans() {
            with_decoded(&span, &mut read);
        }
    }

    /// As [`Self::for_each`], up to the first error.
    #[inline]
    pub fn try_for_each<E>(&self, mut read: impl FnMut(&T) -> Result<(), E>) -> Result<(), E> {
        for span in self.0.spans() {
            with_decoded(&span, &mut read)?;
        }
        Ok(())
    }
}

impl<T: Element> Deref for Repeated<T> {
    type Target = T::Many;

    #[inline]
    fn deref(&self) -> &T::Many {
        &self.0
    }
}

impl<T: Element> DerefMut for Repeated<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T::Many {
        &mut self.0
    }
}

/// The derive loops over a repeated field to encode it. Yielding the whole field once lets
/// unchanged elements be copied together.
impl<T: Described> IntoIterator for &Repeated<T> {
    type Item = Self;
    type IntoIter = std::iter::Once<Self>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(self)
    }
}

/// A field of one or more messages.
pub trait Encode {
    fn encode_field(&self, number: u32, writer: &mut Writer);
}

impl<T: Described> Encode for Singular<T> {
    #[inline]
    fn encode_field(&self, number: u32, writer: &mut Writer) {
        self.0.encode(number, T::descriptor(), writer);
    }
}

impl<T: Described> Encode for Repeated<T> {
    #[inline]
    fn encode_field(&self, number: u32, writer: &mut Writer) {
        self.0.encode(number, T::descriptor(), writer);
    }
}
