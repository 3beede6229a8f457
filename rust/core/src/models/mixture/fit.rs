//! Fitting one mixture to unlabelled rows: its rounds, and the choice among its starts and sizes.

use std::cell::Cell;

use crate::estimate::mixture::{CovarianceType, Guard};
use crate::estimate::regularise::model_copies;
use crate::estimate::rules::Rules;
use crate::models::classifier::Classifier;
use crate::models::components::Components;
use crate::models::mixture::maximise::{Maximiser, Starved};
use crate::models::mixture::sample::{Draw, RowSample};
use crate::models::mixture::source::{NEGLIGIBLE_SHARE, Round, SampledSource};
use crate::models::mixture::start::GivenStart;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::limits::require_memory;
use crate::runtime::random::another_seed;
use crate::score::sinks::expectation::{Assignment, Expectation};

pub(super) const PLAIN_EM: Assignment = Assignment::Soft { negligible: NEGLIGIBLE_SHARE, temperature: 1.0 };
/// The default floor under a feature's variance, as a share of its variance within the first clusters.
const FLOOR_SHARE: f64 = 1e-6;
/// Clusters with less than this share of a feature's variance within them are taken to be flat in it.
const FLAT_SHARE: f64 = 1e-20;
const MOST_AUTOMATIC_COMPONENTS: usize = 16;
/// k-means runs on about so many values of the data, but on no fewer rows than this for each component.
const SAMPLED_VALUES: usize = 1 << 19;
const SAMPLED_ROWS_PER_COMPONENT: usize = 200;

pub struct MixtureSettings {
    /// `None` for the count of lowest BIC.
    pub count: Option<usize>,
    pub kind: CovarianceType,
    /// A fit ends when a round changes the mean log-likelihood by less.
    pub tolerance: f64,
    /// What is added to every variance. `None` for a floor that depends on no unit.
    pub added_variance: Option<f64>,
    pub most_rounds: usize,
    pub starts: usize,
    pub seed: u64,
    pub start: GivenStart,
}

pub struct FittedMixture {
    /// Its classes are the components.
    pub model: Classifier,
    /// The mean log-likelihood that each round began with.
    pub history: Vec<f64>,
    pub has_converged: bool,
}

/// Gets the rounds done, out of [`MixtureSettings::most_rounds_in_all`]. A fit that ends early skips the rest.
pub type Report<'a> = dyn Fn(usize) -> Result<()> + 'a;

/// What all the fits to one set of rows share.
pub(super) struct Fitting<'a> {
    pub settings: &'a MixtureSettings,
    pub source: &'a dyn SampledSource,
    /// The sum of the rows' weights.
    pub weight: f64,
    /// Each feature's variance over all rows, or 0 if it holds no information.
    pub variances: Vec<f64>,
    pub sample: RowSample,
    report: &'a Report<'a>,
    /// The starts that have run their course.
    starts_done: Cell<usize>,
}

impl MixtureSettings {
    fn start_count(&self) -> usize {
        if self.start.is_whole() { 1 } else { self.starts }
    }

    pub fn most_rounds_in_all(&self) -> usize {
        let sizes = if self.count.is_some() { 1 } else { MOST_AUTOMATIC_COMPONENTS };
        self.most_rounds.saturating_mul(self.start_count()).saturating_mul(sizes)
    }

    /// `totals` are the moments of all the rows of `source`, as one class.
    pub fn fit(
        &self,
        source: &dyn SampledSource,
        totals: &Moments,
        report: &Report,
        context: &Context,
    ) -> Result<FittedMixture> {
        let fitting = Fitting::new(self, source, totals, report, context)?;
        if let Some(count) = self.count {
            let too_many =
                || Error::Invalid(format!("n_components is {count}, but X has fewer distinct rows"));
            return fitting.best_of_starts(count, context)?.ok_or_else(too_many);
        }
        // Weights that sum to less than the rows, as shares do, say nothing about the amount of data.
        let rows = fitting.weight.max(totals.row_counts()[0] as f64);
        let mut best: Option<(f64, FittedMixture)> = None;
        for count in 1..=MOST_AUTOMATIC_COMPONENTS {
            let Some(fitted) = fitting.best_of_starts(count, context)? else { break };
            let components = &fitted.model.components;
            // No share is above 1, so this pass only sums the likelihood.
            let round = Round {
                components,
                assignment: Assignment::Soft { negligible: 1.0, temperature: 1.0 },
                structure: Structure::Diagonal,
            };
            let d = components.overview().features_in_use;
            let mean_deviance = source.expect(round, context)?.deviance / fitting.weight;
            let bic = rows * mean_deviance + self.kind.parameters(count, d) * rows.ln();
            if best.as_ref().is_none_or(|(least, _)| bic < *least) {
                best = Some((bic, fitted));
            }
        }
        best.map(|(_, fitted)| fitted).ok_or_else(|| Error::Invalid("X changed during the fit".into()))
    }
}

impl<'a> Fitting<'a> {
    fn new(
        settings: &'a MixtureSettings,
        source: &'a dyn SampledSource,
        totals: &Moments,
        report: &'a Report<'a>,
        context: &Context,
    ) -> Result<Self> {
        let (width, most_components) = (totals.width(), settings.count.unwrap_or(MOST_AUTOMATIC_COMPONENTS));
        let mut variances = totals.total_variances()?;
        let (weight, rows) = (totals.counts()[0], totals.row_counts()[0]);
        ensure!(
            settings.count.is_none_or(|count| count as u64 <= rows),
            "n_components is {most_components}, but X has only {rows} sample(s)"
        );
        settings.kind.structure().require_memory(
            width,
            most_components,
            2.0 * model_copies(most_components),
        )?;
        Rules::Current.ignored_columns(totals)?.into_iter().for_each(|j| variances[j] = 0.0);
        ensure!(
            settings.added_variance.is_some() || variances.iter().any(|&variance| variance > 0.0),
            "every column of X is constant over its {rows} sample(s), so there is nothing to fit"
        );
        let wanted = (SAMPLED_VALUES / width).max(SAMPLED_ROWS_PER_COMPONENT * most_components) as f64;
        let rate = if wanted >= rows as f64 { f64::INFINITY } else { wanted / weight };
        require_memory(wanted.min(rows as f64) * (width + 32) as f64, || "the sample for k-means".into())?;
        let sample = match settings.start.is_whole() {
            true => RowSample::default(),
            false => source.sample(Draw { rate, distinct: most_components, seed: settings.seed }, context)?,
        };
        Ok(Self { settings, source, weight, variances, sample, report, starts_done: Cell::new(0) })
    }

    /// `None` if the data has fewer than `count` distinct rows.
    fn best_of_starts(&self, count: usize, context: &Context) -> Result<Option<FittedMixture>> {
        let (mut best, mut guard): (Option<FittedMixture>, _) =
            (None, self.settings.added_variance.map(Guard::Added));
        for number in 0..self.settings.start_count() {
            let seed = another_seed(self.settings.seed, number as u64);
            let Some(start) = self.start(count, seed, &mut guard, context)? else { return Ok(None) };
            let fitted = self.converge(start, &mut guard, context)?;
            if best.as_ref().is_none_or(|best| fitted.history.last() > best.history.last()) {
                best = Some(fitted);
            }
        }
        Ok(best)
    }

    /// The M-step. The first one sets the default floor, which all later rounds and starts keep, so that their
    /// likelihoods can be compared.
    pub(super) fn maximise(
        &self,
        moments: Moments,
        previous: &Components,
        guard: &mut Option<Guard>,
        context: &Context,
    ) -> Result<Components> {
        let guard = match guard {
            Some(guard) => guard.clone(),
            None => guard.insert(Guard::Floor(self.floors(&moments)?)).clone(),
        };
        Maximiser { kind: self.settings.kind, guard, starved: Starved::Kept }
            .maximise(moments, previous, context)
    }

    /// The variance within the clusters sets the floor, because clusters may be far narrower than the data.
    fn floors(&self, clusters: &Moments) -> Result<Vec<f64>> {
        let floor = |(within, &total): (f64, &f64)| match total {
            0.0 => 0.0,
            _ if within < FLAT_SHARE * total => FLOOR_SHARE * total,
            _ => FLOOR_SHARE * within,
        };
        Ok(clusters.variances(None, 0.0)?.into_iter().zip(&self.variances).map(floor).collect())
    }

    fn converge(
        &self,
        mut components: Components,
        guard: &mut Option<Guard>,
        context: &Context,
    ) -> Result<FittedMixture> {
        let (mut history, mut has_converged) = (Vec::<f64>::new(), false);
        while history.len() < self.settings.most_rounds && !has_converged {
            let round = Round {
                components: &components,
                assignment: PLAIN_EM,
                structure: self.settings.kind.structure(),
            };
            let Expectation { moments, deviance } = self.source.expect(round, context)?;
            let normaliser = components.overview().features_in_use as f64 * std::f64::consts::TAU.ln();
            let mean_log_likelihood = -0.5 * (deviance / self.weight + normaliser);
            components = self.maximise(moments, &components, guard, context)?;
            has_converged = history
                .last()
                .is_some_and(|last| (mean_log_likelihood - last).abs() < self.settings.tolerance);
            history.push(mean_log_likelihood);
            (self.report)(self.starts_done.get().saturating_mul(self.settings.most_rounds) + history.len())?;
        }
        self.starts_done.update(|done| done + 1);
        Ok(FittedMixture { model: Classifier::without_data(components, None), history, has_converged })
    }
}
