//! The models from which refining starts: RDA's, or a mixture that is fitted to each class alone.
//!
//! k-means gives the start. A few rounds of EM follow, under a prior that keeps the components from collapsing.
//! Every strength of the prior starts from the clusters, because a strong one merges components for good.

use std::sync::Arc;

use crate::estimate::baseline::Baseline;
use crate::estimate::covariance::{Covariance, Covariances};
use crate::estimate::family::{Family, Form};
use crate::estimate::mixture::Guard;
use crate::estimate::regularise::{Estimate, estimate_from};
use crate::estimate::settings::Regularisation;
use crate::estimate::thin::ThinClasses;
use crate::fit::em::{Step, converge};
use crate::fit::gaps::expected::Sharing;
use crate::fit::mda::training::Training;
use crate::fit::mixture::kmeans::KMeans;
use crate::fit::mixture::maximise::{Maximiser, Starved};
use crate::fit::mixture::spacing::Spacing;
use crate::fit::sample::RowSample;
use crate::fit::source::{Round, Source};
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::em::expectation::Assignment;

/// The prior's variances, as a share of the pooled ones. A component is narrower than its class.
const PRIOR_VARIANCE_SHARE: f64 = 0.3;
const KMEANS_ROUNDS: usize = 10;
/// Rows are shared more widely than their posteriors say, so each component learns from its neighbours' rows too.
const FIRST_TEMPERATURE: f64 = 3.0;
/// After so many rounds the temperature falls, so that components can settle on shapes that k-means missed.
pub(crate) const HOT_ROUNDS: usize = 2;
const LATER_TEMPERATURE: f64 = 1.5;
const FEATURES_FOR_FULL_HEAT: f64 = 10.0;
/// Under a prior, a row's share below this makes no difference that the search could see.
const NEGLIGIBLE_SHARE: f64 = 1e-3;

pub(super) struct Recipe<'a> {
    /// The pooled variance of each feature, which is its unit here. It is 0 for one that is ignored.
    variances: Vec<f64>,
    /// What every variance gains, because a rounded value stands for an interval. That of indicators is known.
    pub rounding: Vec<f64>,
    pub known_rounding: &'a [f64],
    dependents: Option<Arc<Dependents>>,
    priors: &'a [f64],
    seed: u64,
}

/// What all the amounts of pooling and shrinkage have in common, for some rows.
pub(super) struct RdaBase<'a> {
    baseline: Baseline<'a>,
    thin: Option<ThinClasses>,
}

/// The k-means of one class, with the moments of each cluster's rows.
pub(super) struct Clusters {
    means: Components,
    moments: Moments,
}

impl<'a> Recipe<'a> {
    pub fn new(
        training: &'a Training,
        known_rounding: &'a [f64],
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let moments = training.moments;
        let counts_copies =
            !training.is_sampled() && moments.classes.iter().all(|class| !class.has_fractional_weights);
        let spacings = Spacing::of_features(&training.sample, counts_copies, context)?;
        let mut recipe = Self {
            variances: Vec::new(),
            rounding: spacings.iter().map(|spacing| spacing.rounding_variance).collect(),
            known_rounding,
            dependents: None,
            priors: &training.priors,
            seed,
        };
        recipe.rounding.iter_mut().zip(known_rounding).for_each(|(found, known)| *found = found.max(*known));
        let baseline = recipe.baseline(moments, context)?;
        (recipe.variances, recipe.dependents) = (baseline.pooled.variances(), baseline.dependents);
        let ignored =
            recipe.rounding.iter_mut().zip(&recipe.variances).filter(|(_, variance)| **variance == 0.0);
        ignored.for_each(|(rounding, _)| *rounding = 0.0);
        Ok(recipe)
    }

    /// Rounding that is not known beforehand is added only once the redundant columns are found. It would hide them.
    fn baseline<'m>(&self, moments: &'m Moments, context: &Context) -> Result<Baseline<'m>> {
        let settings = Regularisation { rounding: self.known_rounding, ..Default::default() };
        let mut baseline = Baseline::new(moments, Family::separate(Form::Full), &settings, context)?;
        let known = self.known_rounding.iter().chain(std::iter::repeat(&0.0));
        baseline
            .add_variances(&Vec::from_iter(self.rounding.iter().zip(known).map(|(all, known)| all - known)));
        Ok(baseline)
    }

    pub fn rda_base<'m>(&self, moments: &'m Moments, context: &Context) -> Result<RdaBase<'m>> {
        let baseline = self.baseline(moments, context)?;
        Ok(RdaBase { thin: baseline.thin_classes(context)?, baseline })
    }

    /// One component for each class. `None` if one is singular.
    pub fn rda(
        &self,
        RdaBase { baseline, thin }: &RdaBase,
        pooling: f64,
        shrinkage: f64,
        context: &Context,
    ) -> Result<Option<Components>> {
        let estimate = baseline.with_amounts((pooling, shrinkage), thin.as_ref(), context)?;
        Ok(estimate.map(|estimate| self.one_for_each_class(baseline.moments, estimate)))
    }

    pub fn qda(&self, moments: &Moments, context: &Context) -> Result<Components> {
        let estimate = estimate_from(self.baseline(moments, context)?, &Regularisation::default(), context)?;
        Ok(self.one_for_each_class(moments, estimate))
    }

    fn one_for_each_class(&self, moments: &Moments, estimate: Estimate) -> Components {
        Components::new(moments.means(), estimate.covariances, self.priors.to_vec())
            .knowing(estimate.dependents)
    }

    fn features_in_use(&self) -> usize {
        self.variances.iter().filter(|&&variance| variance > 0.0).count()
    }

    /// The components for a class of this `size`: `most`, but no fewer rows for each than there are features.
    pub fn component_count(&self, size: f64, most: usize) -> usize {
        ((size + 1e-6) as usize / self.features_in_use()).clamp(1, most)
    }

    /// With few features, tempering merges components, so it is reduced.
    fn temperature(&self, round: usize) -> f64 {
        let full = if round < HOT_ROUNDS { FIRST_TEMPERATURE } else { LATER_TEMPERATURE };
        let share = (self.features_in_use() as f64 / FEATURES_FOR_FULL_HEAT).min(1.0).powi(2);
        1.0 + share * (full - 1.0)
    }

    /// The M-step for moments in which one row weighs `row_weight`.
    pub fn maximiser(&self, strength: f64, row_weight: f64) -> Maximiser {
        let variances = self.variances.iter().map(|variance| PRIOR_VARIANCE_SHARE * variance).collect();
        let guard = Guard::Prior {
            variances,
            rows: row_weight * strength * self.features_in_use() as f64,
            rounding: self.rounding.clone(),
        };
        let starved = Starved::Removed(row_weight * (1.0 - 1e-6));
        Maximiser { family: Family::separate(Form::Full), guard, starved }
    }

    /// Up to `most` clusters: the tightest of so many `runs`. The weights of `rows` count rows.
    pub fn clusters(
        &self,
        rows: &RowSample,
        most: usize,
        runs: usize,
        context: &Context,
    ) -> Result<Clusters> {
        let (metric, count) = (
            &Covariance::diagonal(self.variances.clone()),
            self.component_count(rows.weights.iter().sum(), most),
        );
        let kmeans = KMeans { sample: rows, metric, most_rounds: KMEANS_ROUNDS };
        let means = match count.min(runs) {
            1 => kmeans.run(count, self.seed, context)?,
            _ => kmeans.best_of(runs, count, self.seed, context)?,
        };
        let moments = rows.expect(Round::nearest(&means, Structure::Full), context)?.moments;
        Ok(Clusters { means, moments })
    }

    /// The mixture of one class.
    pub fn mixture(
        &self,
        rows: &RowSample,
        clusters: &Clusters,
        strength: f64,
        rounds: usize,
        context: &Context,
    ) -> Result<Components> {
        let maximiser = self.maximiser(strength, 1.0);
        let start = maximiser.maximise(clusters.moments.clone(), &clusters.means, context)?;
        // One component has all the rows already.
        let rounds = if clusters.means.count() == 1 { 0 } else { rounds };
        let expect = |components: &Components, number| {
            let sharing = Sharing::ByScores(self.assignment(number));
            Ok(rows.expect(Round { components, sharing, structure: Structure::Full }, context)?.moments)
        };
        let maximise = |moments, previous, _| {
            Ok(Step { components: maximiser.maximise(moments, &previous, context)?, has_settled: false })
        };
        Ok(converge(start, rounds, expect, maximise)?.components)
    }

    /// How the round of EM of this `number` shares the rows.
    pub fn assignment(&self, number: usize) -> Assignment {
        Assignment::Soft { negligible: NEGLIGIBLE_SHARE, temperature: self.temperature(number) }
    }

    /// The components whose classes are these `mixtures`.
    pub fn joined(&self, mixtures: &[Components]) -> Components {
        let side_by_side = |part: fn(&Means) -> &Matrix| {
            let values: Vec<f64> =
                mixtures.iter().flat_map(|mixture| part(&mixture.means).as_slice()).copied().collect();
            Matrix::from_vec(mixtures[0].width(), values.len() / mixtures[0].width(), values)
        };
        let means = Means {
            rounded: side_by_side(|means| &means.rounded),
            residual: side_by_side(|means| &means.residual),
        };
        let covariances = Covariances::Separate(
            mixtures.iter().flat_map(|mixture| mixture.covariances.distinct()).cloned().collect(),
        );
        let sizes: Vec<usize> = mixtures.iter().map(|mixture| mixture.count()).collect();
        let shares: Vec<f64> = mixtures.iter().flat_map(|mixture| mixture.weights()).copied().collect();
        let components = Components::new(means, covariances, shares.clone());
        components.in_classes(&sizes, shares, self.priors.to_vec()).knowing(self.dependents.clone())
    }
}
