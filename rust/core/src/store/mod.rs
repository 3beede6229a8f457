//! Model files: the `archive` that holds the arrays, and each model's part of it.

pub mod archive;
pub mod classifier;
pub mod components;
pub mod low_rank;
pub mod moments;
pub mod polynomial;
pub mod rounds;
pub mod transform;
