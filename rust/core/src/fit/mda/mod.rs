//! Mixture discriminant analysis: a classifier with a mixture of Gaussians for each class.
//!
//! Start at `fit`. A model *starts* as RDA's, or as mixtures that `recipe` fits to each class alone. `refine` then
//! moves its components to tell the classes apart. `search` tries such settings on the folds of a sample, which
//! `trials` judges and chooses among.

pub mod choice;
pub mod fit;
mod recipe;
mod refine;
mod search;
mod training;
pub mod trials;
