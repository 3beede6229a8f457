//! TODO

pub mod dispatch;
pub mod exp;
pub mod kernel;
pub mod lookahead;
pub mod memory;
pub mod transpose;
pub mod vector;
