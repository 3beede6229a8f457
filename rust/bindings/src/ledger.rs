//! Moments that grow, together with the Python object that says what they are the moments of.
//!
//! The two change in one call, which keeps the GIL and runs no Python code. So no other thread, signal handler
//! or fork can come between them, or find the lock taken.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hajipata_core::{LeftOut, catching_panics};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::inputs::Batch;
use crate::moments::Moments;
use crate::runtime::{exception, run, unwatched_context};

struct Entry {
    moments: Arc<hajipata_core::Moments>,
    state: Py<PyAny>,
}

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Ledger(Mutex<Entry>);

/// Rows that have been read and checked, but not yet added.
#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Addition(hajipata_core::Addition);

#[pymethods]
impl Addition {
    #[new]
    fn new(moments: &Moments) -> Self {
        Self(hajipata_core::Addition::Moments(moments.0.clone()))
    }
}

/// A class that lost rows: its number, how many it lost, and how many of those lack each feature.
type Lost<'py> = (usize, u64, Bound<'py, PyArray1<u64>>);

impl Ledger {
    fn entry(&self) -> MutexGuard<'_, Entry> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Ledger {
    #[new]
    fn new(moments: &Moments, state: Py<PyAny>) -> Self {
        Self(Mutex::new(Entry { moments: moments.0.clone(), state }))
    }

    #[getter]
    fn state(&self, py: Python) -> Py<PyAny> {
        self.entry().state.clone_ref(py)
    }

    fn snapshot(&self, py: Python) -> (Moments, Py<PyAny>) {
        let entry = self.entry();
        (Moments(entry.moments.clone()), entry.state.clone_ref(py))
    }

    /// The addition, the numbers of the batch's classes that are in it, and the classes that lost rows.
    fn read<'py>(
        &self,
        py: Python<'py>,
        batch: &Batch,
        class_count: usize,
    ) -> PyResult<(Addition, Vec<usize>, Vec<Lost<'py>>)> {
        let rows = &batch.rows.get().view;
        let (blank, singly) = {
            let moments = &self.entry().moments;
            (
                hajipata_core::Moments::new(moments.structure(), rows.width()),
                moments.takes_rows_singly(rows.height()),
            )
        };
        let (addition, present, LeftOut(by_class)) = batch.with(py, |batch| {
            run(py, |context| hajipata_core::Addition::read(batch, class_count, blank, singly, context))
        })?;
        let lost = by_class.into_iter().enumerate().filter(|(_, lost)| lost.rows > 0);
        let lost = lost.map(|(class, lost)| (class, lost.rows, lost.gaps.into_pyarray(py)));
        Ok((Addition(addition), present, lost.collect()))
    }

    /// Makes the addition and replaces the state, unless that is no longer `expected`. Returns whether it did.
    fn commit(
        &self,
        expected: Py<PyAny>,
        state: Py<PyAny>,
        addition: &Addition,
        positions: [Vec<usize>; 2],
        class_count: usize,
    ) -> PyResult<bool> {
        let mut entry = self.entry();
        if !entry.state.is(&expected) {
            return Ok(false);
        }
        let positions = [&positions[0][..], &positions[1][..]];
        catching_panics(|| {
            addition.0.add_to(&mut entry.moments, positions, class_count, &unwatched_context())
        })
        .map_err(exception)?;
        // `expected` keeps the old state alive, so no finaliser runs under the lock.
        entry.state = state;
        Ok(true)
    }
}
