//! TODO

pub mod amounts;
pub mod baseline;
pub mod columns;
pub mod covariance;
pub mod fill_values;
pub mod regularise;
pub mod rules;
