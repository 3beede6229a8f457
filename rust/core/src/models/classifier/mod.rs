//! Gaussian classifiers: components for each class, and a way to choose among them.

pub mod answers;
pub mod decision;
mod inspect;
mod leave_one_out;

use std::sync::Arc;

use crate::estimate::covariance::RawCovariance;
use crate::estimate::family::Family;
use crate::estimate::regularise::{Applied, Estimate, estimate};
use crate::estimate::settings::Regularisation;
use crate::linalg::cholesky::Tolerance;
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::classifier::decision::Decision;
use crate::models::components::Components;
use crate::moments::sums::Moments;
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::calibration::Calibration;
use crate::score::decide::risks::Risks;

pub struct Classifier {
    pub(crate) components: Arc<Components>,
    /// Each class's sum of training weights, or 0 without data.
    pub(crate) counts: Vec<f64>,
    pub(crate) applied: Applied,
    pub(crate) costs: Option<Matrix>,
    calibration: Calibration,
    risks: Cached<Option<Risks>>,
}

impl Classifier {
    pub(crate) fn new(
        components: impl Into<Arc<Components>>,
        counts: Vec<f64>,
        applied: Applied,
        costs: Option<Matrix>,
    ) -> Self {
        Self {
            components: components.into(),
            counts,
            applied,
            costs,
            calibration: Calibration::NONE,
            risks: Cached::default(),
        }
    }

    /// The same model with another calibration.
    pub fn with_calibration(&self, calibration: Calibration) -> Result<Self> {
        calibration.check(self.class_count())?;
        Ok(Self {
            components: self.components.clone(),
            counts: self.counts.clone(),
            applied: self.applied.clone(),
            costs: self.costs.clone(),
            calibration,
            risks: Cached::default(),
        })
    }

    pub fn calibration(&self) -> &Calibration {
        &self.calibration
    }

    pub(crate) fn fit(
        family: Family,
        moments: &Moments,
        regularisation: &Regularisation,
        decision: &Decision,
        context: &Context,
    ) -> Result<Self> {
        require_two_classes(moments.class_count())?;
        Self::of_estimate(moments, estimate(moments, family, regularisation, context)?, decision)
    }

    pub(crate) fn of_estimate(moments: &Moments, estimate: Estimate, decision: &Decision) -> Result<Self> {
        let counts = moments.counts();
        let components =
            Components::new(moments.means(), estimate.covariances, decision.checked_priors(&counts)?)
                .knowing(estimate.dependents);
        Ok(Self::new(components, counts, estimate.applied, decision.costs.clone()))
    }

    /// A model without data. `covariances` are symmetric.
    pub fn from_parameters(
        family: Family,
        means: Means,
        covariances: Vec<RawCovariance>,
        decision: &Decision,
        context: &Context,
    ) -> Result<Self> {
        let priors = decision.checked_priors(&vec![0.0; means.rounded.ncols()])?;
        let components = Components::from_parameters(
            means,
            covariances,
            family.is_shared,
            priors,
            Tolerance::USUAL,
            context,
        )?;
        Ok(Self::without_data(components, decision.costs.clone()))
    }

    pub(crate) fn without_data(components: Components, costs: Option<Matrix>) -> Self {
        let (counts, applied) =
            (vec![0.0; components.class_count()], Applied::nothing(&components.covariances));
        Self::new(components, counts, applied, costs)
    }

    pub fn components(&self) -> &Components {
        &self.components
    }

    pub fn class_count(&self) -> usize {
        self.counts.len()
    }

    pub fn counts(&self) -> &[f64] {
        &self.counts
    }

    pub fn applied(&self) -> &Applied {
        &self.applied
    }

    fn risks(&self) -> Option<&Risks> {
        let make = |costs: &Matrix| {
            let bar_if_never = |&prior: &f64| if prior > 0.0 { 0.0 } else { f64::INFINITY };
            let barred: Vec<f64> = self.components.priors().iter().map(bar_if_never).collect();
            Risks::new(&Map { shape: Shape::Dense, matrix: costs.clone() }, &barred)
        };
        self.risks.get(|| self.costs.as_ref().map(make)).as_ref()
    }
}

pub(crate) fn require_two_classes(class_count: usize) -> Result<()> {
    ensure!(class_count != 1, "y has only one class; a classifier needs at least two");
    Ok(())
}
