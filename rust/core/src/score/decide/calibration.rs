//! How a calibrated model turns discriminants into posteriors.
//!
//! Let δ = (g − min g)/2 be how far a class trails. Its log posterior is b − s·ln(1 + δ/s)/T, up to a constant.
//! Real classes have heavier tails than Gaussians, so the logarithm lets large leads count for less.

use fearless_simd::prelude::*;

use crate::runtime::error::{Result, ensure};
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::ln::ln_from_one;
use crate::simd::vector::{VECTORS, lanes, line, set_line};

#[derive(Clone, Debug)]
pub struct Calibration {
    /// T.
    pub temperature: f64,
    /// s: the lead from which on the logarithm shows. Infinity leaves δ as it is.
    pub tail_start: f64,
    /// b for each class. It is empty if all are 0.
    pub offsets: Vec<f64>,
}

impl Calibration {
    /// The posteriors of the model itself.
    pub const NONE: Self = Self::at(1.0);

    pub const fn at(temperature: f64) -> Self {
        Self { temperature, tail_start: f64::INFINITY, offsets: Vec::new() }
    }

    pub(crate) fn check(&self, class_count: usize) -> Result<()> {
        let Self { temperature, tail_start, offsets } = self;
        ensure!(
            temperature.is_normal() && *temperature > 0.0,
            "the temperature must be positive, not {temperature}"
        );
        ensure!(
            *tail_start > 0.0 && (offsets.is_empty() || offsets.len() == class_count),
            "the calibration is not that of these classes"
        );
        Ok(())
    }

    /// Whether the posteriors are just softmax(−g/2T).
    pub(crate) fn is_only_a_temperature(&self) -> bool {
        self.tail_start.is_infinite() && self.offsets.is_empty()
    }

    /// The lead in g that makes a class likelier than any other by at least these log odds.
    pub(crate) fn lead_for(&self, log_odds: f64) -> f64 {
        let (least, most) =
            self.offsets.iter().fold((0.0f64, 0.0f64), |(least, most), &b| (least.min(b), most.max(b)));
        let softened = self.temperature * (log_odds + most - least);
        2.0 * if self.tail_start.is_finite() {
            self.tail_start * (softened / self.tail_start).exp_m1()
        } else {
            softened
        }
    }

    /// Changes the discriminants of one row so that softmax(−g/2T) gives its posteriors.
    pub(crate) fn adjust_row(&self, scores: &mut [f64]) {
        let (best, width) = (scores.iter().copied().fold(f64::INFINITY, f64::min), 2.0 * self.tail_start);
        if width.is_finite() {
            scores.iter_mut().for_each(|score| *score = width * ((*score - best) / width).ln_1p());
        }
        scores.iter_mut().zip(&self.offsets).for_each(|(score, b)| *score -= 2.0 * self.temperature * b);
    }

    /// [`Self::adjust_row`] for a tile, given each row's `best` score. That becomes 0, but for its offset.
    pub(crate) fn adjust(&self, scores: &mut Tile<f64>, best: &[f64]) {
        vectorize!(scores.simd(), simd => self.adjust_strips(simd, scores, best));
    }

    #[inline(always)]
    fn adjust_strips<S: Simd>(&self, simd: S, scores: &mut Tile<f64>, best: &[f64]) {
        let (strip_rows, width) = (VECTORS * lanes::<S, f64>(simd), 2.0 * self.tail_start);
        for strip in 0..scores.strip_count() {
            let best = line::<S, f64>(simd, &best[strip * strip_rows..]);
            for (class, target) in scores.strip_mut(strip).chunks_exact_mut(strip_rows).enumerate() {
                let shift = self.offsets.get(class).map_or(0.0, |b| 2.0 * self.temperature * b);
                let mut scores = line::<S, f64>(simd, target);
                for (score, &best) in scores.iter_mut().zip(&best) {
                    *score -= best;
                    if width.is_finite() {
                        *score = ln_from_one(simd, score.mul_add(width.recip(), 1.0)) * width;
                    }
                    *score -= shift;
                }
                set_line(scores, target);
            }
        }
    }
}
