//! What a classifier says of each training row when it is fitted without the row's fold.

use crate::data::batch::Batch;
use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::fit::calibrating::HeldOutScores;
use crate::fit::folds::{Folds, HeldOut};
use crate::models::classifier::Classifier;
use crate::models::classifier::decision::weights_for_priors;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::require_memory;
use crate::score::decide::acceptance::RejectionThresholds;
use crate::score::decide::classified::Classified;
use crate::score::sinks::scores::Output;
use crate::simd::vector::Real;

/// Makes a model from some rows, whose labels are the numbers of their classes, and the moments of the complete ones.
pub(crate) type Refit<'a> = dyn Fn(&Batch, &Moments) -> Result<Classifier> + 'a;

pub(crate) struct OutOfFold<'a> {
    pub folds: &'a Folds<'a>,
    /// What the moments must keep.
    pub structure: Structure,
    pub refit: &'a Refit<'a>,
}

impl OutOfFold<'_> {
    /// Calls `visit` with some held-out rows at a time, and the model that has not seen them.
    fn for_each(
        &self,
        context: &Context,
        mut visit: impl FnMut(&Classifier, &Rows, &HeldOut) -> Result<()>,
    ) -> Result<()> {
        let mut has_rows = false;
        self.folds.for_each(self.structure, context, |fold, rows, complete| {
            let model = (self.refit)(rows, &complete)?;
            self.folds.held_out(fold, context, |rows, held| {
                has_rows |= rows.height() > 0;
                visit(&model, rows, held)
            })
        })?;
        ensure!(has_rows, "no row can be held out: every class has only one");
        Ok(())
    }

    /// The distance of each held-out row from the class that it is answered with.
    pub fn distances(&self, context: &Context) -> Result<Vec<f64>> {
        require_memory(self.folds.height() as f64, || "the distances of the rows".into())?;
        let mut distances = Vec::<f64>::with_capacity(self.folds.height());
        self.for_each(context, |model, rows, _| {
            let (start, height) = (distances.len(), rows.height());
            distances.resize(start + height, 0.0);
            let (mut index, mut probability) = (vec![0i32; height], vec![0.0; height]);
            let out = Classified {
                index: Out::over(&mut index),
                probability: Out::over(&mut probability),
                distance: Out::over(&mut distances[start..]),
                posteriors: Out::over(&mut []),
            };
            model.classify(rows, &RejectionThresholds::default(), None, out, context)
        })?;
        // A row may have none of the features that its model uses.
        distances.retain(|distance| !distance.is_nan());
        Ok(distances)
    }

    /// Fills `out` with the posteriors of every row, which are NaN if it is never held out.
    pub fn posteriors<O: Real>(&self, out: Out<O>, context: &Context) -> Result<()> {
        let count = self.folds.class_count();
        let out = out.shaped(self.folds.height(), count)?.fill(std::iter::repeat(O::from_f64(f64::NAN)));
        self.for_each(context, |model, rows, held| {
            let mut posteriors = vec![O::default(); rows.height() * count];
            model.scores(Output::Probabilities, rows, Out::over(&mut posteriors), context)?;
            for (posteriors, position) in posteriors.chunks(count).zip(&held.positions) {
                out[position * count..][..count].copy_from_slice(posteriors);
            }
            Ok(())
        })
    }

    /// The scores of the held-out rows, weighted so that each class counts as its prior says.
    pub fn scores(&self, context: &Context) -> Result<HeldOutScores> {
        let mut scores = HeldOutScores::new(&self.folds.held_out_sizes(), true)?;
        self.for_each(context, |model, rows, held| {
            let class_weights = weights_for_priors(model.components.priors(), &model.counts);
            scores.add(&model.components, (rows, held), &class_weights, context)
        })?;
        Ok(scores)
    }
}
