//! The part of fitting that is a sweep: one round of EM, which scores the rows and adds them to moments.

pub mod contrast;
pub mod expectation;
pub mod responsibilities;
pub mod tile_moments;
