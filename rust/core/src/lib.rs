//! Gaussian statistics, whitening, classification and polynomial regression.
//!
//! [`Rows`] go in once and become [`Moments`]. Moments become a model ([`Classifier`], [`Gaussian`]
//! or [`Transform`]), which is compiled into a plan that one engine runs over tiles of rows.

mod batch;
pub mod classifier;
pub mod covariance;
mod distributions;
mod engine;
mod error;
mod gaussian;
pub mod labels;
pub mod limits;
pub mod linalg;
mod moments;
mod parallel;
pub mod polynomial;
pub mod rows;
mod store;
mod transform;

pub use batch::{Batch, Classes};
pub use classifier::Classifier;
pub use engine::{Real, SimdLevel};
pub use error::{Error, Result, catching_panics};
pub use gaussian::Gaussian;
pub use moments::{Addition, LeftOut, LostRows, Moments, Structure};
pub use parallel::{Context, Watch};
pub use rows::Rows;
pub use store::Archive;
pub use transform::{ROTATION_COPIES, Transform, Whitening};
