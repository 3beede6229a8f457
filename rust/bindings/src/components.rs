//! What every density model can say of its components and of rows.

use hajipata_core::{Calibration, Components as Core, Output};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{Floats, into_rows, vector};
use crate::inputs::Rows;
use crate::results::{Target, filled_floats};
use crate::runtime::{named, run};

const OUTPUTS: [(&str, Output); 7] = [
    ("probabilities", Output::Probabilities),
    ("log_probabilities", Output::LogProbabilities),
    ("discriminants", Output::Discriminants),
    ("decisions", Output::Decisions),
    ("distances", Output::Distances),
    ("log_odds", Output::LogOdds),
    ("log_density", Output::LogDensity),
];

/// A model that is a view of components.
pub trait HasComponents: Send + Sync {
    fn components(&self) -> &Core;

    fn calibration(&self) -> &Calibration {
        const { &Calibration::NONE }
    }
}

/// The base class of the density models.
#[pyclass(frozen, subclass, module = "hajipata_rs._core")]
pub struct Components(pub std::sync::Arc<dyn HasComponents>);

#[pymethods]
impl Components {
    fn scores<'py>(&self, py: Python<'py>, output: &str, rows: &Rows) -> PyResult<Target<'py>> {
        let (output, components) = (named(&OUTPUTS, output)?, self.0.components());
        filled_floats!(py, rows, components.output_width(output), |out| {
            run(py, |context| {
                components.calibrated_scores(output, self.0.calibration(), &rows.view, out, context)
            })
        })
    }

    fn impute<'py>(&self, py: Python<'py>, rows: &Rows) -> PyResult<Target<'py>> {
        let components = self.0.components();
        filled_floats!(py, rows, Some(components.width()), |out| run(py, |context| components
            .impute(&rows.view, out, context)))
    }

    fn log_likelihood(&self, py: Python, rows: &Rows) -> PyResult<f64> {
        run(py, |context| self.0.components().log_likelihood(&rows.view, context))
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.components().width()
    }

    /// One for each class, or for each component of a mixture.
    fn means<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, run(py, |_| self.0.components().class_means())?)
    }

    /// Each matrix, or each set of variances, one after the other.
    fn covariances<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, run(py, |_| self.0.components().covariances().values())?))
    }

    /// The inverses of `covariances`.
    fn precisions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(
            py,
            run(py, |context| self.0.components().covariances().inverse_values(context))?,
        ))
    }

    /// One for each class, or for each component of a mixture.
    fn weights<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.components().priors())
    }

    fn ignored_features(&self) -> Vec<usize> {
        self.0.components().ignored_features()
    }
}
