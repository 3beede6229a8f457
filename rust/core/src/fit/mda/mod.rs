//! Mixture discriminant analysis: a classifier with a mixture of Gaussians for each class.
//!
//! Three things are chosen by cross-validation in `search`: the most components that a class gets, the strength of
//! the prior that keeps them from collapsing, and the rounds of EM. `recipe` fits a class's mixture for such a choice.

pub mod fit;
mod recipe;
pub mod search;
mod training;
