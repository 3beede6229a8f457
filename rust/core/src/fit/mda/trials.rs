//! Judging settings on held-out rows, and choosing the simplest that is as good as the best.

use std::sync::Arc;

use crate::fit::brier::BrierScore;
use crate::fit::calibrating::HeldOutScores;
use crate::fit::folds::Folds;
use crate::fit::mda::choice::MdaChoice;
use crate::fit::mda::training::Training;
use crate::models::components::Components;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// A setting is as good as the best if it trails by no more than so many standard errors.
const TOLERATED_LAG: f64 = 0.5;
/// The simplest of all is kept for longer, because the best of many trials owes some of its lead to luck.
const TOLERATED_LAG_OF_THE_FIRST: f64 = 1.0;

/// How one setting did.
#[derive(Clone, Copy, Debug)]
pub struct MdaTrial {
    pub choice: MdaChoice,
    /// The weighted mean cost of the held-out rows.
    pub error: f64,
    pub brier_score: f64,
}

/// A setting with the scores of its held-out rows.
#[derive(Clone)]
pub(super) struct Judged {
    pub choice: MdaChoice,
    pub brier: Arc<BrierScore>,
}

impl Judged {
    /// By how many standard errors it trails `other`.
    pub fn lag(&self, other: &Self) -> f64 {
        self.brier.lag(&other.brier)
    }
}

pub(super) struct Trials<'a> {
    folds: &'a Folds<'a>,
    training: &'a Training<'a>,
    no_scores: HeldOutScores,
    pub all: Vec<MdaTrial>,
    /// The best temperature of the last trial, near which the next one's is looked for.
    temperature: f64,
    /// The trials that may be chosen, simplest first. Each is better than those before it.
    contenders: Vec<Judged>,
}

impl<'a> Trials<'a> {
    pub fn new(folds: &'a Folds, training: &'a Training) -> Result<Self> {
        let no_scores = HeldOutScores::new(&folds.held_out_sizes(), false)?;
        Ok(Self { folds, training, no_scores, all: Vec::new(), temperature: 1.0, contenders: Vec::new() })
    }

    /// Each of the `models` comes with the number of the fold that it has not seen.
    pub fn judge<'m>(
        &mut self,
        choice: MdaChoice,
        models: impl Iterator<Item = (usize, &'m Components)>,
        context: &Context,
    ) -> Result<Judged> {
        let (Training { prior_weights, decision, .. }, mut scores) = (self.training, self.no_scores.clone());
        for (fold, model) in models {
            self.folds.held_out(fold, context, |rows, held| {
                scores.add(model, (rows, held), prior_weights, context)
            })?;
        }
        let brier = BrierScore::new(scores, decision, self.temperature)?;
        self.temperature = brier.temperature;
        self.all.push(MdaTrial { choice, error: brier.error, brier_score: brier.mean });
        Ok(Judged { choice, brier: Arc::new(brier) })
    }

    /// Lets a trial be chosen. It must be no simpler than those before it. Returns whether it is the best so far.
    pub fn enter(&mut self, trial: &Judged) -> bool {
        let is_best = trial.brier.mean < self.least_score();
        if is_best {
            self.contenders.push(trial.clone());
        }
        is_best
    }

    pub fn least_score(&self) -> f64 {
        self.contenders.last().map_or(f64::INFINITY, |best| best.brier.mean)
    }

    /// `None` if no trial was entered.
    pub fn simplest_of_the_best(&self) -> Option<Judged> {
        let best = self.contenders.last()?;
        let is_as_good = |&(place, trial): &(usize, &Judged)| match place {
            _ if self.folds.has_groups() => !trial.brier.clearly_trails(&best.brier),
            0 => trial.lag(best) <= TOLERATED_LAG_OF_THE_FIRST,
            _ => trial.lag(best) <= TOLERATED_LAG,
        };
        self.contenders.iter().enumerate().find(is_as_good).map(|(_, trial)| trial.clone())
    }
}
