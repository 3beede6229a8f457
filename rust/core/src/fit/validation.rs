//! Cross-validation: what a way of fitting says of each row when the row's fold is left out.

use crate::data::batch::Batch;
use crate::data::output::Out;
use crate::fit::class_sample::{ClassSizes, with_rows_in_memory};
use crate::fit::folds::Folds;
use crate::fit::out_of_fold::OutOfFold;
use crate::fit::source::Source;
use crate::fit::spec::{Spec, TrainingSet, fit};
use crate::models::classifier::require_two_classes;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::calibration::Calibration;
use crate::simd::vector::Real;

/// Labelled rows, and the number of folds that they are dealt to. Each of the classes must have rows.
#[derive(Clone, Copy)]
pub struct Validation<'a> {
    /// Unless they are in memory, a sample of them is taken.
    pub source: &'a dyn Source,
    pub class_count: usize,
    pub folds: usize,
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
        self.validate(validation, context, |out_of_fold| {
            out_of_fold.scores(context)?.best_calibration(context)
        })
    }

    fn validate<R>(
        &self,
        Validation { source, class_count, folds }: Validation,
        context: &Context,
        work: impl FnOnce(OutOfFold) -> Result<R>,
    ) -> Result<R> {
        require_two_classes(class_count)?;
        let structure = self.method.completion(&[]).family.structure();
        let refit = |rows: &Batch, complete: &Moments| {
            Ok(fit(self, TrainingSet { complete, source: Some(rows) }, context)?.model)
        };
        let sizes = || ClassSizes::observe(source, class_count, structure, context);
        with_rows_in_memory(source, sizes, context, |batch| {
            let folds = &Folds::new(batch, class_count, folds, context)?;
            ensure!(
                folds.class_count() == class_count && class_count > 0,
                "y must have rows of every class of the model"
            );
            work(OutOfFold { folds, structure, refit: &refit })
        })
    }
}
