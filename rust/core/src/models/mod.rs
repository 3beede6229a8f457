//! TODO

pub mod classifier;
pub mod gaussian;
pub mod transform;
