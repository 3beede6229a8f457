//! Fetching memory a little at every step of the kernel, so that memory and arithmetic overlap.

use std::ops::Range;

use super::simd::{CACHE_LINE, prefetch};
use crate::Rows;

/// Bytes that may be fetched before they are needed, and still be in a cache then.
const LONGEST_ROUND: usize = 4 << 20;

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

    /// Covers about as much memory as `range` holds, of the rows that follow it.
    pub fn after(rows: &Rows, range: Range<usize>, steps: usize) -> Self {
        let (count, width) = (range.len(), rows.width());
        // Only one stream can be followed, so columns take turns, each fetching enough to last until its next.
        let column = range.start / count.max(1) % width;
        let Some(next) = rows.piece_at(range.end, column) else { return Self::idle() };
        let (stride, size) = (next.row_stride.max(0) as usize, next.dtype.size);
        if next.width == width && next.has_dense_rows() && stride <= 2 * next.row_bytes() {
            Self::over(next.start.addr(), count * stride, steps)
        } else if stride == size && width * width * count * size <= LONGEST_ROUND {
            Self::over(next.at(0, column - next.first_column).addr(), width * count * size, steps)
        } else {
            Self::idle()
        }
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        prefetch(std::ptr::without_provenance(self.next));
        self.next = self.next.wrapping_add(self.step);
    }
}
