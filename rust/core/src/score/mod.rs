//! Running a model over rows.
//!
//! A model gives a `description` of what it computes, which is compiled into a `plan`. The `sweep` packs the rows
//! into a `tile` at a time, a `workspace` runs the plan on that, and one of the `sinks` makes results of the scores.

pub mod acceptance;
pub mod apply;
pub mod calibration;
pub mod contenders;
pub mod coordinates;
pub mod description;
pub mod gaps;
pub mod merge;
pub mod pack;
pub mod picking;
pub mod plan;
pub mod posterior;
pub mod pruning;
pub mod ranking;
pub mod rare_patterns;
pub mod responsibilities;
pub mod risks;
pub mod row_store;
pub mod screen;
pub mod sinks;
pub mod smoothing;
pub mod sweep;
pub mod tile;
pub mod tile_moments;
pub mod verdicts;
pub mod workspace;
