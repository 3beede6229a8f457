//! Reading rows with their gaps. Whatever marks a missing value in the input, it is NaN in a copy.

use std::ops::Range;

use crate::data::copy::read_rows;
use crate::data::rows::Rows;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::level::SimdLevel;

impl Rows<'_> {
    /// A view of `values` that were copied from these rows, with NaN for their gaps.
    pub(crate) fn over_copy<'b>(&self, values: &'b [f64]) -> Result<Rows<'b>> {
        Ok(Rows::from_slice(values, self.width())?.with_missing(self.missing()))
    }

    /// Visits the row in `range` and the column of each missing value, if any is masked or equal to `nodata`.
    pub(crate) fn visit_hidden_gaps(
        &self,
        simd: SimdLevel,
        range: Range<usize>,
        mut visit: impl FnMut(usize, usize),
    ) {
        if !self.hides_missing() {
            return;
        }
        let mut states = vec![0; range.len()];
        self.mark_rows(simd, range.clone(), &mut states);
        let suspects: Vec<usize> = (0..range.len()).filter(|&row| states[row] != 0).collect();
        if suspects.is_empty() {
            return;
        }
        for (&row, cells) in suspects.iter().zip(self.missing_cells(range, &suspects).chunks(self.width())) {
            (0..cells.len()).filter(|&column| cells[column]).for_each(|column| visit(row, column));
        }
    }

    /// Copies `range` to `target` as row-major float64. If gaps are in use, each becomes NaN.
    pub(crate) fn read_with_gaps(&self, simd: SimdLevel, range: Range<usize>, target: &mut [f64]) {
        read_rows(simd, self, range.clone(), target);
        if self.uses_gaps() {
            self.visit_hidden_gaps(simd, range, |row, column| target[row * self.width() + column] = f64::NAN);
        }
    }

    /// Copies some rows, as [`Self::read_with_gaps`] does.
    pub fn take(&self, rows: &[usize], context: &Context) -> Result<Vec<f64>> {
        ensure!(rows.iter().all(|&row| row < self.height()), "{} has only {} rows", self.name, self.height());
        let mut values = vec![0.0; rows.len() * self.width()];
        for (values, &row) in values.chunks_mut(self.width()).zip(rows) {
            self.read_with_gaps(context.simd, row..row + 1, values);
        }
        Ok(values)
    }

    /// Calls `work` with a copy of some `rows`. An error about one of them names its place here.
    pub(crate) fn with_copy_of<R>(
        &self,
        rows: &[usize],
        context: &Context,
        work: impl FnOnce(&Rows) -> Result<R>,
    ) -> Result<R> {
        work(&self.over_copy(&self.take(rows, context)?)?).map_err(|error| match error {
            Error::BadValue { row, .. } | Error::TooFar { row } => self.unscorable(rows[row]),
            Error::Overflow { row } => Error::Overflow { row: rows[row] },
            other => other,
        })
    }
}

/// Whether a copied row lacks a value.
pub(crate) fn has_gap(row: &[f64]) -> bool {
    row.iter().fold(false, |any, value| any | value.is_nan())
}
