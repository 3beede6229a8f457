//! One Gaussian: a single component, and the distributions that follow from it.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::estimate::covariance::{Covariances, RawCovariance};
use crate::estimate::family::{Family, Form};
use crate::estimate::regularise::{Estimate, estimate};
use crate::estimate::settings::Regularisation;
use crate::linalg::cholesky::{Factor, Tolerance};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, mirror_upper, product, view};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::plan::Plan;
use crate::score::plan::description::Description;
use crate::score::sinks::mapped::write_mapped;

pub struct Gaussian(pub(crate) Components);

impl Gaussian {
    /// `mean` is one column, and `covariance` is symmetric. Features of zero variance are ignored.
    pub fn new(mean: Means, covariance: Matrix, context: &Context) -> Result<Self> {
        Self::of_raw(mean, RawCovariance::Matrix(covariance), Tolerance::USUAL, context)
    }

    fn of_raw(
        mean: Means,
        covariance: RawCovariance,
        tolerance: Tolerance,
        context: &Context,
    ) -> Result<Self> {
        ensure!(
            covariance.values().iter().all(|value| value.is_finite()),
            "the covariance overflows float64"
        );
        Components::from_parameters(mean, vec![covariance], false, vec![1.0], tolerance, context).map(Self)
    }

    /// The maximum-likelihood fit, shrunk only as asked or if it is singular.
    pub(crate) fn fit(moments: &Moments, settings: &Regularisation, context: &Context) -> Result<Self> {
        ensure!(moments.class_count() <= 1, "a Gaussian is fitted to the moments of one class");
        let Estimate { covariances, dependents, .. } =
            estimate(moments, Family::shared(Form::Full), settings, context)?;
        let covariances = Covariances::Separate(covariances.into_distinct());
        Components::new(moments.means(), covariances, vec![1.0])
            .knowing(dependents)
            .into_whole(context)
            .map(Self)
    }

    pub fn components(&self) -> &Components {
        &self.0
    }

    pub fn covariance(&self) -> Result<Matrix> {
        self.0.covariances.of(0).to_matrix()
    }

    pub fn marginal(&self, features: &[usize], context: &Context) -> Result<Self> {
        ensure!(features.iter().all(|&j| j < self.0.width()), "features must be below {}", self.0.width());
        self.0.covariances.family().structure().require_memory(features.len(), 1, 1.0)?;
        let mean = self.0.means.of_features(features);
        Self::of_raw(mean, self.0.covariances.of(0).marginal(features), Tolerance::STORED, context)
    }

    /// The distribution of the features that are NaN in `point`, given the values of the others.
    pub fn conditional(&self, point: &[f64], context: &Context) -> Result<Self> {
        ensure!(point.len() == self.0.width(), "the point must have {} features", self.0.width());
        let others: Vec<usize> = (0..point.len()).filter(|&j| point[j].is_nan()).collect();
        Structure::Full.require_memory(others.len(), 1, 6.0)?;
        let (mut mean, mut covariance) =
            (Matrix::from_column_slice(point.len(), 1, point), Matrix::zeros(others.len(), others.len()));
        let place = |feature: usize| others.partition_point(|&other| other < feature);
        self.0.fill_gaps(0, &mut mean, context, |uncertainty, _| {
            uncertainty.visit_covariances(|i, j, value| covariance[(place(j), place(i))] = value);
        })?;
        mirror_upper(&mut covariance);
        Self::of_raw(
            Means::exact(mean.select_rows(&others)),
            RawCovariance::Matrix(covariance),
            Tolerance::STORED,
            context,
        )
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
    pub fn colour(&self, noise: &Rows, out: Out<f64>, context: &Context) -> Result<()> {
        Structure::Full.require_memory(self.0.width(), 1, 5.0)?;
        let covariance = self.covariance()?;
        let matrix = Factor::new(&covariance, Tolerance::STORED, context)?.colouring(&covariance, context)?;
        let (map, origin) = (Map { shape: Shape::Triangular, matrix }, vec![0.0; self.0.width()]);
        write_mapped(
            &Plan::new(&Description::affine(&map, &origin, self.0.means().as_slice())),
            noise,
            out,
            context,
        )
    }
}
