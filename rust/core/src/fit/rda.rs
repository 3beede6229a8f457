//! Regularised discriminant analysis: choosing QDA's pooling and shrinkage by cross-validation.

use crate::data::batch::Batch;
use crate::data::rows::Rows;
use crate::estimate::baseline::Baseline;
use crate::estimate::family::{Family, Form};
use crate::estimate::rules::Rules;
use crate::estimate::settings::Regularisation;
use crate::estimate::thin::ThinClasses;
use crate::fit::brier::BrierScore;
use crate::fit::folds::{Folds, HeldOut};
use crate::fit::gaps::completion::Completion;
use crate::fit::out_of_fold::OutOfFold;
use crate::models::classifier::decision::Decision;
use crate::models::classifier::{Classifier, require_two_classes};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::tuning::VALUES_IN_TRIED_MODELS;

const POOLINGS: [f64; 8] = [0.0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0];
const SHRINKAGES: [f64; 9] = [0.0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0];

/// A column can be constant in the rows of a search, and so ignored there, but vary in one class of all the rows.
/// If that makes the chosen amounts singular, this shrinkage takes the place of theirs.
pub(crate) const SHRINKAGE_IF_SINGULAR: f64 = SHRINKAGES[1];

/// One setting of the two amounts.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub pooling: f64,
    pub shrinkage: f64,
    /// The weighted mean cost of the held-out rows; infinite if a covariance was singular.
    pub error: f64,
}

/// The trials of a search, and the one that it takes.
pub struct RdaFindings {
    pub trials: Vec<Trial>,
    /// `None` for plain QDA, with its default amounts.
    pub choice: Option<Trial>,
}

impl Trial {
    /// What is taken where no row could tell the settings apart.
    const STRONGEST: Self = Self { pooling: 1.0, shrinkage: 1.0, error: f64::INFINITY };

    pub fn regularisation(&self) -> Regularisation<'static> {
        Regularisation::fixed(self.pooling, self.shrinkage)
    }

    /// The lowest error of trials in the order of [`try_amounts`]. Ties go to more pooling, then shrinkage.
    fn best(trials: &[Self]) -> Self {
        let least = trials.iter().map(|trial| trial.error).fold(f64::INFINITY, f64::min);
        let best = trials.iter().rev().find(|trial| trial.error <= least + 1e-12 * least.abs());
        best.copied().unwrap_or(Self::STRONGEST)
    }
}

/// Takes the amounts of least error. Few groups tell those only roughly, so then they must clearly beat plain QDA.
pub(crate) fn search(
    folds: &Folds,
    decision: &Decision,
    rounding: &[f64],
    context: &Context,
) -> Result<RdaFindings> {
    let trials = try_amounts(folds, decision, rounding, context)?;
    let best = Trial::best(&trials);
    let judge = |amounts: Regularisation| {
        let refit = |rows: &Batch, complete: &Moments| {
            let moments = Completion::for_search(rounding).moments_of(rows, complete, context)?;
            let amounts = Regularisation { rounding, ..amounts };
            Classifier::fit(Family::separate(Form::Full), &moments, &amounts, decision, context)
        };
        let scores = OutOfFold { folds, structure: Structure::Full, refit: &refit }.scores(context)?;
        BrierScore::new(scores, decision, 1.0)
    };
    let is_taken = !folds.has_groups()
        || match judge(Regularisation::default()) {
            // The rows without some fold are all alike, so nothing can be shown to be better.
            Err(Error::Invalid(_)) => false,
            plain => plain?.clearly_trails(&judge(best.regularisation())?),
        };
    Ok(RdaFindings { trials, choice: is_taken.then_some(best) })
}

/// Cross-validates QDA over a grid of pooling and shrinkage, in ascending order of the two.
fn try_amounts(
    folds: &Folds,
    decision: &Decision,
    rounding: &[f64],
    context: &Context,
) -> Result<Vec<Trial>> {
    require_two_classes(folds.class_count())?;
    let with_pooling = |pooling| SHRINKAGES.map(|shrinkage| Trial { pooling, shrinkage, error: 0.0 });
    let mut trials: Vec<Trial> = POOLINGS.into_iter().flat_map(with_pooling).collect();
    let mut held_out_weight = 0.0;
    folds.for_each(Structure::Full, context, |fold, rows, complete| {
        let training = Completion::for_search(rounding).moments_of(rows, &complete, context)?;
        held_out_weight += try_on_fold(folds, fold, &training, decision, rounding, &mut trials, context)?;
        context.report_rounds(fold + 1)
    })?;
    if held_out_weight > 0.0 {
        trials.iter_mut().for_each(|trial| trial.error /= held_out_weight);
    }
    Ok(trials)
}

/// Adds the cost of the rows of `fold` to each trial's error. Returns the weight of those rows.
fn try_on_fold(
    folds: &Folds,
    fold: usize,
    training: &Moments,
    decision: &Decision,
    rounding: &[f64],
    trials: &mut [Trial],
    context: &Context,
) -> Result<f64> {
    let width = training.width();
    // Training rows that are all alike say nothing about any setting.
    if Rules::Current.ignored_columns(training)?.len() == width {
        return Ok(0.0);
    }
    let baseline = Baseline::new(
        training,
        Family::separate(Form::Full),
        &Regularisation { rounding, ..Default::default() },
        context,
    )?;
    let thin = baseline.thin_classes(context)?;
    let fit = |trial: &Trial, context: &Context| {
        let estimate = baseline.with_amounts((trial.pooling, trial.shrinkage), thin.as_ref(), context)?;
        estimate.map(|estimate| Classifier::of_estimate(training, estimate, decision)).transpose()
    };
    let model_values = thin.as_ref().map_or(training.class_count() * width * width, ThinClasses::values);
    let mut weight = 0.0;
    for trials in trials.chunks_mut((VALUES_IN_TRIED_MODELS / model_values).max(1)) {
        let values = (trials.len() * model_values) as f64;
        let models = context.map(values * (width as f64 / 16.0 + 12.0), trials.iter(), fit)?;
        weight = 0.0;
        folds.held_out(fold, context, |rows, held| {
            weight += held.weights.iter().sum::<f64>();
            let add_cost = |(trial, model): (&mut Trial, &Option<Classifier>), context: &Context| {
                trial.error +=
                    model.as_ref().map_or(Ok(f64::INFINITY), |model| model.cost(rows, held, context))?;
                Ok(())
            };
            context
                .map(values * (rows.height() + 200) as f64 / 32.0, trials.iter_mut().zip(&models), add_cost)
                .map(drop)
        })?;
    }
    Ok(weight)
}

impl Classifier {
    pub(crate) fn cost_of(&self, truth: usize, answer: usize) -> f64 {
        self.costs.as_ref().map_or(f64::from(truth != answer), |costs| costs[(truth, answer)])
    }

    /// The weighted sum of the costs of the answers for held-out `rows`. Without costs, an error costs 1.
    fn cost(&self, rows: &Rows, held: &HeldOut, context: &Context) -> Result<f64> {
        let answers = self.answers(rows, context)?;
        Ok((0..answers.len())
            .map(|row| held.weights[row] * self.cost_of(held.classes[row], answers[row] as usize))
            .sum())
    }
}
