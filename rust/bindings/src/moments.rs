//! Moments, and the statistics of one matrix.

use std::sync::Arc;

use hajipata_core::Structure;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{Floats, into_rows, symmetric_from, vector};
use crate::inputs::Rows;
use crate::runtime::{exception, named, run};
use crate::store::Archive;

pub const STRUCTURES: [(&str, Structure); 3] =
    [("full", Structure::Full), ("pooled", Structure::Pooled), ("diagonal", Structure::Diagonal)];

/// Moments that never change. A ledger gives them out as snapshots.
#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Moments(pub Arc<hajipata_core::Moments>);

#[pymethods]
impl Moments {
    /// The moments of no rows.
    #[new]
    fn new(structure: &str, width: usize) -> PyResult<Self> {
        Ok(Self(Arc::new(hajipata_core::Moments::new(named(&STRUCTURES, structure)?, width))))
    }

    #[getter]
    fn structure(&self) -> &'static str {
        STRUCTURES[self.0.structure() as usize].0
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    #[getter]
    fn class_count(&self) -> usize {
        self.0.class_count()
    }

    fn counts<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, &self.0.counts())
    }

    fn row_counts(&self) -> Vec<u64> {
        self.0.row_counts()
    }

    fn means<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, self.0.means().rounded)
    }

    fn covariance<'py>(&self, py: Python<'py>, ddof: f64) -> PyResult<Floats<'py>> {
        into_rows(py, run(py, |_| self.0.covariance(ddof))?)
    }

    fn correlation<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, run(py, |_| self.0.correlation())?)
    }

    fn store(&self, archive: &mut Archive) -> PyResult<()> {
        self.0.store(&mut archive.0).map_err(exception)
    }

    fn store_hashes(&self, archive: &mut Archive) {
        self.0.store_hashes(&mut archive.0);
    }

    #[staticmethod]
    fn restore(archive: &Archive) -> PyResult<Option<Self>> {
        Ok(hajipata_core::Moments::restore(&archive.0).map_err(exception)?.map(Arc::new).map(Self))
    }
}

/// Refuses, before any row is read, a fit whose moments and model would not both fit in memory.
#[pyfunction]
pub fn require_room_to_fit(
    structure: &str,
    width: usize,
    class_count: usize,
    is_rotation: bool,
) -> PyResult<()> {
    let model_copies =
        if is_rotation { hajipata_core::ROTATION_COPIES } else { hajipata_core::model_copies(class_count) };
    named(&STRUCTURES, structure)?.require_memory(width, class_count, 1.0 + model_copies).map_err(exception)
}

/// The moments of rows for one statistic, at less cost than those that a model can be made from.
#[pyfunction]
pub fn summarise(py: Python, structure: &str, rows: &Rows, weights: Option<&Rows>) -> PyResult<Moments> {
    let structure = named(&STRUCTURES, structure)?;
    let batch = hajipata_core::Batch {
        weights: weights.map(|weights| &weights.view),
        ..hajipata_core::Batch::unlabelled(&rows.view)
    };
    let moments = run(py, |context| hajipata_core::Moments::for_statistics(structure, &batch, context))?;
    Ok(Moments(Arc::new(moments)))
}

/// The eigenvalues, and the eigenvectors in rows.
#[pyfunction]
pub fn symmetric_eigen<'py>(
    py: Python<'py>,
    matrix: PyReadonlyArray2<f64>,
    tolerance: f64,
) -> PyResult<(Floats<'py>, Floats<'py>)> {
    let matrix = symmetric_from(&matrix, tolerance, "A")?;
    let (values, vectors) = run(py, |context| hajipata_core::symmetric_eigen(matrix, context))?;
    Ok((vector(py, &values), into_rows(py, vectors)?))
}
