//! The symmetric eigenproblem.

use crate::linalg::matrix::{Matrix, column, columns_mut, orientation, owned, view};
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::runtime::limits::require_memory;
use crate::tuning::LARGEST_SMALL_EIGENPROBLEM;

/// Eigenvalues in descending order, and unit eigenvectors in columns, each with its largest entry positive.
pub fn symmetric_eigen(mut matrix: Matrix, context: &Context) -> Result<(Vec<f64>, Matrix)> {
    let (size, largest) = (matrix.nrows(), matrix.amax());
    require_memory(6.0 * matrix.len() as f64, || format!("the eigenvectors of a {size} × {size} matrix"))?;
    if largest == 0.0 {
        return Ok((vec![0.0; size], Matrix::identity(size, size)));
    }
    // A power of two, so that no square overflows and no digit changes.
    let scale = 2f64.powi((largest.log2() as i32).clamp(-1000, 1000));
    matrix /= scale;
    let solved = context.abandonable((size as f64).powi(3), move || {
        if size <= LARGEST_SMALL_EIGENPROBLEM {
            let eigen = nalgebra::SymmetricEigen::try_new(matrix, f64::EPSILON, 100 * size)?;
            Some((eigen.eigenvalues.as_slice().to_vec(), eigen.eigenvectors))
        } else {
            let eigen = view(&matrix).self_adjoint_eigen(faer::Side::Lower).ok()?;
            Some((eigen.S().column_vector().iter().copied().collect(), owned(eigen.U())))
        }
    })?;
    let (values, vectors) =
        solved.ok_or_else(|| Error::Invalid("the eigen solver did not converge".into()))?;
    let order = descending(&values);
    let mut sorted = Matrix::zeros(size, size);
    for (target, &j) in columns_mut(&mut sorted).zip(&order) {
        let sign = orientation(column(&vectors, j));
        target.iter_mut().zip(column(&vectors, j)).for_each(|(target, value)| *target = sign * value);
    }
    Ok((order.iter().map(|&j| values[j] * scale).collect(), sorted))
}

pub(crate) fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
