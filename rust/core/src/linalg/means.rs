//! Means that keep their digits however far from 0 they lie.

use qd::Quad as DoubleDouble;

use crate::linalg::matrix::{Matrix, add_multiple, column, columns_mut};

/// One mean in each column, to twice the precision of float64.
#[derive(Clone, Debug)]
pub struct Means {
    pub rounded: Matrix,
    /// What the rounding lost.
    pub residual: Matrix,
}

impl Means {
    pub fn exact(rounded: Matrix) -> Self {
        Self { residual: Matrix::zeros(rounded.nrows(), rounded.ncols()), rounded }
    }

    /// Sets one `feature` of the mean of this `number` to `origin` + `offset`.
    pub(crate) fn set(&mut self, feature: usize, number: usize, origin: f64, offset: f64) {
        DoubleDouble(self.rounded[(feature, number)], self.residual[(feature, number)]) =
            DoubleDouble::from_f64(origin).add_accurate(DoubleDouble::from_f64(offset));
    }

    pub(crate) fn select(&self, classes: &[usize]) -> Self {
        Self {
            rounded: self.rounded.select_columns(classes),
            residual: self.residual.select_columns(classes),
        }
    }

    pub(crate) fn of_features(&self, features: &[usize]) -> Self {
        Self { rounded: self.rounded.select_rows(features), residual: self.residual.select_rows(features) }
    }

    /// Each mean less `point`.
    pub(crate) fn relative_to(&self, point: &[f64]) -> Matrix {
        let mut differences = self.rounded.clone();
        columns_mut(&mut differences).for_each(|mean| add_multiple(mean, -1.0, point));
        differences + &self.residual
    }

    /// Each mean less their average, weighted by `shares`. Exactly 0 in a feature where all are equal.
    pub(crate) fn deviations(&self, shares: &[f64]) -> Matrix {
        let heaviest = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0);
        let mut deviations = self.relative_to(column(&self.rounded, heaviest));
        let mut average = vec![0.0; deviations.nrows()];
        for (deviation, &share) in columns_mut(&mut deviations).zip(shares) {
            add_multiple(deviation, -1.0, column(&self.residual, heaviest));
            add_multiple(&mut average, share, deviation);
        }
        columns_mut(&mut deviations).for_each(|deviation| add_multiple(deviation, -1.0, &average));
        deviations
    }

    /// The median of each feature: a centre that one distant class does not drag away from the rest.
    pub(crate) fn median(&self) -> Vec<f64> {
        let count = self.rounded.ncols();
        let median = |mut values: Vec<f64>| {
            let (lower, &mut middle, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
            let below = lower.iter().copied().reduce(f64::max).filter(|_| count.is_multiple_of(2));
            below.map_or(middle, |below| below.midpoint(middle))
        };
        self.rounded.row_iter().map(|feature| median(feature.iter().copied().collect())).collect()
    }
}
