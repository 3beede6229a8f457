//! Polynomial regression by maximum likelihood, with sums in double-double arithmetic.

pub mod extended;
pub mod model;
pub mod sample;
pub mod solve;
