//! The vector code of fitting.
//!
//! A *panel* holds a hundred or so rows, gathered from the input and centred. They are of one class, unless the
//! classes share a matrix. When the panel is full, the kernel adds their outer products to the scatter matrix.
//! Its columns are grouped in *slabs*, each a whole number of the kernel's lines of vectors wide.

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
use crate::tuning::{
    LARGEST_PANEL, PANEL_ROWS, VALUES_IN_A_SQUARES_PANEL, WIDE_PANEL_ROWS, WIDTH_BEYOND_CACHE,
};

/// Columns that one visit to a row reads: three groups of four, which fill the registers.
pub(crate) const VISITED_COLUMNS: usize = 12;

/// Vectors and the rows of a scatter matrix are padded with zeros to whole vectors of any level.
pub(crate) fn scatter_stride(width: usize) -> usize {
    width.next_multiple_of(8)
}

/// Columns in a slab: whole lines of vectors and whole blocks of outputs.
#[inline(always)]
pub(crate) fn slab_columns<S: Simd>(simd: S) -> usize {
    (VECTORS * lanes::<S, f64>(simd)).max(VECTORS * BLOCK)
}

/// Centred rows, as `[slab][row][column in slab]`, whose outer products are yet to be added.
pub(crate) struct Panel {
    simd: SimdLevel,
    width: usize,
    /// Otherwise the panel is only scratch space for one slab, and never needs a flush.
    is_for_matrix: bool,
    slab_columns: usize,
    capacity: usize,
    filled: usize,
    values: Aligned<f64>,
    /// The weights of the segment being centred, and their roots.
    weights: Vec<(f64, f64)>,
    /// For each column, the largest distance yet of a value from its class's origin.
    pub max_deviation: Vec<f64>,
    pub ahead: Lookahead,
    /// The addresses of rows to fetch in place of `ahead`, and the size of each.
    expected: Vec<usize>,
    expected_bytes: usize,
}

impl Panel {
    pub fn new(simd: SimdLevel, width: usize, height: usize, is_for_matrix: bool) -> Self {
        let slab_columns = vectorize!(simd, simd => slab_columns(simd));
        let (slabs, most_rows) = match width {
            _ if !is_for_matrix => (1, (VALUES_IN_A_SQUARES_PANEL / width).clamp(32, PANEL_ROWS)),
            ..WIDTH_BEYOND_CACHE => (width.div_ceil(slab_columns), PANEL_ROWS),
            _ => (width.div_ceil(slab_columns), WIDE_PANEL_ROWS.min(LARGEST_PANEL / width)),
        };
        let capacity = most_rows.min(height).max(1);
        let values = Aligned::zeros(slabs * (capacity + 1) * slab_columns);
        let max_deviation = vec![0.0; scatter_stride(width)];
        Self {
            simd,
            width,
            is_for_matrix,
            slab_columns,
            capacity,
            filled: 0,
            values,
            weights: Vec::new(),
            max_deviation,
            ahead: Lookahead::idle(),
            expected: Vec::new(),
            expected_bytes: 0,
        }
    }

    /// One spare row keeps the slabs from falling into the same cache sets.
    #[inline(always)]
    fn slab_length(&self) -> usize {
        (self.capacity + 1) * self.slab_columns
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
        let (length, columns) = (self.slab_length(), self.slab_columns);
        for (slab, values) in row[..self.width].chunks(columns).enumerate() {
            self.values[slab * length + self.filled * columns..][..values.len()].copy_from_slice(values);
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
