//! The order in which settings are tried: from one component for each class up, each start with its refinement.

use std::sync::Arc;

use crate::estimate::rules::Rules;
use crate::fit::climb::climb;
use crate::fit::folds::Folds;
use crate::fit::gaps::completion::Completion;
use crate::fit::mda::choice::{MdaChoice, MdaStart};
use crate::fit::mda::recipe::{Clusters, HOT_ROUNDS, Recipe};
use crate::fit::mda::training::Training;
use crate::fit::mda::trials::{Judged, MdaTrial, Trials};
use crate::fit::sample::RowSample;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;

// The values of each setting. The search for the first three sets out from the middle one.
const POOLINGS: [f64; 6] = [0.0, 0.05, 0.2, 0.5, 0.8, 1.0];
const SHRINKAGES: [f64; 7] = [0.0, 0.001, 0.01, 0.05, 0.2, 0.5, 1.0];
const PRIOR_STRENGTHS: [f64; 5] = [1.0, 0.3, 0.1, 0.02, 0.003];
pub(super) const COMPONENT_LIMITS: [usize; 4] = [2, 4, 16, 64];
/// Where the components are given, more of them cannot make up for shapes that k-means missed, but more EM can.
const FURTHER_ROUNDS: [usize; 2] = [8, 24];
const REFINING_ROUNDS: [usize; 5] = [3, 6, 12, 24, 48];
/// Below this, too few rows are in doubt for refining to learn from.
const LEAST_REFINING_TEMPERATURE: f64 = 2.0;
/// A Brier score below this leaves nothing to gain.
const PERFECT_SCORE: f64 = 1e-4;
/// A step that costs much is taken only if the one before it has gained so many standard errors.
const PROMISING_LEAD: f64 = 2.0;
/// The search holds so many times the numbers of a model, for each fold.
const MODEL_COPIES: f64 = 14.0;

/// The training rows without one fold: their moments, the rows for refining, and each class's rows for its mixture.
struct Fold {
    number: usize,
    moments: Moments,
    rows: RowSample,
    classes: Vec<RowSample>,
}

/// A setting before refining, with its model for each fold.
struct Start {
    judged: Judged,
    models: Vec<Arc<Components>>,
}

struct Search<'a> {
    training: &'a Training<'a>,
    recipe: &'a Recipe<'a>,
    folds: &'a [Fold],
    has_groups: bool,
    refines: bool,
    trials: Trials<'a>,
    /// The place in [`PRIOR_STRENGTHS`] of the last best.
    strength: usize,
    /// For each of [`REFINING_ROUNDS`], the least Brier score of the earlier starts after no more rounds.
    scores_to_beat: [f64; REFINING_ROUNDS.len()],
}

/// Tries up to `most` components for a class, or else any number. `folds` are those of the sample.
///
/// Returns all the trials, and the one that is chosen.
pub(super) fn search(
    training: &Training,
    recipe: &Recipe,
    folds: &Folds,
    most: Option<usize>,
    refines: bool,
    context: &Context,
) -> Result<(Vec<MdaTrial>, Option<Judged>)> {
    let mut search = Search {
        training,
        recipe,
        folds: &training_sets(training, recipe, folds, context)?,
        has_groups: folds.has_groups(),
        refines,
        trials: Trials::new(folds, training)?,
        strength: PRIOR_STRENGTHS.len() / 2,
        scores_to_beat: [f64::INFINITY; REFINING_ROUNDS.len()],
    };
    match most {
        Some(most) => {
            let start = search.best_mixtures(most, &FURTHER_ROUNDS, context)?;
            search.refine(start, context)?;
        }
        None => search.grow(context)?,
    }
    let chosen = search.trials.simplest_of_the_best();
    Ok((search.trials.all, chosen))
}

fn training_sets(
    training: &Training,
    recipe: &Recipe,
    folds: &Folds,
    context: &Context,
) -> Result<Vec<Fold>> {
    let mut sets = Vec::new();
    folds.for_each(Structure::Full, context, |number, rows, complete| {
        require_memory(4.0 * training.sample.values.len() as f64, || "the rows of the folds".into())?;
        let moments = Completion::for_search(recipe.known_rounding).moments_of(rows, &complete, context)?;
        // Training rows that are all alike say nothing about any setting.
        if Rules::Current.ignored_columns(&moments)?.len() < moments.width() {
            let is_kept = |row| folds.fold_of(row) != number;
            let (rows, classes) = (training.sample.select(is_kept), training.by_class(is_kept));
            sets.push(Fold { number, moments: moments.into_owned(), rows, classes });
        }
        Ok(())
    })?;
    Ok(sets)
}

impl Search<'_> {
    /// Tries ever more components, until no class can have more or they have stopped helping.
    fn grow(&mut self, context: &Context) -> Result<()> {
        let Some(simplest) = self.simplest_start(context)? else { return Ok(()) };
        self.refine(simplest, context)?;
        let mut last: Option<Judged> = None;
        for (stage, most) in COMPONENT_LIMITS.into_iter().enumerate() {
            context.report_rounds(1 + stage)?;
            let before = last.as_ref().map_or(1, |last| last.choice.most_components());
            let gains_components = |&size: &f64| self.recipe.component_count(size, most) > before;
            if self.trials.least_score() < PERFECT_SCORE || !self.training.sizes.iter().any(gains_components)
            {
                break;
            }
            let start = self.best_mixtures(most, &[], context)?;
            // The first mixtures are no measure: two components can do worse than one where many do far better.
            let lead =
                last.replace(start.judged.clone()).map_or(f64::INFINITY, |last| last.lag(&start.judged));
            if lead < 0.0 || !(self.refine(start, context)? || lead >= PROMISING_LEAD) {
                break;
            }
        }
        Ok(())
    }

    fn judge(&mut self, choice: MdaChoice, models: &[Arc<Components>], context: &Context) -> Result<Judged> {
        self.trials.judge(
            choice,
            self.folds.iter().zip(models).map(|(fold, model)| (fold.number, &**model)),
            context,
        )
    }

    /// `None` if every setting that it tries is singular.
    fn best_rda(&mut self, context: &Context) -> Result<Option<Start>> {
        let recipe = self.recipe;
        self.require_memory(1, MODEL_COPIES / 2.0)?;
        let bases = context
            .map(f64::MAX, self.folds.iter(), |fold, context| recipe.rda_base(&fold.moments, context))?;
        let attempt = |[pooling, shrinkage]: [usize; 2]| {
            let (pooling, shrinkage) = (POOLINGS[pooling], SHRINKAGES[shrinkage]);
            let models = context.map(f64::MAX, bases.iter(), |base, context| {
                Ok(recipe.rda(base, pooling, shrinkage, context)?.map(Arc::new))
            })?;
            let Some(models) = models.into_iter().collect::<Option<Vec<_>>>() else {
                return Ok((f64::INFINITY, None));
            };
            let judged =
                self.judge(MdaChoice::unrefined(MdaStart::Rda { pooling, shrinkage }), &models, context)?;
            Ok((judged.brier.mean, Some(Start { judged, models })))
        };
        let steps = [POOLINGS.len(), SHRINKAGES.len()];
        Ok(climb(steps, steps.map(|count| count / 2), attempt)?.1)
    }

    /// One component for each class. Few groups tell the amounts only roughly, so they must clearly beat plain QDA.
    fn simplest_start(&mut self, context: &Context) -> Result<Option<Start>> {
        let (rda, recipe) = (self.best_rda(context)?, self.recipe);
        if !self.has_groups {
            return Ok(rda);
        }
        let models = context.map(f64::MAX, self.folds.iter(), |fold, context| {
            recipe.qda(&fold.moments, context).map(Arc::new)
        })?;
        let judged = self.judge(MdaChoice::unrefined(MdaStart::Qda), &models, context)?;
        let rda = rda.filter(|rda| judged.brier.clearly_trails(&rda.judged.brier));
        Ok(rda.or(Some(Start { judged, models })))
    }

    /// The best strength of the prior for up to `most` components in a class.
    ///
    /// The `further_rounds` of EM are then taken for as long as they clearly help.
    fn best_mixtures(&mut self, most: usize, further_rounds: &[usize], context: &Context) -> Result<Start> {
        self.require_memory(most, MODEL_COPIES)?;
        let (recipe, class_count) = (self.recipe, self.training.sizes.len());
        let classes: Vec<&RowSample> = self.folds.iter().flat_map(|fold| &fold.classes).collect();
        let clusters: Vec<Clusters> =
            context.map(f64::MAX, classes.iter(), |rows, context| recipe.clusters(rows, most, 1, context))?;
        let first_place = self.strength;
        let mut attempt = |place: usize, rounds: usize| {
            let strength = PRIOR_STRENGTHS[place];
            let mixtures =
                context.map(f64::MAX, classes.iter().zip(&clusters), |(rows, clusters), context| {
                    recipe.mixture(rows, clusters, strength, rounds, context)
                })?;
            let models = Vec::from_iter(
                mixtures.chunks(class_count).map(|mixtures| Arc::new(recipe.joined(mixtures))),
            );
            let choice = MdaChoice::unrefined(MdaStart::Mixtures { most_components: most, strength, rounds });
            Ok(Start { judged: self.judge(choice, &models, context)?, models })
        };
        let (_, (place, mut best)) = climb([PRIOR_STRENGTHS.len()], [first_place], |[place]| {
            attempt(place, HOT_ROUNDS).map(|start| (start.judged.brier.mean, (place, start)))
        })?;
        for &rounds in further_rounds {
            match attempt(place, rounds)? {
                longer if best.judged.lag(&longer.judged) >= PROMISING_LEAD => best = longer,
                _ => break,
            }
        }
        self.strength = place;
        Ok(best)
    }

    /// Fails unless each fold can hold so many `copies` of a model with up to `most` components for a class.
    fn require_memory(&self, most: usize, copies: f64) -> Result<()> {
        let components =
            self.training.sizes.iter().map(|&size| self.recipe.component_count(size, most)).sum();
        Structure::Full.require_memory(
            self.training.moments.width(),
            components,
            copies * self.folds.len() as f64,
        )
    }

    /// Enters a start, and refines it for as long as that helps. Returns whether any of that is the best so far.
    fn refine(&mut self, Start { judged: mut last, models }: Start, context: &Context) -> Result<bool> {
        let mut sets_a_record = self.trials.enter(&last);
        // Thin classes get every training row right, so there would be nothing to learn from.
        let is_thin = models.iter().any(|model| model.covariances.low_rank().is_some());
        if !self.refines || is_thin || last.brier.mean < PERFECT_SCORE {
            return Ok(sets_a_record);
        }
        let (temperature, to_beat) =
            (last.brier.temperature.max(LEAST_REFINING_TEMPERATURE), self.scores_to_beat);
        let contrast = self.training.contrast(temperature, self.training.sampled_size());
        let refiners = Vec::from_iter(
            self.folds.iter().map(|fold| self.training.refiner(&fold.rows, &contrast, &self.recipe.rounding)),
        );
        let mut refinements =
            context.map(f64::MAX, refiners.iter().zip(models), |(refiner, model), context| {
                refiner.begin(model, context)
            })?;
        let mut earlier_score = last.brier.mean;
        for (stage, refining_rounds) in REFINING_ROUNDS.into_iter().enumerate() {
            let more = refining_rounds - last.choice.refining_rounds;
            let models =
                context.map(f64::MAX, refiners.iter().zip(&mut refinements), |(refiner, own), context| {
                    refiner.advance(own, more, context).map(|()| own.best.clone())
                })?;
            let judged =
                self.judge(MdaChoice { refining_rounds, temperature, ..last.choice }, &models, context)?;
            sets_a_record |= self.trials.enter(&judged);
            let score = judged.brier.mean;
            self.scores_to_beat[stage..].iter_mut().for_each(|least| *least = least.min(score));
            // More components cost more, so they go on only while they are ahead of fewer. The score wavers from round
            // to round, so it may fall behind the last one, but not behind the one before that.
            let has_stalled = score >= to_beat[stage].min(earlier_score);
            let is_before_the_longest = stage + 2 == REFINING_ROUNDS.len();
            if has_stalled || (is_before_the_longest && last.lag(&judged) < PROMISING_LEAD) {
                break;
            }
            (earlier_score, last) = (last.brier.mean, judged);
        }
        Ok(sets_a_record)
    }
}
