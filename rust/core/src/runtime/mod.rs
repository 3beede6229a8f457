//! TODO

pub mod cached;
pub mod context;
pub mod error;
pub mod level;
pub mod limits;
pub mod pool;
pub mod sync;
