//! `hajipata_rs._core`: arrays in, arrays out, errors to exceptions. The mathematics is in `hajipata-core`.
//!
//! `_core.pyi` describes the module.

#[cfg(target_os = "linux")]
mod allocator;
mod arrays;
mod blocks;
mod choices;
mod classifier;
mod components;
mod findings;
mod gaussian;
mod inputs;
mod ledger;
mod moments;
mod parameters;
mod polynomial;
mod results;
mod runtime;
mod spec;
mod store;
mod transform;
mod validation;

#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_init]
    fn prepare(_module: &Bound<PyModule>) -> PyResult<()> {
        #[cfg(target_os = "linux")]
        crate::allocator::keep_reserve();
        hajipata_core::prepare_for_forks(&crate::runtime::unwatched_context())
            .map_err(crate::runtime::exception)
    }

    #[pymodule_export]
    use crate::blocks::{add_answers, answer_block, sample_block};
    #[pymodule_export]
    use crate::classifier::Classifier;
    #[pymodule_export]
    use crate::components::Components;
    #[pymodule_export]
    use crate::gaussian::Gaussian;
    #[pymodule_export]
    use crate::inputs::{Batch, Labels, Rows, number_objects, text_keys};
    #[pymodule_export]
    use crate::ledger::{Addition, Ledger};
    #[pymodule_export]
    use crate::moments::{Moments, require_room_to_fit, summarise, symmetric_eigen};
    #[pymodule_export]
    use crate::parameters::{from_parameters, mixture_parameters};
    #[pymodule_export]
    use crate::polynomial::{Polynomial, PolynomialFits};
    #[pymodule_export]
    use crate::results::empty_rows;
    #[cfg(feature = "rehearsal")]
    #[pymodule_export]
    use crate::runtime::rehearse;
    #[pymodule_export]
    use crate::runtime::{
        get_threads, require_memory, routes_taken, set_simd, set_threads, simd, simd_available,
    };
    #[pymodule_export]
    use crate::spec::Spec;
    #[pymodule_export]
    use crate::store::Archive;
    #[pymodule_export]
    use crate::transform::Transform;
    #[pymodule_export]
    use crate::validation::Validation;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const FORMAT_VERSION: u64 = hajipata_core::FORMAT_VERSION;
    #[pymodule_export]
    const MAX_CLASSES: usize = hajipata_core::MAX_CLASSES;
    #[pymodule_export]
    const MAX_DEGREE: usize = hajipata_core::MAX_DEGREE;
    #[pymodule_export]
    const NO_CLASS: u32 = hajipata_core::NO_CLASS;
    #[pymodule_export]
    const NO_DATA: i16 = hajipata_core::NO_DATA;
    #[pymodule_export]
    const REJECTED: i16 = hajipata_core::REJECTED;
}
