//! The building blocks of all vector code.
//!
//! Code is written once, over `fearless_simd`'s vector types, and `vectorize!` compiles it for each instruction
//! set. Scoring and fitting both spend their time in one small routine, the `kernel`.

pub mod dispatch;
pub mod exp;
pub mod kernel;
pub mod ln;
pub mod lookahead;
pub mod memory;
pub mod transpose;
pub mod vector;
