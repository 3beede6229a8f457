//! TODO

pub mod extended;
pub mod model;
pub mod sample;
pub mod solve;
