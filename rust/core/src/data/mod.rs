//! TODO

pub mod array;
pub mod batch;
pub mod convert;
pub mod copy;
pub mod element;
pub mod labels;
pub mod missing;
pub mod output;
pub mod piece;
pub mod rows;
pub mod upcoming;
