//! Gaussian classifiers. Class k scores g = D² + ln|Σ| − 2 ln P, and the smallest wins.

pub mod classify;
pub mod compiled;
pub mod inspect;
pub mod leave_one_out;
pub mod predict;
pub mod scores;
pub mod validation;

use crate::estimate::covariance::{Covariance, Family};
use crate::estimate::regularise::{Estimate, Regularisation, estimate};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::classifier::compiled::Compiled;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::limits::MAX_MAGNITUDE;

/// How the answer is chosen, apart from the densities.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// `None` for the class frequencies.
    pub priors: Option<Vec<f64>>,
    /// Entry (i, j) is the cost of answering j when the truth is i.
    pub costs: Option<Matrix>,
}

pub struct Classifier {
    pub(crate) family: Family,
    pub(crate) means: Means,
    pub(crate) estimate: Estimate,
    pub(crate) counts: Vec<f64>,
    pub(crate) priors: Vec<f64>,
    pub(crate) costs: Option<Matrix>,
    pub(crate) compiled: Compiled,
}

impl Classifier {
    pub fn fit(
        family: Family,
        moments: &Moments,
        regularisation: &Regularisation,
        decision: &Decision,
        context: &Context,
    ) -> Result<Self> {
        ensure!(moments.class_count() != 1, "y has only one class; a classifier needs at least two");
        let estimate = estimate(moments, family, regularisation, context)?;
        Self::new(family, moments.means(), estimate, moments.counts(), decision)
    }

    /// A model without data. `covariances` are symmetric matrices, or columns of variances.
    pub fn from_parameters(
        family: Family,
        means: Means,
        covariances: Vec<Matrix>,
        decision: &Decision,
        context: &Context,
    ) -> Result<Self> {
        Self::from_values(family, means, covariances, decision, Tolerance::USUAL, context)
    }

    pub(crate) fn from_values(
        family: Family,
        means: Means,
        covariances: Vec<Matrix>,
        decision: &Decision,
        tolerance: Tolerance,
        context: &Context,
    ) -> Result<Self> {
        let (width, class_count) = means.rounded.shape();
        let expected = if family.is_shared() { 1 } else { class_count };
        ensure!(width > 0 && class_count > 0, "there must be at least one mean, of at least one feature");
        ensure!(means.rounded.iter().all(|mean| mean.is_finite()), "a mean has NaN or infinity");
        ensure!(
            covariances.len() == expected,
            "got {} covariances for {class_count} means",
            covariances.len()
        );
        let refuse = |class, problem: &str| match expected {
            1 => Error::Invalid(format!("the covariance {problem}")),
            _ => Error::Class { class, problem: format!("has a covariance that {problem}") },
        };
        let cycles = (expected * width * width) as f64 * width as f64 / 16.0;
        let covariances =
            context.map(cycles, covariances.into_iter().enumerate(), |(class, values), context| {
                ensure!(
                    values.nrows() == width,
                    "a covariance has {} features, but the mean has {width}",
                    values.nrows()
                );
                let covariance = Covariance::from_values(values, family.is_diagonal(), tolerance, context)?;
                covariance.ok_or_else(|| refuse(class, "is singular or not positive definite"))
            })?;
        let in_use: Vec<Vec<usize>> = covariances.iter().map(Covariance::features_in_use).collect();
        let widest =
            in_use.iter().max_by_key(|features| features.len()).filter(|features| !features.is_empty());
        if let Some(class) = in_use.iter().position(|features| Some(features) != widest) {
            return Err(refuse(class, "is singular: a feature in use has no variance"));
        }
        Self::new(family, means, Estimate::plain(covariances), vec![0.0; class_count], decision)
    }

    pub(crate) fn new(
        family: Family,
        means: Means,
        estimate: Estimate,
        counts: Vec<f64>,
        decision: &Decision,
    ) -> Result<Self> {
        let priors = decision.checked_priors(&counts)?;
        Ok(Self {
            family,
            means,
            estimate,
            counts,
            priors,
            costs: decision.costs.clone(),
            compiled: Compiled::default(),
        })
    }

    pub fn family(&self) -> Family {
        self.family
    }

    pub fn width(&self) -> usize {
        self.means.rounded.nrows()
    }

    pub fn class_count(&self) -> usize {
        self.priors.len()
    }

    /// One mean in each column.
    pub fn means(&self) -> &Matrix {
        &self.means.rounded
    }

    pub(crate) fn precise_means(&self) -> &Means {
        &self.means
    }

    /// One for each class, or one for all.
    pub fn covariances(&self) -> &[Covariance] {
        &self.estimate.covariances
    }

    pub fn counts(&self) -> &[f64] {
        &self.counts
    }

    pub fn priors(&self) -> &[f64] {
        &self.priors
    }

    pub fn pooling(&self) -> &[f64] {
        &self.estimate.pooling
    }

    pub fn shrinkage(&self) -> f64 {
        self.estimate.shrinkage
    }

    /// Whether a column that is constant inside each class was given a variance.
    pub fn has_ridge(&self) -> bool {
        self.estimate.has_ridge
    }

    pub fn ignored_features(&self) -> Vec<usize> {
        let variances = self.covariance(0).variances();
        (0..variances.len()).filter(|&j| variances[j] == 0.0).collect()
    }

    fn covariance(&self, class: usize) -> &Covariance {
        &self.estimate.covariances[if self.family.is_shared() { 0 } else { class }]
    }
}

impl Decision {
    /// The priors for classes of these `counts`, once they and the costs are known to be sound.
    fn checked_priors(&self, counts: &[f64]) -> Result<Vec<f64>> {
        let class_count = counts.len();
        if let Some(costs) = &self.costs {
            let (rows, columns) = costs.shape();
            ensure!(
                (rows, columns) == (class_count, class_count),
                "costs is {rows} × {columns}, but there are {class_count} classes"
            );
            ensure!(costs.iter().all(|cost| cost.abs() <= MAX_MAGNITUDE), "costs must be finite");
        }
        let Some(priors) = &self.priors else {
            let total: f64 = counts.iter().sum();
            return Ok(counts
                .iter()
                .map(|count| if total > 0.0 { count / total } else { 1.0 / class_count as f64 })
                .collect());
        };
        ensure!(
            priors.len() == class_count,
            "priors has {} values, but there are {class_count} classes",
            priors.len()
        );
        ensure!(priors.iter().all(|&prior| prior >= 0.0), "priors must not be negative or NaN");
        let total: f64 = priors.iter().sum();
        ensure!((total - 1.0).abs() <= 1e-6, "priors must sum to 1, not {total}");
        Ok(priors
            .iter()
            .map(|&prior| if (total - 1.0).abs() > 1e-9 { prior / total } else { prior })
            .collect())
    }
}
