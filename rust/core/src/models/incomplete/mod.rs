//! Fitting to rows with gaps, by EM.
//!
//! A round fills each gap with its conditional mean, and adds the conditional covariances to the scatter. That gives
//! the `expected` moments of the rows, from which a model is made as from any others. `completion` repeats this for
//! labelled rows, and `loan` sees to a feature that one class never has.

pub mod completion;
pub mod expected;
pub mod loan;
