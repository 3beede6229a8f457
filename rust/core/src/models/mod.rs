//! TODO

pub mod classifier;
pub mod components;
pub mod gaussian;
pub mod transform;
