//! The arrays of a model file.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::runtime::run;

#[pyclass(module = "hajipata_rs._core")]
#[derive(Default)]
pub struct Archive(pub hajipata_core::Archive);

#[pymethods]
impl Archive {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[getter]
    fn version(&self) -> u64 {
        self.0.version()
    }

    fn encode<'py>(&self, py: Python<'py>, description: &str) -> PyResult<Bound<'py, PyBytes>> {
        let contents = run(py, |_| self.0.encode(description))?;
        // `PyBytes::new` would panic where this gives a `MemoryError`.
        PyBytes::new_with(py, contents.len(), |bytes| {
            bytes.copy_from_slice(&contents);
            Ok(())
        })
    }

    /// The arrays and the JSON header.
    #[staticmethod]
    fn decode(py: Python, contents: &[u8]) -> PyResult<(Self, String)> {
        run(py, |_| hajipata_core::Archive::decode(contents)).map(|(archive, header)| (Self(archive), header))
    }
}
