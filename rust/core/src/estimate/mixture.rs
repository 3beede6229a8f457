//! The covariances of a mixture's components, kept from collapsing.
//!
//! The likelihood of a mixture has no maximum. A component can shrink onto one row, or onto the rows that share a
//! value, and its density there grows without bound. Every fit therefore needs a [`Guard`].

use crate::estimate::amounts::{default_pooling, need_when_shared, oracle_shrinkage};
use crate::estimate::covariance::{Covariance, RawCovariance};
use crate::estimate::family::{Family, Form};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::eigen::symmetric_eigen;
use crate::linalg::map::Map;
use crate::linalg::matrix::{Matrix, dot, mirror_upper, product, view};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// A component is pooled as if it had so many features at least, or just so many if it has no correlations.
/// Among many rows, a handful always lie nearly on a line or at a point.
const FEWEST_POOLED_FEATURES: f64 = 4.0;

/// In the vectors of variances, 0 marks a feature that is ignored.
#[derive(Clone, Debug)]
pub(crate) enum Guard {
    /// The `amount` is added to every variance, and so is each feature's `rounding`, which may be empty.
    Added {
        amount: f64,
        rounding: Vec<f64>,
    },
    Automatic(AutomaticGuard),
    /// Each component also has so many imagined `rows`, whose features are independent and have these `variances`.
    Prior {
        variances: Vec<f64>,
        rows: f64,
        /// What each variance gains after that.
        rounding: Vec<f64>,
    },
}

/// It depends on no unit, and leaves a component of many unrounded rows exactly as it is.
#[derive(Clone, Debug)]
pub(crate) struct AutomaticGuard {
    /// What each feature's variance gains, because a rounded value stands for an interval.
    pub rounding: Vec<f64>,
    /// No direction gets less variance than these would give it.
    pub floors: Vec<f64>,
    /// How many rows a unit of weight is worth, and the share of those that are complete.
    pub rows_per_weight: f64,
    pub complete_share: f64,
}

/// The covariance of each component of `moments`, or the tied one. `None` if any is singular.
pub(crate) fn guarded_covariances(
    moments: &Moments,
    family: Family,
    guard: &Guard,
    context: &Context,
) -> Result<Option<Vec<Covariance>>> {
    let (count, d) = (if family.is_shared { 1 } else { moments.class_count() }, moments.width() as f64);
    let ignored: Vec<usize> = match guard {
        Guard::Added { .. } => Vec::new(),
        Guard::Automatic(AutomaticGuard { floors: variances, .. }) | Guard::Prior { variances, .. } => {
            (0..variances.len()).filter(|&j| variances[j] == 0.0).collect()
        }
    };
    let likeliest = |component: Option<usize>| {
        let mut raw = match family.structure() {
            Structure::Diagonal => RawCovariance::Variances(moments.variances(component, 0.0)?),
            Structure::Full | Structure::Pooled => RawCovariance::Matrix(moments.matrix(component, 0.0)?),
        };
        ignored.iter().for_each(|&feature| raw.ignore(feature));
        Ok(raw)
    };
    let in_use = moments.width() - ignored.len();
    let help = match guard {
        Guard::Automatic(guard) => {
            Help::for_small_components(moments, family, guard, in_use, || likeliest(None))?
        }
        _ => None,
    };
    let guarded = |number: usize, context: &Context| {
        let mut raw = likeliest((!family.is_shared).then_some(number))?;
        match guard {
            Guard::Added { amount, rounding } => {
                raw.add_variances(rounding);
                if family.form == Form::Spherical {
                    let mean = raw.values().iter().sum::<f64>() / d;
                    raw.values_mut().fill(mean);
                }
                raw.variances_mut().for_each(|variance| *variance += amount);
            }
            Guard::Automatic(AutomaticGuard { rounding, floors, .. }) => {
                help.iter().for_each(|help| help.apply(number, &mut raw));
                raw.add_variances(rounding);
                return floored(raw, floors, family, context);
            }
            Guard::Prior { variances, rows, rounding } => {
                let prior_share = rows / (rows + moments.classes[number].weight);
                raw.values_mut().iter_mut().for_each(|value| *value *= 1.0 - prior_share);
                raw.variances_mut()
                    .zip(variances)
                    .for_each(|(variance, prior)| *variance += prior_share * prior);
                raw.add_variances(rounding);
            }
        }
        Ok(raw
            .factor(Tolerance::USUAL, context)?
            .filter(|covariance| covariance.features_in_use().len() == in_use))
    };
    let cycles = count as f64
        * if family.structure() == Structure::Diagonal { 40.0 * d } else { d * d * (d / 16.0 + 12.0) };
    Ok(context.map(cycles, 0..count, guarded)?.into_iter().collect())
}

/// The pooling and shrinkage that QDA gives small classes, or LDA few rows.
struct Help {
    pooled: RawCovariance,
    pooling: Vec<f64>,
    shrinkage: f64,
}

impl Help {
    /// `None` if no component needs any.
    fn for_small_components(
        moments: &Moments,
        family: Family,
        guard: &AutomaticGuard,
        features: usize,
        pooled: impl FnOnce() -> Result<RawCovariance>,
    ) -> Result<Option<Self>> {
        let is_diagonal = family.structure() == Structure::Diagonal;
        let d = FEWEST_POOLED_FEATURES.max(if is_diagonal { 0.0 } else { features as f64 });
        let freedom = |share: f64| {
            Vec::from_iter(
                moments.counts().iter().map(|weight| (weight * guard.rows_per_weight * share - 1.0).max(0.0)),
            )
        };
        let (freedom, complete_freedom) = (freedom(1.0), freedom(guard.complete_share));
        let (pooling, need) = if family.is_shared {
            (vec![0.0], need_when_shared(complete_freedom.iter().sum(), d))
        } else {
            let pooling: Vec<f64> = freedom
                .iter()
                .zip(complete_freedom)
                .map(|(&all, complete)| default_pooling(all, complete, d))
                .collect();
            let mean = dot(&pooling, &moments.shares());
            (pooling, mean)
        };
        if need == 0.0 {
            return Ok(None);
        }
        let pooled = pooled()?;
        let shrinkage = match is_diagonal {
            true => 0.0,
            false => {
                need * oracle_shrinkage(
                    pooled.values(),
                    &pooled.variances(),
                    freedom.iter().sum::<f64>().max(1.0),
                )
            }
        };
        Ok(Some(Self { pooled, pooling, shrinkage }))
    }

    fn apply(&self, component: usize, raw: &mut RawCovariance) {
        let (pooling, unshrunk) = (self.pooling[component], 1.0 - self.shrinkage);
        raw.blend(unshrunk * (1.0 - pooling), unshrunk * pooling, self.pooled.values());
        raw.variances_mut()
            .zip(self.pooled.variances())
            .for_each(|(variance, target)| *variance += self.shrinkage * target);
    }
}

/// The likeliest covariance that is nowhere below the `floors`.
fn floored(
    raw: RawCovariance,
    floors: &[f64],
    family: Family,
    context: &Context,
) -> Result<Option<Covariance>> {
    let in_use: Vec<usize> = (0..floors.len()).filter(|&j| floors[j] > 0.0).collect();
    let raised = match raw {
        RawCovariance::Variances(mut variances) if family.form == Form::Spherical => {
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
