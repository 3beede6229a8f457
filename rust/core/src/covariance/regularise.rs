//! Pooling and shrinkage: the last step of `docs/regularisation.md`.

use super::baseline::diagonal_mut;
use super::{Baseline, Covariance, Family};
use crate::error::ensure;
use crate::linalg::{Matrix, columns, inverse_spreads};
use crate::{Context, Error, Moments, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Amount {
    /// None, unless the textbook's estimate is singular or rests on too few rows.
    #[default]
    IfNeeded,
    Auto,
    Fixed(f64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Diagonal,
    Identity,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Regularisation {
    pub pooling: Amount,
    pub shrinkage: Amount,
    pub target: Target,
    pub ddof: f64,
}

/// The covariances of a model, and how they came about.
#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// One for each class, or one for all.
    pub covariances: Vec<Covariance>,
    /// One amount for each covariance.
    pub pooling: Vec<f64>,
    pub shrinkage: f64,
    /// Whether a column that is constant inside each class was given a variance.
    pub has_ridge: bool,
}

impl Estimate {
    pub fn plain(covariances: Vec<Covariance>) -> Self {
        Self { pooling: vec![0.0; covariances.len()], covariances, shrinkage: 0.0, has_ridge: false }
    }
}

/// With one class this is the fit of a single Gaussian, which is regularised only when singular.
pub(crate) fn estimate(
    moments: &Moments,
    family: Family,
    settings: &Regularisation,
    context: &Context,
) -> Result<Estimate> {
    let (width, class_count) = (moments.width(), moments.class_count());
    // The covariances, their factors, the plans made from those, and the pooled matrix.
    family.structure().require_memory(width, class_count, 3.0 + 2.0 / class_count.max(1) as f64)?;
    let mut baseline = Baseline::new(moments, family, settings.ddof, context)?;
    if family.is_diagonal() {
        return baseline.diagonal_estimate(family);
    }
    let is_shared = family.is_shared();
    let amounts = if is_shared { &[settings.shrinkage][..] } else { &[settings.pooling, settings.shrinkage] };
    let freedom = baseline.freedom.iter().copied();
    let freedom = if is_shared { freedom.sum() } else { freedom.fold(f64::INFINITY, f64::min) };
    let has_too_few_rows = class_count > 1 && freedom < 2.0 * (baseline.features_in_use() as f64 - 2.0);
    let is_all_default = amounts.iter().all(|&amount| amount == Amount::IfNeeded);
    let none = |amount| if amount == Amount::IfNeeded { Amount::Fixed(0.0) } else { amount };

    let mut settings = *settings;
    if amounts.contains(&Amount::IfNeeded) && !(is_all_default && has_too_few_rows) {
        let plain = Regularisation { pooling: Amount::Fixed(0.0), shrinkage: Amount::Fixed(0.0), ..settings };
        let textbook = match baseline.factored.take().filter(|_| is_shared) {
            Some(covariance) => Ok(Estimate::plain(vec![covariance])),
            None => baseline.regularised(is_shared, &plain, context)?,
        };
        match textbook {
            Ok(textbook) if is_all_default => return Ok(textbook),
            Ok(_) => {
                (settings.pooling, settings.shrinkage) = (none(settings.pooling), none(settings.shrinkage))
            }
            Err(_) => {}
        }
    }
    let problem = "is singular with the given amounts: raise `shrinkage`, or leave the amounts at None";
    baseline.regularised(is_shared, &settings, context)?.map_err(|class| match (is_shared, class_count) {
        (true, 1) => Error::Invalid(format!("the covariance {problem}")),
        (true, _) => Error::Invalid(format!("the covariance shared by every class {problem}")),
        (false, _) => Error::Class { class, problem: format!("has a covariance that {problem}") },
    })
}

impl Baseline<'_> {
    fn pooled_variances(&self) -> Vec<f64> {
        if self.pooled.is_square() {
            self.pooled.diagonal().as_slice().to_vec()
        } else {
            self.pooled.as_slice().to_vec()
        }
    }

    /// The diagonal of the shrinkage target.
    fn target(&self, target: Target) -> Vec<f64> {
        let mut variances = self.pooled_variances();
        if target == Target::Identity {
            let mean = variances.iter().sum::<f64>() / self.features_in_use() as f64;
            variances.iter_mut().filter(|variance| **variance > 0.0).for_each(|variance| *variance = mean);
        }
        variances
    }

    /// A flag that is flat in one class must not outvote every other feature.
    fn class_without_zeros(&self, class: usize) -> Result<Matrix> {
        let mut values = self.class(class)?;
        for (variance, pooled) in diagonal_mut(&mut values).zip(self.pooled_variances()) {
            *variance = if *variance == 0.0 { pooled } else { *variance };
        }
        Ok(values)
    }

    fn diagonal_estimate(&self, family: Family) -> Result<Estimate> {
        let variances = if family.is_shared() {
            vec![self.target(Target::Identity)]
        } else {
            let classes =
                (0..self.freedom.len()).map(|class| Ok(self.class_without_zeros(class)?.as_slice().to_vec()));
            classes.collect::<Result<_>>()?
        };
        let covariances: Option<Vec<_>> = variances.into_iter().map(Covariance::diagonal).collect();
        ensure!(covariances.is_some(), "the moments hold a negative variance");
        Ok(Estimate { has_ridge: self.has_ridge(), ..Estimate::plain(covariances.unwrap_or_default()) })
    }

    /// Oracle-approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010, eq. 23), capped at d/n.
    fn automatic_shrinkage(&self, target: &[f64]) -> f64 {
        let (d, n, scales) =
            (self.features_in_use() as f64, self.freedom.iter().sum::<f64>(), inverse_spreads(target));
        let squares = |(column, outer): (&[f64], &f64)| {
            column.iter().zip(&scales).map(|(x, inner)| (x * inner * outer).powi(2)).sum::<f64>()
        };
        let trace: f64 = columns(&self.pooled).zip(&scales).map(squares).sum();
        let oracle = ((1.0 - 2.0 / d) * trace + d * d) / ((n + 1.0 - 2.0 / d) * (trace - d));
        (d / n).min(if trace > d * (1.0 + 1e-12) && n > 0.0 { oracle } else { 1.0 }).min(1.0)
    }

    /// Friedman's estimate, with [`Amount::IfNeeded`] taken as needed. The inner error is a singular class.
    pub(crate) fn regularised(
        &self,
        is_shared: bool,
        settings: &Regularisation,
        context: &Context,
    ) -> Result<std::result::Result<Estimate, usize>> {
        let (d, target) = (self.features_in_use(), self.target(settings.target));
        let shrinkage = if let Amount::Fixed(amount) = settings.shrinkage {
            amount
        } else {
            self.automatic_shrinkage(&target)
        };
        let pooling: Vec<f64> = match settings.pooling {
            _ if is_shared => vec![0.0],
            Amount::Fixed(amount) => vec![amount; self.freedom.len()],
            _ => self.freedom.iter().map(|freedom| d as f64 / (d as f64 + freedom)).collect(),
        };
        let cycles = pooling.len() as f64 * (d as f64 / 16.0 + 12.0) * (d * d) as f64;
        let covariances = context.map(cycles, pooling.iter().enumerate(), |(class, &pooling), context| {
            let mut matrix = match settings.pooling {
                _ if is_shared => self.pooled.clone(),
                Amount::IfNeeded => self.class_without_zeros(class)?,
                _ => self.class(class)?,
            };
            if pooling > 0.0 || shrinkage > 0.0 {
                let (own, shared) = ((1.0 - shrinkage) * (1.0 - pooling), (1.0 - shrinkage) * pooling);
                (matrix.as_mut_slice().iter_mut().zip(self.pooled.as_slice()))
                    .for_each(|(value, pooled)| *value = own * *value + shared * pooled);
                diagonal_mut(&mut matrix)
                    .zip(&target)
                    .for_each(|(variance, target)| *variance += shrinkage * target);
            }
            Ok(Covariance::full(matrix, context)?
                .filter(|covariance| covariance.features_in_use().len() == d))
        })?;
        let covariances =
            covariances.into_iter().enumerate().map(|(class, covariance)| covariance.ok_or(class));
        let estimate =
            |covariances| Estimate { covariances, pooling, shrinkage, has_ridge: self.has_ridge() };
        Ok(covariances.collect::<std::result::Result<_, _>>().map(estimate))
    }
}
