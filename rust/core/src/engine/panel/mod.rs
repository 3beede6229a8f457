//! The fitting side of the engine: rows are gathered and centred here, then added to a scatter matrix.

mod rank_update;

use fearless_simd::f64x4;

use super::convert::load_quad;
use super::lookahead::Lookahead;
use super::simd::*;
use super::weights::BLOCK;
use crate::SimdLevel;
use crate::limits::MAX_MAGNITUDE;
use crate::rows::{Element, Piece, with_element};

/// Two strips of this many rows fit the first-level cache, and share one visit to the scatter matrix.
const PANEL_ROWS: usize = 128;
/// From this width a panel outgrows the second-level cache, and the kernel fetches its next strip.
const WIDTH_BEYOND_CACHE: usize = 512;
/// Then the scatter matrix is far away too, and more rows share each visit.
const WIDE_PANEL_ROWS: usize = 4 * PANEL_ROWS;
const LARGEST_PANEL: usize = 1 << 21;

/// Vectors and the rows of a scatter matrix are padded with zeros to whole vectors of any level.
pub(crate) fn scatter_stride(width: usize) -> usize {
    width.next_multiple_of(8)
}

/// Columns in a strip: whole lines of vectors and whole blocks of outputs.
#[inline(always)]
fn strip_columns<S: Simd>(simd: S) -> usize {
    (VECTORS * lanes::<S, f64>(simd)).max(VECTORS * BLOCK)
}

/// Rows of one class that are about to join it.
pub(crate) struct Segment<'a> {
    pub source: &'a Piece,
    /// Which rows of the source.
    pub rows: &'a [u32],
    /// One for each row of the source, or none if all are 1.
    pub weights: &'a [f64],
}

/// A class's mean, and how a segment of weight `added` moves it.
struct Merge<'a> {
    origin: &'a [f64],
    offset: &'a mut [f64],
    added: f64,
    /// How far from the segment's mean towards the class's its rows are centred.
    pull: f64,
    /// The segment's share of the joint weight.
    share: f64,
    is_sound: bool,
}

/// Centred rows, as `[strip][row][column in strip]`, whose outer products are yet to be added.
pub(crate) struct Panel {
    simd: SimdLevel,
    width: usize,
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
    pub fn new(simd: SimdLevel, width: usize, height: usize) -> Self {
        let strip_columns = vectorize!(simd, simd => strip_columns(simd));
        let capacity = (LARGEST_PANEL / width)
            .clamp(1, if width < WIDTH_BEYOND_CACHE { PANEL_ROWS } else { WIDE_PANEL_ROWS })
            .min(height.max(1));
        let values = Aligned::zeros(width.div_ceil(strip_columns) * (capacity + 1) * strip_columns);
        let reach = vec![0.0; scatter_stride(width)];
        Self {
            simd,
            width,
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
    pub fn steps_per_row(&self, diagonal: bool) -> usize {
        let line = self.simd.strip_rows::<f64>();
        let steps = |first: usize| self.width.min(first + BLOCK).div_ceil(line);
        let flushing = if diagonal {
            self.width.div_ceil(line / VECTORS)
        } else {
            (0..self.width).step_by(BLOCK).map(steps).sum()
        };
        flushing + self.width.div_ceil(12)
    }

    /// Adds one row that is already centred and weighted.
    pub fn push(&mut self, row: &[f64]) {
        let (length, columns) = (self.strip_length(), self.strip_columns);
        for (strip, values) in row[..self.width].chunks(columns).enumerate() {
            self.values[strip * length + self.filled * columns..][..values.len()].copy_from_slice(values);
        }
        self.filled += 1;
    }

    /// Joins `segment` to a class of so much `weight`, whose mean is `origin` + `offset`.
    ///
    /// The rows are centred on a point between the two means, chosen so that their outer products
    /// include the term that merging adds. Returns whether every value was finite and in range.
    pub fn join(&mut self, segment: &Segment, origin: &[f64], offset: &mut [f64], weight: &mut f64) -> bool {
        assert!(segment.rows.len() <= self.room() && segment.source.width == self.width);
        assert!(segment.source.has_dense_rows());
        assert!(segment.rows.iter().fold(0, |last, &row| last.max(row as usize)) < segment.source.height);
        let weights = segment.rows.iter().filter_map(|&row| segment.weights.get(row as usize));
        self.weights.clear();
        if !segment.weights.is_empty() {
            self.weights.extend(weights.map(|&weight| (weight, weight.sqrt())));
            assert!(self.weights.len() == segment.rows.len());
        }
        let added = if self.weights.is_empty() {
            segment.rows.len() as f64
        } else {
            self.weights.iter().map(|(weight, _)| weight).sum()
        };
        let total = *weight + added;
        let mut merge = Merge {
            origin,
            offset,
            added,
            pull: (*weight / total).sqrt(),
            share: added / total,
            is_sound: true,
        };
        with_element!(segment.source.dtype, E => vectorize!(self.simd, simd => {
            // SAFETY: the assertions above say that the rows are in the source, contiguous, and fit the panel.
            unsafe {
                let mut column = 0;
                while column + 3 * 4 <= self.width {
                    self.join_columns::<_, E, 3>(simd, segment, column, &mut merge);
                    column += 3 * 4;
                }
                match (self.width - column).div_ceil(4) {
                    0 => {}
                    1 => self.join_columns::<_, E, 1>(simd, segment, column, &mut merge),
                    2 => self.join_columns::<_, E, 2>(simd, segment, column, &mut merge),
                    _ => self.join_columns::<_, E, 3>(simd, segment, column, &mut merge),
                }
            }
        }));
        (self.filled, *weight) = (self.filled + segment.rows.len(), total);
        merge.is_sound
    }

    /// Gathers and centres `QUADS` groups of four columns from `column` on, of which the last may be short.
    ///
    /// # Safety
    /// The segment must be as [`Self::join`] asserts, and `column` a multiple of 12 below the width.
    #[inline(always)]
    unsafe fn join_columns<S: Simd, E: Element, const QUADS: usize>(
        &mut self,
        simd: S,
        segment: &Segment,
        column: usize,
        merge: &mut Merge,
    ) {
        let (columns, size, zero) = (strip_columns(simd), size_of::<E>(), f64x4::splat(simd, 0.0));
        let start = column / columns * self.strip_length() + self.filled * columns + column % columns;
        let (first, weights) = (self.values[start..].as_mut_ptr(), &self.weights[..]);
        let (source, row_stride) = (segment.source.at(0, column), segment.source.row_stride);
        let last_width = (self.width - column - 4 * (QUADS - 1)).min(4);
        let (mut origins, mut sums, mut reach) = ([zero; QUADS], [zero; QUADS], [zero; QUADS]);
        let quad_of =
            |values: &[f64], quad: usize| f64x4::from_slice(simd, &values[column + 4 * quad..][..4]);
        for quad in 0..QUADS {
            (origins[quad], reach[quad]) = (quad_of(merge.origin, quad), quad_of(&self.reach, quad));
        }
        // SAFETY: the caller's promise. A short group reads only its own columns, and fills up with zeros.
        unsafe {
            for (position, &row) in segment.rows.iter().enumerate() {
                let from = source.offset(row as isize * row_stride);
                // The rows are walked once for each twelve columns, which no hardware prefetcher foresees.
                prefetch(from.wrapping_add(24 * size));
                prefetch(from.wrapping_add(30 * size));
                let weight = weights.get(position).map_or(1.0, |weight| weight.0);
                for quad in 0..QUADS {
                    let from = from.add(4 * quad * size);
                    let values = if quad + 1 < QUADS || last_width == 4 {
                        load_quad::<S, E>(simd, from)
                    } else {
                        let value = |j: usize| {
                            if j < last_width { E::read(from.add(j * size)).to_f64() } else { 0.0 }
                        };
                        [E::read(from).to_f64(), value(1), value(2), 0.0].simd_into(simd)
                    } - origins[quad];
                    (sums[quad], reach[quad]) =
                        (values.mul_add(weight, sums[quad]), reach[quad].max(values.abs()));
                    store_raw(values, first.add(position * columns + 4 * quad));
                }
            }
            let (mut centres, mut ahead) = (sums, self.ahead);
            for quad in 0..QUADS {
                let (mean, old_mean) = (sums[quad] / merge.added, quad_of(merge.offset, quad));
                merge.is_sound &= (mean.is_finite() & reach[quad].simd_le(2.0 * MAX_MAGNITUDE)).all_true();
                store(reach[quad], &mut self.reach, column + 4 * quad);
                store((mean - old_mean).mul_add(merge.share, old_mean), merge.offset, column + 4 * quad);
                centres[quad] = (old_mean - mean).mul_add(merge.pull, mean);
            }
            for position in 0..segment.rows.len() {
                ahead.advance();
                let root = weights.get(position).map_or(1.0, |weight| weight.1);
                for (quad, &centre) in centres.iter().enumerate() {
                    let at = first.add(position * columns + 4 * quad);
                    store_raw((load_raw::<S, f64x4<S>>(simd, at) - centre) * root, at);
                }
            }
            self.ahead = ahead;
        }
    }

    /// Has the next [`Self::flush`] fetch these rows, which lie scattered in memory.
    pub fn expect(&mut self, source: &Piece, rows: &[u32]) {
        self.expected.clear();
        self.expected.extend(rows.iter().take(self.capacity).map(|&row| source.at(row as usize, 0).addr()));
        self.expected_bytes = source.row_bytes() + CACHE_LINE;
    }
}
