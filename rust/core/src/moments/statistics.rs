//! Reading means and covariances off the moments.

use crate::linalg::matrix::{Matrix, add_to, column, columns_mut, inverse_spreads, mirror_upper};
use crate::linalg::means::Means;
use crate::moments::class::Class;
use crate::moments::panel::scatter_stride;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::error::{Column, Error, Phrase, Result, ensure, text};

/// Below this a variance has lost digits to underflow.
const SMALLEST_VARIANCE: f64 = 1e-290;

impl Moments {
    /// Each class's sum of weights.
    pub fn counts(&self) -> Vec<f64> {
        self.classes.iter().map(|class| class.weight).collect()
    }

    /// Each class's share of all the weight.
    pub(crate) fn shares(&self) -> Vec<f64> {
        let total: f64 = self.counts().iter().sum();
        self.classes.iter().map(|class| class.weight / total).collect()
    }

    /// Each class's number of rows, whatever their weights.
    pub fn row_counts(&self) -> Vec<u64> {
        self.classes.iter().map(|class| class.rows).collect()
    }

    /// Each class's number of distinct rows. Once those are too many to count, its rows or its weight.
    pub(crate) fn distinct_rows(&self) -> Vec<f64> {
        let estimate = |class: &Class| class.weight.max(class.rows as f64);
        let sizes = self.classes.iter().zip(&self.distinct);
        sizes
            .map(|(class, distinct)| distinct.count().map_or(estimate(class), |count| count as f64))
            .collect()
    }

    /// Each class's distinct rows, but no more than uneven weights leave them worth.
    pub(crate) fn telling_rows(&self) -> Vec<f64> {
        // Kish's (Σw)²/Σw² is how many rows of equal weight would tell as much. The 2 spares moderate differences.
        let most = self.classes.iter().map(|class| 2.0 * (class.weight / class.typical_weight).max(1.0));
        self.distinct_rows().into_iter().zip(most).map(|(rows, most)| rows.min(most)).collect()
    }

    /// For each class, the share of its weight that comes from complete rows.
    pub(crate) fn complete_shares(&self) -> Vec<f64> {
        self.classes.iter().map(|class| (1.0 - class.incomplete_weight / class.weight).max(0.0)).collect()
    }

    /// The most sums in a row that have gone into any scatter.
    pub(crate) fn additions(&self) -> f64 {
        let additions = self.classes.iter().map(|class| class.additions as f64);
        if self.structure == Structure::Pooled { additions.sum() } else { additions.fold(0.0, f64::max) }
    }

    /// Whether some class has more than one row's worth of data.
    pub(crate) fn has_repeats(&self) -> bool {
        self.classes.iter().any(|class| class.weight > 1.0 || class.rows > 1)
    }

    /// A class without rows has the mean 0.
    pub fn means(&self) -> Means {
        let shape = (self.width, self.classes.len());
        let (mut rounded, mut residual) = (Matrix::zeros(shape.0, shape.1), Matrix::zeros(shape.0, shape.1));
        for ((class, rounded), residual) in
            self.classes.iter().zip(columns_mut(&mut rounded)).zip(columns_mut(&mut residual))
        {
            for j in (0..self.width).filter(|_| !class.origin.is_empty()) {
                let mean = class.mean(j);
                (rounded[j], residual[j]) = (mean.0, mean.1);
            }
        }
        Means { rounded, residual }
    }

    /// What is kept of one class, or of all together, and the scatters that add up to that.
    fn scatters(&self, class: Option<usize>) -> (Structure, impl Iterator<Item = &[f64]>) {
        let (structure, classes, pooled) = match class {
            Some(class) => (self.structure.of_one_class(), &self.classes[class..=class], &[][..]),
            None if self.structure == Structure::Pooled => (self.structure, &[][..], &self.pooled[..]),
            None => (self.structure, &self.classes[..], &[][..]),
        };
        let scatters = classes.iter().map(|class| &class.scatter[..]).chain([pooled]);
        (structure, scatters.filter(|scatter| !scatter.is_empty()))
    }

    fn scatter_diagonal(&self, class: Option<usize>) -> Vec<f64> {
        let (structure, scatters) = self.scatters(class);
        let step = if structure == Structure::Diagonal { 1 } else { scatter_stride(self.width) + 1 };
        let mut sums = vec![0.0; self.width];
        for scatter in scatters {
            sums.iter_mut().zip(scatter.iter().step_by(step)).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// What the scatter of one class, or the pooled one, is divided by.
    pub(crate) fn divisor(&self, class: Option<usize>, ddof: f64) -> Result<f64> {
        let divisor = match class {
            Some(class) => self.classes[class].weight - ddof,
            None => self.classes.iter().map(|class| class.weight - ddof).sum(),
        };
        // A lone row of a classifier has no spread to divide, whatever the ddof.
        if divisor <= 0.0
            && self.classes.len() > 1
            && self.scatter_diagonal(class).iter().all(|&sum| sum == 0.0)
        {
            return Ok(1.0);
        }
        if let Some(class) = class.filter(|_| divisor <= 0.0) {
            let problem = format!("has a count of {}, which must exceed ddof={ddof}", divisor + ddof);
            return Err(Error::Class { class, problem });
        }
        ensure!(
            divisor > 0.0,
            "ddof={ddof} leaves no degrees of freedom with {} sample(s)",
            self.counts().iter().sum::<f64>()
        );
        Ok(divisor)
    }

    /// The variances of one class, or the pooled ones.
    pub(crate) fn variances(&self, class: Option<usize>, ddof: f64) -> Result<Vec<f64>> {
        let divisor = self.divisor(class, ddof)?;
        Ok(self.scatter_diagonal(class).into_iter().map(|sum| sum / divisor).collect())
    }

    /// The covariance of one class, or the pooled one.
    pub(crate) fn matrix(&self, class: Option<usize>, ddof: f64) -> Result<Matrix> {
        ensure!(self.structure != Structure::Diagonal, "these moments keep only variances, not covariances");
        ensure!(
            class.is_none() || self.structure == Structure::Full,
            "these moments keep only the pooled covariance"
        );
        let (divisor, stride) = (self.divisor(class, ddof)?, scatter_stride(self.width));
        let mut matrix = Matrix::zeros(self.width, self.width);
        for (j, column) in columns_mut(&mut matrix).enumerate() {
            for scatter in self.scatters(class).1 {
                add_to(&mut column[..=j], &scatter[j * stride..]);
            }
            column[..=j].iter_mut().for_each(|value| *value /= divisor);
        }
        mirror_upper(&mut matrix);
        Ok(matrix)
    }

    pub(crate) fn require_rows(&self) -> Result<()> {
        ensure!(
            !self.classes.is_empty(),
            "X has no rows to fit: it has 0 samples, or each is unlabelled, missing or of weight zero"
        );
        Ok(())
    }

    /// Each column's variance over all rows. It is 0 only for a column that never varies.
    ///
    /// Fails without rows, and on a column whose squares have left float64.
    pub(crate) fn total_variances(&self) -> Result<Vec<f64>> {
        self.require_rows()?;
        let count: f64 = self.counts().iter().sum();
        let shares = self.shares();
        let (deviations, within) = (self.means().deviations(&shares), self.scatter_diagonal(None));
        let (mut totals, mut differs) =
            (Vec::from_iter(within.iter().map(|sum| sum / count)), self.varies.clone());
        for (class, share) in shares.iter().enumerate() {
            for (j, deviation) in column(&deviations, class).iter().enumerate() {
                totals[j] += share * deviation * deviation;
                differs[j] |= *deviation != 0.0;
            }
        }
        let is_lost = |j: usize| {
            let underflows = within[j] < 1e-300 || within[j] / count < SMALLEST_VARIANCE;
            !totals[j].is_finite()
                || (self.varies[j] && underflows)
                || (differs[j] && totals[j] < SMALLEST_VARIANCE)
        };
        let Some(lost) = (0..self.width).find(|&j| is_lost(j)) else { return Ok(totals) };
        Err(Error::Data(vec![
            text!("the spread of "),
            Phrase::Column(Column::at(lost)),
            text!(" is outside 1e-140 to 1e140: rescale it"),
        ]))
    }

    /// The covariance about the class means.
    pub fn covariance(&self, ddof: f64) -> Result<Matrix> {
        self.total_variances()?;
        self.structure.require_memory(self.width, 1, 1.0)?;
        self.matrix(None, ddof)
    }

    /// A constant column correlates 0 with the others.
    pub fn correlation(&self) -> Result<Matrix> {
        let mut matrix = self.covariance(0.0)?;
        let scales = inverse_spreads(matrix.diagonal().as_slice());
        for (j, column) in columns_mut(&mut matrix).enumerate() {
            column
                .iter_mut()
                .zip(&scales)
                .for_each(|(value, scale)| *value = (*value * (scale * scales[j])).clamp(-1.0, 1.0));
            column[j] = 1.0;
        }
        Ok(matrix)
    }
}
