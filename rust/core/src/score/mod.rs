//! Everything that runs on SIMD.
//!
//! Scoring packs rows into a tile, runs a [`Plan`] over it, and hands the scores to a sink.
//! Fitting gathers rows into a [`Panel`]. Both spend their time in one register block (`kernel`).

pub mod apply;
pub mod coordinates;
pub mod description;
pub mod pack;
pub mod plan;
pub mod posterior;
pub mod ranking;
pub mod risks;
pub mod screen;
pub mod sinks;
pub mod sweep;
pub mod tile;
pub mod workspace;
