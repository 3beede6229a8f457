//! Fetching memory a little at every step of the kernel, so that memory and arithmetic overlap.

use super::simd::{CACHE_LINE, prefetch};
use crate::rows::Piece;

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

    /// Covers what follows `piece` in memory, as much as it holds.
    pub fn after(piece: Option<Piece>, steps: usize) -> Self {
        match piece.filter(|piece| piece.row_stride == piece.row_bytes() as isize) {
            Some(piece) => {
                Self::over(piece.at(piece.height, 0).addr(), piece.height * piece.row_bytes(), steps)
            }
            None => Self::idle(),
        }
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        prefetch(std::ptr::without_provenance(self.next));
        self.next = self.next.wrapping_add(self.step);
    }
}
