//! The caller's rows, labels and weights, read where they lie, and the memory for the results.
//!
//! Rows may be of any real type and layout. Only the code that loads them knows which. Start with `rows`, and then
//! `piece` and `batch`.

pub mod array;
pub mod batch;
pub mod convert;
pub mod copy;
pub mod counted;
pub mod element;
pub mod gaps;
pub mod indicators;
pub mod labels;
pub mod missing;
pub mod output;
pub mod piece;
pub mod rows;
pub mod upcoming;
