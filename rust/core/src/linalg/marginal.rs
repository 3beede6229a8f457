//! Leaving most features out of a Gaussian, by factoring the covariance of the few that are present.
//!
//! `projection` does the same work over the absent features, which costs less while those are few.

use faer::Side;
use faer::linalg::solvers::Llt;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;

use crate::linalg::matrix::{Matrix, log_product, view, view_mut};
use crate::runtime::error::{Error, Result};

/// Σ = LLᵀ over the present features.
pub(crate) struct Marginal(Llt<f64>);

impl Marginal {
    /// Whether this takes fewer cycles than a projection, for so many features of each kind.
    pub fn pays(absent: usize, present: usize) -> bool {
        let (absent, present) = (absent as f64, present as f64);
        present > 0.0 && present * present * (present / 16.0 + 4.0) + 5000.0 < absent.powi(3)
    }

    pub fn new(covariance: &Matrix) -> Result<Self> {
        let singular = |_| Error::Invalid("the covariance of the features that a row has is singular".into());
        view(covariance).llt(Side::Lower).map(Self).map_err(singular)
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * log_product(self.0.L().diagonal().column_vector().iter().copied())
    }

    /// L⁻¹ · `points`.
    pub fn whiten(&self, mut points: Matrix) -> Matrix {
        solve_lower_triangular_in_place(self.0.L(), view_mut(&mut points), faer::Par::Seq);
        points
    }
}

/// The features `in_use` that are not `absent`, which is sorted.
pub(crate) fn present_features(in_use: &[bool], absent: &[usize]) -> Vec<usize> {
    (0..in_use.len()).filter(|&j| in_use[j] && absent.binary_search(&j).is_err()).collect()
}
