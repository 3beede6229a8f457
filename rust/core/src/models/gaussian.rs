//! One Gaussian. Its densities and distances are those of a classifier with a single class.

use std::sync::Arc;

use crate::data::rows::Rows;
use crate::estimate::covariance::{Covariance, Family};
use crate::estimate::regularise::{Amount, Estimate, Regularisation, estimate};
use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, mirror_upper, product, view};
use crate::linalg::means::Means;
use crate::models::classifier::{Classifier, Decision};
use crate::moments::sums::{Moments, Structure};
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::plan::Plan;

pub struct Gaussian(pub(crate) Arc<Classifier>);

impl Gaussian {
    /// `mean` is one column, and `covariance` is symmetric. Features of zero variance are ignored.
    pub fn new(mean: Means, covariance: Matrix, context: &Context) -> Result<Self> {
        ensure!(covariance.iter().all(|value| value.is_finite()), "the covariance overflows float64");
        Classifier::from_parameters(Family::Quadratic, mean, vec![covariance], &Decision::default(), context)
            .map(Arc::new)
            .map(Self)
    }

    pub(crate) fn with_covariance(mean: Means, covariance: Covariance) -> Result<Self> {
        let family = if covariance.is_diagonal() { Family::Naive } else { Family::Quadratic };
        Classifier::new(family, mean, Estimate::plain(vec![covariance]), vec![0.0], &Decision::default())
            .map(Arc::new)
            .map(Self)
    }

    /// The maximum-likelihood fit, shrunk only as asked or if it is singular.
    pub fn fit(moments: &Moments, shrinkage: Amount, ddof: f64, context: &Context) -> Result<Self> {
        ensure!(moments.class_count() <= 1, "a Gaussian is fitted to the moments of one class");
        let settings = Regularisation { shrinkage, ddof, ..Default::default() };
        let mut estimate = estimate(moments, Family::Linear, &settings, context)?;
        Self::with_covariance(moments.means(), estimate.covariances.remove(0))
    }

    /// Gives log densities and distances.
    pub fn density(&self) -> &Arc<Classifier> {
        &self.0
    }

    pub fn covariance(&self) -> Result<Matrix> {
        self.0.covariances()[0].to_matrix()
    }

    pub fn marginal(&self, features: &[usize], context: &Context) -> Result<Self> {
        ensure!(features.iter().all(|&j| j < self.0.width()), "features must be below {}", self.0.width());
        let Means { rounded, residual } = self.0.precise_means();
        let mean = Means { rounded: rounded.select_rows(features), residual: residual.select_rows(features) };
        Self::new(mean, self.covariance()?.select_columns(features).select_rows(features), context)
    }

    /// The distribution of Ax + b.
    pub fn affine(&self, a: &Matrix, b: &[f64], context: &Context) -> Result<Self> {
        ensure!(
            a.ncols() == self.0.width(),
            "A has {} columns, but the Gaussian has {} features",
            a.ncols(),
            self.0.width()
        );
        ensure!(a.nrows() == b.len(), "b has {} values, but A has {} rows", b.len(), a.nrows());
        Structure::Full.require_memory(a.nrows(), 1, 4.0)?;
        let half = product(view(a), view(&self.covariance()?), context)?;
        let mut covariance = product(view(&half), view(a).transpose(), context)?;
        mirror_upper(&mut covariance);
        Self::new(
            Means::exact(a * self.0.means() + Matrix::from_column_slice(b.len(), 1, b)),
            covariance,
            context,
        )
    }

    /// The distribution of the sum of two independent variables.
    pub fn sum(&self, other: &Self, context: &Context) -> Result<Self> {
        let widths = (self.0.width(), other.0.width());
        ensure!(widths.0 == widths.1, "cannot add Gaussians of {} and {} features", widths.0, widths.1);
        Self::new(
            Means::exact(self.0.means() + other.0.means()),
            self.covariance()? + other.covariance()?,
            context,
        )
    }

    /// Turns standard normal `noise` into samples, row-major.
    pub fn colour(&self, noise: &Rows, target: &mut [f64], context: &Context) -> Result<()> {
        let covariance = self.covariance()?;
        let map = Map {
            shape: Shape::Triangular,
            matrix: Factor::new(&covariance, Tolerance::STORED, context)?.colouring(&covariance, context)?,
        };
        Plan::affine(&map, &vec![0.0; self.0.width()], self.0.means().as_slice())
            .transform(noise, target, context)
    }
}
