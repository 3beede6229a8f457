//! Fitting, part one: rows become counts, means and scatter matrices.
//!
//! The moments of two sets of rows add up to those of all, but for rounding.
//! That is all that streams, threads, clusters and cross-validation need. Start with `sums`, and then `accumulate`.

pub mod accumulate;
pub mod addition;
pub mod class;
pub mod distinct;
pub mod entries;
pub mod gatherer;
pub mod left_out;
pub mod observed;
pub mod panel;
pub mod soft;
pub mod sorted_span;
pub mod statistics;
pub mod structure;
pub mod sums;
