//! How much pooling and shrinkage a model gets. `docs/regularisation.md` states the rule for users.
//!
//! A covariance from barely more rows than features is mostly noise. So the default helps a class fully
//! while it has few rows, lets the help fade as rows are added, and gives the textbook's estimate from
//! there on. No single row changes the model by much, and a small class hardly changes the others.
//! Only complete rows make the help fade, because EM can fill any number of gaps so that a covariance collapses.

use crate::estimate::baseline::Baseline;
use crate::estimate::low_rank::Shares;
use crate::estimate::settings::{Amount, Regularisation};
use crate::linalg::matrix::{dot, inverse_spreads};
use crate::runtime::error::Result;

/// Help starts to fade at this many degrees of freedom for each feature.
const FADE_START: f64 = 2.0;
/// It ends here for a class's own covariance, and here for a shared one.
const FADE_END_FOR_A_CLASS: f64 = 4.0;
const FADE_END_WHEN_SHARED: f64 = 10.0;
/// However many rows there are, a singular covariance needs a shrinkage that stands clear of rounding.
const LEAST_SHRINKAGE_IF_SINGULAR: f64 = 1e-9;

/// The numbers in Σₖ' = (1 − γ)·[(1 − λₖ)·Σₖ + λₖ·Σ] + γ·T.
pub(crate) struct Amounts {
    /// λ for each covariance. A shared one has a single 0.
    pub pooling: Vec<f64>,
    /// γ.
    pub shrinkage: f64,
    /// For each covariance, whether its variances of zero first become the pooled ones. A flag that happens to
    /// be flat in one class would otherwise outvote every other feature.
    pub fills_zeros: Vec<bool>,
}

/// How much help a covariance with so many degrees of `freedom` needs: 1 for few, falling to 0 at the `end`.
///
/// Rows are counted against d − 2, because the inverse covariance is too large by about m/(m − d − 1).
fn fade(freedom: f64, features: f64, end: f64) -> f64 {
    if freedom <= features {
        1.0
    } else if features <= 2.0 {
        0.0
    } else {
        ((end - freedom / (features - 2.0)) / (end - FADE_START)).clamp(0.0, 1.0)
    }
}

/// The default pooling of a class that is not singular. `freedom` counts all its rows, and `complete_freedom` some.
pub(crate) fn default_pooling(freedom: f64, complete_freedom: f64, features: f64) -> f64 {
    fade(complete_freedom, features, FADE_END_FOR_A_CLASS) * automatic_pooling(freedom, features)
}

/// The share of the automatic shrinkage that a shared covariance takes by default, unless it is singular.
pub(crate) fn need_when_shared(complete_freedom: f64, features: f64) -> f64 {
    fade(complete_freedom, features, FADE_END_WHEN_SHARED)
}

/// The pooled covariance counts as d more rows of the class.
pub(crate) fn automatic_pooling(freedom: f64, features: f64) -> f64 {
    features / (features + freedom)
}

impl Amounts {
    /// `is_singular` tells which of the textbook's covariances are. Only a default amount depends on that.
    pub fn choose(baseline: &Baseline, settings: &Regularisation, is_singular: &[bool]) -> Result<Self> {
        if baseline.family.is_shared {
            return Ok(Self::for_shared(baseline, settings, is_singular[0]));
        }
        let d = baseline.features_in_use() as f64;
        // A class that is one point many times over is known to be tight, so each of its rows counts.
        let points = baseline.rows_of_points()?;
        let (mut automatic, mut default) = (Vec::new(), Vec::new());
        for (class, rows) in points.iter().enumerate() {
            let freedom = rows.map_or(baseline.freedom[class], |rows| rows - 1.0);
            let complete_freedom = rows.map_or(baseline.complete_freedom[class], |_| freedom);
            automatic.push(automatic_pooling(freedom, d));
            default.push(default_pooling(
                freedom,
                if is_singular[class] { 0.0 } else { complete_freedom },
                d,
            ));
        }
        // Shrinkage is the same for all classes, so it follows the need of the average row.
        let mut need = dot(&baseline.moments.shares(), &default);
        if is_singular.contains(&true) {
            need /= baseline.repeats_of_flags().unwrap_or(1.0);
        }
        let shrinkage = shrinkage(baseline, settings, need, is_singular.contains(&true));
        let pooling = match settings.pooling {
            Amount::Default => default,
            Amount::Auto => automatic,
            Amount::Fixed(amount) => vec![amount; points.len()],
        };
        let fills_zeros =
            points.iter().map(|rows| settings.pooling == Amount::Default && rows.is_none()).collect();
        Ok(Self { pooling, shrinkage, fills_zeros })
    }

    fn for_shared(baseline: &Baseline, settings: &Regularisation, is_singular: bool) -> Self {
        let (freedom, d) = (baseline.complete_freedom.iter().sum(), baseline.features_in_use() as f64);
        let need = match baseline.moments.complete_shares()[..] {
            _ if is_singular => 1.0,
            // A lone Gaussian of complete rows is the maximum-likelihood one wherever that exists.
            [complete_share] => (1.0 - complete_share) * fade(freedom, d, FADE_END_FOR_A_CLASS),
            _ => need_when_shared(freedom, d),
        };
        Self {
            pooling: vec![0.0],
            shrinkage: shrinkage(baseline, settings, need, is_singular),
            fills_zeros: vec![false],
        }
    }

    /// Format version 1 gave all classes the automatic amounts as soon as one had too few rows, or else none.
    pub fn of_version_1(baseline: &Baseline, settings: &Regularisation, is_singular: &[bool]) -> Self {
        let (is_shared, d) = (baseline.family.is_shared, baseline.features_in_use() as f64);
        let freedom = baseline.freedom.iter().copied();
        let least_freedom =
            if is_shared { freedom.clone().sum() } else { freedom.clone().fold(f64::INFINITY, f64::min) };
        let is_all_default =
            settings.shrinkage == Amount::Default && (is_shared || settings.pooling == Amount::Default);
        let is_needed = is_singular.contains(&true) || (is_all_default && least_freedom < 2.0 * (d - 2.0));
        let resolve = |amount: Amount, automatic: f64| match amount {
            Amount::Fixed(amount) => amount,
            Amount::Default if !is_needed => 0.0,
            _ => automatic,
        };
        let pooling = match is_shared {
            true => vec![0.0],
            false => {
                freedom.map(|freedom| resolve(settings.pooling, automatic_pooling(freedom, d))).collect()
            }
        };
        Self {
            fills_zeros: vec![settings.pooling == Amount::Default; pooling.len()],
            pooling,
            shrinkage: resolve(settings.shrinkage, automatic_shrinkage(baseline, settings)),
        }
    }

    /// What one covariance takes of its own matrix, of the pooled one and of the target.
    pub fn shares(&self, number: usize) -> Shares {
        let (pooling, unshrunk) = (self.pooling[number], 1.0 - self.shrinkage);
        Shares { own: unshrunk * (1.0 - pooling), pooled: unshrunk * pooling, target: self.shrinkage }
    }

    pub fn are_zero(&self) -> bool {
        self.shrinkage == 0.0 && self.pooling.iter().all(|&amount| amount == 0.0)
    }
}

/// `need` is the share of the automatic shrinkage that the default takes.
fn shrinkage(baseline: &Baseline, settings: &Regularisation, need: f64, is_singular: bool) -> f64 {
    match settings.shrinkage {
        Amount::Fixed(amount) => amount,
        Amount::Auto => automatic_shrinkage(baseline, settings),
        Amount::Default if need == 0.0 => 0.0,
        Amount::Default => {
            let least = if is_singular { LEAST_SHRINKAGE_IF_SINGULAR } else { 0.0 };
            (need * automatic_shrinkage(baseline, settings)).max(least)
        }
    }
}

fn automatic_shrinkage(baseline: &Baseline, settings: &Regularisation) -> f64 {
    oracle_shrinkage(
        baseline.pooled.values(),
        &baseline.target(settings.target),
        baseline.freedom.iter().sum(),
    )
}

/// Oracle-approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010, eq. 23), capped at d/n.
///
/// The `pooled` matrix has `n` degrees of freedom. The diagonal `target` is 0 for an ignored feature.
pub(crate) fn oracle_shrinkage(pooled: &[f64], target: &[f64], n: f64) -> f64 {
    let d = target.iter().filter(|&&variance| variance > 0.0).count() as f64;
    // The sum of the squared entries of the pooled covariance, in units that make the target the identity.
    let scales = inverse_spreads(target);
    let squares = |(column, outer): (&[f64], &f64)| {
        column.iter().zip(&scales).map(|(x, inner)| (x * inner * outer).powi(2)).sum::<f64>()
    };
    let trace: f64 = pooled.chunks(scales.len()).zip(&scales).map(squares).sum();
    let differs_from_target = trace > d * (1.0 + 1e-12);
    if !differs_from_target || n == 0.0 {
        return (d / n).min(1.0);
    }
    let oracle = ((1.0 - 2.0 / d) * trace + d * d) / ((n + 1.0 - 2.0 / d) * (trace - d));
    oracle.min(d / n).min(1.0)
}
