//! What the gaps between a feature's distinct values say: how it was rounded, and how wide its clusters are.

use foldhash::HashSet;

use crate::estimate::settings::rounding_variance;
use crate::fit::sample::RowSample;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// So many distinct values tell both well enough.
const MOST_VALUES: usize = 4096;
/// Rows are visited in steps of this prime, so that sorted ones give values from all over their range.
const ROW_STEP: usize = 1_000_003;
/// The median of 1/density of a standard normal variable.
const NORMAL_SPACING: f64 = 3.15;

#[derive(Clone, Copy, Default)]
pub(crate) struct Spacing {
    /// The variance of a value that is spread evenly over one step of the rounding. It is 0 without rounding.
    pub rounding_variance: f64,
    /// The variance of a Gaussian whose values lie as densely. Neither empty stretches between clusters nor a wild
    /// value raise it. It is 0 for a single value.
    pub local_variance: f64,
}

impl Spacing {
    /// One for each feature. With `counts_copies`, the weights of the `sample` are numbers of rows.
    pub fn of_features(sample: &RowSample, counts_copies: bool, context: &Context) -> Result<Vec<Self>> {
        let (height, width) = (sample.height(), sample.width());
        let step = if height.is_multiple_of(ROW_STEP) { 1 } else { ROW_STEP };
        context.map(20.0 * sample.values.len() as f64, 0..width, |feature, _| {
            let (mut distinct, mut rows) = (HashSet::default(), 0.0);
            for row in (0..height).map(|number| number * step % height) {
                let value = sample.values[row * width + feature];
                if !value.is_nan() {
                    // Adding 0 makes −0 the same as 0.
                    distinct.insert((value + 0.0).to_bits());
                    rows += if counts_copies { sample.weights[row] } else { 1.0 };
                }
                if distinct.len() == MOST_VALUES {
                    break;
                }
            }
            Ok(Self::of_values(distinct.into_iter().map(f64::from_bits).collect(), rows))
        })
    }

    fn of_values(mut distinct: Vec<f64>, rows: f64) -> Self {
        if distinct.len() < 2 {
            return Self::default();
        }
        distinct.sort_unstable_by(f64::total_cmp);
        let median_gap = |apart: usize| {
            let mut gaps: Vec<f64> = distinct.windows(apart + 1).map(|run| run[apart] - run[0]).collect();
            let middle = (gaps.len() - 1) / 2;
            *gaps.select_nth_unstable_by(middle, f64::total_cmp).1 / apart as f64
        };
        let count = distinct.len() as f64;
        let step = if 2.0 * count <= rows { median_gap(1) } else { 0.0 };
        // Gaps over several values vary less by chance than those between neighbours.
        let local_spread = median_gap(distinct.len().isqrt().div_ceil(2)) * count / NORMAL_SPACING;
        Self { rounding_variance: rounding_variance(step), local_variance: local_spread * local_spread }
    }
}
