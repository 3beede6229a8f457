//! A weighted set of Gaussians, which every density model is a view of.
//!
//! A `Gaussian` is one component. A mixture is several. A classifier has one or several for each class. Component k
//! scores a row with the discriminant g = D² + ln|Σ| − 2 ln w, where D is the Mahalanobis distance.

mod dependents;
pub mod filling;
mod float32;
pub mod gaps;
mod plans;
mod scores;

use std::ops::Range;
use std::sync::Arc;

use crate::estimate::covariance::{Covariance, Covariances, RawCovariance};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::dependents::Dependents;
use crate::linalg::map::Map;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::linalg::projection::Columns;
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::limits::require_memory;
use crate::score::float32::pruning::PruningPlan;
use crate::score::float32::screen::Screen;
use crate::score::plan::Plan;

pub struct Components {
    pub(crate) means: Means,
    pub(crate) covariances: Covariances,
    /// They sum to 1.
    pub(crate) weights: Vec<f64>,
    /// Unless each component is a class of its own.
    pub(crate) membership: Option<Membership>,
    /// The ignored features that follow from those in use.
    pub(crate) dependents: Option<Arc<Dependents>>,
    compiled: Compiled,
}

/// How components make up classes. A component's weight is its class's prior times its share.
#[derive(Clone)]
pub(crate) struct Membership {
    /// The components of each class.
    pub members: Vec<Range<usize>>,
    pub priors: Vec<f64>,
    /// Each component's share of its class.
    pub shares: Vec<f64>,
}

/// What is made from the components when a call first needs it.
#[derive(Default)]
struct Compiled {
    overview: Cached<Overview>,
    distances: Cached<Plan>,
    linear: Cached<Option<Linear>>,
    linear_decisions: Cached<Plan>,
    screen: Cached<Option<Screen>>,
    precisions: Cached<Option<Vec<Matrix>>>,
    whitening_columns: Cached<Vec<Columns>>,
    separation: Cached<f64>,
    pruning: Cached<Option<PruningPlan>>,
    with_dependents: Cached<Box<Components>>,
    unmerged: Cached<Box<Components>>,
}

/// What the components come to together.
pub(crate) struct Overview {
    /// A point among the means.
    centre: Vec<f64>,
    /// ln|Σ| − 2 ln w for each component.
    constants: Vec<f64>,
    /// Each column's spread over all components; 0 if it is ignored.
    spreads: Vec<f64>,
    pub features_in_use: usize,
    /// Columns in use whose spread float16 cannot resolve.
    too_fine_for_half: Vec<usize>,
}

/// Under a shared covariance: the discriminants less the squared distance from the centre, which all share.
pub(crate) struct Linear {
    map: Map,
    bias: Vec<f64>,
    plan: Plan,
    /// The part of each bias that comes from the weight.
    penalties: Vec<f64>,
    from_centre: Cached<Plan>,
}

impl Components {
    pub(crate) fn new(means: Means, covariances: Covariances, weights: Vec<f64>) -> Self {
        Self {
            means,
            covariances,
            weights,
            membership: None,
            dependents: None,
            compiled: Compiled::default(),
        }
    }

    /// Components from numbers that the caller or a file gives. There is one covariance if it `is_shared`.
    pub(crate) fn from_parameters(
        means: Means,
        covariances: Vec<RawCovariance>,
        is_shared: bool,
        weights: Vec<f64>,
        tolerance: Tolerance,
        context: &Context,
    ) -> Result<Self> {
        let (width, count) = means.rounded.shape();
        let expected = if is_shared { 1 } else { count };
        ensure!(width > 0 && count > 0, "there must be at least one mean, of at least one feature");
        ensure!(means.rounded.iter().all(|mean| mean.is_finite()), "a mean has NaN or infinity");
        ensure!(covariances.len() == expected, "got {} covariances for {count} means", covariances.len());
        let refuse = |class, problem: &str| match expected {
            1 => Error::Invalid(format!("the covariance {problem}")),
            _ => Error::Class { class, problem: format!("has a covariance that {problem}") },
        };
        let factor = |(number, raw): (usize, RawCovariance), context: &Context| {
            ensure!(
                raw.width() == width,
                "a covariance has {} features, but the mean has {width}",
                raw.width()
            );
            let problem = match &raw {
                RawCovariance::Matrix(matrix) if has_correlation_beyond_one(matrix) => {
                    "has a correlation beyond ±1, so it is not positive definite: no entry (i, j) can exceed σᵢσⱼ"
                }
                _ => "is singular or not positive definite",
            };
            raw.factor(tolerance, context)?.ok_or_else(|| refuse(number, problem))
        };
        let numbers: usize = covariances.iter().map(|raw| raw.values().len()).sum();
        require_memory(
            (numbers + 2 * numbers.min(context.threads_for(f64::MAX) * width * width)) as f64,
            || "this model".into(),
        )?;
        let cycles = (expected * width * width) as f64 * width as f64 / 16.0;
        let covariances = context.map(cycles, covariances.into_iter().enumerate(), factor)?;
        let in_use: Vec<Vec<usize>> = covariances.iter().map(Covariance::features_in_use).collect();
        let widest =
            in_use.iter().max_by_key(|features| features.len()).filter(|features| !features.is_empty());
        if let Some(number) = in_use.iter().position(|features| Some(features) != widest) {
            return Err(refuse(number, "is singular: a feature in use has no variance"));
        }
        Ok(Self::new(means, Covariances::new(covariances, is_shared), weights))
    }

    pub fn width(&self) -> usize {
        self.means.rounded.nrows()
    }

    pub fn count(&self) -> usize {
        self.weights.len()
    }

    pub fn class_count(&self) -> usize {
        self.priors().len()
    }

    /// The weight of each class.
    pub fn priors(&self) -> &[f64] {
        self.membership.as_ref().map_or(&self.weights, |membership| &membership.priors)
    }

    /// The components of one class.
    pub fn members(&self, class: usize) -> Range<usize> {
        self.membership.as_ref().map_or(class..class + 1, |membership| membership.members[class].clone())
    }

    /// The mean of each class, in a column.
    pub fn class_means(&self) -> Result<Matrix> {
        require_memory(self.means().len() as f64, || "the means".into())?;
        let Some(Membership { members, shares, .. }) = &self.membership else {
            return Ok(self.means().clone());
        };
        let mean = |j: usize, class: usize| {
            members[class].clone().map(|own| shares[own] * self.means()[(j, own)]).sum()
        };
        Ok(Matrix::from_fn(self.width(), members.len(), mean))
    }

    /// Fails unless so many `copies` of the means and the covariances fit in memory.
    pub(crate) fn require_memory(&self, copies: f64) -> Result<()> {
        let numbers = 2 * self.means().len() + self.covariances.numbers();
        require_memory(copies * numbers as f64, || "this model".into())
    }

    /// The same components as classes of these `sizes`. `shares` are their weights within their classes.
    pub(crate) fn in_classes(self, sizes: &[usize], shares: Vec<f64>, priors: Vec<f64>) -> Self {
        let (mut members, mut weights) = (Vec::new(), Vec::new());
        for (size, prior) in sizes.iter().zip(&priors) {
            let own = weights.len()..weights.len() + size;
            weights.extend(shares[own.clone()].iter().map(|share| prior * share));
            members.push(own);
        }
        let membership = Some(Membership { members, priors, shares });
        Self { membership, ..Self::new(self.means, self.covariances, weights) }
    }

    /// One mean in each column.
    pub fn means(&self) -> &Matrix {
        &self.means.rounded
    }

    pub fn covariances(&self) -> &Covariances {
        &self.covariances
    }

    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn ignored_features(&self) -> Vec<usize> {
        let variances = self.covariances.of(0).variances();
        (0..variances.len()).filter(|&j| variances[j] == 0.0).collect()
    }

    /// Some of the components, with these `weights`.
    pub(crate) fn select(&self, chosen: &[usize], weights: Vec<f64>) -> Self {
        let covariances = match &self.covariances {
            Covariances::Shared(covariance) if chosen.len() > 1 => Covariances::Shared(covariance.clone()),
            all => Covariances::Separate(chosen.iter().map(|&number| all.of(number).clone()).collect()),
        };
        Self::new(self.means.select(chosen), covariances, weights).knowing(self.dependents.clone())
    }

    /// The same components, each as a class of its own.
    pub(crate) fn unmerged(&self) -> &Self {
        let make = || Box::new(self.select(&Vec::from_iter(0..self.count()), self.weights.clone()));
        if self.membership.is_some() { self.compiled.unmerged.get(make) } else { self }
    }

    /// The components of one class, weighted by their shares of it.
    pub(crate) fn mixture_of(&self, class: usize) -> Self {
        let members = self.members(class);
        let shares = self.membership.as_ref().map_or(vec![1.0], |all| all.shares[members.clone()].to_vec());
        self.select(&Vec::from_iter(members), shares)
    }

    /// The components of some `features` alone, in that order, about these `means`. `None` if one is singular.
    pub(crate) fn marginals(
        &self,
        means: &Means,
        features: &[usize],
        context: &Context,
    ) -> Result<Option<Self>> {
        let (all, size) = (self.covariances.distinct(), features.len() as f64);
        self.covariances.family().structure().require_memory(features.len(), all.len(), 3.0)?;
        let marginal = |covariance: &Covariance, context: &Context| {
            covariance.marginal(features).factor(Tolerance::STORED, context)
        };
        let cycles = all.len() as f64 * size * size * (size / 16.0 + 12.0);
        let covariances: Option<Vec<_>> = context.map(cycles, all.iter(), marginal)?.into_iter().collect();
        let is_shared = self.covariances.shared().is_some();
        Ok(covariances.map(|all| {
            Self::new(means.of_features(features), Covariances::new(all, is_shared), self.weights.clone())
        }))
    }

    /// The weighted mean m of the components, and each one's mean less m.
    pub(crate) fn about_average(&self) -> (Means, Matrix) {
        let deviations = self.means.deviations(&self.weights);
        let rounded =
            Matrix::from_fn(self.width(), 1, |j, _| self.means.rounded[(j, 0)] - deviations[(j, 0)]);
        let residual = self.means.select(&[0]).relative_to(rounded.as_slice()) - deviations.columns(0, 1);
        (Means { rounded, residual }, deviations)
    }
}

fn has_correlation_beyond_one(matrix: &Matrix) -> bool {
    let spreads = matrix.diagonal().map(f64::sqrt);
    (0..matrix.ncols()).any(|j| (0..j).any(|i| matrix[(i, j)].abs() > 1.000001 * spreads[i] * spreads[j]))
}
