//! The system's allocator, with two additions.
//!
//! It asks for huge pages for large matrices, as NumPy does for its arrays. With small pages, faults and
//! address translation cost a wide model a good part of its time.
//!
//! And it keeps some address space in reserve. Rust aborts when an allocation fails, as under `ulimit -v`. The core
//! checks its large ones first. If a small one fails, the reserve serves it, and the call ends with an error.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::time::Duration;

use hajipata_core::note_memory_shortage;

const SMALLEST_ADVISED: usize = 4 << 20;
const HUGE_PAGE: usize = 2 << 20;

/// Several times what the core allocates unchecked. No page of it is ever touched.
const RESERVE_BYTES: usize = 128 << 20;

static RESERVE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Takes the reserve, unless it is held already, or leaving it is the only way for a call to run.
pub fn keep_reserve() {
    if !RESERVE.load(SeqCst).is_null() {
        return;
    }
    note_memory_shortage(false);
    // SAFETY: this maps new address space that nothing else knows of, and unmaps only that.
    unsafe {
        let start = libc::mmap(
            null_mut(),
            RESERVE_BYTES,
            libc::PROT_NONE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            -1,
            0,
        );
        if start != libc::MAP_FAILED && RESERVE.compare_exchange(null_mut(), start, SeqCst, SeqCst).is_err() {
            libc::munmap(start, RESERVE_BYTES);
        }
    }
}

/// Calls `allocate`, and again after giving up the reserve if a request of this `size` has failed.
#[inline]
fn insisting(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let start = allocate();
    if !start.is_null() || size > RESERVE_BYTES / 2 {
        return start;
    }
    note_memory_shortage(true);
    match RESERVE.swap(null_mut(), SeqCst) {
        // Another thread may be giving it up right now.
        reserve if reserve.is_null() => std::thread::sleep(Duration::from_millis(20)),
        // SAFETY: `keep_reserve` mapped it, and the swap has made this thread its only owner.
        reserve => _ = unsafe { libc::munmap(reserve, RESERVE_BYTES) },
    }
    allocate()
}

#[inline]
fn advised(start: *mut u8, size: usize) -> *mut u8 {
    if size >= SMALLEST_ADVISED && !start.is_null() {
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        // SAFETY: the range lies in the allocation, and the advice changes no contents. Failing is harmless.
        unsafe {
            libc::madvise(
                start.add(skipped).cast(),
                (size - skipped) / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    start
}

// SAFETY: every call is passed on to the system's allocator with the caller's own promises.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(insisting(layout.size(), || unsafe { System.alloc(layout) }), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(insisting(layout.size(), || unsafe { System.alloc_zeroed(layout) }), layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. A failure leaves the old block as it was.
        insisting(size, || unsafe { System.realloc(start, layout, size) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}
