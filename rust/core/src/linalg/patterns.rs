//! Rows with gaps, grouped by their *pattern*: the features that they lack.

use crate::linalg::matrix::{Matrix, column, columns};
use crate::linalg::means::Means;

/// Some rows, sorted so that those of one pattern are neighbours.
pub(crate) struct Patterns {
    order: Vec<usize>,
    /// The absent features of every row, one row after the other, and where each row's begin.
    absent: Vec<usize>,
    starts: Vec<usize>,
}

impl Patterns {
    /// Each column of `points` is a row, with NaN for a gap. Only features that are `in_use` count as absent.
    pub fn new(points: &Matrix, in_use: &[bool]) -> Self {
        let (mut absent, mut starts) = (Vec::new(), vec![0]);
        for point in columns(points) {
            absent.extend((0..point.len()).filter(|&j| point[j].is_nan() && in_use[j]));
            starts.push(absent.len());
        }
        let mut order: Vec<usize> = (0..points.ncols()).collect();
        // Patterns of one length come together, so that the loops over them are foreseeable.
        order.sort_by_key(|&row| (starts[row + 1] - starts[row], &absent[starts[row]..starts[row + 1]]));
        Self { order, absent, starts }
    }

    pub fn absent(&self, row: usize) -> &[usize] {
        &self.absent[self.starts[row]..self.starts[row + 1]]
    }

    /// Each pattern, with its rows.
    pub fn groups(&self) -> impl Iterator<Item = (&[usize], &[usize])> {
        self.order
            .chunk_by(|&a, &b| self.absent(a) == self.absent(b))
            .map(|rows| (self.absent(rows[0]), rows))
    }
}

/// Each of `points` less one of the `means`, with 0 in every gap.
#[inline(always)]
pub(crate) fn deviations_without_gaps(points: &Matrix, means: &Means, number: usize) -> Matrix {
    let (mean, residual) = (column(&means.rounded, number), column(&means.residual, number));
    let mut deviations = Vec::with_capacity(points.len());
    for point in columns(points) {
        let terms = point.iter().zip(mean).zip(residual);
        deviations.extend(
            terms.map(
                |((value, mean), residual)| if value.is_nan() { 0.0 } else { (value - mean) - residual },
            ),
        );
    }
    Matrix::from_vec(points.nrows(), points.ncols(), deviations)
}
