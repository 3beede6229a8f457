//! Adding a batch to moments in two steps, so that a failure can never leave it half added.
//!
//! The first step reads the rows. It may take long, be interrupted or find a bad value, and it changes nothing.
//! The second adds what was read. It is short, and once it has begun it cannot fail.

use std::sync::Arc;

use crate::data::batch::{Batch, Classes};
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::moments::left_out::LeftOut;
use crate::moments::sums::{Moments, check_positions};
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::tuning::{FEW_ADDED_VALUES, MOST_UNINTERRUPTED_WORK};

/// What is ready to be added. Each of its classes has rows.
pub enum Addition {
    Moments(Arc<Moments>),
    /// A batch that is smaller than its moments would be.
    Rows(CopiedRows),
}

pub struct CopiedRows {
    values: Vec<f64>,
    width: usize,
    classes: Vec<u32>,
    class_count: usize,
    /// Empty when every weight is 1.
    weights: Vec<f64>,
}

impl Moments {
    /// Whether `height` more rows are best added one by one.
    pub fn takes_rows_singly(&self, height: usize) -> bool {
        let values = height as f64 * self.width as f64;
        let work =
            if self.structure.has_matrix(self.width) { values * self.width as f64 / 2.0 } else { values };
        let is_small = values <= FEW_ADDED_VALUES + self.structure.floats(self.width, self.class_count());
        !self.classes.is_empty() && is_small && work <= MOST_UNINTERRUPTED_WORK
    }
}

impl Addition {
    /// Reads `batch`, whose classes are numbered below `class_count`, into `blank` moments or else `singly`.
    ///
    /// Also returns the numbers of the classes that have rows, which are the addition's, and what was left out.
    pub fn read(
        batch: &Batch,
        class_count: usize,
        mut blank: Moments,
        singly: bool,
        context: &Context,
    ) -> Result<(Self, Vec<usize>, LeftOut)> {
        batch.rows.require_width(blank.width)?;
        batch.check_shapes(class_count)?;
        if singly {
            return batch.with_complete_rows(|batch| Self::copy(batch, class_count, context));
        }
        blank.make_room(&[], class_count)?;
        let left_out = blank.accumulate(batch, context)?;
        let present = blank.drop_empty_classes();
        Ok((Self::Moments(Arc::new(blank)), present, left_out))
    }

    fn copy(batch: &Batch, class_count: usize, context: &Context) -> Result<(Self, Vec<usize>, LeftOut)> {
        let (width, mut left_out) = (batch.rows.width(), LeftOut::new(class_count));
        let values = Vec::with_capacity(batch.rows.height() * width);
        let mut copy = CopiedRows { values, width, classes: Vec::new(), class_count, weights: Vec::new() };
        batch.read_checked(context, |rows, selection, values| {
            if !selection.skipped.is_empty() {
                left_out.count(batch.rows, rows, &selection.skipped);
            }
            for (i, &class) in selection.classes.iter().enumerate().filter(|(_, class)| **class != NO_CLASS) {
                copy.values.extend_from_slice(&values[i * width..][..width]);
                copy.classes.push(class);
                copy.weights.extend(selection.weights.get(i));
            }
        })?;
        let mut numbers = vec![NO_CLASS; class_count];
        copy.classes.iter().for_each(|&class| numbers[class as usize] = 0);
        let present: Vec<usize> = (0..class_count).filter(|&class| numbers[class] != NO_CLASS).collect();
        present.iter().zip(0..).for_each(|(&class, number)| numbers[class] = number);
        copy.classes.iter_mut().for_each(|class| *class = numbers[*class as usize]);
        copy.class_count = present.len();
        Ok((Self::Rows(copy), present, left_out))
    }

    /// Adds this to `moments`, which are copied first if they are shared. An error changes nothing.
    ///
    /// The result has `class_count` classes. `positions` says where those of the moments go, and then ours.
    pub fn add_to(
        &self,
        moments: &mut Arc<Moments>,
        positions: [&[usize]; 2],
        class_count: usize,
        context: &Context,
    ) -> Result<()> {
        let (width, own_classes) = match self {
            Self::Moments(added) if added.classes.is_empty() => return Ok(()),
            Self::Moments(added) if moments.classes.is_empty() => {
                *moments = added.clone();
                return Ok(());
            }
            Self::Moments(added) => {
                ensure!(
                    added.structure == moments.structure,
                    "cannot add moments that keep different covariances"
                );
                (added.width, added.class_count())
            }
            Self::Rows(copy) => (copy.width, copy.class_count),
        };
        ensure!(width == moments.width, "cannot add moments of {} and {width} features", moments.width);
        check_positions(positions[1], own_classes, class_count)?;
        if Arc::strong_count(moments) > 1 {
            moments.structure.require_memory(width, moments.class_count(), 1.0)?;
        }
        let (moments, context) = (Arc::make_mut(moments), &context.uninterrupted());
        moments.make_room(positions[0], class_count)?;
        match self {
            Self::Moments(added) => moments.merge(added, positions[1].iter().copied(), context)?,
            Self::Rows(copy) => copy.add_to(moments, positions[1], context)?,
        }
        moments.drop_empty_classes();
        Ok(())
    }
}

impl CopiedRows {
    fn add_to(&self, moments: &mut Moments, positions: &[usize], context: &Context) -> Result<()> {
        let numbers: Vec<u32> = self.classes.iter().map(|&class| positions[class as usize] as u32).collect();
        let weights = Rows::from_slice(&self.weights, 1)?;
        let batch = Batch {
            rows: &Rows::from_slice(&self.values, self.width)?,
            classes: Classes::Numbers(&numbers, 0..moments.class_count()),
            weights: (!self.weights.is_empty()).then_some(&weights),
            groups: None,
        };
        moments.accumulate(&batch, context).map(drop)
    }
}
