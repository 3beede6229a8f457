//! Fitting, part one: rows become counts, means and scatter matrices.
//!
//! Moments add exactly. That is all that streams, threads, clusters and cross-validation need.

pub mod accumulate;
pub mod addition;
pub mod class;
pub mod distinct;
pub mod left_out;
pub mod panel;
pub mod sorted_span;
pub mod statistics;
pub mod structure;
pub mod sums;
