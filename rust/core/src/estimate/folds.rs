//! Cross-validation from the moments of each fold. A fold's training set is the sum of the other folds, so the
//! rows are read once for all the models.

use crate::data::batch::{Batch, Classes, Selection};
use crate::data::copy::read_rows;
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::estimate::groups::folds_of_grouped_rows;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::{MAX_CLASSES, require_memory};
use crate::tuning::{HELD_OUT_VALUES, SEARCHED_VALUES};

/// How rows are dealt to folds.
#[derive(Clone, Copy)]
pub struct Split<'a> {
    pub folds: usize,
    /// The number of each row's group, or [`NO_CLASS`] for a row on its own. A group stays in one fold.
    pub groups: Option<&'a [u32]>,
}

/// Without groups, a class's j-th row is in fold j mod the number of folds.
///
/// Every training set has every class: rows that a class cannot do without are never held out.
pub(crate) struct Folds<'a> {
    batch: &'a Batch<'a>,
    /// The classes that have rows. They are numbered in order, without those that have none.
    class_count: usize,
    count: usize,
    /// How many of the folds are held out in turn.
    tested: usize,
    /// For each row, fold · `class_count` + class. Fold number `count` is always trained on.
    cells: Vec<u32>,
}

/// Some rows of one fold.
#[derive(Default)]
pub(crate) struct HeldOut {
    values: Vec<f64>,
    pub classes: Vec<usize>,
    pub weights: Vec<f64>,
}

impl<'a> Folds<'a> {
    pub fn new(batch: &'a Batch<'a>, label_count: usize, split: Split, context: &Context) -> Result<Self> {
        batch.check_shapes(label_count)?;
        let count = split.folds;
        ensure!(count >= 2, "folds must be at least 2, not {count}");
        let mut cells = labels_of_rows(batch, context)?;
        let mut sizes = vec![0; label_count];
        cells.iter().filter(|&&label| label != NO_CLASS).for_each(|&label| sizes[label as usize] += 1);
        let present: Vec<usize> = (0..label_count).filter(|&label| sizes[label] > 0).collect();
        let (class_count, count) = (present.len(), count.min(sizes.iter().copied().max().unwrap_or(0)));
        ensure!(
            (count + 1) * class_count <= MAX_CLASSES,
            "{count} folds of {class_count} classes are too many"
        );

        let mut classes = vec![0; label_count];
        present.iter().enumerate().for_each(|(class, &label)| classes[label] = class);
        let by_group =
            split.groups.map(|groups| folds_of_grouped_rows(&cells, groups, &sizes, count)).transpose()?;
        let mut seen = vec![0; label_count];
        for (row, cell) in cells.iter_mut().enumerate().filter(|(_, label)| **label != NO_CLASS) {
            let label = *cell as usize;
            let fold = match &by_group {
                Some(folds) => folds[row] as usize,
                None if sizes[label] == 1 => count,
                None => seen[label] % count,
            };
            seen[label] += 1;
            *cell = (fold * class_count + classes[label]) as u32;
        }
        Ok(Self { batch, class_count, count, tested: count, cells })
    }

    pub fn class_count(&self) -> usize {
        self.class_count
    }

    /// Holds out only the first fold, which is enough where there are many rows.
    pub fn test_only_the_first(&mut self) {
        self.tested = self.tested.min(1);
    }

    pub fn tested(&self) -> usize {
        self.tested
    }

    /// The fold of a row that counts.
    pub fn fold_of(&self, row: usize) -> usize {
        self.cells[row] as usize / self.class_count
    }

    fn cells_of(&self, fold: usize) -> std::ops::Range<usize> {
        fold * self.class_count..(fold + 1) * self.class_count
    }

    /// Calls `train` with each fold and the moments of all other rows.
    pub fn for_each(
        &self,
        structure: Structure,
        context: &Context,
        mut train: impl FnMut(usize, &Moments) -> Result<()>,
    ) -> Result<()> {
        let width = self.batch.rows.width();
        structure.require_memory(width, self.class_count, self.count as f64 + 2.0)?;
        let moments_of = |fold: usize| {
            let batch =
                Batch { classes: Classes::Numbers(&self.cells, self.cells_of(fold)), ..self.batch.clone() };
            Moments::of(structure, &batch, self.class_count, context)
        };
        let by_fold: Vec<Moments> = (0..=self.count).map(moments_of).collect::<Result<_>>()?;
        for fold in 0..self.tested {
            let others = by_fold[..fold].iter().chain(&by_fold[fold + 1..]);
            train(fold, &Moments::sum(structure, width, self.class_count, others, context)?)?;
        }
        Ok(())
    }

    /// Calls `train` with the rows outside `fold`, whose labels are the numbers of their classes.
    pub fn with_rows_outside<R>(&self, fold: usize, train: impl FnOnce(&Batch) -> R) -> R {
        let held_out = self.cells_of(fold);
        let class_of = |&cell: &u32| match cell == NO_CLASS || held_out.contains(&(cell as usize)) {
            true => NO_CLASS,
            false => cell % self.class_count as u32,
        };
        let classes: Vec<u32> = self.cells.iter().map(class_of).collect();
        train(&Batch { classes: Classes::Numbers(&classes, 0..self.class_count), ..self.batch.clone() })
    }

    /// Calls `visit` with the rows of `fold`, some at a time.
    pub fn held_out(
        &self,
        fold: usize,
        context: &Context,
        mut visit: impl FnMut(&Rows, &HeldOut) -> Result<()>,
    ) -> Result<()> {
        let (source, cells) = (self.batch.rows, self.cells_of(fold));
        let width = source.width();
        let (mut held, mut values, mut weights) = (HeldOut::default(), Vec::new(), Vec::new());
        for span in cut(0..source.height(), SEARCHED_VALUES.div_ceil(width)) {
            context.check()?;
            values.resize(span.len() * width, 0.0);
            weights.resize(span.len(), 1.0);
            read_rows(context.simd, source, span.clone(), &mut values);
            if let Some(source) = self.batch.weights {
                read_rows(context.simd, source, span.clone(), &mut weights);
            }
            for (i, &cell) in self.cells[span.clone()].iter().enumerate() {
                if cells.contains(&(cell as usize)) {
                    held.values.extend_from_slice(&values[i * width..][..width]);
                    held.classes.push(cell as usize - cells.start);
                    held.weights.push(weights[i]);
                }
            }
            if held.values.len() >= HELD_OUT_VALUES || span.end == source.height() {
                visit(&Rows::from_slice(&held.values, width)?, &held)?;
                held = HeldOut::default();
            }
        }
        Ok(())
    }
}

/// The number of each row's label, or [`NO_CLASS`] for a row that does not count.
fn labels_of_rows(batch: &Batch, context: &Context) -> Result<Vec<u32>> {
    let height = batch.rows.height();
    require_memory(height as f64 / 2.0, || format!("the folds of {height} rows"))?;
    let (mut labels, mut selection) = (Vec::with_capacity(height), Selection::default());
    for span in cut(0..height, SEARCHED_VALUES) {
        context.check()?;
        batch.select(context.simd, span, &mut selection)?;
        labels.extend_from_slice(&selection.classes);
    }
    Ok(labels)
}
