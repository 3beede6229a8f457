//! Polynomial regression.

use hajipata_core::{Criteria, Sample};
use pyo3::prelude::*;

use crate::arrays::{Floats, vector};
use crate::inputs::Rows;
use crate::results::{Target, filled_floats};
use crate::runtime::{exception, run};
use crate::store::Archive;

fn sample<'a>(x: &'a Rows, t: &'a Rows, weights: Option<&'a Rows>) -> Sample<'a> {
    Sample { x: &x.view, t: &t.view, weights: weights.map(|weights| &weights.view) }
}

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct PolynomialFits(hajipata_core::Fits);

#[pymethods]
impl PolynomialFits {
    #[new]
    fn new(py: Python, x: &Rows, t: &Rows, weights: Option<&Rows>, highest: usize) -> PyResult<Self> {
        run(py, |context| hajipata_core::Fits::new(&sample(x, t, weights), highest, context)).map(Self)
    }

    fn criteria(&self, degree: usize) -> PyResult<(f64, f64, f64, f64)> {
        let Criteria { rms_error, log_likelihood, aic, bic } = self.0.criteria(degree).map_err(exception)?;
        Ok((rms_error, log_likelihood, aic, bic))
    }

    fn best_degree(&self) -> PyResult<usize> {
        self.0.best_degree().map_err(exception)
    }

    fn polynomial(&self, degree: usize) -> PyResult<Polynomial> {
        self.0.polynomial(degree).map(Polynomial).map_err(exception)
    }
}

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Polynomial(hajipata_core::Polynomial);

#[pymethods]
impl Polynomial {
    #[new]
    fn new(coefficients: Vec<f64>, sigma: f64) -> PyResult<Self> {
        hajipata_core::Polynomial::from_parameters(&coefficients, sigma).map(Self).map_err(exception)
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.coefficients())
    }

    fn standard_errors<'py>(&self, py: Python<'py>) -> Option<Floats<'py>> {
        self.0.standard_errors().map(|errors| vector(py, errors))
    }

    #[getter]
    fn sigma(&self) -> f64 {
        self.0.sigma()
    }

    #[getter]
    fn maximum_log_likelihood(&self) -> Option<f64> {
        self.0.maximum_log_likelihood()
    }

    fn assess(&self, py: Python, x: &Rows, t: &Rows, weights: Option<&Rows>) -> PyResult<(f64, f64)> {
        run(py, |context| self.0.assess(&sample(x, t, weights), context))
    }

    fn predict<'py>(&self, py: Python<'py>, x: &Rows) -> PyResult<Target<'py>> {
        filled_floats!(py, x, None, |target| run(py, |context| self.0.predict(&x.view, target, context)))
    }

    fn prediction_interval<'py>(
        &self,
        py: Python<'py>,
        x: &Rows,
        level: f64,
    ) -> PyResult<(Target<'py>, Target<'py>)> {
        if x.view.is_float32() { self.bounds::<f32>(py, x, level) } else { self.bounds::<f64>(py, x, level) }
    }

    fn store(&self, archive: &mut Archive) {
        self.0.store(&mut archive.0);
    }

    #[staticmethod]
    fn restore(archive: &Archive) -> PyResult<Self> {
        hajipata_core::Polynomial::restore(&archive.0).map(Self).map_err(exception)
    }
}

impl Polynomial {
    fn bounds<'py, O: hajipata_core::Real + numpy::Element>(
        &self,
        py: Python<'py>,
        x: &Rows,
        level: f64,
    ) -> PyResult<(Target<'py>, Target<'py>)> {
        let bound = || Target::per_row::<O>(py, x.view.height(), None);
        let mut bounds = (bound()?, bound()?);
        let (low, high) = (bounds.0.out::<O>()?, bounds.1.out::<O>()?);
        run(py, |context| self.0.prediction_interval(&x.view, level, low, high, context))?;
        Ok(bounds)
    }
}
