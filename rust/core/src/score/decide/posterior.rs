//! From a tile of discriminants to each row's winner and posteriors.

use fearless_simd::prelude::*;

use crate::score::tile::Tile;
use crate::score::tile::lowest::{lowest, relative_densities, write_numbers};
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{Real, VECTORS, lanes, line, set_line, splat};

/// For each row of a tile of discriminants g: the winner, and softmax(−g/2T) at a temperature T.
pub(crate) struct Posterior {
    /// The lowest g, or NaN if any g is NaN.
    pub best: Vec<f64>,
    pub winner: Vec<u32>,
    /// Σ exp((best − g)/2T), between 1 and the number of classes.
    pub total: Vec<f64>,
    /// 1/2T.
    rate: f64,
}

impl Posterior {
    pub fn new(tile_rows: usize, temperature: f64) -> Self {
        Self {
            best: vec![0.0; tile_rows],
            winner: vec![0; tile_rows],
            total: Vec::new(),
            rate: 0.5 / temperature,
        }
    }

    /// Finds the winners. Returns whether every row's best score is a number within ±`limit`.
    pub fn rank(&mut self, scores: &Tile<f64>, limit: f64) -> bool {
        vectorize!(scores.simd(), simd => self.rank_strips(simd, scores, limit))
    }

    #[inline(always)]
    fn rank_strips<S: Simd>(&mut self, simd: S, scores: &Tile<f64>, limit: f64) -> bool {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for strip in 0..scores.strip_count() {
            // Taking the lower of two scores can lose a NaN. Their sum keeps it.
            let mut sums = line::<S, f64>(simd, scores.strip(strip));
            let mut lowest = lowest::<S, f64>(
                simd,
                scores.strip(strip),
                #[inline(always)]
                |v, score, _| sums[v] += score,
            );
            for (best, &sum) in lowest.score.iter_mut().zip(&sums) {
                *best = sum.is_nan().select(sum, *best);
            }
            set_line(lowest.score, &mut self.best[strip * strip_rows..]);
            write_numbers::<S>(&lowest.line, &mut self.winner[strip * strip_rows..]);
        }
        self.best[..scores.rows()].iter().fold(true, |all, best| all & (best.abs() <= limit))
    }

    /// Fills `total`, after [`Self::rank`]. With `KEEP`, each score becomes its term of that sum.
    pub fn sum<const KEEP: bool>(&mut self, scores: &mut Tile<f64>) {
        self.total.resize(self.best.len(), 0.0);
        vectorize!(scores.simd(), simd => self.sum_strips::<_, KEEP>(simd, scores));
    }

    #[inline(always)]
    fn sum_strips<S: Simd, const KEEP: bool>(&mut self, simd: S, scores: &mut Tile<f64>) {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for strip in 0..scores.strip_count() {
            let best = line::<S, f64>(simd, &self.best[strip * strip_rows..]);
            let mut totals = [splat(simd, 0.0f64); VECTORS];
            for scores in scores.strip_mut(strip).chunks_exact_mut(strip_rows) {
                let terms = relative_densities(simd, &best, line::<S, f64>(simd, scores), self.rate);
                for (total, &term) in totals.iter_mut().zip(&terms) {
                    *total += term;
                }
                if KEEP {
                    set_line(terms, scores);
                }
            }
            set_line(totals, &mut self.total[strip * strip_rows..]);
        }
    }

    /// Turns ranked scores into probabilities.
    pub fn probabilities(&mut self, scores: &mut Tile<f64>) {
        self.sum::<true>(scores);
        self.normalise(scores);
    }

    /// Turns the terms of the sums into probabilities. Each total becomes its reciprocal.
    pub fn normalise(&mut self, terms: &mut Tile<f64>) {
        vectorize!(terms.simd(), _simd => self.total.iter_mut().for_each(|total| *total = total.recip()));
        terms.multiply_rows(&self.total);
    }

    /// Turns ranked scores into log probabilities, which are 0 where the probability rounds to 1 in `O`.
    pub fn log_probabilities<O: Real>(&mut self, scores: &mut Tile<f64>) {
        self.sum::<false>(scores);
        for total in &mut self.total[..scores.rows()] {
            *total = if *total - 1.0 <= O::ROUNDOFF / 2.0 { 0.0 } else { total.ln() };
        }
        scores.measure_from(&self.best, self.rate, &self.total);
    }
}

/// Turns the discriminants of one row into its posteriors. Returns −2 ln Σ exp(−g/2) if the temperature is 1.
pub(crate) fn softmax(scores: &mut [f64], temperature: f64) -> f64 {
    let best = scores.iter().copied().fold(f64::INFINITY, f64::min);
    scores.iter_mut().for_each(|score| *score = ((best - *score) / (2.0 * temperature)).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|term| *term /= total);
    best - 2.0 * total.ln()
}
