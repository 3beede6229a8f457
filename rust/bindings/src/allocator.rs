//! Asks for huge pages for large matrices, as NumPy does for its arrays. With small pages, faults and
//! address translation cost a wide model a good part of its time.

use std::alloc::{GlobalAlloc, Layout, System};

const SMALLEST_ADVISED: usize = 4 << 20;
const HUGE_PAGE: usize = 2 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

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
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { System.realloc(start, layout, size) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}
