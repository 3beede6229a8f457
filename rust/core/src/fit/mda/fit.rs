//! The whole fit: the search, and the final model of what it chose.

use std::sync::Arc;

use crate::estimate::regularise::Applied;
use crate::fit::folds::Folds;
use crate::fit::gaps::expected::Sharing;
use crate::fit::mda::choice::{MdaChoice, MdaStart};
use crate::fit::mda::recipe::Recipe;
use crate::fit::mda::search::{COMPONENT_LIMITS, search};
use crate::fit::mda::training::Training;
use crate::fit::mda::trials::{Judged, MdaTrial};
use crate::fit::rda::SHRINKAGE_IF_SINGULAR;
use crate::fit::sample::RowSample;
use crate::fit::source::{Round, Source};
use crate::models::classifier::Classifier;
use crate::models::classifier::decision::Decision;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::score::decide::calibration::Calibration;

/// What progress counts: RDA, each limit on the components, and the final fit.
pub(crate) const MDA_STAGES: usize = COMPONENT_LIMITS.len() + 2;
/// So many held-out rows tell the settings apart well enough, so further folds are not tested.
const HELD_OUT_ROWS: usize = 2000;
/// Each fold that is tested holds copies of the sample. And with more, the first folds would hold all of a small class.
const MOST_FOLDS: usize = 20;
/// The search averages over the luck of many starts. The final model has only its own, so it takes the best of some.
const FINAL_STARTS: usize = 4;
/// After a sample, the mixtures and the refining each end with so many more rounds on all the rows.
const ROUNDS_ON_ALL_ROWS: usize = 2;

pub(crate) struct MdaSettings<'a> {
    /// The most components for a class. `None` chooses that too, and may start from RDA's model.
    pub most_components: Option<usize>,
    pub folds: usize,
    pub refines: bool,
    pub decision: &'a Decision,
    pub known_rounding: &'a [f64],
    pub seed: u64,
}

pub struct MdaFindings {
    pub choice: MdaChoice,
    pub trials: Vec<MdaTrial>,
}

impl MdaSettings<'_> {
    /// `moments` are the full ones of `source`, whose labels are the numbers of their classes.
    pub fn fit(
        &self,
        source: &dyn Source,
        moments: &Moments,
        context: &Context,
    ) -> Result<(Classifier, MdaFindings)> {
        let training = Training::new(source, moments, self.decision, self.seed, context)?;
        let recipe = Recipe::new(&training, self.known_rounding, self.seed, context)?;
        let (findings, calibration) = self.search(&training, &recipe, context)?;
        context.report_rounds(MDA_STAGES - 1)?;
        let model = self.fit_chosen(findings.choice, &training, &recipe, context)?;
        Ok((model.with_calibration(calibration)?, findings))
    }

    /// The model of an earlier `choice` on other rows.
    pub fn refit(
        &self,
        choice: MdaChoice,
        source: &dyn Source,
        moments: &Moments,
        context: &Context,
    ) -> Result<Classifier> {
        let training = Training::new(source, moments, self.decision, self.seed, context)?;
        self.fit_chosen(
            choice,
            &training,
            &Recipe::new(&training, self.known_rounding, self.seed, context)?,
            context,
        )
    }

    fn search(
        &self,
        training: &Training,
        recipe: &Recipe,
        context: &Context,
    ) -> Result<(MdaFindings, Calibration)> {
        let class_count = training.sizes.len();
        training.sample.with_batch(|batch| {
            let mut folds = Folds::new(batch, class_count, self.folds.min(MOST_FOLDS), context)?;
            ensure!(folds.class_count() == class_count, "X changed during the fit");
            // Groups are few beside their rows, so some folds of them would say too little.
            if !folds.has_groups() {
                folds.test_only(HELD_OUT_ROWS);
            }
            let (trials, chosen) =
                search(training, recipe, &folds, self.most_components, self.refines, context)?;
            let Judged { choice, brier } = chosen.ok_or_else(always_singular)?;
            // It has no offsets, so the labels stay those that the search has judged.
            let calibration = match self.most_components {
                Some(_) => Calibration::NONE,
                None => brier.scores.clone().best_calibration(context)?,
            };
            Ok((MdaFindings { choice, trials }, calibration))
        })
    }

    fn fit_chosen(
        &self,
        choice: MdaChoice,
        training: &Training,
        recipe: &Recipe,
        context: &Context,
    ) -> Result<Classifier> {
        let mut components = Arc::new(match choice.start {
            MdaStart::Qda => recipe.qda(training.moments, context)?,
            MdaStart::Rda { pooling, shrinkage } => {
                let base = recipe.rda_base(training.moments, context)?;
                match recipe.rda(&base, pooling, shrinkage, context)? {
                    Some(components) => components,
                    None => recipe
                        .rda(&base, pooling, SHRINKAGE_IF_SINGULAR, context)?
                        .ok_or_else(always_singular)?,
                }
            }
            MdaStart::Mixtures { most_components, strength, rounds } => {
                mixtures(most_components, strength, rounds, training, recipe, context)?
            }
        });
        if choice.refining_rounds > 0 {
            components = refined(components, choice, training, recipe, context)?;
        }
        let applied = Applied::nothing(&components.covariances);
        Ok(Classifier::new(components, training.moments.counts(), applied, self.decision.costs.clone()))
    }
}

fn always_singular() -> Error {
    Error::Invalid("a class's covariance is singular with any shrinkage: rescale the features".into())
}

fn refined(
    start: Arc<Components>,
    choice: MdaChoice,
    training: &Training,
    recipe: &Recipe,
    context: &Context,
) -> Result<Arc<Components>> {
    let contrast = training.contrast(choice.temperature, training.sampled_size());
    let refiner = training.refiner(&training.sample, &contrast, &recipe.rounding);
    let mut refinement = refiner.begin(start, context)?;
    refiner.advance(&mut refinement, choice.refining_rounds, context)?;
    if training.is_sampled() {
        let contrast = training.contrast(choice.temperature, training.sizes.iter().sum());
        let refiner = training.refiner(training.source, &contrast, &recipe.rounding);
        refinement = refiner.take_over(refinement, context)?;
        refiner.advance(&mut refinement, ROUNDS_ON_ALL_ROWS, context)?;
    }
    Ok(refinement.best)
}

fn mixtures(
    most: usize,
    strength: f64,
    rounds: usize,
    training: &Training,
    recipe: &Recipe,
    context: &Context,
) -> Result<Components> {
    ensure!(most > 0 && strength > 0.0, "mixtures need a component and a prior");
    let fit = |rows: RowSample, context: &Context| {
        recipe.mixture(
            &rows,
            &recipe.clusters(&rows, most, FINAL_STARTS, context)?,
            strength,
            rounds,
            context,
        )
    };
    let mut mixtures = context.map(f64::MAX, training.by_class(|_| true).into_iter(), fit)?;
    for number in (rounds.saturating_sub(ROUNDS_ON_ALL_ROWS)..rounds).filter(|_| training.is_sampled()) {
        let (components, sharing) =
            (&recipe.joined(&mixtures), Sharing::WithinClass(recipe.assignment(number)));
        let found =
            training.source.expect(Round { components, sharing, structure: Structure::Full }, context)?;
        for class in (0..mixtures.len()).filter(|&class| training.shares[class] < 1.0) {
            let mut moments = found.moments.select(&Vec::from_iter(components.members(class)));
            if let Some(borrowed) = &training.borrowed[class] {
                borrowed.supply_all(&mut moments, context)?;
            }
            let maximiser = recipe.maximiser(strength, training.rows_per_weight(class).recip());
            mixtures[class] = maximiser.maximise(moments, &mixtures[class], context)?;
        }
    }
    Ok(recipe.joined(&mixtures))
}
