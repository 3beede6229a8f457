//! One Gaussian.

use std::sync::Arc;

use hajipata_core::Means;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{Floats, columns_from, into_rows, symmetric_from};
use crate::components::{Components, HasComponents};
use crate::inputs::Rows;
use crate::results::Target;
use crate::runtime::{exception, run};
use crate::store::Archive;

#[pyclass(frozen, extends = Components, module = "hajipata_rs._core")]
pub struct Gaussian(Arc<hajipata_core::Gaussian>);

impl HasComponents for hajipata_core::Gaussian {
    fn components(&self) -> &hajipata_core::Components {
        self.components()
    }
}

impl Gaussian {
    pub fn wrap(py: Python, gaussian: hajipata_core::Gaussian) -> PyResult<Py<Self>> {
        let gaussian = Arc::new(gaussian);
        Py::new(py, PyClassInitializer::from(Components(gaussian.clone())).add_subclass(Self(gaussian)))
    }
}

#[pymethods]
impl Gaussian {
    /// `mean` is one row.
    #[staticmethod]
    fn from_parameters(
        py: Python,
        mean: PyReadonlyArray2<f64>,
        covariance: PyReadonlyArray2<f64>,
        tolerance: f64,
    ) -> PyResult<Py<Self>> {
        let mean = Means::exact(columns_from(&mean)?);
        let covariance = symmetric_from(&covariance, tolerance, "covariance")?;
        Self::wrap(py, run(py, |context| hajipata_core::Gaussian::new(mean, covariance, context))?)
    }

    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, self.0.covariance().map_err(exception)?)
    }

    fn marginal(&self, py: Python, features: Vec<usize>) -> PyResult<Py<Self>> {
        Self::wrap(py, run(py, |context| self.0.marginal(&features, context))?)
    }

    fn conditional(&self, py: Python, point: Vec<f64>) -> PyResult<Py<Self>> {
        Self::wrap(py, run(py, |context| self.0.conditional(&point, context))?)
    }

    fn affine(&self, py: Python, matrix: PyReadonlyArray2<f64>, shift: Vec<f64>) -> PyResult<Py<Self>> {
        let matrix = columns_from(&matrix)?.transpose();
        Self::wrap(py, run(py, |context| self.0.affine(&matrix, &shift, context))?)
    }

    fn sum(&self, py: Python, other: &Self) -> PyResult<Py<Self>> {
        Self::wrap(py, run(py, |context| self.0.sum(&other.0, context))?)
    }

    fn colour(&self, py: Python, noise: &Rows, mut target: Target) -> PyResult<()> {
        let out = target.out()?;
        run(py, |context| self.0.colour(&noise.view, out, context))
    }

    fn store(&self, archive: &mut Archive) -> PyResult<()> {
        self.0.components().store(&mut archive.0).map_err(exception)
    }

    #[staticmethod]
    fn restore(py: Python, archive: &Archive) -> PyResult<Py<Self>> {
        Self::wrap(py, run(py, |context| hajipata_core::Gaussian::restore(&archive.0, context))?)
    }
}
