//! The covariances of a mixture's components, kept from collapsing.
//!
//! The likelihood of a mixture has no maximum. A component can shrink onto one row, or onto the rows that share a
//! value, and its density there grows without bound. Every fit therefore needs a [`Guard`].

use crate::estimate::covariance::{Covariance, RawCovariance};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::eigen::symmetric_eigen;
use crate::linalg::map::Map;
use crate::linalg::matrix::{Matrix, mirror_upper, product, view};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// What the covariances of a mixture may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CovarianceType {
    Full,
    /// One matrix for all components.
    Tied,
    Diagonal,
    /// One variance for each component.
    Spherical,
}

impl CovarianceType {
    pub fn structure(self) -> Structure {
        match self {
            Self::Full => Structure::Full,
            Self::Tied => Structure::Pooled,
            Self::Diagonal | Self::Spherical => Structure::Diagonal,
        }
    }

    /// The free parameters of a mixture of `count` components in `d` features.
    pub fn parameters(self, count: usize, d: usize) -> f64 {
        let (count, d) = (count as f64, d as f64);
        let in_covariances = match self {
            Self::Full => count * d * (d + 1.0) / 2.0,
            Self::Tied => d * (d + 1.0) / 2.0,
            Self::Diagonal => count * d,
            Self::Spherical => count,
        };
        in_covariances + count * d + count - 1.0
    }
}

/// In the vectors of variances, 0 marks a feature that is ignored.
#[derive(Clone, Debug)]
pub(crate) enum Guard {
    /// This number is added to every variance.
    Added(f64),
    /// No direction gets less variance than these would give it. The estimate is the likeliest one under that
    /// bound, so a sound component is left exactly as it is, and no round lowers the likelihood.
    Floor(Vec<f64>),
    /// Each component also has so many imagined `rows`, whose features are independent and have these `variances`.
    Prior { variances: Vec<f64>, rows: f64 },
}

/// The covariance of one `component` of `moments`, or the tied one. `None` if it is singular.
pub(crate) fn guarded_covariance(
    moments: &Moments,
    component: Option<usize>,
    kind: CovarianceType,
    guard: &Guard,
    context: &Context,
) -> Result<Option<Covariance>> {
    let mut raw = match kind {
        CovarianceType::Full | CovarianceType::Tied => RawCovariance::Matrix(moments.matrix(component, 0.0)?),
        CovarianceType::Diagonal | CovarianceType::Spherical => {
            RawCovariance::Variances(moments.variances(component, 0.0)?)
        }
    };
    let mut in_use = moments.width();
    if let Guard::Floor(variances) | Guard::Prior { variances, .. } = guard {
        for feature in (0..variances.len()).filter(|&j| variances[j] == 0.0) {
            raw.ignore(feature);
            in_use -= 1;
        }
    }
    match guard {
        Guard::Added(amount) => {
            if kind == CovarianceType::Spherical {
                let mean = raw.values().iter().sum::<f64>() / in_use as f64;
                raw.values_mut().fill(mean);
            }
            raw.variances_mut().for_each(|variance| *variance += amount);
        }
        Guard::Floor(floors) => return floored(raw, floors, kind, context),
        Guard::Prior { variances, rows } => {
            let weight = moments.classes[component.unwrap_or(0)].weight;
            let prior_share = rows / (rows + weight);
            raw.values_mut().iter_mut().for_each(|value| *value *= 1.0 - prior_share);
            raw.variances_mut().zip(variances).for_each(|(variance, prior)| *variance += prior_share * prior);
        }
    }
    let covariance = raw.factor(Tolerance::USUAL, context)?;
    Ok(covariance.filter(|covariance| covariance.features_in_use().len() == in_use))
}

fn floored(
    raw: RawCovariance,
    floors: &[f64],
    kind: CovarianceType,
    context: &Context,
) -> Result<Option<Covariance>> {
    let in_use: Vec<usize> = (0..floors.len()).filter(|&j| floors[j] > 0.0).collect();
    let raised = match raw {
        RawCovariance::Variances(mut variances) if kind == CovarianceType::Spherical => {
            let mean = variances.iter().sum::<f64>().max(floors.iter().sum()) / in_use.len() as f64;
            in_use.iter().for_each(|&j| variances[j] = mean);
            RawCovariance::Variances(variances)
        }
        RawCovariance::Variances(variances) => RawCovariance::Variances(
            variances.iter().zip(floors).map(|(variance, floor)| variance.max(*floor)).collect(),
        ),
        RawCovariance::Matrix(matrix) => {
            let plain = RawCovariance::Matrix(matrix.clone()).factor(Tolerance::USUAL, context)?;
            if let Some(own) = &plain
                && own.features_in_use().len() == in_use.len()
                && is_above_floor(&*own.whitening(context)?, floors)
            {
                return Ok(plain);
            }
            RawCovariance::Matrix(raise_eigenvalues(matrix, floors, &in_use, context)?)
        }
    };
    raised.factor(Tolerance::STORED, context)
}

/// In units of the floors, the trace of the inverse bounds the reciprocal of every eigenvalue.
fn is_above_floor(whitening: &Map, floors: &[f64]) -> bool {
    whitening.sum_terms(floors, |weight, floor| weight * floor * weight).iter().sum::<f64>() <= 1.0
}

/// Raises to 1 each eigenvalue that is below it in units of the floors.
fn raise_eigenvalues(
    mut matrix: Matrix,
    floors: &[f64],
    in_use: &[usize],
    context: &Context,
) -> Result<Matrix> {
    let (size, units): (usize, Vec<f64>) = (in_use.len(), in_use.iter().map(|&j| floors[j].sqrt()).collect());
    let scaled = Matrix::from_fn(size, size, |i, j| matrix[(in_use[i], in_use[j])] / units[i] / units[j]);
    let (values, vectors) = symmetric_eigen(scaled, context)?;
    // Beside a huge eigenvalue, a floor of 1 would be lost in rounding.
    let least = (1e-13 * values[0]).max(1.0);
    let low = values.partition_point(|&value| value >= least);
    let lacking = Matrix::from_fn(size, size - low, |i, k| {
        vectors[(i, low + k)] * units[i] * (least - values[low + k]).sqrt()
    });
    let added = product(view(&lacking), view(&lacking).transpose(), context)?;
    for (j, &column) in in_use.iter().enumerate() {
        in_use.iter().enumerate().for_each(|(i, &row)| matrix[(row, column)] += added[(i, j)]);
    }
    mirror_upper(&mut matrix);
    Ok(matrix)
}
