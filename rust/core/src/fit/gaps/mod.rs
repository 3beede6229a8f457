//! Fitting to rows with gaps, by EM.
//!
//! A round fills each gap with its conditional mean, and adds the conditional covariances to the scatter. That gives
//! the `expected` moments of the rows, from which a model is made as from any others. `completion` repeats this for
//! labelled rows, which it has `condensed` first if they are many and in memory.
//!
//! Left alone, EM goes wrong where the rows say too little: `coverage` finds the features that a class has too
//! seldom or only as a constant, `borrowing` sees to the former, and `relations` to totals of other columns.

pub mod borrowing;
pub mod completion;
mod condensed;
pub mod coverage;
pub mod expected;
mod relations;
pub mod rounds;
mod working;
