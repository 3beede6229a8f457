//! Moments, and the statistics of one matrix.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hajipata_core::{Context, Structure};
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::arrays::{Floats, into_rows, symmetric_from, vector};
use crate::inputs::{Batch, Rows};
use crate::runtime::{exception, named, run};
use crate::store::Archive;

const STRUCTURES: [(&str, Structure); 3] =
    [("full", Structure::Full), ("pooled", Structure::Pooled), ("diagonal", Structure::Diagonal)];

/// The labels live here so that they change with the numbers, even if Ctrl-C lands just after an update.
struct State {
    /// Copies share it until one is updated.
    moments: Arc<hajipata_core::Moments>,
    classes: Py<PyAny>,
}

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Moments(Mutex<State>);

impl Moments {
    fn of(moments: Arc<hajipata_core::Moments>, classes: Py<PyAny>) -> Self {
        Self(Mutex::new(State { moments, classes }))
    }

    fn state(&self, py: Python) -> MutexGuard<'_, State> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    pub fn current(&self, py: Python) -> (Arc<hajipata_core::Moments>, Py<PyAny>) {
        let state = self.state(py);
        (state.moments.clone(), state.classes.clone_ref(py))
    }

    /// `change` returns which of `classes` it has kept.
    fn change(
        &self,
        classes: &Bound<PyAny>,
        change: impl FnOnce(&mut hajipata_core::Moments, usize, &Context) -> hajipata_core::Result<Vec<usize>>
        + Send,
    ) -> PyResult<()> {
        let (mut state, count) = (self.state(classes.py()), classes.len()?);
        let moments = &mut state.moments;
        let kept = run(classes.py(), |context| {
            if Arc::strong_count(moments) > 1 {
                moments.structure().require_memory(moments.width(), moments.class_count(), 1.0)?;
            }
            change(Arc::make_mut(moments), count, context)
        })?;
        state.classes = if kept.len() == count { classes.clone() } else { classes.get_item(kept)? }.unbind();
        Ok(())
    }
}

#[pymethods]
impl Moments {
    /// `classes` is an empty array.
    #[new]
    fn new(structure: &str, width: usize, classes: Py<PyAny>) -> PyResult<Self> {
        Ok(Self::of(Arc::new(hajipata_core::Moments::new(named(&STRUCTURES, structure)?, width)), classes))
    }

    fn copy(&self, py: Python) -> Self {
        let (moments, classes) = self.current(py);
        Self::of(moments, classes)
    }

    fn update(&self, batch: &Batch, classes: &Bound<PyAny>, positions: Vec<usize>) -> PyResult<()> {
        batch.with(classes.py(), |batch| {
            self.change(classes, |moments, count, context| moments.update(batch, &positions, count, context))
        })
    }

    fn add(
        &self,
        other: &Self,
        classes: &Bound<PyAny>,
        positions: Vec<usize>,
        other_positions: Vec<usize>,
    ) -> PyResult<()> {
        let other = other.current(classes.py()).0;
        self.change(classes, |moments, count, context| {
            moments.add(&positions, &other, &other_positions, count, context)
        })
    }

    #[getter]
    fn classes(&self, py: Python) -> Py<PyAny> {
        self.current(py).1
    }

    #[getter]
    fn structure(&self, py: Python) -> &'static str {
        STRUCTURES[self.state(py).moments.structure() as usize].0
    }

    #[getter]
    fn width(&self, py: Python) -> usize {
        self.state(py).moments.width()
    }

    fn counts<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, &self.current(py).0.counts())
    }

    fn means<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, self.current(py).0.means().rounded)
    }

    fn covariance<'py>(&self, py: Python<'py>, ddof: f64) -> PyResult<Floats<'py>> {
        let moments = self.current(py).0;
        into_rows(py, run(py, |_| moments.covariance(ddof))?)
    }

    fn correlation<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        let moments = self.current(py).0;
        into_rows(py, run(py, |_| moments.correlation())?)
    }

    fn store(&self, py: Python, archive: &mut Archive) {
        self.current(py).0.store(&mut archive.0);
    }

    #[staticmethod]
    fn restore(archive: &Archive, classes: Bound<PyAny>) -> PyResult<Option<Self>> {
        let moments = hajipata_core::Moments::restore(&archive.0).map_err(exception)?;
        if moments.as_ref().is_some_and(|moments| Some(moments.class_count()) != classes.len().ok()) {
            return Err(PyValueError::new_err("its labels do not match its moments"));
        }
        Ok(moments.map(|moments| Self::of(Arc::new(moments), classes.unbind())))
    }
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
    Ok(Moments::of(Arc::new(moments), py.None()))
}

/// The eigenvalues, and the eigenvectors in rows.
#[pyfunction]
pub fn symmetric_eigen<'py>(
    py: Python<'py>,
    matrix: PyReadonlyArray2<f64>,
    tolerance: f64,
) -> PyResult<(Floats<'py>, Floats<'py>)> {
    let matrix = symmetric_from(&matrix, tolerance, "A")?;
    let (values, vectors) = run(py, |context| hajipata_core::linalg::symmetric_eigen(matrix, context))?;
    Ok((vector(py, &values), into_rows(py, vectors)?))
}
