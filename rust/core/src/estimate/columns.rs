//! Columns that hold no information: constants, rounding noise, and the dead dimensions of embeddings.
//!
//! A Gaussian model measures each column in its own spread. It would blow such a column up to the size of
//! the others, and the slightest change in how later rows are stored would then decide the answer.

use crate::linalg::matrix::columns;
use crate::moments::sums::Moments;
use crate::runtime::error::Result;

/// A spread under this share of the mean is a few units in the last place of float64.
const NOISE_SHARE: f64 = 1.0 / (1u64 << 48) as f64;

/// So many columns of like spread show that the columns share a unit.
const FEWEST_COLUMNS_OF_ONE_UNIT: usize = 64;
const LIKE_SPREAD_FACTOR: f64 = 30.0;
const LIKE_SPREAD_SHARE: f64 = 0.95;
/// Among columns of one unit, one with less than this share of the median spread is dead.
const DEAD_SHARE: f64 = 1.0 / (1 << 20) as f64;
/// A narrow column is alive if it separates the classes this many times better than 95% of the columns do.
const SEPARATION_FACTOR: f64 = 4.0;

pub(crate) fn is_rounding_noise(variance: f64, mean: f64) -> bool {
    variance.sqrt() <= NOISE_SHARE * mean.abs()
}

/// Whether so many `distinct` rows fill half of the points that so many flags can make.
///
/// Copies of measured rows never do.
pub(crate) fn could_be_flags(distinct: f64, features: usize) -> bool {
    2.0 * distinct >= (features as f64).exp2()
}

/// The mean over all rows of each column's class mean, taken without its sign.
pub(crate) fn typical_magnitudes(moments: &Moments) -> Vec<f64> {
    let mut magnitudes = vec![0.0; moments.width()];
    for (mean, share) in columns(&moments.means().rounded).zip(moments.shares()) {
        magnitudes.iter_mut().zip(mean).for_each(|(sum, mean)| *sum += share * mean.abs());
    }
    magnitudes
}

/// The positions of those columns, in order. `totals` are the variances over all rows.
pub(crate) fn uninformative_columns(moments: &Moments, totals: &[f64]) -> Result<Vec<usize>> {
    let magnitudes = typical_magnitudes(moments);
    let (mut ignored, varying): (Vec<usize>, Vec<usize>) =
        (0..totals.len()).partition(|&j| is_rounding_noise(totals[j], magnitudes[j]));
    ignored.extend(dead_dimensions(moments, totals, &varying)?);
    ignored.sort_unstable();
    Ok(ignored)
}

fn dead_dimensions(moments: &Moments, totals: &[f64], varying: &[usize]) -> Result<Vec<usize>> {
    if varying.len() < FEWEST_COLUMNS_OF_ONE_UNIT {
        return Ok(Vec::new());
    }
    let spread = |j: usize| totals[j].sqrt();
    let median = quantile(varying.iter().map(|&j| spread(j)).collect(), 0.5);
    let like_spreads = median / LIKE_SPREAD_FACTOR..=median * LIKE_SPREAD_FACTOR;
    let alike = varying.iter().filter(|&&j| like_spreads.contains(&spread(j))).count();
    if (alike as f64) < LIKE_SPREAD_SHARE * varying.len() as f64 {
        return Ok(Vec::new());
    }
    let (mut dead, others): (Vec<usize>, Vec<usize>) =
        varying.iter().partition(|&&j| spread(j) < DEAD_SHARE * median);
    if moments.class_count() > 1 && !dead.is_empty() {
        let within = moments.variances(None, 0.0)?;
        // The variance between the classes over that within them.
        let separation = |j: usize| (totals[j] / within[j] - 1.0).max(0.0);
        let usual = quantile(others.iter().map(|&j| separation(j)).collect(), 0.95);
        dead.retain(|&j| separation(j) <= SEPARATION_FACTOR * usual);
    }
    Ok(dead)
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    let position = (share * values.len() as f64) as usize;
    *values.select_nth_unstable_by(position, f64::total_cmp).1
}
