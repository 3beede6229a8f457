//! TODO

pub mod amounts;
pub mod baseline;
pub mod columns;
pub mod covariance;
pub mod family;
pub mod fill_values;
pub mod folds;
pub mod regularise;
pub mod rules;
pub mod settings;
