//! Counting the labelled rows that are skipped because a value is missing.

use std::ops::Range;

use crate::data::rows::Rows;

/// The rows that one class lost.
#[derive(Clone, Debug, Default)]
pub struct LostRows {
    pub rows: u64,
    /// For each feature, how many of those rows lack it. Empty while there are none.
    pub gaps: Vec<u64>,
}

/// One entry for each class of a batch.
#[derive(Clone, Debug)]
pub struct LeftOut(pub Vec<LostRows>);

impl LeftOut {
    pub(crate) fn new(class_count: usize) -> Self {
        Self(vec![LostRows::default(); class_count])
    }

    /// `skipped` has the position in `range` and the class of each row, in order.
    pub(crate) fn count(&mut self, source: &Rows, range: Range<usize>, skipped: &[(usize, u32)]) {
        let positions: Vec<usize> = skipped.iter().map(|&(position, _)| position).collect();
        let is_missing = source.missing_cells(range, &positions);
        for (&(_, class), cells) in skipped.iter().zip(is_missing.chunks(source.width())) {
            let lost = &mut self.0[class as usize];
            lost.rows += 1;
            lost.gaps.resize(source.width(), 0);
            lost.gaps.iter_mut().zip(cells).for_each(|(gaps, &is_missing)| *gaps += u64::from(is_missing));
        }
    }
}
