//! Shared, immutable bytes with a plain (non-atomic) reference count.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::any::Any;
use std::cell::Cell;
use std::ops::Deref;
use std::ptr::{self, NonNull};

/// The header of an allocation. Without an `owner`, `size` bytes of room follow it.
struct Source {
    references: Cell<usize>,
    size: usize,
    /// The bytes before this offset never change, and no span reaches past it.
    used: Cell<usize>,
    owner: Option<Box<dyn Any>>,
}

impl Source {
    fn layout(room: usize) -> Layout {
        let size = size_of::<Self>().saturating_add(room);
        Layout::from_size_align(size, align_of::<Self>()).expect("a size below isize::MAX")
    }

    fn room(&self) -> usize {
        if self.owner.is_some() { 0 } else { self.size }
    }

    #[inline(always)] // "build a GraphDef"
    fn allocate(size: usize, owner: Option<Box<dyn Any>>) -> NonNull<Self> {
        let header = Self {
            references: Cell::new(1),
            size,
            used: Cell::new(0),
            owner,
        };
        let layout = Self::layout(header.room());
        // SAFETY: the layout is never empty, and starts with room for an aligned header.
        unsafe {
            let source = NonNull::new(alloc::alloc(layout).cast::<Self>())
                .unwrap_or_else(|| alloc::handle_alloc_error(layout));
            source.write(header);
            source
        }
    }

    /// # Safety
    /// No span may refer to `source` any more.
    #[inline(never)]
    unsafe fn free(source: NonNull<Self>) {
        // SAFETY: `allocate` made it, with this layout.
        unsafe {
            let header = source.read();
            alloc::dealloc(source.as_ptr().cast(), Self::layout(header.room()));
        }
    }
}

/// A part of a buffer, which it keeps alive.
pub struct Span {
    start: NonNull<u8>,
    len: usize,
    source: Option<Tagged>,
}

/// What a validator found out about a message, at every depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It is as Google's serializers write it: declared fields only, in order, singular ones and
    /// oneofs once, and nothing padded or needlessly zero. That says nothing of the order of a map's
    /// entries, or of padding inside a packed field.
    Regular,
    Any,
}

/// The address of a [`Source`]. Its lowest bit is set in a span of [`Form::Regular`].
#[derive(Clone, Copy)]
struct Tagged(NonNull<Source>);

impl Tagged {
    #[inline]
    fn with(self, form: Form) -> Self {
        let tag = usize::from(form == Form::Regular);
        let tagged = self.0.as_ptr().map_addr(|address| address & !1 | tag);
        // SAFETY: the address of an aligned header has a higher bit set.
        Self(unsafe { NonNull::new_unchecked(tagged) })
    }

    #[inline]
    fn get(self) -> NonNull<Source> {
        self.with(Form::Any).0
    }
}

impl Span {
    pub const EMPTY: Self = Self {
        start: NonNull::dangling(),
        len: 0,
        source: None,
    };

    #[inline]
    pub fn empty() -> &'static Self {
        const { &Self::EMPTY }
    }

    /// An empty span that can grow to `capacity` bytes in place.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let source = Source::allocate(capacity, None);
        Self {
            // SAFETY: the room starts right after the header.
            start: unsafe { source.add(1).cast() },
            len: 0,
            source: Some(Tagged(source)),
        }
    }

    #[inline(always)] // "set string"
    pub fn copy_of(bytes: &[u8]) -> Self {
        if bytes.is_empty() {
            return Self::EMPTY;
        }
        let mut span = Self::with_capacity(bytes.len());
        span.source().expect("a new buffer").used.set(bytes.len());
        // SAFETY: the buffer is new and has that much room, which `start` may write.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), span.start.as_ptr(), bytes.len()) };
        span.len = bytes.len();
        span
    }

    /// Shares the bytes of `owner`, which lives until the last span of them is dropped.
    pub fn sharing<T: AsRef<[u8]> + 'static>(owner: T) -> Self {
        let source = Source::allocate(0, Some(Box::new(owner)));
        // SAFETY: nothing else refers to the new header. The owner is boxed and only ever
        // borrowed immutably from here on, so the slice stays valid until it is dropped.
        let header = unsafe { &mut *source.as_ptr() };
        let owner = header
            .owner
            .as_ref()
            .and_then(|owner| owner.downcast_ref::<T>());
        let bytes = owner.expect("the owner just stored").as_ref();
        header.size = bytes.len();
        Self {
            start: NonNull::from(bytes).cast(),
            len: bytes.len(),
            source: Some(Tagged(source)),
        }
    }

    /// Lends `bytes` as a span, without a copy. This is how another thread reads a span: it
    /// borrows the slice and counts references of its own. No part of it may outlive the call.
    pub fn scoped<R: Send>(bytes: &[u8], read: impl FnOnce(&Self) -> R + Send) -> R {
        struct Loan(Span);
        impl Drop for Loan {
            fn drop(&mut self) {
                // The `Send` bounds leave a thread-local as the only way out for a span.
                if self
                    .0
                    .source()
                    .is_some_and(|source| source.references.get() != 1)
                {
                    std::process::abort();
                }
            }
        }
        let loan = Loan(Self {
            start: NonNull::from(bytes).cast(),
            len: bytes.len(),
            source: Some(Tagged(Source::allocate(bytes.len(), Some(Box::new(()))))),
        });
        read(&loan.0)
    }

    #[inline]
    fn source(&self) -> Option<&Source> {
        // SAFETY: this span holds a reference to it.
        self.source.map(|source| unsafe { source.get().as_ref() })
    }

    /// The form of the message, or the records, that these bytes are held as. Parts inherit it,
    /// and appending forgets it.
    #[inline]
    pub fn form(&self) -> Form {
        match self.source {
            Some(source) if source.0.addr().get() & 1 != 0 => Form::Regular,
            _ => Form::Any,
        }
    }

    /// Notes a form that a validator found, or forgets one.
    #[inline]
    pub fn in_form(mut self, form: Form) -> Self {
        self.source = self.source.map(|source| source.with(form));
        self
    }

    /// The owner given to [`Self::sharing`], if this span covers all of its bytes.
    #[inline]
    pub fn whole_owner<T: 'static>(&self) -> Option<&T> {
        let source = self.source().filter(|source| source.size == self.len)?;
        source.owner.as_ref()?.downcast_ref()
    }

    /// The span of `part`, which must be a slice of this one.
    #[inline]
    pub fn share(&self, part: &[u8]) -> Self {
        let (offset, len) = (self.offset_of(part), part.len());
        assert!(offset <= self.len && len <= self.len - offset);
        let mut span = self.clone();
        // SAFETY: just checked to be within this span, whose pointer may read all of it.
        (span.start, span.len) = (unsafe { self.start.add(offset) }, len);
        span
    }

    /// Where `part`, a slice of this span, starts in it.
    #[inline]
    pub fn offset_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr().wrapping_sub(self.start.addr().get())
    }

    /// Moves the end of this span to the end of `last`. Both must be parts of `whole`.
    #[inline]
    pub fn stretch(&mut self, whole: &Self, last: &[u8]) {
        let start = whole.offset_of(self);
        let end = whole.offset_of(last).wrapping_add(last.len());
        assert!(self.source.map(Tagged::get) == whole.source.map(Tagged::get));
        self.len = whole[start..end].len();
    }

    /// In place: assigning an empty span goes through the stack, and stalls on the way.
    #[inline]
    pub fn clear(&mut self) {
        let source = self.source.take();
        let (start, len) = (NonNull::dangling(), 0);
        (self.start, self.len) = (start, len);
        drop(Self { start, len, source });
    }

    /// The same bytes, keeping at most twice their size alive.
    #[inline]
    pub fn compact(self) -> Self {
        match self.source() {
            Some(source) if source.size / 2 > self.len => Self::copy_of(&self).in_form(self.form()),
            _ => self,
        }
    }

    /// Appends, in amortised constant time per byte. Other spans of the buffer are unaffected.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        if !self.can_grow(bytes.len()) {
            self.reallocate(bytes.len());
        }
        let source = self.source().expect("a buffer with room");
        source.used.set(source.used.get() + bytes.len());
        // SAFETY: the span ends at what was `used`, and there is room after it that no span, and
        // so no slice, covers. The pointer is taken from the allocation, which is writable.
        unsafe {
            let base = self.source.unwrap_unchecked().get();
            self.source = Some(Tagged(base));
            let base = base.cast::<u8>();
            self.start = base.with_addr(self.start.addr());
            ptr::copy_nonoverlapping(
                bytes.as_ptr(),
                self.start.add(self.len).as_ptr(),
                bytes.len(),
            );
        }
        self.len += bytes.len();
    }

    #[inline]
    fn can_grow(&self, extra: usize) -> bool {
        self.source().is_some_and(|source| {
            let room = ptr::from_ref(source).addr() + size_of::<Source>();
            source.owner.is_none()
                && self.start.addr().get() + self.len == room + source.used.get()
                && source.size - source.used.get() >= extra
        })
    }

    #[inline(never)]
    fn reallocate(&mut self, extra: usize) {
        let mut grown = Self::with_capacity((self.len + extra).max(self.len * 2).max(64));
        grown.extend(self);
        *self = grown;
    }
}

impl Deref for Span {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, immutable and kept alive by `source`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl Clone for Span {
    #[inline]
    fn clone(&self) -> Self {
        if let Some(source) = self.source() {
            source.references.set(source.references.get() + 1);
        }
        Self { ..*self }
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        let Some(source) = self.source.map(Tagged::get) else {
            return;
        };
        // SAFETY: this span holds a reference, and frees the source only if it was the last.
        unsafe {
            let references = &source.as_ref().references;
            references.set(references.get() - 1);
            if references.get() == 0 {
                Source::free(source);
            }
        }
    }
}

impl Default for Span {
    #[inline]
    fn default() -> Self {
        Self::EMPTY
    }
}

#[cfg(test)]
mod tests {
    use super::{Form, Span};

    #[test]
    fn extending_leaves_other_spans_alone() {
        let mut first = Span::with_capacity(8);
        first.extend(b"ab");
        let mut second = first.clone();
        first.extend(b"cd");
        second.extend(b"xy");
        assert_eq!((&*first, &*second), (&b"abcd"[..], &b"abxy"[..]));
    }

    #[test]
    fn a_small_part_is_copied_out_of_a_large_buffer() {
        let whole = Span::sharing(vec![7; 100]);
        assert_eq!(whole.share(&whole[..60]).compact().as_ptr(), whole.as_ptr());
        assert_ne!(whole.share(&whole[..10]).compact().as_ptr(), whole.as_ptr());
    }

    #[test]
    fn parts_and_copies_keep_the_form_and_appending_forgets_it() {
        let whole = Span::copy_of(&[7; 100]).in_form(Form::Regular);
        let mut part = whole.share(&whole[..10]).compact();
        assert_eq!(part.form(), Form::Regular);
        part.extend(b"x");
        assert_eq!((part.form(), whole.form()), (Form::Any, Form::Regular));
    }

    #[test]
    #[should_panic]
    fn a_foreign_slice_cannot_be_shared() {
        Span::copy_of(b"abc").share(b"abc");
    }
}
