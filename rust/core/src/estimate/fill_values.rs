//! Noticing rows of a fill value, such as −9999 or 1e20, that nobody declared as missing.
//!
//! One such row can outweigh all others by so much that the columns seem to be copies of one another. The
//! model would then ignore most of them. Moments do not keep the rows, so the fault is known by its marks.

use crate::linalg::matrix::Matrix;
use crate::moments::sums::Moments;
use crate::runtime::error::{Column, Error, Phrase, Result, text};

/// A class is suspect in a column where its variance is this many times that of the tightest class.
const VARIANCE_RATIO: f64 = 1e8;
/// Where no class is clean, only a spread as large as this, and the same in each column, is suspect.
const HUGE_SPREAD: f64 = 1e8;
/// Columns that a few rows dominate correlate at least this well.
const NEAR_PERFECT_CORRELATION: f64 = 1.0 - 1e-6;

/// Fails if most of the columns `in_use` are suspect, and move as one in the `pooled` covariance.
pub(crate) fn refuse_fill_values(moments: &Moments, pooled: &Matrix, in_use: &[usize]) -> Result<()> {
    let spreads = pooled.diagonal().map(f64::sqrt);
    let spread = |j: usize| spreads[j];
    let copies_of = |first: usize| -> Vec<usize> {
        let is_copy =
            |&j: &usize| pooled[(j, first)].abs() > NEAR_PERFECT_CORRELATION * spread(j) * spread(first);
        in_use.iter().copied().filter(is_copy).collect()
    };
    let is_most = |count: usize| count >= 2 && 2 * count > in_use.len();
    // A group of most columns has a member in the first half.
    let first_half = &in_use[..in_use.len().div_ceil(2)];
    let Some(group) = first_half.iter().map(|&first| copies_of(first)).find(|group| is_most(group.len()))
    else {
        return Ok(());
    };

    let means = moments.means().rounded;
    let variances: Vec<Vec<f64>> =
        (0..moments.class_count()).map(|class| moments.variances(Some(class), 0.0)).collect::<Result<_>>()?;
    let by_variance = |j: usize| {
        let variances = &variances;
        move |a: &usize, b: &usize| variances[*a][j].total_cmp(&variances[*b][j])
    };
    let class = (0..variances.len()).max_by(by_variance(group[0])).unwrap_or(0);
    let is_suspect = |&&j: &&usize| {
        let (variance, mean) = (variances[class][j], means[(j, class)]);
        // A minority of far rows moves the mean by less than the spread that it causes.
        let is_minority = |clean_mean: f64| (mean - clean_mean).powi(2) < variance;
        let tightest = (0..variances.len()).filter(|&other| variances[other][j] > 0.0).min_by(by_variance(j));
        let dwarfs_a_class = tightest.is_some_and(|other| {
            variance > VARIANCE_RATIO * variances[other][j] && is_minority(means[(j, other)])
        });
        let is_alike = (spread(j) / spread(group[0]) - 1.0).abs() < 1e-6;
        dwarfs_a_class || (spread(j) > HUGE_SPREAD && is_alike && is_minority(0.0))
    };
    if !is_most(group.iter().filter(is_suspect).count()) {
        return Ok(());
    }
    Err(Error::Data(vec![
        if moments.class_count() > 1 { Phrase::Class(class) } else { text!("X") },
        text!(
            " has a few rows so far from the rest that they swamp {} of the {} features (its spread in ",
            group.len(),
            in_use.len()
        ),
        Phrase::Column(Column::at(group[0])),
        text!(
            " is {:.3e}). If they hold a fill value such as -9999, pass that as `nodata`; otherwise remove them",
            variances[class][group[0]].sqrt()
        ),
    ]))
}
