//! Scoring in float32 with a bound on the error, which spares most of the float64 work and changes no answer.

pub mod contenders;
pub mod pruning;
pub mod screen;
pub mod screener;
