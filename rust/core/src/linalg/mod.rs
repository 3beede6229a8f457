//! Algebra on model-sized matrices, and the quantiles that thresholds need. Start with `matrix` and `cholesky`.

pub mod axes;
pub mod cholesky;
pub mod dependents;
pub mod distributions;
pub mod eigen;
pub mod map;
pub mod marginal;
pub mod matrix;
pub mod means;
pub mod patterns;
pub mod pivoted;
pub mod projection;
mod secular;
mod tridiagonal;
