//! Cross-validation: what a way of fitting says of each row when the row's fold is left out.

use crate::data::batch::Batch;
use crate::data::output::Out;
use crate::fit::folds::{Folds, Split};
use crate::fit::out_of_fold::OutOfFold;
use crate::fit::spec::{Spec, TrainingSet, fit};
use crate::models::classifier::require_two_classes;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::calibration::Calibration;
use crate::simd::vector::Real;

/// Labelled rows, and how they are dealt to folds. Each of the classes must have rows.
#[derive(Clone, Copy)]
pub struct Validation<'a> {
    pub batch: &'a Batch<'a>,
    pub class_count: usize,
    pub split: Split<'a>,
}

impl Spec {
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
        let refit = |rows: &Batch, complete: &Moments| {
            Ok(fit(self, TrainingSet { complete, source: Some(rows), groups: split.groups }, context)?.model)
        };
        work(OutOfFold { folds, structure: self.method.completion(&[]).family.structure(), refit: &refit })
    }
}
