//! The fitting side of the engine: rows are gathered, centred, and added to a scatter matrix.

use super::kernel::{Lookahead, load_line, multiply, store_line};
use super::pack::load_quad;
use super::simd::*;
use super::weights::BLOCK;
use crate::limits::MAX_MAGNITUDE;
use crate::rows::{Element, Piece, with_element};
use crate::{Context, Result, SimdLevel};

/// Two strips of this many rows fit the first-level cache, and share one visit to the scatter matrix.
const PANEL_ROWS: usize = 128;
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
}

impl Panel {
    pub fn new(simd: SimdLevel, width: usize, height: usize) -> Self {
        let strip_columns = vectorize!(simd, simd => strip_columns(simd));
        let capacity = (LARGEST_PANEL / width).clamp(1, PANEL_ROWS).min(height.max(1));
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
            ahead: Lookahead::none(),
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
        if diagonal {
            self.width.div_ceil(line / VECTORS)
        } else {
            (0..self.width).step_by(BLOCK).map(steps).sum()
        }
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
        with_element!(segment.source.dtype, E => vectorize!(self.simd, simd => self.gather::<_, E>(simd, segment)));
        let is_sound = if segment.weights.is_empty() {
            let count = segment.rows.len();
            vectorize!(self.simd, simd => self.centre::<_, false>(simd, (count, count as f64), origin, offset, weight))
        } else {
            self.weights.clear();
            self.weights
                .extend(segment.rows.iter().map(|&row| segment.weights[row as usize]).map(|w| (w, w.sqrt())));
            let size = (self.weights.len(), self.weights.iter().map(|(weight, _)| weight).sum());
            vectorize!(self.simd, simd => self.centre::<_, true>(simd, size, origin, offset, weight))
        };
        self.filled += segment.rows.len();
        is_sound
    }

    #[inline(always)]
    fn gather<S: Simd, E: Element>(&mut self, simd: S, segment: &Segment) {
        let (columns, length, width) = (strip_columns(simd), self.strip_length(), self.width);
        let (source, size) = (*segment.source, size_of::<E>());
        assert!(segment.rows.iter().fold(0, |last, &row| last.max(row as usize)) < source.height);
        let (strips, last_quads, last_singles) = (width / columns, width % columns / 4, width % 4);
        let first = self.values[self.filled * columns..].as_mut_ptr();
        for (position, &row) in segment.rows.iter().enumerate() {
            // SAFETY: `join` checked that the rows fit and are contiguous; each strip has `columns` for each.
            unsafe {
                let (mut from, mut to) = (source.at(row as usize, 0), first.add(position * columns));
                for _ in 0..strips {
                    for column in (0..columns).step_by(4) {
                        store_raw(load_quad::<S, E>(simd, from.add(column * size)), to.add(column));
                    }
                    (from, to) = (from.add(columns * size), to.wrapping_add(length));
                }
                for quad in 0..columns / 4 - 1 {
                    if quad < last_quads {
                        store_raw(load_quad::<S, E>(simd, from.add(4 * quad * size)), to.add(4 * quad));
                    }
                }
                for single in 0..3 {
                    if single < last_singles {
                        let column = 4 * last_quads + single;
                        *to.add(column) = E::read(from.add(column * size)).to_f64();
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn centre<S: Simd, const WEIGHTED: bool>(
        &mut self,
        simd: S,
        (count, added): (usize, f64),
        origin: &[f64],
        offset: &mut [f64],
        weight: &mut f64,
    ) -> bool {
        let (columns, length) = (strip_columns(simd), self.strip_length());
        let total = *weight + added;
        let (pull, share) = ((*weight / total).sqrt(), added / total);
        *weight = total;
        let (zero, mut is_sound) = (splat(simd, 0.0f64), true);
        assert!(self.filled + count <= self.capacity && (!WEIGHTED || self.weights.len() == count));
        for column in (0..self.width).step_by(lanes::<S, f64>(simd)) {
            let first = self.values[column / columns * length + self.filled * columns + column % columns..]
                .as_mut_ptr();
            let (origin, old_mean) = (load(simd, origin, column), load(simd, offset, column));
            let (mut sums, mut reach) = ([zero; 2], [load(simd, &self.reach, column), zero]);
            // SAFETY: the strip has `count` rows from `filled` on, and a whole vector at this column.
            unsafe {
                let mut add = |lane: usize, row: usize| {
                    let value = load_raw::<S, Vector<S>>(simd, first.add(row * columns)) - origin;
                    reach[lane] = reach[lane].max(value.abs());
                    sums[lane] = if WEIGHTED {
                        value.mul_add(self.weights.get_unchecked(row).0, sums[lane])
                    } else {
                        sums[lane] + value
                    };
                };
                for pair in 0..count / 2 {
                    add(0, 2 * pair);
                    add(1, 2 * pair + 1);
                }
                if count % 2 == 1 {
                    add(0, count - 1);
                }
                let (mean, reach) = ((sums[0] + sums[1]) / added, reach[0].max(reach[1]));
                is_sound &= (mean.is_finite() & reach.simd_le(2.0 * MAX_MAGNITUDE)).all_true();
                store(reach, &mut self.reach, column);
                store((mean - old_mean).mul_add(share, old_mean), offset, column);
                let centre = (old_mean - mean).mul_add(pull, mean);
                for row in 0..count {
                    let value = (load_raw::<S, Vector<S>>(simd, first.add(row * columns)) - origin) - centre;
                    store_raw(
                        if WEIGHTED { value * self.weights.get_unchecked(row).1 } else { value },
                        first.add(row * columns),
                    );
                }
            }
        }
        is_sound
    }

    /// Adds the rows' outer products to `scatter` and empties the panel.
    ///
    /// `scatter` is a padded diagonal, or a row-major matrix of which the lower triangle counts.
    pub fn flush(&mut self, scatter: &mut [f64], context: &Context) -> Result<()> {
        if self.filled == 0 {
            return Ok(());
        }
        let (stride, mut ahead) = (scatter_stride(self.width), self.ahead);
        let band_length = self.strip_columns * stride;
        let cycles = (self.filled + 8) as f64 * (self.width * self.width / 16) as f64;
        if scatter.len() == stride {
            vectorize!(self.simd, simd => self.add_diagonal(simd, scatter, &mut ahead));
        } else if context.threads_for(cycles / 4.0) == 1 {
            vectorize!(self.simd, simd => {
                for (band, rows) in scatter.chunks_mut(band_length).enumerate() {
                    self.add_band(simd, band, rows, &mut ahead);
                }
            });
        } else {
            let bands = scatter.chunks_mut(band_length).enumerate().rev();
            context.map(cycles, bands, |(band, rows), _| {
                vectorize!(self.simd, simd => self.add_band(simd, band, rows, &mut Lookahead::none()));
                Ok(())
            })?;
        }
        (self.filled, self.ahead) = (0, ahead);
        Ok(())
    }

    #[inline(always)]
    fn add_diagonal<S: Simd>(&self, simd: S, diagonal: &mut [f64], lookahead: &mut Lookahead) {
        let (columns, mut ahead) = (strip_columns(simd), *lookahead);
        for column in (0..self.width).step_by(lanes::<S, f64>(simd)) {
            let rows = &self.values[column / columns * self.strip_length()..][..self.filled * columns];
            let mut sums = [splat(simd, 0.0f64); 2];
            for row in rows.chunks_exact(columns) {
                ahead.advance();
                let value = load(simd, row, column % columns);
                sums = [sums[1], value.mul_add(value, sums[0])];
            }
            store(load(simd, diagonal, column) + (sums[0] + sums[1]), diagonal, column);
        }
        *lookahead = ahead;
    }

    /// Updates the `rows` of a scatter matrix that belong to the columns of strip `band`.
    #[inline(always)]
    fn add_band<S: Simd>(&self, simd: S, band: usize, rows: &mut [f64], lookahead: &mut Lookahead) {
        let (width, depth, length) = (self.width, self.filled, self.strip_length());
        let (columns, lanes, stride) = (strip_columns(simd), lanes::<S, f64>(simd), scatter_stride(width));
        let (first, end) = (band * columns, width.min((band + 1) * columns));
        let at = |column: usize| self.values[column / columns * length + column % columns..].as_ptr();
        let mut ahead = *lookahead;
        for column in (0..end).step_by(VECTORS * lanes) {
            for row in (first.max(column / BLOCK * BLOCK)..end).step_by(BLOCK) {
                let target = rows[(row - first) * stride..][..BLOCK * stride][column..].as_mut_ptr();
                let operands = ((at(row), columns), (at(column), columns));
                // SAFETY: a strip holds whole blocks and whole lines of vectors, for `depth` rows. The vectors
                // end at the first multiple of `lanes` that covers the block's columns, within the stride.
                unsafe {
                    match (width.min(row + BLOCK) - column).div_ceil(lanes) {
                        1 => add_block::<S, 1>(simd, depth, operands, (target, stride), &mut ahead),
                        2 => add_block::<S, 2>(simd, depth, operands, (target, stride), &mut ahead),
                        _ => add_block::<S, VECTORS>(simd, depth, operands, (target, stride), &mut ahead),
                    }
                }
            }
        }
        *lookahead = ahead;
    }
}

type Operand = (*const f64, usize);

/// # Safety
/// The operands must be valid for [`multiply`], and `target` for [`BLOCK`] rows of `N` vectors.
#[inline(always)]
unsafe fn add_block<S: Simd, const N: usize>(
    simd: S,
    depth: usize,
    (scalars, vectors): (Operand, Operand),
    (target, stride): (*mut f64, usize),
    ahead: &mut Lookahead,
) {
    for row in 0..BLOCK {
        for offset in (0..N * lanes::<S, f64>(simd) + 7).step_by(8) {
            prefetch(target.wrapping_add(row * stride + offset).cast());
        }
    }
    let mut sums = [[splat(simd, 0.0f64); N]; BLOCK];
    // SAFETY: the caller's promise.
    unsafe {
        multiply::<S, f64, N>(simd, &mut sums, depth, scalars, vectors, ahead);
        for (row, mut sums) in sums.into_iter().enumerate() {
            for (sum, old) in sums.iter_mut().zip(load_line::<S, f64, N>(simd, target.add(row * stride))) {
                *sum += old;
            }
            store_line::<S, f64, N>(sums, target.add(row * stride));
        }
    }
}
