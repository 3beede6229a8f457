//! What a way of fitting says of each row when the row's fold is left out.

use hajipata_core::{Context, Split};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::classifier::Classifier;
use crate::inputs::Batch;
use crate::results::{Target, filled_floats};
use crate::runtime::Call;
use crate::spec::Spec;

/// Labelled rows, their classes, and the number of folds that they are dealt to.
#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Validation {
    batch: Py<Batch>,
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
        self.batch.get().with_groups(py, |batch, groups| {
            let validation =
                hajipata_core::Validation { batch, class_count, split: Split { folds: self.folds, groups } };
            Call::naming(&self.classes).run(py, |context| work(validation, context))
        })
    }
}

#[pymethods]
impl Validation {
    #[new]
    fn new(batch: Py<Batch>, classes: Py<PyAny>, folds: usize) -> Self {
        Self { batch, classes, folds }
    }

    fn distances<'py>(&self, py: Python<'py>, spec: &Spec) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, self.run(py, |validation, context| spec.0.distances(validation, context))?))
    }

    fn posteriors<'py>(&self, py: Python<'py>, spec: &Spec) -> PyResult<Target<'py>> {
        filled_floats!(py, self.batch.get().rows.get(), Some(self.classes.bind(py).len()?), |out| {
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
