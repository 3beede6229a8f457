//! A way of fitting a classifier, which cross-validation repeats for each fold.

use crate::data::batch::Batch;
use crate::data::output::Out;
use crate::estimate::family::{Family, Form};
use crate::estimate::folds::{Folds, Split};
use crate::estimate::settings::Regularisation;
use crate::models::classifier::decision::Decision;
use crate::models::classifier::mda::fit::{MdaChoice, MdaSettings};
use crate::models::classifier::out_of_fold::OutOfFold;
use crate::models::classifier::search::{Trial, try_amounts};
use crate::models::classifier::{Classifier, require_two_classes};
use crate::models::incomplete::completion::Completion;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::calibration::Calibration;
use crate::simd::vector::Real;

#[derive(Clone, Copy)]
pub enum Method {
    /// One Gaussian for each class.
    Gaussians(Completion),
    /// QDA with the amounts that do best over so many folds, or with those that an earlier search has chosen.
    Rda { folds: usize, choice: Option<Regularisation> },
    /// MDA with its search, or with what an earlier one has chosen.
    Mda { most_components: Option<usize>, folds: usize, seed: u64, choice: Option<MdaChoice> },
}

pub struct Learner {
    pub method: Method,
    pub decision: Decision,
}

/// Labelled rows, and how they are dealt to folds. Each of the classes must have rows.
#[derive(Clone, Copy)]
pub struct Validation<'a> {
    pub batch: &'a Batch<'a>,
    pub class_count: usize,
    pub split: Split<'a>,
}

impl Learner {
    /// The distance of each held-out row from the class that it is answered with.
    pub fn distances(&self, validation: Validation, context: &Context) -> Result<Vec<f64>> {
        self.validate(validation, context, |out_of_fold| out_of_fold.distances(context))
    }

    /// Fills `out` with the posteriors of every row, which are NaN if it is never held out.
    pub fn posteriors<O: Real>(&self, validation: Validation, out: Out<O>, context: &Context) -> Result<()> {
        self.validate(validation, context, |out_of_fold| out_of_fold.posteriors(out, context))
    }

    /// The calibration under which the held-out rows have the least log loss.
    pub fn calibration(&self, validation: Validation, context: &Context) -> Result<Calibration> {
        self.validate(validation, context, |out_of_fold| out_of_fold.calibration(true, context))
    }

    fn validate<R>(
        &self,
        Validation { batch, class_count, split }: Validation,
        context: &Context,
        work: impl FnOnce(OutOfFold) -> Result<R>,
    ) -> Result<R> {
        require_two_classes(class_count)?;
        let folds = &Folds::new(batch, class_count, split, context)?;
        ensure!(
            folds.class_count() == class_count && class_count > 0,
            "y must have rows of every class of the model"
        );
        let structure = match self.method {
            Method::Gaussians(completion) => completion.family.structure(),
            _ => Structure::Full,
        };
        work(OutOfFold {
            folds,
            structure,
            refit: &|rows, complete| self.fit(rows, complete, split.groups, context),
        })
    }

    fn fit(
        &self,
        rows: &Batch,
        complete: Moments,
        groups: Option<&[u32]>,
        context: &Context,
    ) -> Result<Classifier> {
        let (decision, count) = (&self.decision, complete.class_count());
        let completion = match self.method {
            Method::Gaussians(completion) => completion,
            Method::Rda { folds, choice } => {
                let search = || {
                    let best =
                        Trial::best(&try_amounts(rows, count, Split { folds, groups }, decision, context)?);
                    Ok(best.map_or(Regularisation::fixed(1.0, 1.0), |best| best.regularisation()))
                };
                let amounts = choice.map_or_else(search, Ok)?;
                let moments = Completion::for_search().moments_of(rows, complete, context)?;
                return Classifier::fit(Family::separate(Form::Full), &moments, &amounts, decision, context);
            }
            Method::Mda { most_components, folds, seed, choice } => {
                let settings =
                    MdaSettings { most_components, split: Split { folds, groups }, decision, seed };
                let moments = &Completion::for_search().moments_of(rows, complete, context)?;
                return match choice {
                    Some(choice) => settings.refit(choice, rows, moments, context),
                    None => Ok(settings.fit(rows, moments, &Vec::from_iter(0..count), count, context)?.model),
                };
            }
        };
        let moments = completion.moments_of(rows, complete, context)?;
        Classifier::fit(completion.family, &moments, &completion.regularisation, decision, context)
    }
}
