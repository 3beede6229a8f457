//! What the Python classes stand for. All but the transforms are views of one set of `components`.

pub mod classifier;
pub mod components;
pub mod gaussian;
pub mod transform;
