//! TODO

pub mod accumulate;
pub mod addition;
pub mod block;
pub mod class;
pub mod distinct;
pub mod left_out;
pub mod panel;
pub mod statistics;
pub mod sums;
