//! What the Python classes stand for. All but the transforms are views of one set of `components`.

pub mod classifier;
pub mod components;
mod em;
pub mod gaussian;
pub mod incomplete;
pub mod mixture;
pub mod spec;
pub mod transform;
pub mod validation;
