//! A generated struct with its type erased, and access to its fields by offset.
#![allow(unsafe_code)]

use std::any::Any;
use std::ptr;

use super::codec::Described;
use super::storage::{Child, Element, List, Map, Numbers, Repeated, Singular, Text, Texts};
use crate::schema::{Field, MessageType};
use crate::wire::scalar::Number;
use crate::wire::span::Span;

/// A generated struct, with what the derive has no place for.
#[repr(C)]
pub struct Body<T: ?Sized = dyn Any> {
    /// Always the descriptor of `T`, which every cast below relies on.
    ty: &'static MessageType,
    /// The [`bit`](crate::schema::bit) of each field that may be present. Others are certainly absent.
    pub(crate) seen: u64,
    /// The records that belong to no field.
    pub unknown: Span,
    pub(crate) fields: T,
}

impl<T: Described> Body<T> {
    #[inline]
    pub(crate) fn empty() -> Self {
        Self {
            ty: T::descriptor(),
            seen: 0,
            unknown: Span::EMPTY,
            fields: T::default(),
        }
    }
}

/// Where a field lies in a [`Body`], and which type it has there.
pub struct Place {
    owner: &'static MessageType,
    offset: u32,
    storage: Storage,
}

impl Place {
    /// # Safety
    /// `owner` must describe `T`, and a `Body<T>` must have an `F` at `offset`.
    pub(crate) const unsafe fn new<T, F: Stored>(
        owner: &'static MessageType,
        offset: usize,
        _: fn(&T) -> &F,
    ) -> Self {
        Self {
            owner,
            offset: offset as u32,
            storage: F::STORAGE,
        }
    }

    #[inline]
    pub fn owner(&self) -> &'static MessageType {
        self.owner
    }
}

/// The [`Place`] of a field of a generated struct, whose descriptor is `$owner`.
macro_rules! place {
    ($struct:ty, $field:ident, $owner:ident) => {
        // SAFETY: the offset and the type are taken from the same field.
        unsafe {
            $crate::tree::Place::new(
                &$owner,
                std::mem::offset_of!($crate::tree::Body<$struct>, fields.$field),
                |fields: &$struct| &fields.$field,
            )
        }
    };
}
pub(crate) use place;

/// A type that a generated field can have.
///
/// # Safety
/// The type must be the one that `STORAGE` stands for, or a transparent wrapper of it.
pub unsafe trait Stored {
    const STORAGE: Storage;
}

// SAFETY: a transparent wrapper of `Child`.
unsafe impl<T> Stored for Singular<T> {
    const STORAGE: Storage = Child::STORAGE;
}

// SAFETY: a transparent wrapper of `T::Many`.
unsafe impl<T: Element> Stored for Repeated<T> {
    const STORAGE: Storage = T::Many::STORAGE;
}

/// A singular number, with or without presence.
pub trait NumberCell {
    /// The bits, if present. Without presence, zero is absent.
    fn get(&self) -> Option<u64>;
    fn set(&mut self, bits: Option<u64>);
}

impl<N: Number> NumberCell for N {
    #[inline(always)] // "read every node"
    fn get(&self) -> Option<u64> {
        Some(self.bits()).filter(|bits| *bits != 0)
    }

    fn set(&mut self, bits: Option<u64>) {
        *self = N::from_bits(bits.unwrap_or(0));
    }
}

impl<N: Number> NumberCell for Option<N> {
    #[inline(always)] // "read every node"
    fn get(&self) -> Option<u64> {
        self.map(N::bits)
    }

    fn set(&mut self, bits: Option<u64>) {
        *self = bits.map(N::from_bits);
    }
}

macro_rules! storages {
    (numbers { $($number:ident: $ty:ty),* } others { $($other:ident),* }) => {
        #[derive(Clone, Copy)]
        pub enum Storage { $($number,)* $($other,)* }

        // SAFETY: each type stands for its own variant.
        $(unsafe impl Stored for $ty { const STORAGE: Storage = Storage::$number; })*
        // SAFETY: as above.
        $(unsafe impl Stored for $other { const STORAGE: Storage = Storage::$other; })*

        /// A field, for reading.
        pub enum Ref<'a> { Number(Option<u64>), $($other(&'a $other),)* }

        /// A field, for writing.
        pub enum Mut<'a> { Number(&'a mut dyn NumberCell), $($other(&'a mut $other),)* }

        impl Body {
            #[inline(always)] // "read every node"
            pub fn get(&self, field: &Field) -> Ref<'_> {
                let at = ptr::from_ref(self).cast::<u8>().wrapping_add(self.offset(field));
                // SAFETY: the field is one of this struct's, with this type at this offset.
                unsafe {
                    match field.place.storage {
                        $(Storage::$number => Ref::Number((*at.cast::<$ty>()).get()),)*
                        $(Storage::$other => Ref::$other(&*at.cast()),)*
                    }
                }
            }

            /// Callers that make the field present must [`claim`](Self::claim) it first.
            #[inline(always)] // "read every node"
            pub fn get_mut(&mut self, field: &Field) -> Mut<'_> {
                let offset = self.offset(field);
                self.seen |= field.bit;
                let at = ptr::from_mut(self).cast::<u8>().wrapping_add(offset);
                // SAFETY: as in `get`, and the body is borrowed exclusively.
                unsafe {
                    match field.place.storage {
                        $(Storage::$number => Mut::Number(&mut *at.cast::<$ty>()),)*
                        $(Storage::$other => Mut::$other(&mut *at.cast()),)*
                    }
                }
            }
        }
    };
}

storages! {
    numbers {
        Bool: bool, I32: i32, I64: i64, U32: u32, U64: u64,
        MaybeBool: Option<bool>, MaybeI32: Option<i32>, MaybeI64: Option<i64>,
        MaybeU32: Option<u32>, MaybeU64: Option<u64>
    }
    others { Text, Child, Numbers, Texts, List, Map }
}

impl Body {
    #[inline]
    pub fn ty(&self) -> &'static MessageType {
        self.ty
    }

    #[inline]
    fn offset(&self, field: &Field) -> usize {
        assert!(field.place.owner == self.ty, "a field of another message");
        field.place.offset as usize
    }

    #[inline]
    pub(crate) fn downcast<T: Described>(&self) -> &Body<T> {
        assert!(self.ty == T::descriptor());
        // SAFETY: each struct has a descriptor of its own.
        unsafe { &*ptr::from_ref(self).cast() }
    }

    #[inline]
    pub(crate) fn downcast_mut<T: Described>(&mut self) -> &mut Body<T> {
        assert!(self.ty == T::descriptor());
        // SAFETY: as in `downcast`.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}
