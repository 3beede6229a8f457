//! The covariance of a class with far fewer rows than features: a shared part plus a part of low rank.
//!
//! Such a class has Σₖ' = a·UUᵀ + b·Σ + γ·T, where U has a column for each degree of freedom. One basis makes the
//! pooled Σ and the diagonal target T both diagonal. There Σₖ' = D + a·UUᵀ, and Woodbury's identity gives a squared
//! distance as ‖D^−½ z‖² − ‖Cᵀz‖², with a C as thin as U.

use std::sync::Arc;

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};

use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::eigen::symmetric_eigen;
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{
    Matrix, columns, columns_mut, inverse_spreads, log_product, mirror_upper, product, view, view_mut,
};
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};

/// The basis that the classes of a model share.
#[derive(Debug)]
pub(crate) struct SharedBasis {
    pub pooled: Matrix,
    /// The diagonal of T. It is 0 for an ignored feature.
    pub target: Vec<f64>,
    /// Into the basis, where T is the identity and Σ has the `eigenvalues`, in descending order.
    pub map: Map,
    pub eigenvalues: Vec<f64>,
}

impl SharedBasis {
    pub fn new(pooled: Matrix, target: Vec<f64>, context: &Context) -> Result<Self> {
        let in_use: Vec<usize> = (0..target.len()).filter(|&j| target[j] > 0.0).collect();
        let (size, scales) = (in_use.len(), inverse_spreads(&target));
        let scaled = Matrix::from_fn(size, size, |i, j| {
            pooled[(in_use[i], in_use[j])] * scales[in_use[i]] * scales[in_use[j]]
        });
        ensure!(
            size > 0 && scaled.iter().all(|value| value.is_finite()),
            "the shared covariance is not finite"
        );
        let (eigenvalues, vectors) = symmetric_eigen(scaled, context)?;
        let mut matrix = Matrix::zeros(target.len(), size);
        for (weights, vector) in columns_mut(&mut matrix).zip(columns(&vectors)) {
            in_use.iter().zip(vector).for_each(|(&j, value)| weights[j] = value * scales[j]);
        }
        Ok(Self { pooled, target, map: Map { shape: Shape::Dense, matrix }, eigenvalues })
    }

    /// The diagonal of D.
    pub fn shared_variances(&self, shares: Shares) -> Vec<f64> {
        self.eigenvalues.iter().map(|value| shares.pooled * value.max(0.0) + shares.target).collect()
    }
}

/// U for one class.
#[derive(Debug)]
pub(crate) struct Loadings {
    pub in_units: Matrix,
    in_basis: Matrix,
    /// The diagonal of UUᵀ.
    variances: Vec<f64>,
}

impl Loadings {
    pub fn new(in_units: Matrix, basis: &SharedBasis, context: &Context) -> Result<Self> {
        let variances = in_units.row_iter().map(|feature| feature.norm_squared()).collect();
        Ok(Self { in_basis: basis.map.apply_to_columns(&in_units, context)?, in_units, variances })
    }
}

/// a, b and γ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shares {
    pub own: f64,
    pub pooled: f64,
    pub target: f64,
}

#[derive(Clone, Debug)]
pub struct LowRank {
    pub(crate) basis: Arc<SharedBasis>,
    pub(crate) loadings: Arc<Loadings>,
    pub(crate) shares: Shares,
    /// D^−½, and Cᵀ unless it has no rows.
    pub(crate) scales: Map,
    pub(crate) correction: Option<Map>,
    pub(crate) log_determinant: f64,
    /// The first square is at most so many times the difference of the two, which bounds what cancels.
    pub(crate) cancellation: f64,
}

impl LowRank {
    /// `None` if D is singular.
    pub(crate) fn new(
        basis: &Arc<SharedBasis>,
        loadings: &Arc<Loadings>,
        shares: Shares,
        context: &Context,
    ) -> Result<Option<Self>> {
        let variances = basis.shared_variances(shares);
        if !variances.iter().all(|&variance| variance > 0.0) {
            return Ok(None);
        }
        let scales = Map::diagonal(inverse_spreads(&variances));
        let in_target = basis.target.iter().filter(|&&target| target > 0.0);
        let mut log_determinant = log_product(variances.iter().chain(in_target).copied());
        let (mut correction, mut cancellation) = (None, 1.0);
        if shares.own > 0.0 && loadings.in_basis.ncols() > 0 {
            // With V = √a·D^−½·U and I + VᵀV = LLᵀ, C is D^−½·V·L⁻ᵀ.
            let scaled = scales.apply_to_columns(&loadings.in_basis, context)? * shares.own.sqrt();
            let mut inner = product(view(&scaled).transpose(), view(&scaled), context)?;
            cancellation += inner.trace();
            inner.set_diagonal(&inner.diagonal().add_scalar(1.0));
            let factor = Factor::new(&inner, Tolerance::STORED, context)?;
            if !factor.dependents.is_empty() {
                return Ok(None);
            }
            log_determinant += factor.log_determinant;
            let matrix = scales
                .apply_to_columns(&product(view(&scaled), view(&factor.whitening), context)?, context)?;
            correction = Some(Map { shape: Shape::Dense, matrix });
        }
        Ok(Some(Self {
            basis: basis.clone(),
            loadings: loadings.clone(),
            shares,
            scales,
            correction,
            log_determinant,
            cancellation,
        }))
    }

    pub(crate) fn variances(&self) -> Vec<f64> {
        let (SharedBasis { pooled, target, .. }, shares) = (&*self.basis, self.shares);
        let variance = |j: usize| {
            shares.own * self.loadings.variances[j]
                + shares.pooled * pooled[(j, j)]
                + shares.target * target[j]
        };
        (0..target.len()).map(variance).collect()
    }

    pub(crate) fn to_matrix(&self) -> Matrix {
        self.marginal(&Vec::from_iter(0..self.basis.target.len()))
    }

    /// The matrix of some `features` alone.
    pub(crate) fn marginal(&self, features: &[usize]) -> Matrix {
        let (size, loadings, variances) =
            (features.len(), self.loadings.in_units.select_rows(features), self.variances());
        let mut matrix = Matrix::from_fn(size, size, |i, j| {
            self.shares.pooled * self.basis.pooled[(features[i], features[j])]
        });
        matmul(
            view_mut(&mut matrix),
            Accum::Add,
            view(&loadings),
            view(&loadings).transpose(),
            self.shares.own,
            Par::Seq,
        );
        features.iter().enumerate().for_each(|(i, &feature)| matrix[(i, i)] = variances[feature]);
        mirror_upper(&mut matrix);
        matrix
    }
}
