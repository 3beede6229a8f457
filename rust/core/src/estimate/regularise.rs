//! From moments to the covariances of a model: the baseline, moved by the amounts of pooling and shrinkage.

use std::sync::Arc;

use crate::estimate::amounts::{Amounts, automatic_pooling};
use crate::estimate::baseline::Baseline;
use crate::estimate::covariance::{Covariance, Covariances, RawCovariance};
use crate::estimate::family::Family;
use crate::estimate::rules::Rules;
use crate::estimate::settings::{Amount, Regularisation, Target};
use crate::estimate::thin::ThinClasses;
use crate::linalg::dependents::Dependents;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};

/// What was done to the textbook's covariances.
#[derive(Clone, Debug)]
pub struct Applied {
    /// One amount for each covariance.
    pub pooling: Vec<f64>,
    pub shrinkage: f64,
    /// Whether a column that is constant inside each class was given a variance.
    pub has_ridge: bool,
}

impl Applied {
    pub(crate) fn is_nothing(&self) -> bool {
        self.shrinkage == 0.0 && self.pooling.iter().all(|&amount| amount == 0.0)
    }

    pub(crate) fn nothing(covariances: &Covariances) -> Self {
        Self { pooling: vec![0.0; covariances.distinct().len()], shrinkage: 0.0, has_ridge: false }
    }
}

pub(crate) struct Estimate {
    pub covariances: Covariances,
    pub applied: Applied,
    pub dependents: Option<Arc<Dependents>>,
}

/// With one class this is the fit of a single Gaussian.
pub(crate) fn estimate(
    moments: &Moments,
    family: Family,
    settings: &Regularisation,
    context: &Context,
) -> Result<Estimate> {
    let class_count = moments.class_count();
    family.structure().require_memory(moments.width(), class_count, model_copies(class_count))?;
    estimate_from(Baseline::new(moments, family, settings, context)?, settings, context)
}

pub(crate) fn estimate_from(
    mut baseline: Baseline,
    settings: &Regularisation,
    context: &Context,
) -> Result<Estimate> {
    let (family, class_count) = (baseline.family, baseline.moments.class_count());
    if family.is_diagonal() {
        return baseline.diagonal_estimate(context);
    }
    let has_default =
        settings.shrinkage == Amount::Default || (!family.is_shared && settings.pooling == Amount::Default);
    let textbook = if has_default { baseline.textbook(context)? } else { Vec::new() };
    let mut is_singular: Vec<bool> = textbook.iter().map(Option::is_none).collect();
    is_singular.resize(baseline.covariance_count(), false);
    let amounts = match settings.rules {
        Rules::Version1 => Amounts::of_version_1(&baseline, settings, &is_singular),
        _ => Amounts::choose(&baseline, settings, &is_singular)?,
    };
    let covariances = if has_default && amounts.are_zero() {
        textbook
    } else {
        drop(textbook);
        // Without shrinkage any target will do, and the diagonal one keeps the basis well scaled.
        let target = if amounts.shrinkage == 0.0 { Target::Diagonal } else { settings.target };
        let own = |number: usize| baseline.filled(number, &amounts);
        let thin = if settings.rules != Rules::Version1 {
            ThinClasses::new(&baseline, target, own, context)?
        } else {
            None
        };
        baseline.blend(&amounts, target, thin.as_ref(), context)?
    };
    if let Some(class) = covariances.iter().position(Option::is_none) {
        let problem = "is singular with the given amounts: raise `shrinkage`, or leave the amounts at None";
        return Err(match (family.is_shared, class_count) {
            (true, 1) => Error::Invalid(format!("the covariance {problem}")),
            (true, _) => Error::Invalid(format!("the covariance shared by every class {problem}")),
            (false, _) => Error::Class { class, problem: format!("has a covariance that {problem}") },
        });
    }
    Ok(baseline.finish(covariances.into_iter().flatten().collect(), amounts))
}

/// A model takes this many times the memory of its moments: the covariances, their factors, the plans made from
/// those, and the pooled matrix with its factor.
pub fn model_copies(class_count: usize) -> f64 {
    3.0 + 2.0 / class_count.max(1) as f64
}

impl Baseline<'_> {
    fn covariance_count(&self) -> usize {
        if self.family.is_shared { 1 } else { self.freedom.len() }
    }

    fn finish(&self, covariances: Vec<Covariance>, Amounts { pooling, shrinkage, .. }: Amounts) -> Estimate {
        let applied = Applied { pooling, shrinkage, has_ridge: self.has_ridge() };
        let covariances = Covariances::new(covariances, self.family.is_shared);
        Estimate { covariances, applied, dependents: self.dependents.clone() }
    }

    fn fixed(&self, pooling: f64, shrinkage: f64) -> Amounts {
        let count = self.covariance_count();
        Amounts { pooling: vec![pooling; count], shrinkage, fills_zeros: vec![false; count] }
    }

    /// What [`Self::with_amounts`] can use for all amounts, if the classes are thin.
    pub(crate) fn thin_classes(&self, context: &Context) -> Result<Option<ThinClasses>> {
        ThinClasses::new(self, Target::Diagonal, |class| self.class(class), context)
    }

    /// The estimate for these amounts and the diagonal target, unless a covariance is singular.
    pub(crate) fn with_amounts(
        &self,
        (pooling, shrinkage): (f64, f64),
        thin: Option<&ThinClasses>,
        context: &Context,
    ) -> Result<Option<Estimate>> {
        let amounts = self.fixed(pooling, shrinkage);
        // A thin class has no variance where the pooled matrix has none, and cannot make up for a missing base.
        if thin.is_some_and(|thin| thin.has_singular_base(amounts.shares(0))) {
            return Ok(None);
        }
        let covariances: Option<Vec<_>> =
            self.blend(&amounts, Target::Diagonal, thin, context)?.into_iter().collect();
        Ok(covariances.map(|covariances| self.finish(covariances, amounts)))
    }

    /// The covariances as they are, with `None` for each that is singular.
    pub(crate) fn textbook(&mut self, context: &Context) -> Result<Vec<Option<Covariance>>> {
        if let Some(pooled) = self.factored.take().filter(|_| self.family.is_shared) {
            return Ok(vec![Some(pooled)]);
        }
        let d = self.features_without_additions() as f64;
        let distinct_rows = self.moments.distinct_rows();
        // Factoring a wide matrix takes long, and one of too few rows is known to be singular.
        let may_be_regular =
            |number: usize| self.family.is_shared || self.has_ridge() || distinct_rows[number] > d;
        self.factor_each(context, |number| may_be_regular(number).then(|| self.unblended(number)).transpose())
    }

    fn unblended(&self, number: usize) -> Result<RawCovariance> {
        if self.family.is_shared { Ok(self.pooled.clone()) } else { self.class(number) }
    }

    /// One covariance before it is blended, with its zeros filled if the `amounts` say so.
    fn filled(&self, number: usize, amounts: &Amounts) -> Result<RawCovariance> {
        let mut matrix = self.unblended(number)?;
        if amounts.fills_zeros[number] {
            fill_zeros(&mut matrix, &self.pooled.variances(), 1.0);
        }
        Ok(matrix)
    }

    /// Friedman's regularised covariances, with `None` for each that is singular.
    fn blend(
        &self,
        amounts: &Amounts,
        target: Target,
        thin: Option<&ThinClasses>,
        context: &Context,
    ) -> Result<Vec<Option<Covariance>>> {
        if let Some(covariances) = thin.map(|thin| thin.covariances(amounts, context)).transpose()?.flatten()
        {
            return Ok(covariances.into_iter().map(Some).collect());
        }
        let target = self.target(target);
        self.factor_each(context, |number| {
            let (mut matrix, shares) = (self.filled(number, amounts)?, amounts.shares(number));
            matrix.blend(shares.own, shares.pooled, self.pooled.values());
            matrix
                .variances_mut()
                .zip(&target)
                .for_each(|(variance, target)| *variance += shares.target * target);
            Ok(Some(matrix))
        })
    }

    fn factor_each(
        &self,
        context: &Context,
        matrix: impl Fn(usize) -> Result<Option<RawCovariance>> + Sync,
    ) -> Result<Vec<Option<Covariance>>> {
        let (count, d) = (self.covariance_count(), self.features_in_use());
        let cycles = count as f64 * (d as f64 / 16.0 + 12.0) * (d * d) as f64;
        context.map(cycles, 0..count, |number, context| {
            let Some(matrix) = matrix(number)? else { return Ok(None) };
            let covariance = matrix.factor(self.tolerance, context)?;
            Ok(covariance.filter(|covariance| covariance.features_in_use().len() == d))
        })
    }

    /// Variances need no more than their zeros filled.
    fn diagonal_estimate(&self, context: &Context) -> Result<Estimate> {
        let mut all_variances = Vec::new();
        if self.family.is_shared {
            all_variances.push(RawCovariance::Variances(self.target(Target::Identity)));
        } else {
            let (pooled, d) = (self.pooled.variances(), self.features_in_use() as f64);
            for (class, rows) in self.rows_of_points()?.into_iter().enumerate() {
                let mut variances = self.class(class)?;
                // A class that is one point stays tight, as pooling leaves it in a full covariance.
                fill_zeros(
                    &mut variances,
                    &pooled,
                    rows.map_or(1.0, |rows| automatic_pooling(rows - 1.0, d)),
                );
                all_variances.push(variances);
            }
        }
        let factored = all_variances.into_iter().map(|variances| variances.factor(self.tolerance, context));
        let covariances: Option<Vec<_>> = factored.collect::<Result<_>>()?;
        let covariances =
            covariances.ok_or_else(|| Error::Invalid("the moments hold a negative variance".into()))?;
        Ok(self.finish(covariances, self.fixed(0.0, 0.0)))
    }
}

/// Replaces each variance of zero by this `share` of the pooled one.
fn fill_zeros(values: &mut RawCovariance, pooled_variances: &[f64], share: f64) {
    for (variance, pooled) in values.variances_mut().zip(pooled_variances) {
        if *variance == 0.0 {
            *variance = share * pooled;
        }
    }
}
