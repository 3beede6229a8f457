//! Training rows with their classes and weights, and which of them count.

use std::ops::Range;

use crate::data::copy::read_rows;
use crate::data::labels::{Labels, NO_CLASS};
use crate::data::rows::{Missing, Rows};
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Result, ensure};
use crate::runtime::level::SimdLevel;
use crate::runtime::limits::MAX_MAGNITUDE;
use crate::simd::dispatch::vectorize;
use crate::tuning::SEARCHED_VALUES;

#[derive(Clone)]
pub enum Classes<'a> {
    One,
    Labels(&'a Labels<'a>),
    /// A number for each row. Those in the range are the classes, in order; other rows are left out.
    Numbers(&'a [u32], Range<usize>),
}

#[derive(Clone)]
pub struct Batch<'a> {
    pub rows: &'a Rows<'a>,
    pub classes: Classes<'a>,
    pub weights: Option<&'a Rows<'a>>,
    /// The number of each row's group, or [`NO_CLASS`] for a row on its own. A group stays in one fold.
    pub groups: Option<&'a [u32]>,
}

/// The classes and weights of one span of rows.
#[derive(Default)]
pub(crate) struct Selection {
    /// [`NO_CLASS`] for a row that is unlabelled, skipped or of weight 0.
    pub classes: Vec<u32>,
    /// Empty when every weight is 1.
    pub weights: Vec<f64>,
    /// The position and the class of each row that would have counted, but has a missing value.
    pub skipped: Vec<(usize, u32)>,
    missing: Vec<u8>,
}

impl Selection {
    /// The position, the class and the weight of each row that counts.
    pub fn counted(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let rows = self.classes.iter().enumerate().filter(|(_, class)| **class != NO_CLASS);
        rows.map(|(row, &class)| (row, class as usize, self.weights.get(row).copied().unwrap_or(1.0)))
    }
}

impl<'a> Batch<'a> {
    pub fn unlabelled(rows: &'a Rows<'a>) -> Self {
        Self { rows, classes: Classes::One, weights: None, groups: None }
    }

    /// Calls `work` with the rows that have no gap.
    pub(crate) fn with_complete_rows<R>(&self, work: impl FnOnce(&Batch) -> R) -> R {
        if !self.rows.uses_gaps() {
            return work(self);
        }
        work(&Batch { rows: &self.rows.clone().with_missing(Missing::Skip), ..self.clone() })
    }

    pub(crate) fn check_shapes(&self, class_count: usize) -> Result<()> {
        let height = self.rows.height();
        if let Classes::Labels(labels) = self.classes {
            ensure!(labels.height() == height, "y has {} labels, but X has {height} rows", labels.height());
            ensure!(labels.class_count() <= class_count, "y has more than {class_count} classes");
        }
        if let Some(groups) = self.groups {
            ensure!(groups.len() == height, "groups has {} values, but X has {height} rows", groups.len());
        }
        self.weights.map_or(Ok(()), |weights| weights.require_column_for(self.rows))
    }

    pub(crate) fn select(
        &self,
        simd: SimdLevel,
        rows: Range<usize>,
        selection: &mut Selection,
    ) -> Result<()> {
        let Selection { classes, weights, skipped, missing } = selection;
        skipped.clear();
        classes.resize(rows.len(), 0);
        match &self.classes {
            Classes::One => classes.fill(0),
            Classes::Labels(labels) => labels.read(rows.clone(), classes),
            Classes::Numbers(numbers, range) => {
                for (class, &number) in classes.iter_mut().zip(&numbers[rows.clone()]) {
                    *class = if range.contains(&(number as usize)) {
                        number - range.start as u32
                    } else {
                        NO_CLASS
                    };
                }
            }
        }
        if let Some(source) = self.weights {
            if source.hides_missing() {
                source.find_missing(simd, rows.clone(), |i| classes[i] != NO_CLASS, missing)?;
            }
            weights.resize(rows.len(), 0.0);
            read_rows(simd, source, rows.clone(), weights);
            for (i, (class, &weight)) in classes.iter_mut().zip(&*weights).enumerate() {
                if *class != NO_CLASS && !(0.0..=MAX_MAGNITUDE).contains(&weight) {
                    let negative =
                        || source.bad_value(format!("a negative value ({weight})"), rows.start + i, 0, None);
                    return Err(source.fault(rows.start + i, MAX_MAGNITUDE).unwrap_or_else(negative));
                }
                *class = if weight == 0.0 { NO_CLASS } else { *class };
            }
        }
        let must_search = match self.rows.missing() {
            Missing::Raise => self.rows.hides_missing(),
            Missing::Skip => true,
            Missing::Use => false,
        };
        if must_search && classes.iter().any(|&class| class != NO_CLASS) {
            self.rows.find_missing(simd, rows, |i| classes[i] != NO_CLASS, missing)?;
            if missing.iter().fold(0, |any, missing| any | missing) != 0 {
                for (position, (class, &missing)) in classes.iter_mut().zip(&*missing).enumerate() {
                    if missing != 0 && *class != NO_CLASS {
                        skipped.push((position, std::mem::replace(class, NO_CLASS)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Calls `visit` with some rows at a time, their selection and their values, row-major.
    ///
    /// Fails on the first row that counts and cannot be accumulated. If gaps are in use, they are NaN, and a row of
    /// nothing else does not count.
    pub(crate) fn read_checked(
        &self,
        context: &Context,
        mut visit: impl FnMut(Range<usize>, &Selection, &[f64]),
    ) -> Result<()> {
        self.read_part(0..self.rows.height(), context, |rows, selection, values| {
            visit(rows, selection, values);
            Ok(())
        })
    }

    /// [`Self::read_checked`] for a `part` of the rows, and a visit that can fail.
    pub(crate) fn read_part(
        &self,
        part: Range<usize>,
        context: &Context,
        mut visit: impl FnMut(Range<usize>, &Selection, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (width, uses_gaps) = (self.rows.width(), self.rows.uses_gaps());
        let (mut selection, mut values) = (Selection::default(), Vec::new());
        for rows in cut(part, (SEARCHED_VALUES / width).max(16)) {
            context.check()?;
            self.select(context.simd, rows.clone(), &mut selection)?;
            values.resize(rows.len() * width, 0.0);
            self.rows.read_with_gaps(context.simd, rows.clone(), &mut values);
            if uses_gaps {
                let empty = selection
                    .classes
                    .iter_mut()
                    .zip(values.chunks(width))
                    .filter(|(_, row)| row.iter().all(|x| x.is_nan()));
                empty.for_each(|(class, _)| *class = NO_CLASS);
            }
            if !vectorize!(context.simd, _simd => are_in_range(&values, uses_gaps)) {
                let fault = (rows.clone().zip(values.chunks(width)).zip(&selection.classes))
                    .filter(|&((_, values), &class)| class != NO_CLASS && !are_in_range(values, uses_gaps))
                    .find_map(|((row, _), _)| self.rows.fault(row, MAX_MAGNITUDE));
                fault.map_or(Ok(()), Err)?;
            }
            visit(rows, &selection, &values)?;
        }
        Ok(())
    }
}

#[inline(always)]
fn are_in_range(values: &[f64], allows_gaps: bool) -> bool {
    values.iter().fold(true, |all, x| all & ((x.abs() <= MAX_MAGNITUDE) | (allows_gaps & x.is_nan())))
}
