//! Dense algebra on model-sized matrices: nalgebra's types, with faer for the large products.

use faer::{Accum, MatMut, MatRef, Par};

use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::tuning::PRODUCT_TASK_COLUMNS;

pub type Matrix = nalgebra::DMatrix<f64>;

pub(crate) fn column(matrix: &Matrix, j: usize) -> &[f64] {
    &matrix.as_slice()[j * matrix.nrows()..][..matrix.nrows()]
}

pub(crate) fn columns(matrix: &Matrix) -> std::slice::Chunks<'_, f64> {
    matrix.as_slice().chunks(matrix.nrows().max(1))
}

pub(crate) fn columns_mut(matrix: &mut Matrix) -> std::slice::ChunksMut<'_, f64> {
    let rows = matrix.nrows().max(1);
    matrix.as_mut_slice().chunks_mut(rows)
}

pub(crate) fn view(matrix: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

pub(crate) fn view_mut(matrix: &mut Matrix) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

pub(crate) fn owned(matrix: MatRef<f64>) -> Matrix {
    let mut copy = Matrix::zeros(matrix.nrows(), matrix.ncols());
    view_mut(&mut copy).copy_from(matrix);
    copy
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    nalgebra::DVectorView::from(a).dot(&nalgebra::DVectorView::from(b))
}

/// target += factor · values.
#[inline(always)]
pub(crate) fn add_multiple(target: &mut [f64], factor: f64, values: &[f64]) {
    target.iter_mut().zip(values).for_each(|(target, value)| *target += factor * value);
}

/// 1/σ for each variance, and 0 for a variance of 0.
pub(crate) fn inverse_spreads(variances: &[f64]) -> Vec<f64> {
    variances.iter().map(|&variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 }).collect()
}

/// Copies the upper triangle to the lower one, in bands of rows that fit the cache.
pub(crate) fn mirror_upper(matrix: &mut Matrix) {
    let size = matrix.nrows();
    let values = matrix.as_mut_slice();
    for first in (0..size).step_by(8) {
        for j in 0..size.min(first + 8) {
            for i in first.max(j + 1)..size.min(first + 8) {
                values[j * size + i] = values[i * size + j];
            }
        }
    }
}

/// a · b, cut into tasks of a fixed number of columns.
pub(crate) fn product(a: MatRef<f64>, b: MatRef<f64>, context: &Context) -> Result<Matrix> {
    let mut result = Matrix::zeros(a.nrows(), b.ncols());
    let cycles = a.nrows() as f64 * a.ncols() as f64 * b.ncols() as f64 / 8.0;
    let tasks = result.as_mut_slice().chunks_mut(PRODUCT_TASK_COLUMNS * a.nrows().max(1)).enumerate();
    context.map(cycles, tasks, |(task, values), _| {
        let count = values.len() / a.nrows();
        let target = MatMut::from_column_major_slice_mut(values, a.nrows(), count);
        faer::linalg::matmul::matmul(
            target,
            Accum::Replace,
            a,
            b.subcols(task * PRODUCT_TASK_COLUMNS, count),
            1.0,
            Par::Seq,
        );
        Ok(())
    })?;
    Ok(result)
}

/// Has faer look up the processor's caches now. It does that once, under a lock, and a fork from another thread
/// at that moment would leave the child waiting for ever.
pub fn prepare_for_forks(context: &Context) -> Result<()> {
    let matrix = Matrix::zeros(48, 48);
    product(view(&matrix), view(&matrix), context).map(drop)
}

/// `count` orthonormal columns, of which the first span those of `matrix`.
pub(crate) fn orthonormal_basis(matrix: Matrix, count: usize, context: &Context) -> Result<Matrix> {
    let cycles = (matrix.len() * count) as f64 / 2.0;
    context.abandonable(cycles, move || {
        let qr = view(&matrix).qr();
        let basis = if count > matrix.ncols() { qr.compute_Q() } else { qr.compute_thin_Q() };
        owned(basis.subcols(0, count))
    })
}

/// The largest absolute value. NaN is passed over.
pub(crate) fn largest_magnitude(values: &[f64]) -> f64 {
    // Several maxima at once do not wait for each other.
    let (groups, rest) = values.as_chunks::<8>();
    let larger = |largest: f64, value: &f64| if value.abs() > largest { value.abs() } else { largest };
    let maxima =
        groups.iter().fold([0.0; 8], |maxima, group| std::array::from_fn(|i| larger(maxima[i], &group[i])));
    maxima.iter().chain(rest).fold(0.0, larger)
}

/// −1 or 1, whichever makes the largest entry of `vector` positive.
pub(crate) fn orientation(vector: &[f64]) -> f64 {
    let largest = largest_magnitude(vector);
    vector.iter().find(|value| value.abs() == largest && largest > 0.0).map_or(1.0, |value| value.signum())
}

/// A user's square matrix made exactly symmetric, if it is so within `tolerance` of its diagonal.
pub fn symmetrised(mut matrix: Matrix, tolerance: f64, name: &str) -> Result<Matrix> {
    ensure!(matrix.is_square(), "{name} must be square, not {} × {}", matrix.ncols(), matrix.nrows());
    let size = matrix.nrows();
    // The caller's rows are our columns.
    if let Some(at) = matrix.iter().position(|value| !value.is_finite()) {
        let value = if matrix[at].is_nan() { "NaN" } else { "infinity" };
        ensure!(false, "{name} has {value} at row {}, column {}", at / size, at % size);
    }
    if is_symmetric(&matrix) {
        return Ok(matrix);
    }
    let (largest, roots) =
        (largest_magnitude(matrix.as_slice()), matrix.diagonal().map(|value| value.abs().sqrt()));
    for j in 0..size {
        for i in 0..j {
            let (upper, lower) = (matrix[(i, j)], matrix[(j, i)]);
            let scale = Some(roots[i] * roots[j])
                .filter(|&scale| scale > 0.0)
                .map_or(largest, |scale| scale.max(upper.abs()));
            ensure!(
                (upper - lower).abs() <= tolerance * scale,
                "{name} is not symmetric: it has {lower} at row {i}, column {j}, but {upper} at row {j}, column {i}"
            );
            matrix[(i, j)] = upper + (lower - upper) / 2.0;
        }
    }
    mirror_upper(&mut matrix);
    Ok(matrix)
}

/// It compares bands of rows that fit the cache.
fn is_symmetric(matrix: &Matrix) -> bool {
    let (size, values) = (matrix.nrows(), matrix.as_slice());
    (0..size).step_by(8).all(|first| {
        let end = size.min(first + 8);
        (0..end)
            .all(|j| (first..end).fold(true, |all, i| all & (values[j * size + i] == values[i * size + j])))
    })
}

pub(crate) fn add_to(sums: &mut [f64], values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// The logarithm of a product of positive numbers, with few calls of `ln`.
#[inline(always)]
pub(crate) fn log_product(factors: impl Iterator<Item = f64>) -> f64 {
    let (mut logarithm, mut product) = (0.0, 1.0f64);
    for factor in factors {
        let next = product * factor;
        if (1e-100..1e100).contains(&next) {
            product = next;
        } else {
            logarithm += std::mem::replace(&mut product, 1.0).ln() + factor.ln();
        }
    }
    logarithm + product.ln()
}
