//! TODO

pub mod archive;
pub mod classifier;
pub mod moments;
pub mod polynomial;
pub mod transform;
