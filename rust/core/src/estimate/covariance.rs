//! A covariance that owns its factor, and the rules that get one from any moments.

use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, inverse_spreads, product, view};
use crate::moments::sums::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// What a model assumes of its classes' covariances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A matrix for each class: QDA.
    Quadratic,
    /// One matrix for all: LDA.
    Linear,
    /// Variances for each class: naive Bayes.
    Naive,
    /// σ²I for all: the nearest mean.
    Spherical,
}

impl Family {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Linear | Self::Spherical)
    }

    /// The least that its moments must keep.
    pub fn structure(self) -> Structure {
        match self {
            Self::Quadratic => Structure::Full,
            Self::Linear => Structure::Pooled,
            Self::Naive | Self::Spherical => Structure::Diagonal,
        }
    }

    pub fn is_diagonal(self) -> bool {
        matches!(self, Self::Naive | Self::Spherical)
    }
}

/// Positive definite over the features in use. The others are zero rows and columns.
#[derive(Clone, Debug)]
pub struct Covariance {
    /// d × d, or one column of variances.
    values: Matrix,
    pub(crate) whitening: Map,
    pub(crate) log_determinant: f64,
}

impl Covariance {
    /// `None` unless the symmetric `matrix` is positive definite, but for features of zero variance.
    pub(crate) fn full(matrix: Matrix, tolerance: Tolerance, context: &Context) -> Result<Option<Self>> {
        let factor = Factor::new(&matrix, tolerance, context)?;
        Ok(Self::from_factor(matrix, factor))
    }

    pub(crate) fn from_factor(values: Matrix, factor: Factor) -> Option<Self> {
        let is_unused = |j: usize| values.column(j).iter().all(|&value| value == 0.0);
        let is_definite = factor.dependents.iter().all(|dependent| is_unused(dependent.column));
        let whitening = Map { shape: Shape::Triangular, matrix: factor.whitening };
        is_definite.then_some(Self { values, whitening, log_determinant: factor.log_determinant })
    }

    /// `None` if a variance is negative.
    pub fn diagonal(variances: Vec<f64>) -> Option<Self> {
        variances.iter().all(|&variance| variance >= 0.0).then(|| Self {
            whitening: Map::diagonal(inverse_spreads(&variances)),
            log_determinant: variances
                .iter()
                .filter(|&&variance| variance > 0.0)
                .map(|variance| variance.ln())
                .sum(),
            values: Matrix::from_vec(variances.len(), 1, variances),
        })
    }

    /// A covariance of the same kind as [`Self::values`] would return.
    pub(crate) fn from_values(
        values: Matrix,
        is_diagonal: bool,
        tolerance: Tolerance,
        context: &Context,
    ) -> Result<Option<Self>> {
        if is_diagonal {
            Ok(Self::diagonal(values.as_slice().to_vec()))
        } else {
            Self::full(values, tolerance, context)
        }
    }

    pub(crate) fn is_diagonal(&self) -> bool {
        self.whitening.shape == Shape::Diagonal
    }

    /// The matrix, or one column of variances.
    pub fn values(&self) -> &Matrix {
        &self.values
    }

    pub fn variances(&self) -> Vec<f64> {
        let step = if self.is_diagonal() { 1 } else { self.values.nrows() + 1 };
        self.values.as_slice().iter().copied().step_by(step).collect()
    }

    pub fn to_matrix(&self) -> Result<Matrix> {
        Structure::Full.require_memory(self.values.nrows(), 1, 2.0)?;
        Ok(if self.is_diagonal() {
            Matrix::from_diagonal(&self.values.column(0))
        } else {
            self.values.clone()
        })
    }

    pub(crate) fn features_in_use(&self) -> Vec<usize> {
        self.variances().iter().enumerate().filter(|(_, variance)| **variance > 0.0).map(|(j, _)| j).collect()
    }

    /// L⁻¹ · `points`.
    pub(crate) fn whiten(&self, points: &Matrix, context: &Context) -> Result<Matrix> {
        if !self.is_diagonal() {
            return product(view(&self.whitening.matrix).transpose(), view(points), context);
        }
        Ok(Matrix::from_fn(points.nrows(), points.ncols(), |i, j| points[(i, j)] * self.whitening.matrix[i]))
    }

    /// L⁻ᵀ · `weights`: weights of whitened features as weights of the raw ones.
    pub(crate) fn weights_in_units(&self, weights: &Matrix, context: &Context) -> Result<Matrix> {
        if self.is_diagonal() {
            self.whiten(weights, context)
        } else {
            product(view(&self.whitening.matrix), view(weights), context)
        }
    }

    /// Σ⁻¹ · `points`.
    pub(crate) fn solve(&self, points: &Matrix, context: &Context) -> Result<Matrix> {
        self.weights_in_units(&self.whiten(points, context)?, context)
    }
}

/// Makes a feature's row and column zero, in a matrix or in a column of variances.
pub(crate) fn clear_feature(values: &mut Matrix, feature: usize) {
    values.fill_row(feature, 0.0);
    if values.is_square() {
        values.fill_column(feature, 0.0);
    }
}
