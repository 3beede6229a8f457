//! From the float64 scores of a tile to each row's posteriors and its answer.

pub mod acceptance;
pub mod calibration;
pub mod classified;
pub mod posterior;
pub mod risks;
pub mod scorer;
