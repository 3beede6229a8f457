//! Gaussian statistics, whitening, classification and polynomial regression.
//!
//! This crate is internal to `hajipata_rs`. It exports just what the bindings use, and that may change at any time.
//!
//! Rows are read once and become *moments*. Moments become *components*: means, covariances and weights. Those
//! are described once, and the description is compiled into a *plan*. A *sweep* runs the plan over tiles of rows,
//! and hands each tile to a *sink*, which writes labels, posteriors or whatever the call returns.
//!
//! Each module below uses only those before it. `docs/engine.md` defines the words.

mod tuning;

mod runtime;

mod simd;

mod data;

mod linalg;

mod moments;

mod score;

mod estimate;

mod models;

mod fit;

mod polynomial;

mod store;

#[cfg(test)]
mod tests;

// What the bindings use.
pub use data::array::{Array, Chunks};
pub use data::batch::{Batch, Classes};
pub use data::element::{Dtype, Kind, Nodata};
pub use data::indicators::Indicators;
pub use data::labels::{Labels, NO_CLASS, text_keys};
pub use data::output::Out;
pub use data::rows::{Group, Missing, Rows};
pub use estimate::covariance::RawCovariance;
pub use estimate::family::{Family, Form};
pub use estimate::regularise::model_copies;
pub use estimate::rules::Rules;
pub use estimate::settings::{Amount, Regularisation, Target};
pub use fit::mda::choice::{MdaChoice, MdaStart};
pub use fit::mda::fit::MdaFindings;
pub use fit::mda::trials::MdaTrial;
pub use fit::mixture::fit::MixtureFindings;
pub use fit::mixture::settings::{GivenStart, MixtureSettings};
pub use fit::rda::RdaFindings;
pub use fit::sample::{Draw, RowSample};
pub use fit::source::{Round, Source};
pub use fit::spec::{Findings, Fitted, Method, Spec, TrainingSet, fit};
pub use fit::validation::Validation;
pub use linalg::eigen::symmetric_eigen;
pub use linalg::matrix::{Matrix, prepare_for_forks, symmetrised};
pub use linalg::means::Means;
pub use models::classifier::Classifier;
pub use models::classifier::decision::Decision;
pub use models::components::Components;
pub use models::gaussian::Gaussian;
pub use models::transform::{ROTATION_COPIES, Transform, Whitening};
pub use moments::addition::Addition;
pub use moments::left_out::LeftOut;
pub use moments::observed::Observed;
pub use moments::structure::Structure;
pub use moments::sums::Moments;
pub use polynomial::model::Polynomial;
pub use polynomial::sample::Sample;
pub use polynomial::solve::{Criteria, Fits};
pub use runtime::context::{Context, Unit, Watch};
pub use runtime::error::{Column, Error, Phrase, Result, catching_panics};
pub use runtime::level::SimdLevel;
pub use runtime::limits::{MAX_CLASSES, MAX_DEGREE, note_memory_shortage, require_memory};
#[cfg(feature = "rehearsal")]
pub use runtime::rehearsal::{Timings, rehearse};
pub use runtime::route_log::RouteLog;
pub use score::decide::acceptance::RejectionThresholds;
pub use score::decide::calibration::Calibration;
pub use score::decide::classified::{Classified, NO_DATA, REJECTED};
pub use score::em::expectation::{Assignment, Expectation};
pub use score::sinks::scores::Output;
pub use score::sinks::smoothing::Smoothing;
pub use simd::vector::Real;
pub use store::archive::{Archive, FORMAT_VERSION};
pub use store::rounds::Question;
