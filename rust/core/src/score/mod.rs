//! Running a model over rows. Each module below uses only those before it.

// Rows, transposed so that each lane of a vector holds one.
pub mod tile;

// One linear map, run over a tile.
pub mod apply;

// What a model computes, compiled into such maps, and the buffers in which a thread runs them.
pub mod plan;

// The loop that packs the rows of a call into tiles, and hands each to a sink.
pub mod sweep;

// The scores of rows that lack some features.
pub mod gaps;

// Screening and pruning.
pub mod float32;

// Which of those a call takes.
pub mod route;

// From scores to posteriors and answers.
pub mod decide;

// One sink for each kind of result.
pub mod sinks;

// The sink of a round of EM.
pub mod em;
