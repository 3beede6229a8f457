//! What a way of fitting says of each row when the row's fold is left out.

use hajipata_core::Context;
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::blocks::with_source;
use crate::classifier::Classifier;
use crate::inputs::Batch;
use crate::results::{Target, filled_floats};
use crate::runtime::Call;
use crate::spec::Spec;

/// Labelled rows, their classes, and the number of folds that they are dealt to.
#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Validation {
    /// A batch, or blocks of rows that are elsewhere.
    rows: Py<PyAny>,
    classes: Py<PyAny>,
    folds: usize,
}

impl Validation {
    fn run<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(hajipata_core::Validation, &Context) -> hajipata_core::Result<R> + Send,
    ) -> PyResult<R> {
        let class_count = self.classes.bind(py).len()?;
        with_source(self.rows.bind(py), |source| {
            let validation = hajipata_core::Validation { source, class_count, folds: self.folds };
            Call::naming(&self.classes).run(py, |context| work(validation, context))
        })
    }
}

#[pymethods]
impl Validation {
    #[new]
    fn new(rows: Py<PyAny>, classes: Py<PyAny>, folds: usize) -> Self {
        Self { rows, classes, folds }
    }

    fn distances<'py>(&self, py: Python<'py>, spec: &Spec) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, self.run(py, |validation, context| spec.0.distances(validation, context))?))
    }

    fn posteriors<'py>(&self, py: Python<'py>, spec: &Spec) -> PyResult<Target<'py>> {
        let batch = self.rows.bind(py).cast::<Batch>()?;
        filled_floats!(py, batch.get().rows.get(), Some(self.classes.bind(py).len()?), |out| {
            self.run(py, |validation, context| spec.0.posteriors(validation, out, context))
        })
    }

    fn calibrated(&self, py: Python, spec: &Spec, model: &Classifier) -> PyResult<Py<Classifier>> {
        let model = self.run(py, |validation, context| {
            model.0.with_calibration(spec.0.calibration(validation, context)?)
        });
        Classifier::wrap(py, model?)
    }
}
