//! TODO

pub mod archive;
pub mod classifier;
pub mod components;
pub mod moments;
pub mod polynomial;
pub mod transform;
