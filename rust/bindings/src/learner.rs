//! What a way of fitting says of each row when the row's fold is left out.

use hajipata_core::{Context, Validation};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::choices::split;
use crate::classifier::Classifier;
use crate::inputs::Batch;
use crate::results::{Target, filled_floats};
use crate::runtime::Call;

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Learner(pub hajipata_core::Learner);

/// Rows, their classes, the number of folds and the groups.
#[derive(FromPyObject)]
struct FoldedRows<'py>(Bound<'py, Batch>, Bound<'py, PyAny>, usize, Option<PyReadonlyArray1<'py, u32>>);

impl FoldedRows<'_> {
    fn run<R: Send>(
        &self,
        work: impl FnOnce(Validation, &Context) -> hajipata_core::Result<R> + Send,
    ) -> PyResult<R> {
        let Self(batch, classes, folds, groups) = self;
        let (py, class_count, split) = (batch.py(), classes.len()?, split(*folds, groups)?);
        batch.get().with(py, |batch| {
            Call::naming(classes.as_unbound())
                .run(py, |context| work(Validation { batch, class_count, split }, context))
        })
    }
}

#[pymethods]
impl Learner {
    fn distances<'py>(&self, py: Python<'py>, rows: FoldedRows) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, rows.run(|validation, context| self.0.distances(validation, context))?))
    }

    fn posteriors<'py>(&self, py: Python<'py>, rows: FoldedRows) -> PyResult<Target<'py>> {
        filled_floats!(py, rows.0.get().rows.get(), Some(rows.1.len()?), |out| {
            rows.run(|validation, context| self.0.posteriors(validation, out, context))
        })
    }

    fn calibrated(&self, py: Python, model: &Classifier, rows: FoldedRows) -> PyResult<Py<Classifier>> {
        let calibrate = |validation: Validation, context: &Context| {
            model.0.with_calibration(self.0.calibration(validation, context)?)
        };
        Classifier::wrap(py, rows.run(calibrate)?)
    }
}
