//! Deciding when a model keeps its covariances in the low-rank form, and making them so.
//!
//! The form is taken only where it is much cheaper than full matrices, and loses no digits that matter.

use std::sync::Arc;

use crate::estimate::amounts::Amounts;
use crate::estimate::baseline::Baseline;
use crate::estimate::covariance::{Covariance, RawCovariance};
use crate::estimate::low_rank::{Loadings, LowRank, SharedBasis, Shares};
use crate::estimate::settings::Target;
use crate::linalg::matrix::{Matrix, column, dot};
use crate::linalg::pivoted::pivoted_cholesky;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::tuning::{LOW_RANK_CLASS_COST, LOW_RANK_COST_SHARE};

/// The form subtracts squares. This many times their difference still leaves nine digits.
const MOST_CANCELLATION: f64 = 1e7;
/// It also measures all rows from one centre, so no mean may lie more spreads from that.
const FARTHEST_MEAN: f64 = 1e5;
/// A shared part with a variance below this share of its largest is singular, as far as an eigen solver can tell.
const LEAST_VARIANCE_SHARE: f64 = 1e-13;

/// What all the amounts of pooling and shrinkage have in common.
pub(crate) struct ThinClasses {
    basis: Arc<SharedBasis>,
    loadings: Vec<Arc<Loadings>>,
    /// The means in the basis, measured from their median.
    means: Matrix,
}

impl ThinClasses {
    /// `None` unless the classes are thin enough. `own` gives the matrix of a class, before any blending.
    pub fn new(
        baseline: &Baseline,
        target: Target,
        own: impl Fn(usize) -> Result<RawCovariance> + Sync,
        context: &Context,
    ) -> Result<Option<Self>> {
        let (d, count) = (baseline.features_in_use() as f64, baseline.freedom.len());
        // In multiply-adds over d, for each row that is scored.
        let budget = LOW_RANK_COST_SHARE * count as f64 * d / 2.0 - d - LOW_RANK_CLASS_COST * count as f64;
        let ranks: Vec<f64> =
            baseline.moments.distinct_rows().iter().map(|rows| (rows - 1.0).min(d)).collect();
        let RawCovariance::Matrix(pooled) = &baseline.pooled else { return Ok(None) };
        if baseline.family.is_shared || ranks.iter().sum::<f64>() > budget {
            return Ok(None);
        }
        let cycles = count as f64 * d * d * 4.0;
        let factor = |class: usize, _: &Context| match own(class)? {
            RawCovariance::Matrix(matrix) => Ok(pivoted_cholesky(&matrix, budget as usize)),
            RawCovariance::Variances(_) => Ok(None),
        };
        let factors: Option<Vec<Matrix>> = context.map(cycles, 0..count, factor)?.into_iter().collect();
        let Some(factors) =
            factors.filter(|factors| factors.iter().map(Matrix::ncols).sum::<usize>() as f64 <= budget)
        else {
            return Ok(None);
        };
        let basis = Arc::new(SharedBasis::new(pooled.clone(), baseline.target(target), context)?);
        let rotate = |factor: Matrix, context: &Context| Loadings::new(factor, &basis, context).map(Arc::new);
        let loadings = context.map(cycles, factors.into_iter(), rotate)?;
        let means = baseline.moments.means();
        let means = basis.map.apply_to_columns(&means.relative_to(&means.median()), context)?;
        Ok(Some(Self { basis, loadings, means }))
    }

    /// The numbers in a model of these classes.
    pub fn values(&self) -> usize {
        self.basis.pooled.len() + self.loadings.iter().map(|own| own.in_units.len()).sum::<usize>()
    }

    /// Whether the part that is not of low rank is singular with these `shares`.
    pub fn has_singular_base(&self, shares: Shares) -> bool {
        let variances = self.basis.shared_variances(shares);
        variances[variances.len() - 1] <= LEAST_VARIANCE_SHARE * variances[0]
    }

    /// `None` if the form would lose digits for any class.
    pub fn covariances(&self, amounts: &Amounts, context: &Context) -> Result<Option<Vec<Covariance>>> {
        let of_class = |(class, loadings): (usize, &Arc<Loadings>), context: &Context| {
            let shares = amounts.shares(class);
            if self.has_singular_base(shares) {
                return Ok(None);
            }
            let keeps_digits = |own: &LowRank| {
                let mean = own.scales.apply(column(&self.means, class));
                own.cancellation <= MOST_CANCELLATION && dot(&mean, &mean).sqrt() <= FARTHEST_MEAN
            };
            Ok(LowRank::new(&self.basis, loadings, shares, context)?
                .filter(keeps_digits)
                .map(Covariance::LowRank))
        };
        let cycles = self
            .loadings
            .iter()
            .map(|own| (own.in_units.len() * (own.in_units.ncols() / 4 + 10)) as f64)
            .sum();
        Ok(context.map(cycles, self.loadings.iter().enumerate(), of_class)?.into_iter().collect())
    }
}
