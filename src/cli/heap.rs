//! Settings for glibc's allocator. A run is so short that first touching its memory is a fifth of it.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

/// glibc keeps free blocks up to this size for each thread, but its `realloc` passes them by and
/// locks the heap that the block came from, which may be a busy thread's.
const CACHED_BYTES: usize = 1024;

/// By default glibc grows a thread's heap a page at a time, and each step stalls the other threads.
pub fn grow_in_large_steps() {
    // SAFETY: these only set numbers in the allocator, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}

/// The system's allocator, with huge pages under large tables and small blocks moved by hand.
struct Tuned;

#[global_allocator]
static ALLOCATOR: Tuned = Tuned;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        let skipped = block.addr().wrapping_neg() % HUGE_PAGE;
        let length = (size - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside the block, and this advice changes no contents. It may be refused.
        unsafe { libc::madvise(block.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every block comes from `System` and goes back to it, with the layout that was asked for.
unsafe impl GlobalAlloc for Tuned {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if size > CACHED_BYTES {
            return unsafe { System.realloc(block, layout, size) };
        }
        // SAFETY: the caller vouches for the size, and both blocks hold the bytes that are copied.
        unsafe {
            let moved = System.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                System.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
