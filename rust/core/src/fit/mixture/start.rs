//! The components from which the rounds of a mixture's fit start.

use crate::estimate::covariance::{Covariance, RawCovariance};
use crate::estimate::family::{Family, Form};
use crate::estimate::regularise::model_copies;
use crate::fit::em::{Step, converge};
use crate::fit::mixture::kmeans::{KMeans, clusters_at};
use crate::fit::mixture::problem::{Problem, SAMPLED_ROWS_PER_COMPONENT};
use crate::fit::mixture::stage::Stage;
use crate::fit::sample::RowSample;
use crate::linalg::cholesky::Tolerance;
use crate::linalg::matrix::Matrix;
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::runtime::random::another_seed;

/// A start is the best of some runs of k-means, so many of each kind, judged after some rounds of EM.
const RUNS_OF_A_KIND: usize = 3;
/// The fewer the values, the more of those rounds a run gets, until they gain less than so much.
const TRIAL_ROUNDS: (usize, usize) = (4, 100);
const LEAST_TRIAL_GAIN: f64 = 1e-4;
const MOST_STRETCHED_SHARE: f64 = 0.1;
const SAME_LOG_LIKELIHOOD: f64 = 1e-6;
/// The runs need fewer values of the data than the rounds do.
const TRIAL_VALUES: usize = 1 << 17;
/// EM goes on from the clusters, so they need not have settled.
const MOST_KMEANS_ROUNDS: usize = 10;

impl Problem<'_> {
    /// `None` if the data has fewer than `count` distinct rows.
    pub(super) fn start(
        &self,
        stage: &Stage,
        count: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Option<Components>> {
        let (given, family) = (&self.settings.start, self.settings.family);
        if let (Some(weights), Some(means), Some(precisions)) =
            (&given.weights, &given.means, &given.precisions)
        {
            return Components::from_precisions(means, precisions, weights, family, context).map(Some);
        }
        // Given means are the clusters, so that each gets the weight and the covariance of its own rows.
        let clusters = match &given.means {
            Some(means) => clusters_at(means.clone(), &self.plain_metric()),
            None => self.likeliest_clusters(count, seed, context)?,
        };
        if clusters.count() < count {
            return Ok(None);
        }
        let found = stage.maximiser.maximise(stage.assign(&clusters, context)?, &clusters, context)?;
        let means = given.means.clone().map_or(found.means, Means::exact);
        let weights = given.weights.clone().unwrap_or(found.weights);
        Ok(Some(match &given.precisions {
            Some(precisions) => {
                Components::from_precisions(&means.rounded, precisions, &weights, family, context)?
            }
            None => Components::new(means, found.covariances, weights),
        }))
    }

    /// Standardises the features, unless one variance for all, or one amount added to all, says that they share a unit.
    fn plain_metric(&self) -> Covariance {
        if self.settings.family.form != Form::Spherical && self.settings.added_variance.is_none() {
            return Covariance::diagonal(self.variances.clone());
        }
        let mean = self.variances.iter().sum::<f64>() / self.variances.len() as f64;
        Covariance::diagonal(vec![mean.max(1e-290); self.variances.len()])
    }

    /// For each run, the covariance under which it measures distances. Each kind finds clusters that the others miss.
    fn metrics(&self, trials: &Stage, context: &Context) -> Result<Vec<Covariance>> {
        let mut metrics = vec![self.plain_metric(); RUNS_OF_A_KIND];
        // Standardising shrinks just the features that hold the clusters, or a wild value. These runs stretch them.
        if self.settings.family.form != Form::Spherical
            && self.variances.iter().any(|&variance| variance > 0.0)
        {
            metrics.extend((0..RUNS_OF_A_KIND).map(|stretch| self.local_metric(stretch as i32)));
        }
        // Whitening finds long clouds that lie side by side.
        if self.settings.family.structure() != Structure::Diagonal && self.variances.len() > 1 {
            let one = clusters_at(
                Matrix::from_vec(self.variances.len(), 1, self.sample.row_without_gaps(0)),
                &metrics[0],
            );
            let whole = trials.maximiser.try_maximise(trials.assign(&one, context)?, &one, context)?;
            whole.inspect(|whole| {
                metrics.resize(metrics.len() + RUNS_OF_A_KIND, whole.covariances.of(0).clone())
            });
        }
        Ok(metrics)
    }

    /// The local variances, each lowered `stretch` times by its share of the total one.
    fn local_metric(&self, stretch: i32) -> Covariance {
        let stretched =
            |(&local, &total): (&f64, &f64)| local * (local / total).max(MOST_STRETCHED_SHARE).powi(stretch);
        Covariance::diagonal(self.local_variances.iter().zip(&self.variances).map(stretched).collect())
    }

    /// A mixture of up to `count` components from one run of k-means, which is far cheaper than a fit.
    pub(super) fn rough_fit(&self, count: usize, context: &Context) -> Result<Option<Components>> {
        let stage = self.on_sample(&self.sample);
        let metric = &if self.settings.family.form == Form::Spherical {
            self.plain_metric()
        } else {
            self.local_metric(0)
        };
        let kmeans = KMeans { sample: &self.sample, metric, most_rounds: MOST_KMEANS_ROUNDS };
        let clusters = kmeans.run(count, self.settings.seed, context)?;
        stage.maximiser.try_maximise(stage.assign(&clusters, context)?, &clusters, context)
    }

    fn likeliest_clusters(&self, count: usize, seed: u64, context: &Context) -> Result<Components> {
        let rows = (TRIAL_VALUES / self.variances.len()).max(SAMPLED_ROWS_PER_COMPONENT * count);
        if rows < self.sample.height() {
            let clusters = self.likeliest_in(
                &self.sample.thinned(rows, &self.local_variances, seed),
                count,
                seed,
                context,
            )?;
            // Thinning may have lost some distinct rows.
            if clusters.count() == count {
                return Ok(clusters);
            }
        }
        self.likeliest_in(&self.sample, count, seed, context)
    }

    /// Tight clusters need not lead to a likely mixture, so each run of k-means gets a short trial.
    fn likeliest_in(
        &self,
        sample: &RowSample,
        count: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Components> {
        let trials = self.on_sample(sample);
        let metrics = if count > 1 { self.metrics(&trials, context)? } else { vec![self.plain_metric()] };
        let rounds =
            (TRIAL_ROUNDS.0 * TRIAL_VALUES / sample.values.len()).clamp(TRIAL_ROUNDS.0, TRIAL_ROUNDS.1);
        let run = |number: usize, context: &Context| {
            let kmeans = KMeans { sample, metric: &metrics[number], most_rounds: MOST_KMEANS_ROUNDS };
            let clusters = kmeans.run(count, another_seed(seed, number as u64), context)?;
            let is_tried = count > 1 && clusters.count() == count;
            Ok((
                if is_tried { trials.try_out(&clusters, rounds, context)? } else { f64::NEG_INFINITY },
                clusters,
            ))
        };
        let run_count = metrics.len();
        let copies = 2.0 * model_copies(count) * context.threads_for(f64::MAX).min(run_count) as f64;
        self.settings.family.structure().require_memory(sample.width(), count, copies)?;
        let mut runs = context.map(200.0 * (sample.values.len() * count) as f64, 0..run_count, run)?;
        // Runs that find the same clusters differ by rounding, which must not decide their order.
        let better = |best: usize, other: usize| {
            if runs[other].0 > runs[best].0 + SAME_LOG_LIKELIHOOD { other } else { best }
        };
        Ok(runs.swap_remove((1..run_count).fold(0, better)).1)
    }
}

impl Stage<'_> {
    /// The mean log-likelihood after up to so many `rounds` from `clusters`.
    ///
    /// It is −∞ if a component collapses. If that happens in every run, the fit itself will say so.
    fn try_out(&self, clusters: &Components, rounds: usize, context: &Context) -> Result<f64> {
        let mut last = f64::NEG_INFINITY;
        let Some(start) = self.maximiser.try_maximise(self.assign(clusters, context)?, clusters, context)?
        else {
            return Ok(last);
        };
        let maximise = |(moments, log_likelihood): (Moments, f64), previous, number| {
            let gain = log_likelihood - std::mem::replace(&mut last, log_likelihood);
            // Only the likelihood is wanted, so the last round needs no new components.
            if gain >= LEAST_TRIAL_GAIN && number + 1 < rounds {
                match self.maximiser.try_maximise(moments, clusters, context)? {
                    Some(components) => return Ok(Step { components, has_settled: false }),
                    None => last = f64::NEG_INFINITY,
                }
            }
            Ok(Step { components: previous, has_settled: true })
        };
        converge(start, rounds, |components, _| self.expect(components, context), maximise)?;
        Ok(last)
    }
}

impl Components {
    fn from_precisions(
        means: &Matrix,
        precisions: &[RawCovariance],
        weights: &[f64],
        family: Family,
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
        let (means, is_tied) = (Means::exact(means.clone()), family.is_shared);
        Self::from_parameters(means, covariances, is_tied, weights.to_vec(), Tolerance::STORED, context)
    }
}
