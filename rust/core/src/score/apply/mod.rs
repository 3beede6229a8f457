//! Running one map over a tile.
//!
//! The kernel computes a *block* of four outputs for one strip at a time. A wide map does not fit the caches, so
//! it is run in *passes*: some blocks, over some of their inputs, for every strip of the tile. A *stage* is
//! the passes that finish one group of blocks.
//!
//! Each row's sums run in one fixed order on every path here. So its result does not depend on its neighbours,
//! its place in the input, or how the work is cut.

mod direct;
mod lone_row;
pub mod pass;
mod schedule;
mod strips;
pub mod weights;
