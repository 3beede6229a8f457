//! Cross-validating the number of components, the strength of the prior and the rounds of EM.

use crate::fit::folds::Folds;
use crate::fit::mda::recipe::{HOT_ROUNDS, PRIOR_STRENGTHS, Recipe};
use crate::fit::mda::training::Training;
use crate::fit::sample::RowSample;
use crate::models::classifier::decision::Decision;
use crate::models::components::Components;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// The most components for a class, in the order in which they are tried.
const COMPONENT_LIMITS: [usize; 6] = [2, 4, 8, 16, 32, 64];

/// The first serves the search of the other two settings. Stopping EM early often does no harm, and sometimes good.
const ROUND_COUNTS: [usize; 3] = [HOT_ROUNDS, 8, 24];

/// In standard errors of the difference.
const CLEAR_LEAD: f64 = 1.5;

/// One setting of the mixtures.
#[derive(Clone, Copy, Debug)]
pub struct MixtureTrial {
    pub most_components: usize,
    /// The prior's rows for each feature.
    pub strength: f64,
    pub rounds: usize,
    /// The weighted mean cost of the held-out rows, and its standard error.
    pub error: f64,
    pub standard_error: f64,
    /// What one typical wrong answer adds to the error.
    one_mistake: f64,
}

/// One fold's training rows by class, and the mixtures that were last fitted to them.
struct FoldFits {
    classes: Vec<RowSample>,
    /// For each class, the components that it was given, and its mixture at each strength in play.
    mixtures: Vec<(usize, Vec<Components>)>,
}

pub(crate) struct Search<'a> {
    training: &'a Training<'a>,
    folds: &'a Folds<'a>,
    recipe: &'a Recipe,
    decision: &'a Decision,
    fits: Vec<FoldFits>,
    /// The strengths of the prior that are still in play.
    strengths: Vec<f64>,
    rounds: usize,
}

impl<'a> Search<'a> {
    /// `folds` are those of the rows of the sample.
    pub fn new(training: &'a Training, folds: &'a Folds, recipe: &'a Recipe, decision: &'a Decision) -> Self {
        let fits_of = |fold: usize| FoldFits {
            classes: training.by_class(|row| folds.fold_of(row) != fold),
            mixtures: training.sizes.iter().map(|_| (0, Vec::new())).collect(),
        };
        Self {
            training,
            folds,
            recipe,
            decision,
            fits: (0..folds.tested()).map(fits_of).collect(),
            strengths: PRIOR_STRENGTHS.to_vec(),
            rounds: ROUND_COUNTS[0],
        }
    }

    /// Tries ever more components, until no class can have more or they have clearly stopped helping.
    pub fn try_growing(&mut self, context: &Context) -> Result<Vec<MixtureTrial>> {
        let mut trials: Vec<MixtureTrial> = Vec::new();
        for most in COMPONENT_LIMITS {
            let gains_components = |&size: &f64| self.recipe.component_count(size, most) > most / 2;
            if !self.training.sizes.iter().any(gains_components) {
                break;
            }
            let (earlier, latest) = (MixtureTrial::best(&trials), self.try_limit(most, context)?);
            let is_behind = |earlier: MixtureTrial| {
                latest.iter().all(|trial| trial.error > earlier.error + earlier.standard_error)
            };
            let is_hopeless = earlier.is_some_and(is_behind);
            self.give_up_on_trailing_strengths(&latest);
            trials.extend(latest);
            // Nothing can beat a setting that makes no error.
            if is_hopeless || trials.iter().any(|trial| trial.standard_error == 0.0) {
                break;
            }
        }
        Ok(trials)
    }

    /// Tries the setting of `chosen` with ever more rounds while that helps. Adds those to `trials`, and returns the best.
    pub fn try_more_rounds(
        &mut self,
        mut chosen: MixtureTrial,
        trials: &mut Vec<MixtureTrial>,
        context: &Context,
    ) -> Result<MixtureTrial> {
        for &rounds in &ROUND_COUNTS[1..] {
            (self.strengths, self.rounds) = (vec![chosen.strength], rounds);
            self.fits.iter_mut().for_each(|fits| fits.mixtures.fill_with(Default::default));
            let trial = self.try_limit(chosen.most_components, context)?[0];
            trials.push(trial);
            if trial.error >= chosen.error - chosen.standard_error / 2.0 {
                break;
            }
            chosen = trial;
        }
        Ok(chosen)
    }

    /// Keeps the strengths that are near the best in error, and their neighbours.
    fn give_up_on_trailing_strengths(&mut self, latest: &[MixtureTrial]) {
        let Some(best) = MixtureTrial::best(latest) else { return };
        let is_near = |trial: &MixtureTrial| trial.error <= best.error + best.standard_error;
        let is_kept =
            |step: usize| latest[step.saturating_sub(1)..latest.len().min(step + 2)].iter().any(is_near);
        fn keep<T>(items: &mut Vec<T>, is_kept: impl Fn(usize) -> bool) {
            let mut steps = 0..;
            items.retain(|_| steps.next().is_some_and(&is_kept));
        }
        keep(&mut self.strengths, is_kept);
        self.fits
            .iter_mut()
            .flat_map(|fits| &mut fits.mixtures)
            .for_each(|(_, by_strength)| keep(by_strength, is_kept));
    }

    /// A trial for each strength in play, with up to `most` components for a class.
    pub fn try_limit(&mut self, most: usize, context: &Context) -> Result<Vec<MixtureTrial>> {
        self.fit_mixtures(most, context)?;
        let cases = (0..self.strengths.len() * self.fits.len())
            .map(|case| (case / self.fits.len(), case % self.fits.len()));
        let tallies =
            context.map(f64::MAX, cases, |(step, fold), context| self.tally(fold, step, context))?;
        let trial = |(step, &strength): (usize, &f64)| {
            let mut total = Tally::default();
            tallies[step * self.fits.len()..][..self.fits.len()].iter().for_each(|tally| total.add(tally));
            MixtureTrial {
                most_components: most,
                strength,
                rounds: self.rounds,
                error: total.mean(),
                standard_error: total.standard_error(),
                one_mistake: total.one_mistake(),
            }
        };
        Ok(self.strengths.iter().enumerate().map(trial).collect())
    }

    /// Fits each class in each fold again, unless it has no more components than last time.
    fn fit_mixtures(&mut self, most: usize, context: &Context) -> Result<()> {
        let (recipe, strengths, rounds) = (self.recipe, &self.strengths, self.rounds);
        let mut tasks: Vec<_> =
            self.fits.iter_mut().flat_map(|fits| fits.classes.iter().zip(&mut fits.mixtures)).collect();
        tasks.sort_by_key(|(rows, _)| std::cmp::Reverse(rows.height()));
        let fit = |(rows, fitted): (&RowSample, &mut (usize, Vec<Components>)), context: &Context| {
            let count = recipe.component_count(rows.weights.iter().sum(), most);
            if count != fitted.0 {
                *fitted = (count, recipe.fit(rows, count, strengths, rounds, context)?);
            }
            Ok(())
        };
        context.map(f64::MAX, tasks.into_iter(), fit).map(drop)
    }

    /// The costs of the rows of one fold, under its mixtures of the strength number `step`.
    fn tally(&self, fold: usize, step: usize, context: &Context) -> Result<Tally> {
        let mixtures: Vec<&Components> =
            self.fits[fold].mixtures.iter().map(|(_, by_strength)| &by_strength[step]).collect();
        let model = self.recipe.classifier(&mixtures, self.training.moments.counts(), self.decision)?;
        let mut tally = Tally::default();
        self.folds.held_out(fold, context, |rows, held| {
            for (row, answer) in model.answers(rows, context)?.into_iter().enumerate() {
                let (weight, cost) = (held.weights[row], model.cost_of(held.classes[row], answer as usize));
                tally.add(&Tally {
                    rows: 1.0,
                    weight,
                    cost: weight * cost,
                    squared_cost: weight * cost * cost,
                });
            }
            Ok(())
        })?;
        Ok(tally)
    }
}

impl MixtureTrial {
    /// Whether it beats this `other` error by more than the best of many trials does by luck.
    pub(crate) fn clearly_beats(&self, other: f64) -> bool {
        // The variance of a count of mistakes is about that count.
        let spread_of_difference = ((self.error + other) * self.one_mistake).sqrt();
        other - self.error > CLEAR_LEAD * spread_of_difference
    }

    /// The best trial among those with the fewest components that come within half a standard error of the best.
    pub(crate) fn simplest_of_the_best(trials: &[Self]) -> Option<Self> {
        let best = Self::best(trials)?;
        let most = trials
            .iter()
            .find(|trial| trial.error <= best.error + best.standard_error / 2.0)?
            .most_components;
        Self::best(&trials[..trials.partition_point(|trial| trial.most_components <= most)])
    }

    /// The lowest error. Ties go to the earlier trial: fewer components, then the stronger prior.
    pub(crate) fn best(trials: &[Self]) -> Option<Self> {
        trials.iter().min_by(|a, b| a.error.total_cmp(&b.error)).copied()
    }
}

/// Weighted sums over held-out rows.
#[derive(Default)]
struct Tally {
    rows: f64,
    weight: f64,
    cost: f64,
    squared_cost: f64,
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.weight += other.weight;
        self.cost += other.cost;
        self.squared_cost += other.squared_cost;
    }

    fn mean(&self) -> f64 {
        if self.rows > 0.0 { self.cost / self.weight } else { 0.0 }
    }

    fn one_mistake(&self) -> f64 {
        let typical_cost = if self.cost > 0.0 { self.squared_cost / self.cost } else { 1.0 };
        typical_cost / self.rows
    }

    fn standard_error(&self) -> f64 {
        if self.rows > 0.0 {
            ((self.squared_cost / self.weight - self.mean().powi(2)).max(0.0) / self.rows).sqrt()
        } else {
            0.0
        }
    }
}
