//! Finding the temperature T at which posteriors softmax(−g/2T) have the least log loss.
//!
//! The loss is convex in the *sharpness* 1/T, so its slope has one zero.

use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::MAX_MAGNITUDE;
use crate::runtime::random::uniform;
use crate::tuning::VALUES_IN_A_SUMMED_PART;

/// The sharpness is sought within these bounds, and to this relative precision.
const SHARPNESS_RANGE: (f64, f64) = (1e-15, 1e2);
const PRECISION: f64 = 1e-9;
/// More scores than this tell the temperature no better, so a random part of the rows is kept.
const MOST_SCORES: usize = 1 << 22;

/// Held-out rows.
pub(crate) struct Calibration {
    class_count: usize,
    /// For each row and class, how far its log posterior at temperature 1 lies below the row's best.
    deficits: Vec<f64>,
    /// For each row: the deficit of its true class, its weight, and the random number by which it is kept.
    rows: Vec<(f64, f64, f64)>,
    kept_share: f64,
    rows_seen: u64,
}

impl Calibration {
    pub fn new(class_count: usize) -> Self {
        Self { class_count, deficits: Vec::new(), rows: Vec::new(), kept_share: 1.0, rows_seen: 0 }
    }

    pub fn add(&mut self, log_posteriors: &[f64], truth: usize, weight: f64) {
        self.rows_seen += 1;
        let chance = uniform(0, self.rows_seen);
        // No temperature helps a row whose class has the prior 0.
        if chance >= self.kept_share || log_posteriors[truth].is_infinite() {
            return;
        }
        let best = log_posteriors.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        self.deficits.extend(log_posteriors.iter().map(|log| (best - log).min(MAX_MAGNITUDE)));
        self.rows.push((best - log_posteriors[truth], weight, chance));
        if self.deficits.len() > MOST_SCORES.max(10_000 * self.class_count) {
            self.kept_share /= 2.0;
            let mut is_kept = self
                .rows
                .iter()
                .flat_map(|row| std::iter::repeat_n(row.2 < self.kept_share, self.class_count));
            self.deficits.retain(|_| is_kept.next() == Some(true));
            self.rows.retain(|row| row.2 < self.kept_share);
        }
    }

    /// The first two derivatives of the loss.
    fn derivatives(&self, sharpness: f64, context: &Context) -> Result<(f64, f64)> {
        let part_rows = VALUES_IN_A_SUMMED_PART.div_ceil(self.class_count);
        let of_part = |(rows, deficits): (&[(f64, f64, f64)], &[f64]), _: &Context| {
            let (mut slope, mut curvature) = (0.0, 0.0);
            for (&(own, weight, _), deficits) in rows.iter().zip(deficits.chunks(self.class_count)) {
                let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
                for &deficit in deficits {
                    let term = (-sharpness * deficit).exp();
                    (total, first, second) =
                        (total + term, first + term * deficit, second + term * deficit * deficit);
                }
                slope += weight * (own - first / total);
                curvature += weight * (second / total - (first / total).powi(2));
            }
            Ok((slope, curvature))
        };
        let parts = self.rows.chunks(part_rows).zip(self.deficits.chunks(part_rows * self.class_count));
        let sums = context.map(30.0 * self.deficits.len() as f64, parts, of_part)?;
        Ok(sums.iter().fold((0.0, 0.0), |total, part| (total.0 + part.0, total.1 + part.1)))
    }

    /// If every row is answered rightly, the loss falls for ever as T does. That says nothing, so T stays 1.
    pub fn temperature(&self, context: &Context) -> Result<f64> {
        if self.rows.iter().all(|&(own, ..)| own == 0.0) {
            return Ok(1.0);
        }
        let ((mut low, mut high), mut sharpness) = (SHARPNESS_RANGE, 1.0);
        loop {
            let (slope, curvature) = self.derivatives(sharpness, context)?;
            if slope > 0.0 {
                high = sharpness
            } else {
                low = sharpness
            }
            let newton = sharpness - slope / curvature;
            if (newton / sharpness - 1.0).abs() <= PRECISION || high / low - 1.0 <= PRECISION {
                return Ok(sharpness.recip());
            }
            sharpness = if low < newton && newton < high { newton } else { (low * high).sqrt() };
        }
    }
}
