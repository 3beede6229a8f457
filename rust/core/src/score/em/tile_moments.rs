//! Weighted moments that are summed straight from a tile, with a row in each lane.
//!
//! Where components overlap, most rows have a share in most of them. Picking out each component's rows, as
//! `moments` does, then costs more than multiplying the other rows by 0: a whole fit takes 2.5 times as long at
//! 2 features, and 1.2 times at 16.
//!
//! The rows are measured from the component's last mean, and the new mean's part is taken off the squares at the
//! end. That cancels digits if the mean has moved far, so such sums are refused and must be made the other way.

use fearless_simd::prelude::*;

use crate::linalg::matrix::{Matrix, add_to, column};
use crate::moments::panel::scatter_stride;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::cut;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::memory::Aligned;
use crate::simd::vector::{Line, VECTORS, lanes, line, load, splat, store};
use crate::tuning::{CYCLES_TO_PICK_A_ROW, SCALED_ROW_VALUES, WIDEST_TILE_MATRIX};

/// Sums are refused unless this share of each square is left about the new mean. So they lose two digits at most.
const LEAST_SHARE_LEFT: f64 = 0.01;
/// One pass over the scaled rows sums the products of so many features by so many.
const DOWN: usize = 4;
const ACROSS: usize = 2;

pub(crate) struct TileMoments<'a> {
    structure: Structure,
    /// The last mean of each component.
    origins: &'a Matrix,
    /// Some rows, less the origin and times the roots of their weights, as `[vector of rows][feature][lane]`.
    scaled: Aligned<f64>,
    /// A vector for each of the sums.
    by_lane: Aligned<f64>,
    /// For each component: Σw, then Σwz, then Σwz², and then Σwzzᵀ if there is a matrix. Empty until it has a row.
    totals: Vec<Vec<f64>>,
}

impl<'a> TileMoments<'a> {
    pub fn new(structure: Structure, origins: &'a Matrix) -> Self {
        let (scaled, by_lane) = (Aligned::zeros(0), Aligned::zeros(0));
        Self { structure, origins, scaled, by_lane, totals: vec![Vec::new(); origins.ncols()] }
    }

    fn width(&self) -> usize {
        self.origins.nrows()
    }

    /// Features in `scaled`, and in a row of the matrix. There are none without a matrix.
    fn padded_width(&self) -> usize {
        if self.structure.has_matrix(self.width()) { self.width().next_multiple_of(DOWN) } else { 0 }
    }

    fn matrix_start(&self) -> usize {
        1 + 2 * self.width()
    }

    /// Whether this is the faster way for a component that has a share in so many `members` of all `rows`.
    pub fn pays(&self, members: f64, rows: usize, simd: SimdLevel) -> bool {
        let (width, lanes) = (self.width() as f64, (simd.strip_rows::<f64>() / VECTORS) as f64);
        let products = (self.padded_width() as f64).powi(2) / 4.0;
        let for_each_row = (3.0 * width + 1.5 * products) / lanes;
        let for_each_member = CYCLES_TO_PICK_A_ROW + 2.0 * width + products / lanes;
        self.padded_width() <= WIDEST_TILE_MATRIX && for_each_row * (rows as f64) < for_each_member * members
    }

    /// Adds `rows` to `component`, with its line of `weights`. Returns false, and adds nothing, if it refuses.
    pub fn try_add(&mut self, component: usize, rows: &Tile<f64>, weights: &Tile<f64>) -> bool {
        let sums = vectorize!(rows.simd(), simd => self.sum(simd, component, rows, weights));
        let (weight, firsts, squares) = (sums[0], &sums[1..][..self.width()], &sums[1 + self.width()..]);
        let keeps_digits = |(first, square): (&f64, &f64)| {
            first * (first / weight) <= (1.0 - LEAST_SHARE_LEFT) * square && square.is_finite()
        };
        let is_sound = firsts.iter().zip(squares).all(keeps_digits);
        if is_sound {
            self.totals[component].resize(sums.len(), 0.0);
            add_to(&mut self.totals[component], &sums);
        }
        is_sound
    }

    #[inline(always)]
    fn sum<S: Simd>(&mut self, simd: S, component: usize, rows: &Tile<f64>, weights: &Tile<f64>) -> Vec<f64> {
        let (lanes, padded) = (lanes::<S, f64>(simd), self.padded_width());
        let strip_values = VECTORS * lanes * padded;
        let strips_at_once = (SCALED_ROW_VALUES / strip_values.max(1)).clamp(1, 64);
        if self.by_lane.is_empty() {
            self.scaled = Aligned::zeros(strips_at_once * strip_values);
            self.by_lane = Aligned::zeros((self.matrix_start() + padded * padded) * lanes);
        }
        self.by_lane.fill(0.0);
        for strips in cut(0..rows.strip_count(), strips_at_once) {
            for (place, strip) in strips.clone().enumerate() {
                let weights = line::<S, f64>(simd, &weights.strip(strip)[component * VECTORS * lanes..]);
                self.scale(
                    simd,
                    column(self.origins, component),
                    rows.strip(strip),
                    weights,
                    place * strip_values,
                );
            }
            self.add_products(simd, strips.len() * strip_values);
        }
        self.by_lane.chunks_exact(lanes).map(|lanes| lanes.iter().sum()).collect()
    }

    /// Adds one strip to the sums that need no matrix, and writes it to `scaled` from `start` on.
    #[inline(always)]
    fn scale<S: Simd>(&mut self, simd: S, origin: &[f64], strip: &[f64], weights: Line<S>, start: usize) {
        let (lanes, padded, zero) = (lanes::<S, f64>(simd), self.padded_width(), splat(simd, 0.0f64));
        let roots = [weights[0].sqrt(), weights[1].sqrt(), weights[2].sqrt()];
        let (weight, rest) = self.by_lane.split_at_mut(lanes);
        store(load::<S, f64>(simd, weight, 0) + (weights[0] + weights[1] + weights[2]), weight, 0);
        let (firsts, squares) = rest.split_at_mut(origin.len() * lanes);
        let sums = firsts.chunks_exact_mut(lanes).zip(squares.chunks_exact_mut(lanes));
        let scaled = &mut self.scaled[start..][..VECTORS * lanes * padded];
        for (feature, ((values, &origin), (firsts, squares))) in
            strip.chunks_exact(VECTORS * lanes).zip(origin).zip(sums).enumerate()
        {
            let (mut first, mut square) = (load::<S, f64>(simd, firsts, 0), load::<S, f64>(simd, squares, 0));
            for (v, &value) in line::<S, f64>(simd, values).iter().enumerate() {
                // A row without weight may hold NaN.
                let value = roots[v].simd_gt(zero).select((value - origin) * roots[v], zero);
                (first, square) = (value.mul_add(roots[v], first), value.mul_add(value, square));
                if padded > 0 {
                    store(value, scaled, (v * padded + feature) * lanes);
                }
            }
            store(first, firsts, 0);
            store(square, squares, 0);
        }
    }

    /// Adds the lower triangle of the outer products of the first `length` values of `scaled`.
    #[inline(always)]
    fn add_products<S: Simd>(&mut self, simd: S, length: usize) {
        let (lanes, padded, start) = (lanes::<S, f64>(simd), self.padded_width(), self.matrix_start());
        for top in (0..padded).step_by(DOWN) {
            for left in (0..self.width().min(top + DOWN)).step_by(ACROSS) {
                let mut sums = [[splat(simd, 0.0f64); ACROSS]; DOWN];
                for vectors in self.scaled[..length].chunks_exact(padded * lanes) {
                    let (down, across) =
                        (&vectors[top * lanes..][..DOWN * lanes], &vectors[left * lanes..][..ACROSS * lanes]);
                    for (i, sums) in sums.iter_mut().enumerate() {
                        for (j, sum) in sums.iter_mut().enumerate() {
                            *sum = load::<S, f64>(simd, down, i * lanes)
                                .mul_add(load::<S, f64>(simd, across, j * lanes), *sum);
                        }
                    }
                }
                for (i, sums) in sums.iter().enumerate() {
                    for (j, &sum) in sums.iter().enumerate() {
                        let at = (start + (top + i) * padded + left + j) * lanes;
                        store(load::<S, f64>(simd, &self.by_lane, at) + sum, &mut self.by_lane, at);
                    }
                }
            }
        }
    }

    /// The moments so far, with a class for each component, if there are any. The next rows start new ones.
    pub fn take(&mut self) -> Result<Option<Moments>> {
        if self.totals.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let (width, padded, stride) = (self.width(), self.padded_width(), scatter_stride(self.width()));
        let mut moments = Moments::without_distinct_rows(self.structure, width, self.totals.len())?;
        for (component, class) in moments.classes.iter_mut().enumerate() {
            let sums = std::mem::take(&mut self.totals[component]);
            let Some(&weight) = sums.first() else { continue };
            let (firsts, squares, products) = (&sums[1..], &sums[1 + width..], &sums[self.matrix_start()..]);
            class.allocate(self.structure, width);
            // EM asks only whether a component has rows, and what they weigh.
            class.count(1, weight, weight);
            (class.weight, class.origin_weight) = (weight, weight);
            class.origin[..width].copy_from_slice(column(self.origins, component));
            for i in 0..width {
                let offset = firsts[i] / weight;
                class.offset[i] = offset;
                if padded == 0 || self.structure == Structure::Pooled {
                    class.scatter[i] = squares[i] - offset * firsts[i];
                }
                if padded > 0 {
                    let matrix = if self.structure == Structure::Pooled {
                        &mut moments.pooled
                    } else {
                        &mut class.scatter
                    };
                    (0..=i).for_each(|j| {
                        matrix[i * stride + j] += products[i * padded + j] - offset * firsts[j]
                    });
                }
            }
        }
        Ok(Some(moments))
    }
}
