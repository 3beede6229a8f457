//! A thin factor of a matrix of low rank.

use crate::linalg::matrix::{Matrix, add_multiple, column};

/// What is left of a variance below this share of it is rounding.
const SPENT_SHARE: f64 = 1e-13;

/// U with UUᵀ = `matrix`, by Cholesky's method with pivoting. `None` if U would need more than `most` columns.
///
/// The pivot is the feature with the largest share of its variance left, so no feature's unit matters.
pub(crate) fn pivoted_cholesky(matrix: &Matrix, most: usize) -> Option<Matrix> {
    let (size, variances) = (matrix.nrows(), matrix.diagonal());
    let (mut left, mut factor) = (variances.clone(), Vec::<f64>::new());
    loop {
        let shares =
            (0..size).filter(|&j| left[j] > SPENT_SHARE * variances[j]).map(|j| (j, left[j] / variances[j]));
        let Some((pivot, _)) = shares.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Some(Matrix::from_vec(size, factor.len() / size, factor));
        };
        if factor.len() == most * size {
            return None;
        }
        let mut next = column(matrix, pivot).to_vec();
        factor.chunks(size).for_each(|earlier| add_multiple(&mut next, -earlier[pivot], earlier));
        let scale = left[pivot].sqrt().recip();
        for (value, left) in next.iter_mut().zip(left.iter_mut()) {
            *value *= scale;
            *left -= *value * *value;
        }
        left[pivot] = 0.0;
        factor.extend(next);
    }
}
