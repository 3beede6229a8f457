//! Cross-validation from the moments of each fold: a training set is the sum of the other folds.

use crate::data::batch::{Batch, Classes, Selection};
use crate::data::copy::read_rows;
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::estimate::baseline::Baseline;
use crate::estimate::covariance::Family;
use crate::estimate::regularise::Regularisation;
use crate::estimate::rules::Rules;
use crate::models::classifier::classify::{Classified, Thresholds};
use crate::models::classifier::{Classifier, Decision};
use crate::moments::sums::{Moments, Structure};
use crate::runtime::context::{Context, blocks};
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::{MAX_CLASSES, require_memory};

const POOLINGS: [f64; 8] = [0.0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0];
const SHRINKAGES: [f64; 9] = [0.0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0];
/// Values in the models that are tried side by side, and in the held-out rows that they share.
const VALUES_AT_ONCE: usize = 1 << 21;

/// One setting of regularised discriminant analysis.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub pooling: f64,
    pub shrinkage: f64,
    /// The weighted mean cost of the held-out rows; infinite if a covariance was singular.
    pub error: f64,
}

impl Trial {
    /// The lowest error of trials in the order of [`try_amounts`]. Ties go to more pooling, then shrinkage.
    pub fn best(trials: &[Self]) -> Option<Self> {
        let least = trials.iter().map(|trial| trial.error).fold(f64::INFINITY, f64::min);
        trials.iter().rev().find(|trial| trial.error <= least + 1e-12 * least.abs()).copied()
    }
}

/// A class's j-th row is in fold j mod `folds`, unless it is the only one: then it is never held out.
struct Folds<'a> {
    batch: &'a Batch<'a>,
    class_count: usize,
    folds: usize,
    /// For each row, fold · `class_count` + class. Fold number `folds` is always trained on.
    cells: Vec<u32>,
}

/// Rows of one fold.
#[derive(Default)]
struct HeldOut {
    values: Vec<f64>,
    classes: Vec<usize>,
    weights: Vec<f64>,
}

impl<'a> Folds<'a> {
    fn new(batch: &'a Batch<'a>, class_count: usize, folds: usize, context: &Context) -> Result<Self> {
        let (height, mut selection) = (batch.rows.height(), Selection::default());
        batch.check_shapes(class_count)?;
        ensure!(folds >= 2, "folds must be at least 2, not {folds}");
        require_memory(height as f64 / 2.0, || format!("the folds of {height} rows"))?;
        let (mut cells, mut sizes) = (Vec::with_capacity(height), vec![0; class_count]);
        for rows in blocks(0..height, 1 << 14) {
            context.check()?;
            batch.select(context.simd, rows, &mut selection)?;
            cells.extend_from_slice(&selection.classes);
        }
        cells.iter().filter(|&&class| class != NO_CLASS).for_each(|&class| sizes[class as usize] += 1);
        ensure!(!sizes.contains(&0), "y must have rows of every class of the model");
        let folds = folds.min(sizes.iter().copied().max().unwrap_or(0));
        ensure!(
            (folds + 1) * class_count <= MAX_CLASSES,
            "{folds} folds of {class_count} classes are too many"
        );
        let mut next: Vec<usize> = sizes.iter().map(|&size| if size == 1 { folds } else { 0 }).collect();
        for cell in cells.iter_mut().filter(|class| **class != NO_CLASS) {
            let fold = &mut next[*cell as usize];
            *cell += (*fold * class_count) as u32;
            *fold = if *fold + 1 == folds { 0 } else { *fold + 1 };
        }
        Ok(Self { batch, class_count, folds, cells })
    }

    /// Calls `train` with each fold and the moments of all other rows.
    fn for_each(
        &self,
        structure: Structure,
        context: &Context,
        mut train: impl FnMut(usize, &Moments) -> Result<()>,
    ) -> Result<()> {
        let (count, width) = (self.class_count, self.batch.rows.width());
        let mut by_fold = Vec::new();
        structure.require_memory(width, count, self.folds as f64 + 2.0)?;
        for fold in 0..=self.folds {
            let batch = Batch {
                classes: Classes::Numbers(&self.cells, fold * count..(fold + 1) * count),
                ..self.batch.clone()
            };
            by_fold.push(Moments::of(structure, &batch, count, context)?);
        }
        for fold in 0..self.folds {
            let others =
                by_fold.iter().enumerate().filter(|(other, _)| *other != fold).map(|(_, moments)| moments);
            train(fold, &Moments::sum(structure, width, count, others, context)?)?;
        }
        Ok(())
    }

    /// Calls `visit` with the rows of `fold`, a block at a time.
    fn held_out(
        &self,
        fold: usize,
        context: &Context,
        mut visit: impl FnMut(&Rows, &HeldOut) -> Result<()>,
    ) -> Result<()> {
        let (source, mut held) = (self.batch.rows, HeldOut::default());
        let (width, first_cell) = (source.width(), fold * self.class_count);
        let (mut values, mut weights) = (Vec::new(), Vec::new());
        for rows in blocks(0..source.height(), (1usize << 14).div_ceil(width)) {
            context.check()?;
            values.resize(rows.len() * width, 0.0);
            weights.resize(rows.len(), 1.0);
            read_rows(context.simd, source, rows.clone(), &mut values);
            if let Some(source) = self.batch.weights {
                read_rows(context.simd, source, rows.clone(), &mut weights);
            }
            for ((&cell, values), &weight) in
                self.cells[rows.clone()].iter().zip(values.chunks(width)).zip(&weights)
            {
                if (first_cell..first_cell + self.class_count).contains(&(cell as usize)) {
                    held.values.extend_from_slice(values);
                    held.classes.push(cell as usize - first_cell);
                    held.weights.push(weight);
                }
            }
            if held.values.len() >= VALUES_AT_ONCE / 2 || rows.end == source.height() {
                visit(&Rows::from_slice(&held.values, width)?, &held)?;
                held = HeldOut::default();
            }
        }
        Ok(())
    }
}

/// Cross-validates QDA over a grid of pooling and shrinkage, in ascending order of the two.
pub fn try_amounts(
    batch: &Batch,
    class_count: usize,
    folds: usize,
    decision: &Decision,
    context: &Context,
) -> Result<Vec<Trial>> {
    ensure!(class_count != 1, "y has only one class; a classifier needs at least two");
    let (folds, width) = (Folds::new(batch, class_count, folds, context)?, batch.rows.width());
    let grid = POOLINGS
        .iter()
        .flat_map(|&pooling| SHRINKAGES.map(|shrinkage| Trial { pooling, shrinkage, error: 0.0 }));
    let mut trials: Vec<Trial> = grid.collect();
    let numbers: Vec<u32> = (0..class_count as u32).collect();
    let model_values = class_count * width * width;
    let mut total_weight = 0.0;
    folds.for_each(Structure::Full, context, |fold, training| {
        // Training rows that are all alike say nothing about any setting.
        if Rules::Current.ignored_columns(training)?.len() == width {
            return Ok(());
        }
        let baseline = Baseline::new(training, Family::Quadratic, &Regularisation::default(), context)?;
        let (means, counts) = (training.means(), training.counts());
        for (group, trials) in trials.chunks_mut((VALUES_AT_ONCE / model_values).max(1)).enumerate() {
            let cycles = (trials.len() * model_values) as f64 * (width as f64 / 16.0 + 12.0);
            let models = context.map(cycles, trials.iter(), |trial, context| {
                let estimate = baseline.with_amounts(trial.pooling, trial.shrinkage, context)?;
                (estimate.map(|estimate| {
                    Classifier::new(Family::Quadratic, means.clone(), estimate, counts.clone(), decision)
                }))
                .transpose()
            })?;
            folds.held_out(fold, context, |rows, held| {
                total_weight += if group == 0 { held.weights.iter().sum() } else { 0.0 };
                let cycles = (trials.len() * model_values) as f64 * (rows.height() + 200) as f64 / 32.0;
                let score = |(trial, model): (&mut Trial, &Option<Classifier>), context: &Context| {
                    let Some(model) = model else {
                        trial.error = f64::INFINITY;
                        return Ok(());
                    };
                    let mut answers = vec![0u32; rows.height()];
                    model.predict(
                        rows,
                        bytemuck::cast_slice(&numbers),
                        bytemuck::cast_slice_mut(&mut answers),
                        context,
                    )?;
                    for ((&truth, answer), weight) in held.classes.iter().zip(answers).zip(&held.weights) {
                        let answer = answer as usize;
                        trial.error += weight
                            * decision
                                .costs
                                .as_ref()
                                .map_or(f64::from(truth != answer), |costs| costs[(truth, answer)]);
                    }
                    Ok(())
                };
                context.map(cycles, trials.iter_mut().zip(&models), score).map(drop)
            })?;
        }
        Ok(())
    })?;
    trials.iter_mut().filter(|_| total_weight > 0.0).for_each(|trial| trial.error /= total_weight);
    Ok(trials)
}

/// Each row's distance to the class answered by the model that `fit` makes without the row's fold.
pub fn out_of_fold_distances(
    batch: &Batch,
    class_count: usize,
    folds: usize,
    structure: Structure,
    fit: impl Fn(&Moments) -> Result<Classifier>,
    context: &Context,
) -> Result<Vec<f64>> {
    let (folds, mut distances) = (Folds::new(batch, class_count, folds, context)?, Vec::new());
    folds.for_each(structure, context, |fold, training| {
        let model = fit(training)?;
        folds.held_out(fold, context, |rows, _| {
            let (start, height) = (distances.len(), rows.height());
            distances.resize(start + height, 0.0);
            let target = Classified {
                index: &mut vec![0i32; height],
                probability: &mut vec![0.0; height],
                distance: &mut distances[start..],
            };
            model.classify(rows, false, &Thresholds::default(), target, context)
        })
    })?;
    ensure!(!distances.is_empty(), "no row can be held out: every class has only one");
    Ok(distances)
}
