//! Fetching the rows that come next while the kernel works on the present ones.

use std::ops::Range;

use crate::data::rows::Rows;
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::{CACHE_LINE, prefetch};
use crate::tuning::MOST_BYTES_FETCHED_AHEAD;

impl Lookahead {
    /// Covers about as much memory as `range` holds, of the rows that follow it.
    pub fn after(rows: &Rows, range: Range<usize>, steps: usize) -> Self {
        let (count, width) = (range.len(), rows.width());
        // Only one stream can be followed, so columns take turns, each fetching enough to last until its next.
        let column = range.start / count.max(1) % width;
        let Some(next) = rows.piece_at(range.end, column) else { return Self::idle() };
        let (stride, size) = (next.row_stride().max(0) as usize, next.dtype().size);
        if next.width() == width && next.has_dense_rows() && stride <= 2 * next.row_bytes() {
            Self::over(next.at(0, 0).addr(), count * stride, steps)
        } else if stride == size && width * width * count * size <= MOST_BYTES_FETCHED_AHEAD {
            Self::over(next.at(0, column - next.first_column()).addr(), width * count * size, steps)
        } else {
            Self::idle()
        }
    }
}

impl Rows<'_> {
    /// Has the processor fetch some rows of an image whose bands lie apart. It follows so many short runs badly.
    pub(crate) fn prefetch(&self, range: Range<usize>) {
        self.stored_pieces(range.start.min(self.height())..range.end.min(self.height()), |piece| {
            for column in (0..piece.width()).filter(|_| piece.has_dense_columns()) {
                let offsets = (0..piece.height() * piece.dtype().size).step_by(CACHE_LINE);
                offsets.for_each(|offset| prefetch(piece.at(0, column).wrapping_add(offset)));
            }
        });
    }
}
