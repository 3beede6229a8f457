//! The whole fit: the search, the choice between the mixtures and RDA, and the final model.

use crate::data::batch::Batch;
use crate::estimate::family::{Family, Form};
use crate::estimate::settings::Regularisation;
use crate::fit::folds::Folds;
use crate::fit::gaps::completion::Completion;
use crate::fit::gaps::expected::Sharing;
use crate::fit::mda::recipe::{PRIOR_STRENGTHS, Recipe};
use crate::fit::mda::search::{MixtureTrial, Search};
use crate::fit::mda::training::Training;
use crate::fit::out_of_fold::OutOfFold;
use crate::fit::rda::{Trial, try_amounts};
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

/// The search, and the final fit.
pub(crate) const MDA_STAGES: usize = 2;
/// With more rows than this, one fold tells the settings apart well enough.
const ROWS_WORTH_ALL_FOLDS: usize = 10_000;
/// The search averages over the luck of many starts. The final model has only its own, so it takes the best of some.
const FINAL_STARTS: usize = 4;
/// A class that was sampled for the search repeats so many of its last rounds on all its rows.
const ROUNDS_ON_ALL_ROWS: usize = 2;

pub(crate) struct MdaSettings<'a> {
    /// The most components for a class. `None` chooses that too, and may choose RDA's model.
    pub most_components: Option<usize>,
    pub folds: usize,
    pub decision: &'a Decision,
    pub seed: u64,
}

/// What the search settles on.
#[derive(Clone, Copy, Debug)]
pub enum MdaChoice {
    Mixtures { most_components: usize, strength: f64, rounds: usize },
    Rda { pooling: f64, shrinkage: f64 },
}

pub struct MdaFindings {
    pub choice: MdaChoice,
    pub trials: Vec<MixtureTrial>,
    /// RDA's best setting, if it was tried.
    pub rda: Option<Trial>,
}

impl MdaChoice {
    /// `chosen` is the setting for mixtures, if any was tried.
    fn between(trials: &[MixtureTrial], chosen: Option<MixtureTrial>, rda: Option<Trial>) -> Self {
        // Mixtures cost more to score, so they must be clearly better.
        let beats_rda = |best: &MixtureTrial| rda.is_none_or(|rda| best.clearly_beats(rda.error));
        let Trial { pooling, shrinkage, .. } = rda.unwrap_or(Trial::STRONGEST);
        match MixtureTrial::best(trials).filter(beats_rda).and(chosen) {
            Some(MixtureTrial { most_components, strength, rounds, .. }) => {
                Self::Mixtures { most_components, strength, rounds }
            }
            None => Self::Rda { pooling, shrinkage },
        }
    }
}

impl MdaSettings<'_> {
    /// `moments` are the full ones of `source`, whose labels are the numbers of their classes.
    pub fn fit(
        &self,
        source: &dyn Source,
        moments: &Moments,
        context: &Context,
    ) -> Result<(Classifier, MdaFindings)> {
        self.decision.checked_priors(&moments.counts())?;
        let training = Training::new(source, moments, self.seed, context)?;
        let recipe = Recipe::new(moments, self.seed, context)?;
        let (findings, calibration) = self.search(&training, &recipe, context)?;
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
        let training = Training::new(source, moments, self.seed, context)?;
        self.fit_chosen(choice, &training, &Recipe::new(moments, self.seed, context)?, context)
    }

    fn search(
        &self,
        training: &Training,
        recipe: &Recipe,
        context: &Context,
    ) -> Result<(MdaFindings, Calibration)> {
        let class_count = training.sizes.len();
        training.sample.with_batch(|batch| {
            let mut folds = Folds::new(batch, class_count, self.folds, context)?;
            ensure!(folds.class_count() == class_count, "X changed during the fit");
            // Groups are few beside their rows, so one fold of them would say too little.
            if batch.rows.height() > ROWS_WORTH_ALL_FOLDS && batch.groups.is_none() {
                folds.test_only_the_first();
            }
            let most = self.most_components.unwrap_or(usize::MAX);
            let components: usize =
                training.sizes.iter().map(|&size| recipe.component_count(size, most.min(64))).sum();
            let copies = 3.0 * (PRIOR_STRENGTHS.len() * (folds.tested() + 2)) as f64;
            let mut search = Search::new(training, &folds, recipe, self.decision);
            if self.most_components.is_some() || components > class_count {
                Structure::Full.require_memory(recipe.variances.len(), components, copies)?;
            }
            let (mut trials, rda) = match self.most_components {
                Some(most) => (search.try_limit(most, context)?, None),
                None => (
                    search.try_growing(context)?,
                    Some(Trial::best(&try_amounts(&folds, self.decision, &[], context)?)),
                ),
            };
            let simplest = MixtureTrial::simplest_of_the_best(&trials);
            let chosen =
                simplest.map(|trial| search.try_more_rounds(trial, &mut trials, context)).transpose()?;
            drop(search);
            let choice = MdaChoice::between(&trials, chosen, rda);
            let calibration = match self.most_components {
                Some(_) => Calibration::NONE,
                None => self.calibration(choice, &folds, context)?,
            };
            Ok((MdaFindings { trials, choice, rda }, calibration))
        })
    }

    /// It has no offsets, so the labels stay those that the search has judged.
    fn calibration(&self, choice: MdaChoice, folds: &Folds, context: &Context) -> Result<Calibration> {
        let refit = |rows: &Batch, complete: &Moments| {
            let moments = Completion::for_search(&[]).moments_of(rows, complete, context)?;
            self.refit(choice, rows, &moments, context)
        };
        match (OutOfFold { folds, structure: Structure::Full, refit: &refit }).calibration(false, context) {
            // There are too few rows to hold any out, or the others are all alike. That tells nothing.
            Err(Error::Invalid(_)) => Ok(Calibration::NONE),
            outcome => outcome,
        }
    }

    fn fit_chosen(
        &self,
        choice: MdaChoice,
        training: &Training,
        recipe: &Recipe,
        context: &Context,
    ) -> Result<Classifier> {
        let (most, strength, rounds) = match choice {
            MdaChoice::Mixtures { most_components, strength, rounds } => (most_components, strength, rounds),
            MdaChoice::Rda { pooling, shrinkage } => {
                let amounts = Regularisation::fixed(pooling, shrinkage);
                return Classifier::fit(
                    Family::separate(Form::Full),
                    training.moments,
                    &amounts,
                    self.decision,
                    context,
                );
            }
        };
        ensure!(most > 0 && strength > 0.0, "mixtures need a component and a prior");
        let recipe = &Recipe { starts: FINAL_STARTS, ..recipe.clone() };
        let fit = |rows: RowSample, context: &Context| {
            let count = recipe.component_count(rows.weights.iter().sum(), most);
            Ok(recipe.fit(&rows, count, &[strength], rounds, context)?.remove(0))
        };
        let mut mixtures = context.map(f64::MAX, training.by_class(|_| true).into_iter(), fit)?;
        let classifier = |mixtures: &[Components]| {
            recipe.classifier(&Vec::from_iter(mixtures), training.moments.counts(), self.decision)
        };
        for number in (rounds.saturating_sub(ROUNDS_ON_ALL_ROWS)..rounds).filter(|_| training.is_sampled()) {
            let (components, sharing) =
                (&*classifier(&mixtures)?.components, Sharing::WithinClass(recipe.assignment(number)));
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
        classifier(&mixtures)
    }
}
