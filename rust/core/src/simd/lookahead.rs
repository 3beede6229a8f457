//! Fetching memory a little at every step of the kernel, so that memory and arithmetic overlap.

use crate::simd::memory::{CACHE_LINE, prefetch};

/// An address that moves on at each step. It is never read, so it may run past its array.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    next: usize,
    step: usize,
}

impl Lookahead {
    pub fn idle() -> Self {
        static CACHED: u8 = 0;
        Self { next: (&raw const CACHED).addr(), step: 0 }
    }

    /// Covers `bytes` from the address `start` in about `steps` steps. With far more steps, memory is no burden.
    #[inline]
    pub fn over(start: usize, bytes: usize, steps: usize) -> Self {
        if 4 * bytes < steps {
            Self::idle()
        } else {
            Self { next: start, step: bytes.div_ceil(steps.max(1)).min(CACHE_LINE) }
        }
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self) {
        prefetch(std::ptr::without_provenance(self.next));
        self.next = self.next.wrapping_add(self.step);
    }
}
