//! Which columns a model uses, and what keeps a column that is constant inside every class.
//!
//! These are the first three steps of `docs/regularisation.md`. None depends on a unit or an offset.

use super::{Covariance, Family};
use crate::error::ensure;
use crate::linalg::{Factor, Matrix, ZERO_PIVOT, add_multiple, columns, dot};
use crate::{Context, Moments, Result};

/// The share of its total variance that a column gets when its constancy within classes is no accident.
const CERTAIN_SHARE: f64 = 1e-9;

/// The textbook's estimates over the columns in use, before any pooling or shrinkage.
pub(crate) struct Baseline<'a> {
    moments: &'a Moments,
    ddof: f64,
    ignored: Vec<usize>,
    /// What every covariance gains on its diagonal.
    ridge: Vec<f64>,
    /// Each class's distinct rows, less one.
    pub freedom: Vec<f64>,
    /// The pooled matrix, or one column of pooled variances.
    pub pooled: Matrix,
    /// The pooled covariance, if deciding on the columns has factored it already.
    pub(super) factored: Option<Covariance>,
}

impl<'a> Baseline<'a> {
    pub fn new(moments: &'a Moments, family: Family, ddof: f64, context: &Context) -> Result<Self> {
        let totals = moments.total_variances()?;
        let (width, variances) = (moments.width(), moments.variances(None, ddof)?);
        let mut ignored: Vec<usize> = (0..width).filter(|&j| totals[j] == 0.0).collect();
        let count: f64 = moments.counts().iter().sum();
        ensure!(
            ignored.len() < width,
            "every column of X is constant over its {count} sample(s), so there is nothing to fit"
        );
        let freedom: Vec<f64> = moments.distinct_rows().iter().map(|size| size - 1.0).collect();
        let total_freedom: f64 = freedom.iter().sum();
        let mut has_enough_rows = total_freedom >= (width - ignored.len()) as f64;
        let mut separating: Vec<usize> =
            (0..width).filter(|&j| variances[j] == 0.0 && totals[j] > 0.0).collect();
        let pooled = if family.is_diagonal() {
            Matrix::from_column_slice(width, 1, &variances)
        } else {
            moments.matrix(None, ddof)?
        };

        let mut factored = None;
        if has_enough_rows && !family.is_diagonal() && moments.class_count() > 1 {
            let factor = Factor::new(&pooled, context)?;
            let (redundant, kept) = sort_dependents(&factor, moments, &totals, context)?;
            if !redundant.is_empty() && kept.iter().any(|&j| variances[j] > 0.0) {
                // Both at once suggest rows that were made from fewer rows.
                has_enough_rows = false;
            } else if redundant.is_empty() && kept.is_empty() {
                factored = Covariance::from_factor(pooled.clone(), factor);
            } else {
                ignored.extend(redundant);
                separating = kept;
            }
        }

        let is_certain = has_enough_rows || (total_freedom == 0.0 && moments.has_repeats());
        let share = if is_certain { CERTAIN_SHARE } else { 1.0 / (total_freedom + 1.0) };
        let mut ridge = vec![0.0; width];
        separating.iter().for_each(|&j| ridge[j] = share * totals[j]);
        let mut baseline =
            Self { moments, ddof, ignored, ridge, freedom, pooled: Matrix::zeros(0, 0), factored };
        baseline.pooled = baseline.adjusted(pooled);
        Ok(baseline)
    }

    pub fn features_in_use(&self) -> usize {
        self.moments.width() - self.ignored.len()
    }

    pub fn has_ridge(&self) -> bool {
        self.ridge.iter().any(|&ridge| ridge > 0.0)
    }

    /// One class's matrix, or its column of variances, as [`Self::pooled`] is.
    pub fn class(&self, class: usize) -> Result<Matrix> {
        let values = if self.pooled.is_square() && self.moments.width() > 1 {
            self.moments.matrix(Some(class), self.ddof)?
        } else {
            Matrix::from_vec(self.moments.width(), 1, self.moments.variances(Some(class), self.ddof)?)
        };
        Ok(self.adjusted(values))
    }

    fn adjusted(&self, mut values: Matrix) -> Matrix {
        diagonal_mut(&mut values).zip(&self.ridge).for_each(|(variance, ridge)| *variance += ridge);
        for &j in &self.ignored {
            values.fill_row(j, 0.0);
            if values.is_square() {
                values.fill_column(j, 0.0);
            }
        }
        values
    }
}

/// The variances in a matrix, or in a column of variances.
pub(super) fn diagonal_mut(values: &mut Matrix) -> impl Iterator<Item = &mut f64> {
    let step = if values.is_square() { values.nrows() + 1 } else { 1 };
    values.as_mut_slice().iter_mut().step_by(step)
}

/// Splits the columns of zero pooled pivot into those that tell nothing new about the class, and the rest.
fn sort_dependents(
    factor: &Factor,
    moments: &Moments,
    totals: &[f64],
    context: &Context,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let (mut redundant, mut kept) = (Vec::new(), Vec::new());
    if factor.dependents.is_empty() {
        return Ok((redundant, kept));
    }
    let counts = moments.counts();
    let count: f64 = counts.iter().sum();
    let shares: Vec<f64> = counts.iter().map(|weight| weight / count).collect();
    let deviations = moments.means().deviations(&shares);
    // The kept combinations, with their weighted class means made orthonormal.
    let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
    for dependent in factor.dependents.iter().filter(|dependent| totals[dependent.column] > 0.0) {
        context.check()?;
        let mut combination = dependent.combination.clone();
        let class_mean = |(deviation, share): (&[f64], &f64)| {
            share.sqrt() * dot(&deviation[..combination.len()], &combination)
        };
        let mut means: Vec<f64> = columns(&deviations).zip(&shares).map(class_mean).collect();
        for (earlier, earlier_means) in &basis {
            let overlap = dot(&means, earlier_means);
            add_multiple(&mut means, -overlap, earlier_means);
            add_multiple(&mut combination, -overlap, earlier);
        }
        let between = dot(&means, &means);
        if combination.iter().zip(totals).any(|(c, total)| between < ZERO_PIVOT * c * (c * total)) {
            redundant.push(dependent.column);
        } else {
            combination.iter_mut().chain(&mut means).for_each(|value| *value /= between.sqrt());
            basis.push((combination, means));
            kept.push(dependent.column);
        }
    }
    Ok((redundant, kept))
}
