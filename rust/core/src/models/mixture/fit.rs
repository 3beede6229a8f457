//! Fitting one mixture to unlabelled rows: its rounds, and the choice among its starts and sizes.

use crate::estimate::mixture::Guard;
use crate::models::classifier::Classifier;
use crate::models::components::Components;
use crate::models::mixture::fitting::{Fitting, PLAIN_EM, Report};
use crate::models::mixture::settings::{MOST_AUTOMATIC_COMPONENTS, MixtureSettings};
use crate::models::mixture::source::{Round, SampledSource};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::runtime::random::another_seed;
use crate::score::sinks::expectation::{Assignment, Expectation};

pub struct FittedMixture {
    /// Its classes are the components.
    pub model: Classifier,
    /// The mean log-likelihood that each round began with.
    pub history: Vec<f64>,
    pub has_converged: bool,
}

impl MixtureSettings {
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

impl Fitting<'_> {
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
