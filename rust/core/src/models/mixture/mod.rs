//! Gaussian mixtures, fitted by expectation–maximisation (EM).
//!
//! `kmeans` finds clusters in a `sample` of the rows, which give a `start`. Each round is then one pass over a `source`
//! of rows, and one step to `maximise` the likelihood. `fit` puts these together for `GaussianMixture`, and the
//! classifier `mda` does so for each class.

pub mod fit;
pub mod fitting;
pub mod kmeans;
pub mod maximise;
pub mod sample;
pub mod settings;
pub mod source;
mod spacing;
mod stage;
pub mod start;
