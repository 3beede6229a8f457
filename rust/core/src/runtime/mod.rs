//! What every call runs under: its threads and instruction set, its limits, and its errors. Start with `context`.

pub mod cached;
mod cgroup;
pub mod context;
pub mod error;
pub mod level;
pub mod limits;
pub mod pool;
pub mod random;
#[cfg(feature = "rehearsal")]
pub mod rehearsal;
pub mod route_log;
pub mod sync;
