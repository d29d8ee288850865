//! The allocator: mimalloc, made to give freed memory back and to survive running out of it.
//!
//! A failed allocation unwinds, and [`crate::py::errors`] makes a `MemoryError` of that.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use mimalloc::sys::mi_option_arena_reserve;
use mimalloc::{MiMalloc, option_set};

#[cfg_attr(not(feature = "memcheck"), global_allocator)]
#[cfg_attr(feature = "memcheck", expect(dead_code))]
static ALLOCATOR: Allocator = Allocator;

/// Must come before the first allocation.
pub fn install() {
    // In KiB. By default mimalloc reserves 1 GiB at a time, which counts under `ulimit -v`.
    option_set(mi_option_arena_reserve, 32 << 10);
    #[cfg(alloc_error_hook)]
    std::alloc::set_alloc_error_hook(|_| OutOfMemory::unwind());
}

struct Allocator;

// SAFETY: each block is mimalloc's or a spare, and goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { MiMalloc.alloc(layout) };
        if block.is_null() {
            return SPARES.take(layout);
        }
        note_taken(marks(block, layout.size()));
        block
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { MiMalloc.alloc_zeroed(layout) };
        note_taken(marks(block, layout.size()));
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(in_use) = SPARES.flag_of(block) {
            return in_use.store(false, Release);
        }
        // SAFETY: the caller's promise, and the block is not a spare.
        unsafe { MiMalloc.dealloc(block, layout) };
        note_freed(marks(block, layout.size()));
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises. A copy is between two live blocks, and within both.
        unsafe {
            if SPARES.flag_of(old).is_none() {
                let new = MiMalloc.realloc(old, layout, size);
                if !new.is_null() {
                    let (before, after) = (marks(old, layout.size()), marks(new, size));
                    note_taken(after.saturating_sub(before));
                    note_freed(before.saturating_sub(after));
                    return new;
                }
            }
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                ptr::copy_nonoverlapping(old, new, layout.size().min(size));
                self.dealloc(old, layout);
            }
            new
        }
    }
}

// mimalloc gives pages back only during later work, so an idle process keeps its peak. Its option to
// give them back at once doubles the time of an edit, which faults them in again. So pages are kept
// until the heap has shrunk by `MOST_IDLE`, and then collected as it goes on shrinking.

/// Memory is counted by marks this far apart, so that few small blocks touch the counter.
const MARK: usize = 64 << 10;
const MOST_IDLE: usize = (64 << 20) / MARK;

/// The marks freed and not taken again, up to `MOST_IDLE`.
static IDLE: AtomicUsize = AtomicUsize::new(0);

/// How many marks a block covers. They lie in the middle of mimalloc's pages.
#[inline]
fn marks(block: *mut u8, size: usize) -> usize {
    (block.addr().wrapping_add(MARK / 2) % MARK + size) / MARK
}

#[inline]
fn note_taken(marks: usize) {
    #[cold]
    #[inline(never)]
    fn count(marks: usize) {
        _ = IDLE.fetch_update(Relaxed, Relaxed, |idle| Some(idle.saturating_sub(marks)));
    }
    if marks > 0 {
        count(marks);
    }
}

#[inline]
fn note_freed(marks: usize) {
    #[cold]
    #[inline(never)]
    fn count(marks: usize) {
        if IDLE.fetch_add(marks, Relaxed) + marks > MOST_IDLE {
            IDLE.store(MOST_IDLE, Relaxed);
            mimalloc::collect(true);
        }
    }
    if marks > 0 {
        count(marks);
    }
}

/// What a failed allocation unwinds with. While one exists, the spares may be used.
pub struct OutOfMemory(());

static UNWINDING: AtomicUsize = AtomicUsize::new(0);

impl OutOfMemory {
    /// Unwinds, printing nothing.
    #[cold]
    pub fn unwind() -> ! {
        UNWINDING.fetch_add(1, Relaxed);
        std::panic::resume_unwind(Box::new(Self(())))
    }
}

impl Drop for OutOfMemory {
    fn drop(&mut self) {
        UNWINDING.fetch_sub(1, Relaxed);
    }
}

const SPARE_COUNT: usize = 256;

#[repr(align(128))]
struct Spare(UnsafeCell<[u8; 512]>);

/// Blocks for the small allocations of unwinding itself, where a second failure would abort.
struct Spares {
    blocks: [Spare; SPARE_COUNT],
    in_use: [AtomicBool; SPARE_COUNT],
}

// SAFETY: only the thread that sets a block's flag is given the block.
unsafe impl Sync for Spares {}

static SPARES: Spares = Spares {
    blocks: [const { Spare(UnsafeCell::new([0; 512])) }; SPARE_COUNT],
    in_use: [const { AtomicBool::new(false) }; SPARE_COUNT],
};

impl Spares {
    /// Null unless a thread is unwinding and a spare will do.
    #[cold]
    #[inline(never)]
    fn take(&self, layout: Layout) -> *mut u8 {
        let fits = layout.size() <= size_of::<Spare>() && layout.align() <= align_of::<Spare>();
        let allowed = fits && (UNWINDING.load(Relaxed) > 0 || std::thread::panicking());
        let mut spares = self.blocks.iter().zip(&self.in_use);
        let free = spares.find(|(_, in_use)| allowed && !in_use.swap(true, Acquire));
        free.map_or(ptr::null_mut(), |(block, _)| block.0.get().cast())
    }

    #[inline]
    fn flag_of(&self, block: *mut u8) -> Option<&AtomicBool> {
        let offset = block.addr().wrapping_sub(self.blocks.as_ptr().addr());
        self.in_use.get(offset / size_of::<Spare>())
    }
}
