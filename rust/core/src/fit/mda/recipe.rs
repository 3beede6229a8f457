//! Fitting the mixture of one class.
//!
//! k-means gives the start. A few rounds of EM follow, under a prior that keeps the components from collapsing.
//! Every strength of the prior starts from the clusters, because a strong one merges components for good.

use std::sync::Arc;

use crate::estimate::baseline::Baseline;
use crate::estimate::covariance::{Covariance, Covariances};
use crate::estimate::family::{Family, Form};
use crate::estimate::mixture::Guard;
use crate::estimate::regularise::Applied;
use crate::estimate::settings::Regularisation;
use crate::fit::em::{Step, converge};
use crate::fit::gaps::expected::Sharing;
use crate::fit::mixture::kmeans::KMeans;
use crate::fit::mixture::maximise::{Maximiser, Starved};
use crate::fit::sample::RowSample;
use crate::fit::source::{Round, Source};
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::classifier::Classifier;
use crate::models::classifier::decision::Decision;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::em::expectation::Assignment;

/// The prior's rows for each feature, from the strongest down.
pub(crate) const PRIOR_STRENGTHS: [f64; 5] = [1.0, 0.3, 0.1, 0.02, 0.003];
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

#[derive(Clone)]
pub(crate) struct Recipe {
    /// The pooled variance of each feature, which is its unit here. It is 0 for one that is ignored.
    pub variances: Vec<f64>,
    pub dependents: Option<Arc<Dependents>>,
    pub seed: u64,
    /// The runs of k-means, of which the tightest is the start.
    pub starts: usize,
}

impl Recipe {
    pub fn new(moments: &Moments, seed: u64, context: &Context) -> Result<Self> {
        let baseline =
            Baseline::new(moments, Family::separate(Form::Full), &Regularisation::default(), context)?;
        Ok(Self { variances: baseline.pooled.variances(), dependents: baseline.dependents, seed, starts: 1 })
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
        let guard = Guard::Prior { variances, rows: row_weight * strength * self.features_in_use() as f64 };
        let starved = Starved::Removed(row_weight * (1.0 - 1e-6));
        Maximiser { family: Family::separate(Form::Full), guard, starved }
    }

    /// A mixture of up to `count` components for each of the `strengths`. The weights of `rows` count rows.
    pub fn fit(
        &self,
        rows: &RowSample,
        count: usize,
        strengths: &[f64],
        rounds: usize,
        context: &Context,
    ) -> Result<Vec<Components>> {
        let metric = &Covariance::diagonal(self.variances.clone());
        let kmeans = KMeans { sample: rows, metric, most_rounds: KMEANS_ROUNDS };
        let clusters = kmeans.best_of(if count > 1 { self.starts } else { 1 }, count, self.seed, context)?;
        let moments = rows.expect(Round::nearest(&clusters, Structure::Full), context)?.moments;
        let fit = |&strength: &f64| {
            let maximiser = self.maximiser(strength, 1.0);
            let start = maximiser.maximise(moments.clone(), &clusters, context)?;
            // One component has all the rows already.
            let rounds = if clusters.count() == 1 { 0 } else { rounds };
            let expect = |components: &Components, number| {
                let sharing = Sharing::ByScores(self.assignment(number));
                Ok(rows.expect(Round { components, sharing, structure: Structure::Full }, context)?.moments)
            };
            let maximise = |moments, previous, _| {
                Ok(Step { components: maximiser.maximise(moments, &previous, context)?, has_settled: false })
            };
            Ok(converge(start, rounds, expect, maximise)?.components)
        };
        strengths.iter().map(fit).collect()
    }

    /// How the round of EM of this `number` shares the rows.
    pub fn assignment(&self, number: usize) -> Assignment {
        Assignment::Soft { negligible: NEGLIGIBLE_SHARE, temperature: self.temperature(number) }
    }

    /// The classifier whose classes are these `mixtures`.
    pub fn classifier(
        &self,
        mixtures: &[&Components],
        counts: Vec<f64>,
        decision: &Decision,
    ) -> Result<Classifier> {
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
        let applied = Applied::nothing(&covariances);
        let components = Components::new(means, covariances, shares.clone()).in_classes(
            &sizes,
            shares,
            decision.checked_priors(&counts)?,
        );
        Ok(Classifier::new(
            components.knowing(self.dependents.clone()),
            counts,
            applied,
            decision.costs.clone(),
        ))
    }
}
