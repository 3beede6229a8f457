//! One Gaussian.

use hajipata_core::Means;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{Floats, columns_from, into_rows, symmetric_from};
use crate::classifier::{Classifier, amount};
use crate::inputs::Rows;
use crate::moments::Moments;
use crate::results::Target;
use crate::runtime::{exception, run};
use crate::store::Archive;

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Gaussian(pub hajipata_core::Gaussian);

#[pymethods]
impl Gaussian {
    /// `mean` is one row.
    #[new]
    fn new(
        py: Python,
        mean: PyReadonlyArray2<f64>,
        covariance: PyReadonlyArray2<f64>,
        tolerance: f64,
    ) -> PyResult<Self> {
        let (mean, covariance) =
            (Means::exact(columns_from(&mean)), symmetric_from(&covariance, tolerance, "covariance")?);
        run(py, |context| hajipata_core::Gaussian::new(mean, covariance, context)).map(Self)
    }

    #[staticmethod]
    fn fit(py: Python, moments: &Moments, shrinkage: &Bound<PyAny>, ddof: f64) -> PyResult<Self> {
        let shrinkage = amount(shrinkage);
        run(py, |context| hajipata_core::Gaussian::fit(&moments.0, shrinkage, ddof, context)).map(Self)
    }

    fn density(&self) -> Classifier {
        Classifier(self.0.density().clone())
    }

    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, self.0.covariance().map_err(exception)?)
    }

    fn marginal(&self, py: Python, features: Vec<usize>) -> PyResult<Self> {
        run(py, |context| self.0.marginal(&features, context)).map(Self)
    }

    fn affine(&self, py: Python, matrix: PyReadonlyArray2<f64>, shift: Vec<f64>) -> PyResult<Self> {
        let matrix = columns_from(&matrix).transpose();
        run(py, |context| self.0.affine(&matrix, &shift, context)).map(Self)
    }

    fn sum(&self, py: Python, other: &Self) -> PyResult<Self> {
        run(py, |context| self.0.sum(&other.0, context)).map(Self)
    }

    fn colour(&self, py: Python, noise: &Rows, mut target: Target) -> PyResult<()> {
        let target = target.slice()?;
        run(py, |context| self.0.colour(&noise.view, target, context))
    }

    #[staticmethod]
    fn restore(py: Python, archive: &Archive) -> PyResult<Self> {
        run(py, |context| hajipata_core::Gaussian::restore(&archive.0, context)).map(Self)
    }
}
