//! The Cholesky factor, its inverse, and the one test of rank.
//!
//! No library factorisation can pass over a dependent column and say what it depends on, so the loop
//! over columns is ours. It works on groups of columns, whose products and solves are faer's.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Par};

use crate::linalg::matrix::{
    Matrix, add_multiple, column, columns_mut, dot, inverse_spreads, product, view, view_mut,
};
use crate::runtime::context::{Context, cut};
use crate::runtime::error::Result;
use crate::simd::dispatch::vectorize;
use crate::tuning::{CHOLESKY_TASK_COLUMNS, cholesky_group_columns};

/// A combination with more variance than this share of its largest term's is never taken for constant.
const CLEARLY_VARYING: f64 = 1e-11;

/// When a combination Σcᵢxᵢ counts as constant: its variance is below this share of (Σ|cᵢ|σᵢ)², which bounds
/// what rounding in the covariances can add to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance(f64);

impl Tolerance {
    pub const USUAL: Self = Self(1e-14);
    /// For a covariance that passed the test when it was fitted, perhaps with another machine's rounding.
    pub const STORED: Self = Self(1e-17);
    /// Leaves [`CLEARLY_VARYING`] as the only test.
    pub const COARSEST: Self = Self(f64::INFINITY);

    /// For a scatter made by so many sums in a row. A long stream of short batches gathers more rounding.
    pub fn after(additions: f64) -> Self {
        Self(Self::USUAL.0 * (additions / 1e4).sqrt().max(1.0))
    }

    /// The least variance that counts, for a combination whose `terms` are cᵢσᵢ.
    pub fn least_variance(self, terms: &[f64]) -> f64 {
        let (largest, sum) = terms
            .iter()
            .fold((0.0f64, 0.0), |(largest, sum), term| (largest.max(term.abs()), sum + term.abs()));
        (CLEARLY_VARYING * largest * largest).min(self.0 * sum * sum)
    }

    #[inline(always)]
    fn varies(self, variance: f64, terms: &[f64]) -> bool {
        let is_clear = terms.iter().fold(true, |all, term| all & (variance >= CLEARLY_VARYING * term * term));
        is_clear || variance >= self.least_variance(terms)
    }
}

/// A column that is constant, or a combination of those before it.
pub(crate) struct Dependent {
    pub column: usize,
    /// The coefficients, up to this column's 1, of the combination that has no variance.
    pub combination: Vec<f64>,
}

/// Σ = LLᵀ over the independent columns. The others are zero rows and columns.
pub(crate) struct Factor {
    /// Lᵀ, for the correlation matrix.
    upper: Matrix,
    /// L⁻ᵀ: column j holds the weights of whitened feature j.
    pub whitening: Matrix,
    pub dependents: Vec<Dependent>,
    pub log_determinant: f64,
}

impl Factor {
    /// A negative pivot counts as zero, so an indefinite matrix has dependents too.
    pub fn new(covariance: &Matrix, tolerance: Tolerance, context: &Context) -> Result<Self> {
        let size = covariance.nrows();
        let scales = inverse_spreads(covariance.diagonal().as_slice());
        let (upper, whitening) = (Matrix::zeros(size, size), Matrix::zeros(size, size));
        let mut factor = Self { upper, whitening, dependents: Vec::new(), log_determinant: 0.0 };
        let group_size = cholesky_group_columns(size);
        for group in cut(0..size, group_size) {
            for j in group.clone() {
                let correlations = &mut factor.upper.as_mut_slice()[j * size..][..=j];
                for ((correlation, value), scale) in
                    correlations.iter_mut().zip(column(covariance, j)).zip(&scales)
                {
                    *correlation = value * scale * scales[j];
                }
                factor.dependents.iter().for_each(|dependent| correlations[dependent.column] = 0.0);
            }
            if group.start > 0 {
                factor.eliminate(group.start, group.len(), context)?;
            }
            vectorize!(context.simd, _simd => {
                for j in group.clone() {
                    factor.finish_column(group.start, j, &scales, tolerance);
                }
            });
        }
        for (j, weights) in columns_mut(&mut factor.whitening).enumerate() {
            weights[..=j].iter_mut().zip(&scales).for_each(|(weight, scale)| *weight *= scale);
        }
        Ok(factor)
    }

    /// Takes the first `done` columns out of the next `count`.
    fn eliminate(&mut self, done: usize, count: usize, context: &Context) -> Result<()> {
        let (full, upper) = (BlockStructure::Rectangular, BlockStructure::TriangularUpper);
        let (finished, group) = view_mut(&mut self.upper).split_at_col_mut(done);
        let (mut above, below) = group.subcols_mut(0, count).split_at_row_mut(done);
        let (inverse, weights) = view_mut(&mut self.whitening).subrows_mut(0, done).split_at_col_mut(done);
        let (lower, inverse) = (finished.as_ref().subrows(0, done).transpose(), inverse.as_ref());

        let (mut tasks, mut rest) = (Vec::new(), (above.as_mut(), weights));
        for columns in cut(0..count, CHOLESKY_TASK_COLUMNS) {
            let (above, weights) =
                (rest.0.split_at_col_mut(columns.len()), rest.1.split_at_col_mut(columns.len()));
            tasks.push((above.0, weights.0));
            rest = (above.1, weights.1);
        }
        context.map((done * done * count / 8) as f64, tasks.into_iter(), |(mut above, weights), _| {
            solve_lower_triangular_in_place(lower, above.as_mut(), Par::Seq);
            matmul(weights, full, Accum::Replace, inverse, upper, above, full, -1.0, Par::Seq);
            Ok(())
        })?;
        let (corner, above) = (below.subrows_mut(0, count), above.as_ref());
        matmul(corner, upper, Accum::Add, above.transpose(), full, above, full, -1.0, Par::Seq);
        Ok(())
    }

    /// Takes columns `first..j` out of column j, and tests what is left.
    #[inline(always)]
    fn finish_column(&mut self, first: usize, j: usize, scales: &[f64], tolerance: Tolerance) {
        let size = scales.len();
        let (earlier, ours) = self.upper.as_mut_slice().split_at_mut(j * size);
        let (earlier_weights, weights) = self.whitening.as_mut_slice().split_at_mut(j * size);
        let (ours, weights) = (&mut ours[..=j], &mut weights[..=j]);
        weights[j] = 1.0;
        for i in first..j {
            let (theirs, their_weights) = (&earlier[i * size..][..=i], &earlier_weights[i * size..][..=i]);
            // A column's own weight is the reciprocal of its diagonal entry, and 0 if it is dependent.
            ours[i] = (ours[i] - dot(&theirs[first..i], &ours[first..i])) * their_weights[i];
            add_multiple(weights, -ours[i], their_weights);
        }
        let pivot = ours[j] - dot(&ours[first..j], &ours[first..j]);
        if tolerance.varies(pivot, weights) {
            ours[j] = pivot.sqrt();
            let inverse = ours[j].recip();
            weights.iter_mut().for_each(|weight| *weight *= inverse);
            self.log_determinant += 2.0 * (ours[j] / scales[j]).ln();
        } else {
            let in_units = |i: usize| {
                if i == j {
                    1.0
                } else if scales[j] > 0.0 {
                    weights[i] * scales[i] / scales[j]
                } else {
                    0.0
                }
            };
            self.dependents.push(Dependent { column: j, combination: (0..=j).map(in_units).collect() });
            weights.fill(0.0);
            // A unit column keeps later triangular solves defined.
            ours.fill(0.0);
            ours[j] = 1.0;
        }
    }

    pub fn independent_columns(&self) -> Vec<usize> {
        (0..self.whitening.ncols()).filter(|&j| self.whitening[(j, j)] != 0.0).collect()
    }

    /// Lᵀ: column j holds the weights that rebuild feature j from the whitened ones, a dependent feature too.
    pub fn colouring(&self, covariance: &Matrix, context: &Context) -> Result<Matrix> {
        let mut colouring = self.upper.clone();
        for (j, weights) in columns_mut(&mut colouring).enumerate() {
            let spread = covariance[(j, j)].sqrt();
            weights.iter_mut().for_each(|weight| *weight *= spread);
        }
        let dependents: Vec<usize> = self.dependents.iter().map(|dependent| dependent.column).collect();
        let loadings = covariance.select_columns(&dependents);
        let loadings = product(view(&self.whitening).transpose(), view(&loadings), context)?;
        dependents
            .iter()
            .zip(loadings.column_iter())
            .for_each(|(&j, weights)| colouring.set_column(j, &weights));
        Ok(colouring)
    }
}
