//! The principal axes of a covariance, accurate even when its columns differ greatly in scale.

use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::eigen::{descending, symmetric_eigen};
use crate::linalg::matrix::{
    Matrix, columns, columns_mut, dot, orientation, orthonormal_basis, product, view,
};
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// An ordinary solver gets eigenvalues down to this fraction of the largest right to twelve digits.
const SAFE_RANGE: f64 = 1e-3;
/// It gets no digit right of those below this fraction.
const HOPELESS_RANGE: f64 = 1e-16;
/// The cosine between two axes that is left to a last orthogonalisation.
const TOLERANCE: f64 = 1e-10;
const MOST_ROUNDS: usize = 60;

/// The singular value decomposition L = S·√Λ·Vᵀ of a d × r factor of Σ = LLᵀ.
pub(crate) struct PrincipalAxes {
    /// Λ, descending.
    pub variances: Vec<f64>,
    /// S, each column with its largest entry positive.
    pub directions: Matrix,
    /// L·V, which is S·√Λ.
    pub loadings: Matrix,
    pub rotation: Matrix,
}

impl PrincipalAxes {
    pub fn new(factor: &Matrix, context: &Context) -> Result<Self> {
        let gram = |matrix: &Matrix| product(view(matrix).transpose(), view(matrix), context);
        let FirstGuess { mut loadings, mut rotation, is_graded } = FirstGuess::new(factor, context)?;
        // The solver's errors are relative to the largest eigenvalue; those of Jacobi's rotations are not.
        for _ in 0..if is_graded { MOST_ROUNDS } else { 0 } {
            if !rotate_pairs(&gram(&loadings)?, &mut loadings, &mut rotation, context)? {
                break;
            }
        }
        let variances: Vec<f64> = columns(&loadings).map(|axis| dot(axis, axis)).collect();
        let order = descending(&variances);
        let variances: Vec<f64> = order.iter().map(|&j| variances[j]).collect();
        let (mut loadings, mut rotation) = (loadings.select_columns(&order), rotation.select_columns(&order));
        for (axis, turn) in columns_mut(&mut loadings).zip(columns_mut(&mut rotation)) {
            let sign = orientation(axis);
            axis.iter_mut().chain(turn).for_each(|value| *value *= sign);
        }
        let mut directions = loadings.clone();
        directions.column_iter_mut().zip(&variances).for_each(|(mut axis, variance)| axis /= variance.sqrt());
        // A small axis must be free of the large ones to within their ratio. Each round of Gram–Schmidt,
        // from the largest axis down, gains it most of float64's digits.
        let digits =
            variances.last().filter(|_| is_graded).map(|least| (variances[0].log10() - least.log10()) / 2.0);
        for _ in 0..digits.map_or(0, |digits| 1 + (digits.min(300.0) / 10.0) as usize) {
            let correction = Factor::new(&gram(&directions)?, Tolerance::USUAL, context)?.whitening;
            directions = product(view(&directions), view(&correction), context)?;
        }
        Ok(Self { variances, directions, loadings, rotation })
    }
}

/// A rotation V of the factor L whose columns are nearly orthogonal.
struct FirstGuess {
    /// L·V.
    loadings: Matrix,
    rotation: Matrix,
    /// Whether the variances span too wide a range for the guess to be final.
    is_graded: bool,
}

impl FirstGuess {
    fn new(factor: &Matrix, context: &Context) -> Result<Self> {
        let variances: Vec<f64> = factor.row_iter().map(|feature| feature.norm_squared()).collect();
        let mut order = descending(&variances);
        order.retain(|&j| variances[j] > 0.0);
        if order.last().is_some_and(|&least| variances[least] < HOPELESS_RANGE * variances[order[0]]) {
            return Self::triangular(factor, &order, context);
        }
        let gram = product(view(factor).transpose(), view(factor), context)?;
        let (estimates, rotation) = symmetric_eigen(gram, context)?;
        let is_graded = estimates.last().is_some_and(|&least| least < SAFE_RANGE * estimates[0]);
        Ok(Self { loadings: product(view(factor), view(&rotation), context)?, rotation, is_graded })
    }

    /// The Cholesky factor for the features in `order`, from the widest down. A narrow axis then starts with
    /// exactly no part in a wider feature, where the solver would give it a part that swamps it.
    fn triangular(factor: &Matrix, order: &[usize], context: &Context) -> Result<Self> {
        let rank = factor.ncols();
        // Dependent features add no axis, so they must not take one.
        let sorted = factor.select_rows(order);
        let covariance = product(view(&sorted), view(&sorted).transpose(), context)?;
        let mut leading = Factor::new(&covariance, Tolerance::USUAL, context)?.independent_columns();
        leading.truncate(rank);
        let rotation = orthonormal_basis(sorted.select_rows(&leading).transpose(), rank, context)?;
        let mut loadings = product(view(factor), view(&rotation), context)?;
        for (axis, &place) in leading.iter().enumerate() {
            order[..place].iter().for_each(|&wider| loadings[(wider, axis)] = 0.0);
        }
        Ok(Self { loadings, rotation, is_graded: true })
    }
}

/// Rotates each pair of `loadings` that their `gram` matrix shows to be askew. Returns whether there was any.
fn rotate_pairs(
    gram: &Matrix,
    loadings: &mut Matrix,
    rotation: &mut Matrix,
    context: &Context,
) -> Result<bool> {
    let lengths = gram.diagonal().map(f64::sqrt);
    let mut has_rotated = false;
    for j in 0..gram.ncols() {
        context.check()?;
        for i in (0..j).filter(|&i| gram[(i, j)].abs() > TOLERANCE * lengths[i] * lengths[j]) {
            let (a, b) = column_pair(loadings, i, j);
            let (overlap, gap) = (dot(a, b), (dot(b, b) - dot(a, a)) / 2.0);
            if overlap == 0.0 {
                continue;
            }
            let tangent = overlap / (gap + gap.hypot(overlap).copysign(gap));
            let cosine = tangent.hypot(1.0).recip();
            let sine = cosine * tangent;
            for (a, b) in [(a, b), column_pair(rotation, i, j)] {
                a.iter_mut()
                    .zip(b)
                    .for_each(|(a, b)| (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b));
            }
            has_rotated = true;
        }
    }
    Ok(has_rotated)
}

fn column_pair(matrix: &mut Matrix, i: usize, j: usize) -> (&mut [f64], &mut [f64]) {
    let rows = matrix.nrows();
    let (before, after) = matrix.as_mut_slice().split_at_mut(j * rows);
    (&mut before[i * rows..][..rows], &mut after[..rows])
}
