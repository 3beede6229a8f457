//! What a classifier says of each training row when it is fitted without the row's fold.

use crate::data::batch::Batch;
use crate::data::output::Out;
use crate::estimate::folds::{Folds, Split};
use crate::models::classifier::Classifier;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::acceptance::RejectionThresholds;
use crate::score::verdicts::Classified;

/// Each row's distance to the class answered by the model that `fit` makes without the row's fold.
///
/// `fit` gets the other rows, and their moments.
pub fn out_of_fold_distances(
    batch: &Batch,
    class_count: usize,
    split: Split,
    structure: Structure,
    fit: impl Fn(&Batch, &Moments) -> Result<Classifier>,
    context: &Context,
) -> Result<Vec<f64>> {
    let folds = Folds::new(batch, class_count, split, context)?;
    ensure!(folds.class_count() == class_count, "y must have rows of every class of the model");
    let mut distances = Vec::new();
    folds.for_each(structure, context, |fold, training| {
        let model = folds.with_rows_outside(fold, |rows| fit(rows, training))?;
        folds.held_out(fold, context, |rows, _| {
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
        })
    })?;
    ensure!(!distances.is_empty(), "no row can be held out: every class has only one");
    Ok(distances)
}
