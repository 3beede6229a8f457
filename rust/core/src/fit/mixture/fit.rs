//! Fitting one mixture to unlabelled rows: its rounds, and the choice among its starts and sizes.
//!
//! Starts and sizes are compared on a sample, which is all the rows if they are few. Only the best goes on to all.

use std::cell::Cell;

use crate::fit::em::{Step, converge};
use crate::fit::mixture::problem::Problem;
use crate::fit::mixture::settings::{MOST_AUTOMATIC_COMPONENTS, MixtureSettings};
use crate::fit::mixture::stage::Stage;
use crate::fit::source::Source;
use crate::models::components::Components;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::runtime::random::another_seed;

/// The search for a size ends when so many more components in a row have failed to lower the BIC.
const FAILURES_IN_A_ROW: usize = 3;
/// Each parameter gains about ½ in log-likelihood by following a sample's noise. Rounds on a sample end when they gain
/// less than this for each.
const LEAST_GAIN_ON_A_SAMPLE: f64 = 1e-3;

pub struct MixtureFindings {
    /// The mean log-likelihood that each round on all the rows began with.
    pub history: Vec<f64>,
    pub has_converged: bool,
    /// For each size that was tried, from one component up.
    pub criteria: Vec<f64>,
    /// Whether that search met its ceiling before it had seen enough larger sizes fail.
    pub is_at_ceiling: bool,
}

/// Where the rounds from one start have led.
struct Converged {
    components: Components,
    history: Vec<f64>,
    has_converged: bool,
}

struct Search<'a> {
    problem: Problem<'a>,
    /// Whether the starts are compared on only some of the rows.
    is_on_sample: bool,
    /// The N of the BIC.
    rows: f64,
    starts_done: Cell<usize>,
}

impl MixtureSettings {
    /// `totals` are the moments of all the rows of `source`, as one class.
    ///
    /// It reports the rounds done, out of [`Self::most_rounds_in_all`]. A fit that ends early skips the rest.
    pub(crate) fn fit(
        &self,
        source: &dyn Source,
        totals: &Moments,
        known_rounding: &[f64],
        context: &Context,
    ) -> Result<(Components, MixtureFindings)> {
        let problem = Problem::new(self, source, totals, known_rounding, context)?;
        // Weights that sum to less than the rows, as shares do, say nothing about the amount of data.
        let rows = problem.weight.max(totals.row_counts()[0] as f64);
        let is_on_sample = problem.is_sampled && self.start.means.is_none();
        let search = Search { problem, is_on_sample, rows, starts_done: Cell::new(0) };
        let mut criteria = Vec::new();
        let best = match self.count {
            Some(count) => search.best_of_starts(count, context)?,
            None => search.best_of_sizes(&mut criteria, context)?,
        };
        let too_many = || {
            Error::Invalid(format!(
                "n_components is {}, but X has fewer distinct rows",
                self.count.unwrap_or(1)
            ))
        };
        let mut best = best.ok_or_else(too_many)?;
        if is_on_sample {
            let rounds_done = self.most_rounds_in_all() - self.most_rounds;
            let stage = search.problem.on_all_rows();
            best = search.converge(&stage, best.components, self.tolerance, Some(rounds_done), context)?;
            if let Some(criterion) = criteria.get_mut(best.components.count() - 1) {
                *criterion = search.criterion(&best.components, context)?;
            }
        }
        let Converged { components, history, has_converged } = best;
        let is_at_ceiling = criteria.len() == MOST_AUTOMATIC_COMPONENTS
            && components.count() + FAILURES_IN_A_ROW > criteria.len();
        Ok((components, MixtureFindings { history, has_converged, criteria, is_at_ceiling }))
    }
}

impl Search<'_> {
    /// Adds the BIC of each size to `criteria`.
    fn best_of_sizes(&self, criteria: &mut Vec<f64>, context: &Context) -> Result<Option<Converged>> {
        let (mut best, mut best_count, mut promised) = (None, 1, f64::INFINITY);
        for count in 1..=MOST_AUTOMATIC_COMPONENTS {
            if count > best_count + FAILURES_IN_A_ROW && criteria[best_count - 1] <= promised {
                let Some(lower) = self.promise_of_larger_sizes(count, criteria[best_count - 1], context)?
                else {
                    break;
                };
                promised = lower;
            }
            self.problem.settings.require_memory(self.problem.variances.len(), count)?;
            let Some(fitted) = self.best_of_starts(count, context)? else { break };
            criteria.push(self.criterion(&fitted.components, context)?);
            if best.is_none() || criteria[count - 1] < criteria[best_count - 1] {
                (best, best_count) = (Some(fitted), count);
            }
        }
        Ok(best)
    }

    /// A BIC below `least` that a rough fit of `count` or more components has already.
    ///
    /// Many clusters that lie evenly look like one to a few components, so the BIC can rise long before it falls.
    fn promise_of_larger_sizes(&self, count: usize, least: f64, context: &Context) -> Result<Option<f64>> {
        let (family, width) = (self.problem.settings.family, self.problem.variances.len());
        let larger_sizes = std::iter::successors(Some(count.next_power_of_two()), |size| Some(2 * size));
        for size in larger_sizes.take_while(|&size| size <= MOST_AUTOMATIC_COMPONENTS) {
            // Each value would have to gain over ½ in log-likelihood to pay for more parameters than this.
            if family.parameters(size, width)
                > self.problem.sample.values.len() as f64 / self.rows.ln().max(1.0)
                || self.problem.settings.require_memory(width, size).is_err()
            {
                break;
            }
            let Some(rough) = self.problem.rough_fit(size, context)? else { break };
            let criterion = self.criterion(&rough, context)?;
            if criterion < least {
                return Ok(Some(criterion));
            }
        }
        Ok(None)
    }

    /// The Bayesian information criterion, on all the rows.
    fn criterion(&self, components: &Components, context: &Context) -> Result<f64> {
        let mean = self.problem.on_all_rows().mean_log_likelihood(components, context)?;
        Ok(-2.0 * self.rows * mean + self.parameters(components) * self.rows.ln())
    }

    fn parameters(&self, components: &Components) -> f64 {
        self.problem.settings.family.parameters(components.count(), components.overview().features_in_use)
    }

    /// `None` if the data has fewer than `count` distinct rows.
    fn best_of_starts(&self, count: usize, context: &Context) -> Result<Option<Converged>> {
        let (problem, settings) = (&self.problem, self.problem.settings);
        let stage = if settings.start.means.is_some() {
            problem.on_all_rows()
        } else {
            problem.on_sample(&problem.sample)
        };
        let mut best: Option<Converged> = None;
        for number in 0..settings.start_count() {
            let seed = another_seed(settings.seed, number as u64);
            let Some(start) = problem.start(&stage, count, seed, context)? else { return Ok(None) };
            let rounds_done =
                self.starts_done.replace(self.starts_done.get() + 1).saturating_mul(settings.most_rounds);
            let fitted = if self.is_on_sample {
                context.report_rounds(rounds_done)?;
                let least_gain =
                    LEAST_GAIN_ON_A_SAMPLE * self.parameters(&start) / problem.sample.height() as f64;
                self.converge(&stage, start, settings.tolerance.max(least_gain), None, context)?
            } else {
                self.converge(&stage, start, settings.tolerance, Some(rounds_done), context)?
            };
            if best.as_ref().is_none_or(|best| fitted.history.last() > best.history.last()) {
                best = Some(fitted);
            }
        }
        Ok(best)
    }

    /// Its rounds are reported if it is told how many came before.
    fn converge(
        &self,
        stage: &Stage,
        start: Components,
        tolerance: f64,
        rounds_before: Option<usize>,
        context: &Context,
    ) -> Result<Converged> {
        let mut history = Vec::<f64>::new();
        let maximise = |(moments, log_likelihood): (Moments, f64), previous, _| {
            let components = stage.maximiser.maximise(moments, &previous, context)?;
            let has_settled = history.last().is_some_and(|last| (log_likelihood - last).abs() < tolerance);
            history.push(log_likelihood);
            rounds_before.map_or(Ok(()), |before| context.report_rounds(before + history.len()))?;
            Ok(Step { components, has_settled })
        };
        let expect = |components: &Components, _| stage.expect(components, context);
        let last = converge(start, self.problem.settings.most_rounds, expect, maximise)?;
        Ok(Converged { components: last.components, history, has_converged: last.has_settled })
    }
}
