//! Fitting. Start at `spec`, whose one function fits every classifier, mixture and Gaussian.
//!
//! It gets the moments of the complete rows, and a `source` that can pass over the rows again. It fills any `gaps`,
//! and then makes the model: straight from the moments, or by `rda`, `mda` or `mixture`. All their rounds run in the
//! loop of `em`. `validation` repeats the whole fit for each of the `folds`.

mod brier;
mod calibrating;
mod class_sample;
mod climb;
mod em;
pub mod folds;
pub mod gaps;
mod groups;
pub mod mda;
pub mod mixture;
mod out_of_fold;
pub mod rda;
pub mod sample;
pub mod source;
pub mod spec;
pub mod validation;
mod within_classes;
