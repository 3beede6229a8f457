//! Cross-validation from the moments of each fold. A fold's training set is the sum of the other folds, so the
//! rows are read once for all the models.

use crate::data::batch::{Batch, Classes};
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::fit::groups::Groups;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::{MAX_CLASSES, require_memory};
use crate::tuning::HELD_OUT_VALUES;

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
    /// Their numbers in the batch.
    pub positions: Vec<usize>,
    pub classes: Vec<usize>,
    pub weights: Vec<f64>,
    /// [`NO_CLASS`] for a row on its own.
    pub groups: Vec<u32>,
}

impl<'a> Folds<'a> {
    pub fn new(batch: &'a Batch<'a>, label_count: usize, count: usize, context: &Context) -> Result<Self> {
        batch.check_shapes(label_count)?;
        ensure!(count >= 2, "folds must be at least 2, not {count}");
        let mut cells = labels_of_rows(batch, context)?;
        let mut sizes = vec![0; label_count];
        cells.iter().filter(|&&label| label != NO_CLASS).for_each(|&label| sizes[label as usize] += 1);
        let present: Vec<usize> = (0..label_count).filter(|&label| sizes[label] > 0).collect();
        let groups = batch.groups.map(|groups| Groups::new(&cells, groups)).transpose()?;
        let most_folds = groups.as_ref().map_or(sizes.iter().copied().max().unwrap_or(0), Groups::count);
        let (class_count, count) = (present.len(), count.min(most_folds));
        ensure!(
            (count + 1) * class_count <= MAX_CLASSES,
            "{count} folds of {class_count} classes are too many"
        );

        let mut classes = vec![0; label_count];
        present.iter().enumerate().for_each(|(class, &label)| classes[label] = class);
        let by_group = groups.map(|groups| groups.deal(&sizes, count, context)).transpose()?;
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

    /// The rows of the batch, whether they count or not.
    pub fn height(&self) -> usize {
        self.cells.len()
    }

    /// Holds out only the first folds: as few as have about so many `rows`, but at least one.
    pub fn test_only(&mut self, rows: usize) {
        self.tested = self.tested.min((rows * self.count).div_ceil(self.height()));
    }

    pub fn has_groups(&self) -> bool {
        self.batch.groups.is_some()
    }

    /// For each class, the rows that are held out at some time.
    pub fn held_out_sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.class_count];
        let held_out = self.cells.iter().filter(|&&cell| (cell as usize) < self.tested * self.class_count);
        held_out.for_each(|&cell| sizes[cell as usize % self.class_count] += 1);
        sizes
    }

    /// The fold of a row that counts.
    pub fn fold_of(&self, row: usize) -> usize {
        self.cells[row] as usize / self.class_count
    }

    fn cells_of(&self, fold: usize) -> std::ops::Range<usize> {
        fold * self.class_count..(fold + 1) * self.class_count
    }

    /// Calls `train` with each fold, all the other rows, and the moments of those among them that are complete.
    ///
    /// The labels of the rows are the numbers of their classes.
    pub fn for_each(
        &self,
        structure: Structure,
        context: &Context,
        mut train: impl FnMut(usize, &Batch, Moments) -> Result<()>,
    ) -> Result<()> {
        let (height, width) = (self.batch.rows.height(), self.batch.rows.width());
        // Where the moments outweigh the rows, reading the rows again is cheaper than keeping those of every fold.
        let keeps_folds = structure.floats(width, self.class_count) < (height * width) as f64
            && structure.require_memory(width, self.class_count, 2.0 * self.count as f64 + 4.0).is_ok();
        let moments_of = |rows: &Batch| Moments::of(structure, rows, self.class_count, context);
        // The folds before the one that is held out, and for each fold all those after it, the last first.
        let (mut earlier, mut later) = (Moments::new(structure, width), Vec::<Moments>::new());
        let mut by_fold = Vec::new();
        if keeps_folds {
            earlier.make_room(&[], self.class_count)?;
            by_fold = (0..=self.count).map(|fold| moments_of(&self.rows_of(fold))).collect::<Result<_>>()?;
            for own in by_fold[1..].iter().rev() {
                later.push(own.plus(later.last().unwrap_or(&earlier), context)?);
            }
        }
        require_memory(height as f64 / 2.0, || format!("the folds of {height} rows"))?;
        let mut by_fold = by_fold.into_iter();
        for fold in 0..self.tested {
            context.check()?;
            let held_out = self.cells_of(fold);
            let class_of = |&cell: &u32| match cell == NO_CLASS || held_out.contains(&(cell as usize)) {
                true => NO_CLASS,
                false => cell % self.class_count as u32,
            };
            let classes: Vec<u32> = self.cells.iter().map(class_of).collect();
            let rows =
                Batch { classes: Classes::Numbers(&classes, 0..self.class_count), ..self.batch.clone() };
            let moments = match later.pop().zip(by_fold.next()) {
                Some((later, own)) => {
                    let training = earlier.plus(&later, context)?;
                    earlier.merge(&own, 0.., context)?;
                    training
                }
                None => moments_of(&rows)?,
            };
            train(fold, &rows, moments)?;
        }
        Ok(())
    }

    fn rows_of(&self, fold: usize) -> Batch<'_> {
        Batch { classes: Classes::Numbers(&self.cells, self.cells_of(fold)), ..self.batch.clone() }
    }

    /// Calls `visit` with the rows of `fold`, some at a time.
    pub fn held_out(
        &self,
        fold: usize,
        context: &Context,
        mut visit: impl FnMut(&Rows, &HeldOut) -> Result<()>,
    ) -> Result<()> {
        let (source, mut held) = (self.batch.rows, HeldOut::default());
        let (height, width) = (source.height(), source.width());
        let most_rows = HELD_OUT_VALUES.div_ceil(width.max(self.class_count));
        self.rows_of(fold).read_part(0..height, context, |span, selection, values| {
            for (row, class, weight) in selection.counted() {
                if held.classes.len() == most_rows {
                    visit(&source.over_copy(&held.values)?, &held)?;
                    held = HeldOut::default();
                }
                held.values.extend_from_slice(&values[row * width..][..width]);
                held.positions.push(span.start + row);
                held.classes.push(class);
                held.weights.push(weight);
                held.groups.push(self.batch.groups.map_or(NO_CLASS, |groups| groups[span.start + row]));
            }
            Ok(())
        })?;
        visit(&source.over_copy(&held.values)?, &held)
    }
}

/// The number of each row's label, or [`NO_CLASS`] for a row that does not count.
fn labels_of_rows(batch: &Batch, context: &Context) -> Result<Vec<u32>> {
    let height = batch.rows.height();
    require_memory(height as f64 / 2.0, || format!("the folds of {height} rows"))?;
    let mut labels = Vec::with_capacity(height);
    batch.read_checked(context, |_, selection, _| labels.extend_from_slice(&selection.classes))?;
    Ok(labels)
}
