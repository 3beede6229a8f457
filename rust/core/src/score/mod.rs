//! Everything that runs on SIMD.
//!
//! Scoring packs rows into a tile, runs a [`Plan`] over it, and hands the scores to a sink.
//! Fitting gathers rows into a [`Panel`]. Both spend their time in one register block (`kernel`).

pub mod apply;
pub mod pack;
pub mod plan;
pub mod screen;
pub mod sink;
pub mod sweep;
#[cfg(test)]
mod tests;
pub mod tile;
pub mod weights;
pub mod workspace;
