//! From moments to covariances that can be inverted.
//!
//! `regularise` is the way in. It takes the textbook's estimate from `baseline`, and moves it by the `amounts`.

pub mod amounts;
pub mod baseline;
pub mod columns;
pub mod covariance;
pub mod family;
pub mod fill_values;
pub mod low_rank;
pub mod mixture;
pub mod regularise;
pub mod rules;
pub mod settings;
pub mod thin;
