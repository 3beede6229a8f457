//! Fitted affine transforms.

use hajipata_core::Whitening;
use pyo3::prelude::*;

use crate::arrays::{Floats, into_rows, vector};
use crate::choices::rules;
use crate::inputs::Rows;
use crate::moments::Moments;
use crate::results::{Target, filled_floats};
use crate::runtime::{exception, named, run};
use crate::store::Archive;

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Transform(pub hajipata_core::Transform);

#[pymethods]
impl Transform {
    #[staticmethod]
    fn standardise(moments: &Moments, ddof: f64) -> PyResult<Self> {
        hajipata_core::Transform::standardise(&moments.0, ddof).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn decorrelate(py: Python, moments: &Moments, ddof: f64, version: u64) -> PyResult<Self> {
        run(py, |context| hajipata_core::Transform::decorrelate(&moments.0, ddof, rules(version), context))
            .map(Self)
    }

    #[staticmethod]
    fn whiten(
        py: Python,
        moments: &Moments,
        method: &str,
        components: Option<usize>,
        shrinkage: f64,
        ddof: f64,
        version: u64,
    ) -> PyResult<Self> {
        let methods =
            [("pca", Whitening::Pca(components)), ("zca", Whitening::Zca), ("cholesky", Whitening::Cholesky)];
        let method = named(&methods, method)?;
        run(py, |context| {
            hajipata_core::Transform::whiten(&moments.0, method, shrinkage, ddof, rules(version), context)
        })
        .map(Self)
    }

    fn apply<'py>(&self, py: Python<'py>, rows: &Rows) -> PyResult<Target<'py>> {
        filled_floats!(py, rows, Some(self.outputs()), |target| run(py, |context| self
            .0
            .apply(&rows.view, target, context)))
    }

    fn undo<'py>(&self, py: Python<'py>, rows: &Rows) -> PyResult<Target<'py>> {
        filled_floats!(py, rows, Some(self.width()), |target| run(py, |context| self
            .0
            .undo(&rows.view, target, context)))
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.mean().len()
    }

    #[getter]
    fn outputs(&self) -> usize {
        self.0.matrix().ncols()
    }

    #[getter]
    fn rank(&self) -> usize {
        self.0.rank()
    }

    /// One row for each output.
    fn matrix<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        self.0.require_memory(1.0).map_err(exception)?;
        into_rows(py, self.0.matrix().clone())
    }

    fn mean<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.mean())
    }

    fn scales<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.scales())
    }

    fn variances<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.variances())
    }

    fn store(&self, archive: &mut Archive) -> PyResult<()> {
        self.0.store(&mut archive.0).map_err(exception)
    }

    #[staticmethod]
    fn restore(archive: &Archive) -> PyResult<Option<Self>> {
        Ok(hajipata_core::Transform::restore(&archive.0).map_err(exception)?.map(Self))
    }
}
