//! What becomes of a tile of rows. There is one sink for each kind of result that a call can return.

pub mod classify;
pub mod labels;
pub mod log_likelihood;
pub mod mapped;
pub mod mapped_float32;
pub mod scores;
pub mod smoothing;
