//! The fitting side of the engine: rows are gathered and centred here, then added to a scatter matrix.

pub(crate) mod join;
mod rank_update;

use fearless_simd::prelude::*;

use crate::data::piece::Piece;
use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::BLOCK;
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::{Aligned, CACHE_LINE};
use crate::simd::vector::{VECTORS, lanes};

/// Two strips of this many rows fit the first-level cache, and share one visit to the scatter matrix.
pub(crate) const PANEL_ROWS: usize = 128;
/// From this width a panel outgrows the second-level cache, and the kernel fetches its next strip.
pub(crate) const WIDTH_BEYOND_CACHE: usize = 512;
/// Then the scatter matrix is far away too, and more rows share each visit.
pub(crate) const WIDE_PANEL_ROWS: usize = 4 * PANEL_ROWS;
const LARGEST_PANEL: usize = 1 << 21;

/// Columns that one visit to a row reads: three groups of four, which fill the registers.
pub(crate) const VISITED_COLUMNS: usize = 12;

/// Vectors and the rows of a scatter matrix are padded with zeros to whole vectors of any level.
pub(crate) fn scatter_stride(width: usize) -> usize {
    width.next_multiple_of(8)
}

/// Columns in a strip: whole lines of vectors and whole blocks of outputs.
#[inline(always)]
pub(crate) fn strip_columns<S: Simd>(simd: S) -> usize {
    (VECTORS * lanes::<S, f64>(simd)).max(VECTORS * BLOCK)
}

/// Centred rows, as `[strip][row][column in strip]`, whose outer products are yet to be added.
pub(crate) struct Panel {
    simd: SimdLevel,
    width: usize,
    /// Otherwise the panel is only scratch space for one strip, and never needs a flush.
    is_for_matrix: bool,
    strip_columns: usize,
    capacity: usize,
    filled: usize,
    values: Aligned<f64>,
    /// The weights of the segment being centred, and their roots.
    weights: Vec<(f64, f64)>,
    /// For each column, the largest distance yet of a value from its class's origin.
    pub reach: Vec<f64>,
    pub ahead: Lookahead,
    /// The addresses of rows to fetch in place of `ahead`, and the size of each.
    expected: Vec<usize>,
    expected_bytes: usize,
}

impl Panel {
    pub fn new(simd: SimdLevel, width: usize, height: usize, is_for_matrix: bool) -> Self {
        let strip_columns = vectorize!(simd, simd => strip_columns(simd));
        let (strips, most_rows) = match width {
            _ if !is_for_matrix => (1, (1024 / width).clamp(32, PANEL_ROWS)),
            ..WIDTH_BEYOND_CACHE => (width.div_ceil(strip_columns), PANEL_ROWS),
            _ => (width.div_ceil(strip_columns), WIDE_PANEL_ROWS.min(LARGEST_PANEL / width)),
        };
        let capacity = most_rows.min(height).max(1);
        let values = Aligned::zeros(strips * (capacity + 1) * strip_columns);
        let reach = vec![0.0; scatter_stride(width)];
        Self {
            simd,
            width,
            is_for_matrix,
            strip_columns,
            capacity,
            filled: 0,
            values,
            weights: Vec::new(),
            reach,
            ahead: Lookahead::idle(),
            expected: Vec::new(),
            expected_bytes: 0,
        }
    }

    /// One spare row keeps the strips from falling into the same cache sets.
    #[inline(always)]
    fn strip_length(&self) -> usize {
        (self.capacity + 1) * self.strip_columns
    }

    /// Rows that fit before the next [`Self::flush`].
    pub fn room(&self) -> usize {
        self.capacity - self.filled
    }

    /// Kernel steps that one row costs, for pacing a [`Lookahead`].
    pub fn steps_per_row(&self) -> usize {
        let line = self.simd.strip_rows::<f64>();
        let steps = |first: usize| self.width.min(first + BLOCK).div_ceil(line);
        let flushing = if self.is_for_matrix { (0..self.width).step_by(BLOCK).map(steps).sum() } else { 0 };
        flushing + self.width.div_ceil(VISITED_COLUMNS)
    }

    /// Adds one row that is already centred and weighted.
    pub fn push(&mut self, row: &[f64]) {
        let (length, columns) = (self.strip_length(), self.strip_columns);
        for (strip, values) in row[..self.width].chunks(columns).enumerate() {
            self.values[strip * length + self.filled * columns..][..values.len()].copy_from_slice(values);
        }
        self.filled += 1;
    }

    /// Has the next [`Self::flush`] fetch these rows, which lie scattered in memory.
    pub fn expect(&mut self, source: &Piece, rows: &[u32]) {
        self.expected.clear();
        self.expected.extend(rows.iter().take(self.capacity).map(|&row| source.at(row as usize, 0).addr()));
        self.expected_bytes = source.row_bytes() + CACHE_LINE;
    }
}
