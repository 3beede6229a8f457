//! The components from which the rounds of a mixture's fit start.

use crate::estimate::covariance::RawCovariance;
use crate::estimate::mixture::{CovarianceType, Guard};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::models::mixture::fitting::{Fitting, PLAIN_EM};
use crate::models::mixture::kmeans::KMeans;
use crate::models::mixture::source::{Round, RowSource};
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::runtime::random::another_seed;
use crate::score::sinks::expectation::Assignment;

/// A start is the best of so many runs of k-means, judged after so many rounds of EM on the sample.
const KMEANS_RUNS: u64 = 3;
const TRIAL_ROUNDS: usize = 4;
const SAME_DEVIANCE: f64 = 1e-6;
/// EM goes on from the clusters, so they need not have settled.
const MOST_KMEANS_ROUNDS: usize = 10;

impl Fitting<'_> {
    /// `None` if the data has fewer than `count` distinct rows.
    pub(super) fn start(
        &self,
        count: usize,
        seed: u64,
        guard: &mut Option<Guard>,
        context: &Context,
    ) -> Result<Option<Components>> {
        let (given, kind) = (&self.settings.start, self.settings.kind);
        if let (Some(weights), Some(means), Some(precisions)) =
            (&given.weights, &given.means, &given.precisions)
        {
            return Components::from_precisions(means, precisions, weights, kind, context).map(Some);
        }
        // One variance for all features, or one amount added to all, says that they share a unit.
        let shares_a_unit = kind == CovarianceType::Spherical || self.settings.added_variance.is_some();
        let units = if shares_a_unit {
            vec![
                (self.variances.iter().sum::<f64>() / self.variances.len() as f64).max(1e-290);
                self.variances.len()
            ]
        } else {
            self.variances.clone()
        };
        let kmeans = KMeans { sample: &self.sample, variances: &units, most_rounds: MOST_KMEANS_ROUNDS };
        // Given means are the clusters, so that each gets the weight and the covariance of its own rows.
        let clusters = match &given.means {
            Some(means) => kmeans.clusters(means.clone(), context)?,
            None => self.likeliest_clusters(&kmeans, count, seed, context)?,
        };
        if clusters.count() < count {
            return Ok(None);
        }
        let round =
            Round { components: &clusters, assignment: Assignment::Hard, structure: kind.structure() };
        let found = self.maximise(self.source.expect(round, context)?.moments, &clusters, guard, context)?;
        let means = given.means.clone().map_or(found.means, Means::exact);
        let weights = given.weights.clone().unwrap_or(found.weights);
        Ok(Some(match &given.precisions {
            Some(precisions) => {
                Components::from_precisions(&means.rounded, precisions, &weights, kind, context)?
            }
            None => Components::new(means, found.covariances, weights),
        }))
    }

    /// Tight clusters need not lead to a likely mixture, so each run of k-means gets a short trial.
    fn likeliest_clusters(
        &self,
        kmeans: &KMeans,
        count: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Components> {
        let run = |number: u64| kmeans.run(count, another_seed(seed, number), context);
        let mut best = run(0)?;
        if count == 1 || best.count() < count {
            return Ok(best);
        }
        let mut guard = self.settings.added_variance.map(Guard::Added);
        let mut trial = |clusters: &Components| match self.trial_deviance(clusters, &mut guard, context) {
            // A component collapsed. If that happens to every run, the fit itself will say so.
            Err(Error::Invalid(_)) => Ok(f64::INFINITY),
            outcome => outcome,
        };
        let mut least = trial(&best)?;
        for number in 1..KMEANS_RUNS {
            let clusters = run(number)?;
            let deviance = trial(&clusters)?;
            // Runs that find the same clusters differ by rounding, which must not decide their order.
            if clusters.count() == count && deviance < least - SAME_DEVIANCE {
                (least, best) = (deviance, clusters);
            }
        }
        Ok(best)
    }

    /// The sample's mean deviance after a few rounds from `clusters`.
    fn trial_deviance(
        &self,
        clusters: &Components,
        guard: &mut Option<Guard>,
        context: &Context,
    ) -> Result<f64> {
        let structure = self.settings.kind.structure();
        let mut found = self
            .sample
            .expect(Round { components: clusters, assignment: Assignment::Hard, structure }, context)?;
        for _ in 0..TRIAL_ROUNDS {
            let components = &self.maximise(found.moments, clusters, guard, context)?;
            found = self.sample.expect(Round { components, assignment: PLAIN_EM, structure }, context)?;
        }
        Ok(found.deviance / self.weight)
    }
}

impl Components {
    fn from_precisions(
        means: &Matrix,
        precisions: &[RawCovariance],
        weights: &[f64],
        kind: CovarianceType,
        context: &Context,
    ) -> Result<Self> {
        let invert = |precision: &RawCovariance| {
            let width = precision.width();
            let factored = precision.clone().factor(Tolerance::USUAL, context)?;
            match factored.filter(|factored| factored.features_in_use().len() == width) {
                Some(factored) => factored.inverse(context),
                None => Err(Error::Invalid("precisions_init must be positive definite".into())),
            }
        };
        let covariances = precisions.iter().map(invert).collect::<Result<_>>()?;
        let (means, is_tied) = (Means::exact(means.clone()), kind == CovarianceType::Tied);
        Self::from_parameters(means, covariances, is_tied, weights.to_vec(), Tolerance::STORED, context)
    }
}
