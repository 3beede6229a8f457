//! Everything that runs on SIMD.
//!
//! Scoring packs rows into a tile, runs a [`Plan`] over it, and hands the scores to a sink.
//! Fitting gathers rows into a [`Panel`]. Both spend their time in one register block (`kernel`).

mod apply;
mod convert;
mod exp;
mod extended;
mod kernel;
mod lookahead;
mod pack;
mod panel;
mod plan;
mod row_major;
mod screen;
mod simd;
mod sink;
mod sweep;
#[cfg(test)]
mod tests;
mod tile;
mod transpose;
mod weights;
mod workspace;

pub(crate) use extended::{Basis, Points, PowerSums};
pub(crate) use lookahead::Lookahead;
pub(crate) use panel::{ClassSums, Panel, Segment, scatter_stride};
pub(crate) use plan::{Distance, Plan};
pub(crate) use row_major::{gather_rows, read_rows};
pub(crate) use screen::{Screen, Screener};
pub(crate) use simd::vectorize;
pub use simd::{Real, SimdLevel};
pub(crate) use sink::{Posterior, RiskScratch, Risks};
pub(crate) use sweep::{Out, PerRow, refuse_overflow, sweep};
pub(crate) use weights::{Map, Shape};
pub(crate) use workspace::Workspace;
