//! The symmetric eigenproblem.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflection_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::{Conj, MatMut, Par};

use crate::linalg::matrix::{Matrix, column, largest_magnitude, orientation, view, view_mut};
use crate::linalg::tridiagonal::{Eigen, not_converged, task_columns, tridiagonal_eigen};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::tuning::LARGEST_SMALL_EIGENPROBLEM;

/// Eigenvalues in descending order, and unit eigenvectors in columns, each with its largest entry positive.
pub fn symmetric_eigen(mut matrix: Matrix, context: &Context) -> Result<(Vec<f64>, Matrix)> {
    let (size, largest) = (matrix.nrows(), largest_magnitude(matrix.as_slice()));
    require_memory(6.0 * matrix.len() as f64, || format!("the eigenvectors of a {size} × {size} matrix"))?;
    if largest == 0.0 {
        return Ok((vec![0.0; size], Matrix::identity(size, size)));
    }
    // A power of two, so that no square overflows and no digit changes.
    let scale = 2f64.powi((largest.log2() as i32).clamp(-1000, 1000));
    matrix.as_mut_slice().iter_mut().for_each(|value| *value *= scale.recip());
    let Eigen { values, vectors } = if size <= LARGEST_SMALL_EIGENPROBLEM {
        let eigen =
            nalgebra::SymmetricEigen::try_new(matrix, f64::EPSILON, 100 * size).ok_or_else(not_converged)?;
        Eigen { values: eigen.eigenvalues.as_slice().to_vec(), vectors: eigen.eigenvectors }
    } else {
        solve_in_stages(matrix, context)?
    };
    let (order, mut sorted) = (descending(&values), Vec::with_capacity(vectors.len()));
    for vector in order.iter().map(|&j| column(&vectors, j)) {
        let sign = orientation(vector);
        sorted.extend(vector.iter().map(|value| sign * value));
    }
    Ok((order.iter().map(|&j| values[j] * scale).collect(), Matrix::from_vec(size, size, sorted)))
}

/// Reflections make the matrix tridiagonal. That is solved, and its eigenvectors are reflected back.
///
/// The first and the last stage are faer's. Its own threads would not survive a fork, so ours share the last two.
fn solve_in_stages(mut matrix: Matrix, context: &Context) -> Result<Eigen> {
    let size = matrix.nrows();
    let block_size = recommended_block_size::<f64>(size, size);
    let (reduced, factors) = context.abandonable((size as f64).powi(3), move || {
        let mut scratch = MemBuffer::new(tridiag_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
        let (stack, mut factors) = (MemStack::new(&mut scratch), Matrix::zeros(block_size, size - 1));
        tridiag_in_place(view_mut(&mut matrix), view_mut(&mut factors), Par::Seq, stack, Default::default());
        (matrix, factors)
    })?;
    let beside = Vec::from_iter((1..size).map(|j| reduced[(j, j - 1)]));
    let mut eigen = tridiagonal_eigen(reduced.diagonal().as_mut_slice(), &beside, context)?;
    let reflections = view(&reduced).submatrix(1, 0, size - 1, size - 1);
    let tasks = eigen.vectors.as_mut_slice().chunks_mut(task_columns(size) * size);
    context.map((size as f64).powi(3) / 4.0, tasks, |columns, _| {
        let count = columns.len() / size;
        let columns = MatMut::from_column_major_slice_mut(columns, size, count).subrows_mut(1, size - 1);
        let mut scratch = MemBuffer::new(reflection_scratch::<f64>(size - 1, block_size, count));
        reflect(reflections, view(&factors), Conj::No, columns, Par::Seq, MemStack::new(&mut scratch));
        Ok(())
    })?;
    Ok(eigen)
}

pub(crate) fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
