//! A covariance of any kind, before and after it is factored.
//!
//! A feature that a model ignores keeps its place, with a variance of 0 and no covariance with the others.

use std::borrow::Cow;

use crate::estimate::family::{Family, Form};
use crate::estimate::low_rank::LowRank;
use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, inverse_spreads, mirror_upper, product, view};
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;

/// A covariance as bare numbers, which may be singular.
#[derive(Clone, Debug)]
pub enum RawCovariance {
    Matrix(Matrix),
    Variances(Vec<f64>),
}

impl RawCovariance {
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.nrows(),
            Self::Variances(variances) => variances.len(),
        }
    }

    pub(crate) fn into_matrix(self) -> Matrix {
        match self {
            Self::Matrix(matrix) => matrix,
            Self::Variances(variances) => Matrix::from_diagonal(&variances.into()),
        }
    }

    pub(crate) fn variances(&self) -> Vec<f64> {
        match self {
            Self::Matrix(matrix) => matrix.diagonal().as_slice().to_vec(),
            Self::Variances(variances) => variances.clone(),
        }
    }

    pub(crate) fn variances_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        let step = match self {
            Self::Matrix(matrix) => matrix.nrows() + 1,
            Self::Variances(_) => 1,
        };
        self.values_mut().iter_mut().step_by(step)
    }

    pub(crate) fn add_variances(&mut self, added: &[f64]) {
        self.variances_mut().zip(added).for_each(|(variance, added)| *variance += added);
    }

    pub fn values(&self) -> &[f64] {
        match self {
            Self::Matrix(matrix) => matrix.as_slice(),
            Self::Variances(variances) => variances,
        }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Matrix(matrix) => matrix.as_mut_slice(),
            Self::Variances(variances) => variances,
        }
    }

    /// Sets this to `own_share` of itself plus `other_share` of `other`, which must be of the same kind.
    pub(crate) fn blend(&mut self, own_share: f64, other_share: f64, other: &[f64]) {
        self.values_mut()
            .iter_mut()
            .zip(other)
            .for_each(|(own, other)| *own = own_share * *own + other_share * other);
    }

    pub(crate) fn ignore(&mut self, feature: usize) {
        match self {
            Self::Matrix(matrix) => clear_feature(matrix, feature),
            Self::Variances(variances) => variances[feature] = 0.0,
        }
    }

    /// `None` unless it is positive definite over the features that have any variance.
    pub(crate) fn factor(self, tolerance: Tolerance, context: &Context) -> Result<Option<Covariance>> {
        match self {
            Self::Matrix(matrix) => {
                let factor = Factor::new(&matrix, tolerance, context)?;
                Ok(Covariance::from_factor(matrix, factor))
            }
            Self::Variances(variances) if variances.iter().all(|&variance| variance >= 0.0) => {
                Ok(Some(Covariance::diagonal(variances)))
            }
            Self::Variances(_) => Ok(None),
        }
    }
}

/// Makes a feature's row and column zero.
pub(crate) fn clear_feature(matrix: &mut Matrix, feature: usize) {
    matrix.fill_row(feature, 0.0);
    matrix.fill_column(feature, 0.0);
}

/// A covariance Σ = LLᵀ that is positive definite over the features in use, with its factor.
#[derive(Clone, Debug)]
pub enum Covariance {
    Full {
        matrix: Matrix,
        whitening: InverseFactor,
    },
    Diagonal {
        variances: Vec<f64>,
        whitening: InverseFactor,
    },
    /// Never shared, and all the covariances of a model have one basis.
    LowRank(LowRank),
}

#[derive(Clone, Debug)]
pub struct InverseFactor {
    /// L⁻¹.
    map: Map,
    /// ln|Σ|.
    log_determinant: f64,
}

impl Covariance {
    /// No variance may be negative.
    pub(crate) fn diagonal(variances: Vec<f64>) -> Self {
        let log_determinant =
            variances.iter().filter(|&&variance| variance > 0.0).map(|variance| variance.ln()).sum();
        let whitening = InverseFactor { map: Map::diagonal(inverse_spreads(&variances)), log_determinant };
        Self::Diagonal { variances, whitening }
    }

    /// The precision, with 0 for an ignored feature.
    pub fn inverse(&self, context: &Context) -> Result<RawCovariance> {
        if let Self::Diagonal { variances, .. } = self {
            let invert = |&variance: &f64| if variance > 0.0 { variance.recip() } else { 0.0 };
            return Ok(RawCovariance::Variances(variances.iter().map(invert).collect()));
        }
        let width = self.variances().len();
        let mut inverse = self.solve(&Matrix::identity(width, width), context)?;
        mirror_upper(&mut inverse);
        Ok(RawCovariance::Matrix(inverse))
    }

    /// `None` if the factor has found a dependent feature that is in use.
    pub(crate) fn from_factor(matrix: Matrix, factor: Factor) -> Option<Self> {
        let is_unused = |j: usize| matrix.column(j).iter().all(|&value| value == 0.0);
        let is_definite = factor.dependents.iter().all(|dependent| is_unused(dependent.column));
        let map = Map { shape: Shape::Triangular, matrix: factor.whitening };
        is_definite.then_some(Self::Full {
            matrix,
            whitening: InverseFactor { map, log_determinant: factor.log_determinant },
        })
    }

    /// L⁻¹, under which the covariance is the identity. The low-rank form keeps none, and must make it.
    pub(crate) fn whitening(&self, context: &Context) -> Result<Cow<'_, Map>> {
        Ok(match self {
            Self::Full { whitening, .. } | Self::Diagonal { whitening, .. } => Cow::Borrowed(&whitening.map),
            Self::LowRank(own) => {
                let matrix = Factor::new(&own.to_matrix(), Tolerance::STORED, context)?.whitening;
                Cow::Owned(Map { shape: Shape::Triangular, matrix })
            }
        })
    }

    pub(crate) fn log_determinant(&self) -> f64 {
        match self {
            Self::Full { whitening, .. } | Self::Diagonal { whitening, .. } => whitening.log_determinant,
            Self::LowRank(own) => own.log_determinant,
        }
    }

    pub fn to_raw(&self) -> RawCovariance {
        match self {
            Self::Full { matrix, .. } => RawCovariance::Matrix(matrix.clone()),
            Self::Diagonal { variances, .. } => RawCovariance::Variances(variances.clone()),
            Self::LowRank(own) => RawCovariance::Matrix(own.to_matrix()),
        }
    }

    pub fn variances(&self) -> Vec<f64> {
        match self {
            Self::Full { matrix, .. } => matrix.diagonal().as_slice().to_vec(),
            Self::Diagonal { variances, .. } => variances.clone(),
            Self::LowRank(own) => own.variances(),
        }
    }

    pub fn to_matrix(&self) -> Result<Matrix> {
        Structure::Full.require_memory(self.variances().len(), 1, 2.0)?;
        Ok(self.to_raw().into_matrix())
    }

    /// The covariance of some `features` alone.
    pub(crate) fn marginal(&self, features: &[usize]) -> RawCovariance {
        match self {
            Self::Full { matrix, .. } => {
                let entry = |i: usize, j: usize| matrix[(features[i], features[j])];
                RawCovariance::Matrix(Matrix::from_fn(features.len(), features.len(), entry))
            }
            Self::Diagonal { variances, .. } => {
                RawCovariance::Variances(features.iter().map(|&j| variances[j]).collect())
            }
            Self::LowRank(own) => RawCovariance::Matrix(own.marginal(features)),
        }
    }

    /// The covariances of some features, in the rows, with some `others`.
    pub(crate) fn between(&self, features: &[usize], others: &[usize]) -> Matrix {
        let shape = (features.len(), others.len());
        match self {
            Self::Full { matrix, .. } => {
                Matrix::from_fn(shape.0, shape.1, |i, j| matrix[(features[i], others[j])])
            }
            _ => self.marginal(&[features, others].concat()).into_matrix().view((0, shape.0), shape).into(),
        }
    }

    pub(crate) fn features_in_use(&self) -> Vec<usize> {
        self.variances().iter().enumerate().filter(|(_, variance)| **variance > 0.0).map(|(j, _)| j).collect()
    }

    /// L⁻¹ · `points`.
    pub(crate) fn whiten(&self, points: &Matrix, context: &Context) -> Result<Matrix> {
        self.whitening(context)?.apply_to_columns(points, context)
    }

    /// L⁻ᵀ · `weights`: weights of whitened features as weights of the raw ones.
    pub(crate) fn weights_in_units(&self, weights: &Matrix, context: &Context) -> Result<Matrix> {
        match self {
            Self::Diagonal { .. } => self.whiten(weights, context),
            _ => product(view(&self.whitening(context)?.matrix), view(weights), context),
        }
    }

    /// Σ⁻¹ · `points`.
    pub(crate) fn solve(&self, points: &Matrix, context: &Context) -> Result<Matrix> {
        self.weights_in_units(&self.whiten(points, context)?, context)
    }
}

/// The covariances of a set of components.
#[derive(Clone, Debug)]
pub enum Covariances {
    Shared(Covariance),
    Separate(Vec<Covariance>),
}

impl Covariances {
    /// `covariances` has one item if it `is_shared`.
    pub(crate) fn new(mut covariances: Vec<Covariance>, is_shared: bool) -> Self {
        if is_shared { Self::Shared(covariances.remove(0)) } else { Self::Separate(covariances) }
    }

    pub(crate) fn of(&self, component: usize) -> &Covariance {
        match self {
            Self::Shared(covariance) => covariance,
            Self::Separate(covariances) => &covariances[component],
        }
    }

    pub(crate) fn shared(&self) -> Option<&Covariance> {
        match self {
            Self::Shared(covariance) => Some(covariance),
            Self::Separate(_) => None,
        }
    }

    /// `None` unless they are of low rank.
    pub(crate) fn low_rank(&self) -> Option<Vec<&LowRank>> {
        self.distinct()
            .iter()
            .map(|each| if let Covariance::LowRank(own) = each { Some(own) } else { None })
            .collect()
    }

    /// How many numbers they are made of, without their factors.
    pub(crate) fn numbers(&self) -> usize {
        let numbers = |covariance: &Covariance| match covariance {
            Covariance::Full { matrix, .. } => matrix.len(),
            Covariance::Diagonal { variances, .. } => variances.len() + 16,
            Covariance::LowRank(own) => {
                own.loadings.in_units.len() + own.basis.pooled.len() / self.distinct().len()
            }
        };
        self.distinct().iter().map(numbers).sum()
    }

    /// L⁻¹ for each of [`Self::distinct`].
    pub(crate) fn whitenings(&self, context: &Context) -> Result<Vec<Cow<'_, Map>>> {
        self.distinct().iter().map(|covariance| covariance.whitening(context)).collect()
    }

    /// The entries of each matrix of [`Self::distinct`], or each set of variances, one after the other.
    pub fn values(&self) -> Result<Vec<f64>> {
        self.concatenated(|covariance| Ok(covariance.to_raw()))
    }

    /// The same for their inverses.
    pub fn inverse_values(&self, context: &Context) -> Result<Vec<f64>> {
        self.concatenated(|covariance| covariance.inverse(context))
    }

    fn concatenated(&self, numbers: impl Fn(&Covariance) -> Result<RawCovariance>) -> Result<Vec<f64>> {
        let (all, width) = (self.distinct(), self.of(0).variances().len());
        let length = if self.family().is_diagonal() { width } else { width * width };
        require_memory(((all.len() + 3) * length) as f64, || format!("the covariances of {width} features"))?;
        let mut values = Vec::with_capacity(all.len() * length);
        for covariance in all {
            values.extend_from_slice(numbers(covariance)?.values());
        }
        Ok(values)
    }

    /// The one that all share, or one for each.
    pub fn distinct(&self) -> &[Covariance] {
        match self {
            Self::Shared(covariance) => std::slice::from_ref(covariance),
            Self::Separate(covariances) => covariances,
        }
    }

    pub(crate) fn into_distinct(self) -> Vec<Covariance> {
        match self {
            Self::Shared(covariance) => vec![covariance],
            Self::Separate(covariances) => covariances,
        }
    }

    pub fn family(&self) -> Family {
        match (self, self.of(0)) {
            (Self::Separate(_), Covariance::Full { .. } | Covariance::LowRank(_)) => {
                Family::separate(Form::Full)
            }
            (Self::Shared(_), Covariance::Full { .. } | Covariance::LowRank(_)) => Family::shared(Form::Full),
            (Self::Separate(_), Covariance::Diagonal { .. }) => Family::separate(Form::Diagonal),
            (Self::Shared(_), Covariance::Diagonal { .. }) => Family::shared(Form::Spherical),
        }
    }
}
