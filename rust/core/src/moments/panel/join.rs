//! Gathering one class's rows, centring them and moving the class's mean.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::data::convert::load_quad;
use crate::data::element::{Element, with_element};
use crate::data::piece::Piece;
use crate::moments::panel::{Panel, VISITED_COLUMNS, slab_columns};
use crate::runtime::limits::MAX_MAGNITUDE;
use crate::simd::dispatch::vectorize;
use crate::simd::memory::prefetch;
use crate::simd::vector::{load_raw, store, store_raw};
use crate::tuning::WIDE_PANEL_ROWS;

/// Weights of 1 with their roots, so that the loops need not ask whether there are any.
static UNWEIGHTED: [(f64, f64); WIDE_PANEL_ROWS] = [(1.0, 1.0); WIDE_PANEL_ROWS];

/// Rows of one class that are about to join it.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub source: Piece<'a>,
    /// Which rows of the source.
    pub rows: &'a [u32],
    /// One for each row of the source, or none if all are 1.
    pub weights: &'a [f64],
}

/// The class that a segment joins. Its mean is `origin` + `offset`.
pub(crate) struct ClassSums<'a> {
    pub origin: &'a [f64],
    pub offset: &'a mut [f64],
    pub weight: &'a mut f64,
    /// Where the squares of the centred rows are added, unless the class's own matrix will hold them.
    pub squares: Option<&'a mut [f64]>,
}

/// How a segment of weight `added` moves a class's mean.
struct Merge<'a> {
    class: ClassSums<'a>,
    /// Each row's weight, and its root.
    weights: &'a [(f64, f64)],
    added: f64,
    /// How far from the segment's mean towards the class's its rows are centred.
    pull: f64,
    /// The segment's share of the joint weight, and the class's.
    share: f64,
    old_share: f64,
    is_sound: bool,
}

impl Panel {
    /// The rows are centred on a point between the two means, chosen so that their outer products
    /// include the term that merging adds. Returns whether every value was finite and in range.
    pub fn join(&mut self, segment: &Segment, class: ClassSums) -> bool {
        let (count, height) =
            (segment.rows.len(), u32::try_from(segment.source.height()).unwrap_or(u32::MAX));
        assert!(
            count <= self.room() && segment.source.width() == self.width && segment.source.has_dense_rows()
        );
        assert!(self.is_for_matrix || class.squares.is_some());
        assert!(segment.rows.iter().fold(true, |all, &row| all & (row < height)));
        let mut own_weights = std::mem::take(&mut self.weights);
        let (weights, added) = if segment.weights.is_empty() {
            (&UNWEIGHTED[..count], count as f64)
        } else {
            let weights = segment.rows.iter().map(|&row| segment.weights[row as usize]);
            own_weights.clear();
            own_weights.extend(weights.map(|weight| (weight, weight.sqrt())));
            (&own_weights[..], own_weights.iter().map(|(weight, _)| weight).sum())
        };
        let total = *class.weight + added;
        let old_share = std::mem::replace(class.weight, total) / total;
        let (pull, share) = (old_share.sqrt(), added / total);
        let mut merge = Merge { class, weights, added, pull, share, old_share, is_sound: true };
        // SAFETY: the assertions above say that the rows are in the source, contiguous, and fit the panel.
        with_element!(segment.source.dtype(), E => unsafe {
            vectorize!(self.simd, simd => self.join_all_columns::<_, E>(simd, segment, &mut merge));
        });
        self.filled += if self.is_for_matrix { count } else { 0 };
        let is_sound = merge.is_sound;
        self.weights = own_weights;
        is_sound
    }

    /// # Safety
    /// The segment must be as [`Self::join`] asserts, and hold elements of type `E`.
    #[inline(always)]
    unsafe fn join_all_columns<S: Simd, E: Element>(
        &mut self,
        simd: S,
        segment: &Segment,
        merge: &mut Merge,
    ) {
        for column in (0..self.width).step_by(VISITED_COLUMNS) {
            // SAFETY: the caller's promise.
            unsafe {
                match (self.width - column).div_ceil(4) {
                    1 => self.join_columns::<S, E, 1>(simd, segment, column, merge),
                    2 => self.join_columns::<S, E, 2>(simd, segment, column, merge),
                    _ => self.join_columns::<S, E, 3>(simd, segment, column, merge),
                }
            }
        }
    }

    /// Joins `QUADS` groups of four columns from `column` on, of which the last may be short.
    ///
    /// # Safety
    /// The segment must be as [`Self::join`] asserts, and each group must start below the width.
    #[inline(always)]
    unsafe fn join_columns<S: Simd, E: Element, const QUADS: usize>(
        &mut self,
        simd: S,
        segment: &Segment,
        column: usize,
        merge: &mut Merge,
    ) {
        let (columns, zero) = (slab_columns(simd), f64x4::splat(simd, 0.0));
        let slab = if self.is_for_matrix { column / columns } else { 0 };
        let start = slab * self.slab_length() + self.filled * columns;
        let first =
            self.values[start..][..segment.rows.len() * columns].as_mut_ptr().wrapping_add(column % columns);
        let quad_of =
            |values: &[f64], quad: usize| f64x4::from_slice(simd, &values[column + 4 * quad..][..4]);
        let mut gathered =
            Gathered { origins: [zero; QUADS], sums: [zero; QUADS], max_deviation: [zero; QUADS] };
        for quad in 0..QUADS {
            (gathered.origins[quad], gathered.max_deviation[quad]) =
                (quad_of(merge.class.origin, quad), quad_of(&self.max_deviation, quad));
        }
        // SAFETY: the caller's promise, and `first` was just checked to have room for the rows.
        unsafe {
            if column + 4 * QUADS <= self.width {
                gathered.add::<E, false>(simd, segment, merge.weights, column, first);
            } else {
                gathered.add::<E, true>(simd, segment, merge.weights, column, first);
            }
        }

        let mut centres = [zero; QUADS];
        for (quad, centre) in centres.iter_mut().enumerate() {
            let (mean, old_mean) = (gathered.sums[quad] / merge.added, quad_of(merge.class.offset, quad));
            merge.is_sound &=
                (mean.is_finite() & gathered.max_deviation[quad].simd_le(2.0 * MAX_MAGNITUDE)).all_true();
            store(gathered.max_deviation[quad], &mut self.max_deviation, column + 4 * quad);
            // The step is taken from the heavier mean, whose digits count.
            let joint_mean = if merge.share <= merge.old_share {
                (mean - old_mean).mul_add(merge.share, old_mean)
            } else {
                (old_mean - mean).mul_add(merge.old_share, mean)
            };
            store(joint_mean, merge.class.offset, column + 4 * quad);
            *centre = (old_mean - mean).mul_add(merge.pull, mean);
        }

        let mut ahead = self.ahead;
        let rows = merge
            .weights
            .iter()
            .enumerate()
            .map(|(row, &(_, root))| (first.wrapping_add(row * columns), root));
        // SAFETY: these are the values that were just gathered.
        let centred = |(row, root): (*mut f64, f64), quad: usize| unsafe {
            (load_raw::<S, f64x4<S>>(simd, row.add(4 * quad)) - centres[quad]) * root
        };
        if let Some(squares) = &mut merge.class.squares {
            // Two sums take turns, so that neither waits for the other.
            let mut sums = [[zero; 2]; QUADS];
            for row in rows {
                ahead.advance();
                for (quad, sums) in sums.iter_mut().enumerate() {
                    let value = centred(row, quad);
                    *sums = [sums[1], value.mul_add(value, sums[0])];
                    // SAFETY: as above.
                    unsafe { store_raw(value, row.0.add(4 * quad)) };
                }
            }
            for (quad, sums) in sums.iter().enumerate() {
                store(quad_of(squares, quad) + (sums[0] + sums[1]), squares, column + 4 * quad);
            }
        } else {
            for row in rows {
                ahead.advance();
                for quad in 0..QUADS {
                    // SAFETY: as above.
                    unsafe { store_raw(centred(row, quad), row.0.add(4 * quad)) };
                }
            }
        }
        self.ahead = ahead;
    }
}

/// For some groups of four columns: the weighted sums of the values' distances from `origins`, and the largest.
struct Gathered<S: Simd, const QUADS: usize> {
    origins: [f64x4<S>; QUADS],
    sums: [f64x4<S>; QUADS],
    max_deviation: [f64x4<S>; QUADS],
}

impl<S: Simd, const QUADS: usize> Gathered<S, QUADS> {
    /// Also writes the distances to `target`. With `SHORT`, the last group is filled up with zeros.
    ///
    /// # Safety
    /// As for [`Panel::join_columns`]. Unless `SHORT`, all groups must be whole. `target` must have a panel's
    /// row for each row.
    #[inline(always)]
    unsafe fn add<E: Element, const SHORT: bool>(
        &mut self,
        simd: S,
        segment: &Segment,
        weights: &[(f64, f64)],
        column: usize,
        mut target: *mut f64,
    ) {
        let (source, row_stride, size) =
            (segment.source.at(0, column), segment.source.row_stride(), size_of::<E>());
        // A short group repeats its last column, and multiplies the copies by 0.
        let last = (segment.source.width() - column - 4 * (QUADS - 1)).min(4) - 1;
        let is_inside = f64x4::from_fn(simd, |j| if j <= last { 1.0 } else { 0.0 });
        let (second, third) = (last.min(1) * size, last.min(2) * size);
        let mut other_sums = self.sums;
        for (&row, &(weight, _)) in segment.rows.iter().zip(weights) {
            // SAFETY: the caller's promise.
            unsafe {
                let from = source.offset(row as isize * row_stride);
                if QUADS == 3 && !SHORT {
                    // The rows are walked once for each twelve columns, which no hardware prefetcher foresees.
                    prefetch(from.wrapping_add(24 * size));
                    prefetch(from.wrapping_add(30 * size));
                }
                for quad in 0..QUADS {
                    let from = from.add(4 * quad * size);
                    let distances = if SHORT && quad + 1 == QUADS {
                        let value = |offset: usize| E::read(from.add(offset)).to_f64();
                        let values: f64x4<S> = [value(0), value(second), value(third), 0.0].simd_into(simd);
                        values.mul_sub(is_inside, self.origins[quad])
                    } else {
                        load_quad::<S, E>(simd, from) - self.origins[quad]
                    };
                    self.sums[quad] = distances.mul_add(weight, self.sums[quad]);
                    self.max_deviation[quad] = self.max_deviation[quad].max(distances.abs());
                    store_raw(distances, target.add(4 * quad));
                }
            }
            target = target.wrapping_add(slab_columns(simd));
            if QUADS == 1 {
                // A lone sum would wait for itself.
                std::mem::swap(&mut self.sums, &mut other_sums);
            }
        }
        self.sums[0] += other_sums[0];
    }
}
