//! Gaussian mixtures, fitted by expectation–maximisation (EM).
//!
//! `kmeans` finds clusters in a sample of the rows, which give a `start`. Each round is then one pass over the rows,
//! and one step to `maximise` the likelihood. `fit` puts these together for `GaussianMixture`.

pub mod fit;
pub mod kmeans;
pub mod maximise;
pub mod problem;
pub mod settings;
pub mod spacing;
mod stage;
pub mod start;
