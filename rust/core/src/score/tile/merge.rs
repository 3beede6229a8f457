//! From the scores of components to those of the classes that they make up.
//!
//! A class's density is the sum of its components', so its discriminant is −2 ln Σ exp(−g/2). That is the
//! lowest g less a correction, which lies between 0 and 2 ln(number of components).

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::score::tile::Tile;
use crate::score::tile::lowest::{Lowest, lowest, relative_densities};
use crate::simd::dispatch::vectorize;
use crate::simd::ln::ln_from_one;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};

/// The components of each class.
type Members = [Range<usize>];

impl Tile<f64> {
    /// Sets each line to the lowest score among the members of its class.
    pub fn set_to_lowest(&mut self, components: &Self, members: &Members) {
        self.set_rows(components.rows());
        vectorize!(self.simd(), simd => self.take_lowest(simd, components, members));
    }

    #[inline(always)]
    fn take_lowest<S: Simd>(&mut self, simd: S, components: &Self, members: &Members) {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for strip in 0..self.strip_count() {
            for (target, members) in self.strip_mut(strip).chunks_exact_mut(strip_rows).zip(members) {
                let scores = &components.strip(strip)[members.start * strip_rows..members.end * strip_rows];
                set_line(lowest::<S, f64>(simd, scores, |_, _, _| ()).score, target);
            }
        }
    }

    /// Makes every score infinite that trails its row's best by more than `margin`.
    pub fn forget_beyond(&mut self, margin: f64) {
        vectorize!(self.simd(), simd => self.forget_in_strips(simd, margin));
    }

    #[inline(always)]
    fn forget_in_strips<S: Simd>(&mut self, simd: S, margin: f64) {
        for strip in 0..self.strip_count() {
            let best = lowest::<S, f64>(simd, self.strip(strip), |_, _, _| ()).score;
            for target in self.strip_mut(strip).chunks_exact_mut(VECTORS * lanes::<S, f64>(simd)) {
                let mut scores = line::<S, f64>(simd, target);
                for (score, &best) in scores.iter_mut().zip(&best) {
                    *score = score.simd_gt(best + margin).select(splat(simd, f64::INFINITY), *score);
                }
                set_line(scores, target);
            }
        }
    }

    /// After [`Self::set_to_lowest`], makes each line the discriminant of its class.
    pub fn add_other_members(&mut self, components: &Self, members: &Members) {
        vectorize!(self.simd(), simd => self.subtract_log_sums(simd, components, members));
    }

    #[inline(always)]
    fn subtract_log_sums<S: Simd>(&mut self, simd: S, components: &Self, members: &Members) {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for strip in 0..self.strip_count() {
            for (target, members) in self.strip_mut(strip).chunks_exact_mut(strip_rows).zip(members) {
                let scores = &components.strip(strip)[members.start * strip_rows..members.end * strip_rows];
                let lowest = line::<S, f64>(simd, target);
                let mut totals = [splat(simd, 0.0f64); VECTORS];
                for scores in scores.chunks_exact(strip_rows) {
                    let terms = relative_densities(simd, &lowest, line::<S, f64>(simd, scores), 0.5);
                    totals.iter_mut().zip(&terms).for_each(|(total, &term)| *total += term);
                }
                let mut merged = lowest;
                for (score, &total) in merged.iter_mut().zip(&totals) {
                    // A class that never wins has an infinite score, and a total that means nothing.
                    *score = total.simd_gt(1.0).select(*score - ln_from_one(simd, total) * 2.0, *score);
                }
                set_line(merged, target);
            }
        }
    }

    /// Sets each line to the squared distance from the likeliest member of its class.
    ///
    /// `components` holds squared distances plus `constants`.
    pub fn set_to_likeliest_distance(&mut self, components: &Self, constants: &[f64], members: &Members) {
        self.set_rows(components.rows());
        vectorize!(self.simd(), simd => self.take_likeliest(simd, components, constants, members));
    }

    #[inline(always)]
    fn take_likeliest<S: Simd>(&mut self, simd: S, components: &Self, constants: &[f64], members: &Members) {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for strip in 0..self.strip_count() {
            for (target, members) in self.strip_mut(strip).chunks_exact_mut(strip_rows).zip(members) {
                let scores = &components.strip(strip)[members.start * strip_rows..members.end * strip_rows];
                let Lowest { score, line } = lowest::<S, f64>(simd, scores, |_, _, _| ());
                set_line(score, target);
                for (square, &member) in target.iter_mut().zip(line.iter().flat_map(|line| line.as_slice())) {
                    *square = (*square - constants[members.start + member as usize]).max(0.0);
                }
            }
        }
    }
}
