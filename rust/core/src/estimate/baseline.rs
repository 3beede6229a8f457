//! The textbook's covariances over the columns that are worth using, before any pooling or shrinkage.
//!
//! Two kinds of column would make the pooled covariance singular. A *redundant* one is a combination of earlier
//! columns. It is ignored, and only its relation to those is kept. A *separating* one is constant inside each class
//! but differs between them. It is the best feature there is, so it is kept and given a small variance: the ridge.

use std::sync::Arc;

use crate::estimate::columns::{could_be_flags, is_rounding_noise, typical_magnitudes};
use crate::estimate::covariance::{Covariance, RawCovariance};
use crate::estimate::family::Family;
use crate::estimate::fill_values::refuse_fill_values;
use crate::estimate::rules::Rules;
use crate::estimate::settings::{Amount, Regularisation, Target};
use crate::linalg::cholesky::{Dependent, Factor, Tolerance};
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::{Matrix, add_multiple, column, columns, dot};
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};

/// The share of its total variance that a column gets when its constancy within classes is no accident.
const CERTAIN_SHARE: f64 = 1e-9;
/// A class is believed to have no other points once those that it has are repeated this often.
const FEWEST_REPEATS: f64 = 10.0;

pub(crate) struct Baseline<'a> {
    pub(crate) moments: &'a Moments,
    pub(crate) family: Family,
    pub(crate) tolerance: Tolerance,
    ddof: f64,
    rules: Rules,
    /// The class means, against which a variance is judged to be rounding noise.
    means: Matrix,
    ignored: Vec<usize>,
    /// The redundant columns among those.
    pub(crate) dependents: Option<Arc<Dependents>>,
    /// With fewer rows than columns some combinations are constant by chance, which says nothing about them.
    has_enough_rows: bool,
    /// What every covariance gains on its diagonal: the ridge, and the variance of rounding.
    added: Vec<f64>,
    has_ridge: bool,
    /// Each class's size, less one.
    pub(crate) freedom: Vec<f64>,
    /// The same for its complete rows. Only those keep the likelihood from growing without bound.
    pub(crate) complete_freedom: Vec<f64>,
    pub(crate) pooled: RawCovariance,
    /// The pooled covariance, if deciding on the columns has factored it already.
    pub(crate) factored: Option<Covariance>,
}

/// A column that is constant inside each class, alone or in a combination with earlier ones.
struct Separating {
    column: usize,
    /// A larger ridge would drown the differences between the classes.
    largest_ridge: f64,
}

impl<'a> Baseline<'a> {
    pub fn new(
        moments: &'a Moments,
        family: Family,
        settings: &Regularisation,
        context: &Context,
    ) -> Result<Self> {
        let Regularisation { ddof, rules, .. } = *settings;
        let ignored = rules.ignored_columns(moments)?;
        ensure!(
            ignored.len() < moments.width(),
            "every column of X is constant over its {} sample(s), so there is nothing to fit",
            moments.counts().iter().sum::<f64>()
        );
        let sizes = rules.sizes(moments);
        let complete_sizes = sizes.iter().zip(moments.complete_shares()).map(|(size, share)| size * share);
        let mut baseline = Self {
            moments,
            family,
            tolerance: rules.tolerance(moments),
            ddof,
            rules,
            means: moments.means().rounded,
            ignored,
            dependents: None,
            has_enough_rows: false,
            added: vec![0.0; moments.width()],
            has_ridge: false,
            freedom: sizes.iter().map(|size| size - 1.0).collect(),
            complete_freedom: complete_sizes.map(|size| (size - 1.0).max(0.0)).collect(),
            pooled: RawCovariance::Variances(Vec::new()),
            factored: None,
        };
        baseline.pooled = baseline.covariance(None, &typical_magnitudes(moments))?;
        baseline.add_variances(settings.rounding);
        baseline.mend_singular_columns(settings, context)?;
        Ok(baseline)
    }

    /// Adds these `variances` to every covariance, in the columns that are in use.
    pub(crate) fn add_variances(&mut self, variances: &[f64]) {
        for (j, (pooled, &variance)) in self.pooled.variances_mut().zip(variances).enumerate() {
            if variance > 0.0 && !self.ignored.contains(&j) {
                *pooled += variance;
                self.added[j] += variance;
                self.factored = None;
            }
        }
    }

    /// Ignores the redundant columns, and gives the separating ones their ridge.
    fn mend_singular_columns(&mut self, settings: &Regularisation, context: &Context) -> Result<()> {
        let (totals, variances) = (self.moments.total_variances()?, self.pooled.variances());
        let in_use: Vec<usize> =
            (0..totals.len()).filter(|j| self.ignored.binary_search(j).is_err()).collect();
        let total_freedom: f64 = self.freedom.iter().sum();
        self.has_enough_rows = total_freedom >= in_use.len() as f64;
        let flat_columns = in_use.iter().filter(|&&j| variances[j] == 0.0);
        let mut separating: Vec<Separating> =
            flat_columns.map(|&column| Separating { column, largest_ridge: f64::INFINITY }).collect();

        // A lone Gaussian that is given its shrinkage keeps every column.
        let may_ignore = self.moments.class_count() > 1 || settings.shrinkage == Amount::Default;
        let mut has_lost_rank = false;
        let mut redundant = Vec::new();
        if let RawCovariance::Matrix(pooled) = &self.pooled
            && self.has_enough_rows
            && may_ignore
        {
            let factor = Factor::new(pooled, self.tolerance, context)?;
            let (unneeded, kept) = self.sort_dependents(&factor, &totals, context)?;
            has_lost_rank = !unneeded.is_empty() || !kept.is_empty();
            if !has_lost_rank {
                self.factored = Covariance::from_factor(pooled.clone(), factor);
            } else if !unneeded.is_empty() && kept.iter().any(|kept| variances[kept.column] > 0.0) {
                // Both at once suggest rows that were made from fewer rows.
                self.has_enough_rows = false;
            } else {
                (redundant, separating) = (unneeded, kept);
            }
        }
        // Whoever sets the amounts gets the estimate that they ask for, as long as it has every column.
        let is_judged = has_lost_rank || settings.shrinkage == Amount::Default;
        if let RawCovariance::Matrix(pooled) = &self.pooled
            && is_judged
            && self.rules != Rules::Version1
        {
            refuse_fill_values(self.moments, pooled, &in_use)?;
        }

        let is_certain = self.has_enough_rows || (total_freedom == 0.0 && self.moments.has_repeats());
        let share = if is_certain { CERTAIN_SHARE } else { 1.0 / (total_freedom + 1.0) };
        let mut ridge = vec![0.0; totals.len()];
        for Separating { column, largest_ridge } in separating {
            ridge[column] = (share * totals[column]).min(largest_ridge);
            self.has_ridge = true;
        }
        if !redundant.is_empty() && self.rules == Rules::Current {
            self.dependents = Some(Arc::new(Dependents::new(&redundant, &totals, column(&self.means, 0))));
        }
        for Dependent { column, .. } in redundant {
            self.pooled.ignore(column);
            self.ignored.push(column);
            self.added[column] = 0.0;
        }
        self.add_variances(&ridge);
        Ok(())
    }

    /// Splits the columns that the pooled covariance cannot resolve into the redundant and the separating.
    fn sort_dependents(
        &self,
        factor: &Factor,
        totals: &[f64],
        context: &Context,
    ) -> Result<(Vec<Dependent>, Vec<Separating>)> {
        let (mut redundant, mut separating) = (Vec::new(), Vec::new());
        if factor.dependents.len() == self.ignored.len() {
            return Ok((redundant, separating));
        }
        let shares = self.moments.shares();
        let deviations = self.moments.means().deviations(&shares);
        // The separating combinations so far, each with its weighted class means. Those are orthonormal.
        let mut found: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        for dependent in &factor.dependents {
            let (column, mut combination) = (dependent.column, dependent.combination.clone());
            if self.ignored.binary_search(&column).is_ok() {
                continue;
            }
            context.check()?;
            let class_mean = |(deviation, share): (&[f64], &f64)| {
                share.sqrt() * dot(&deviation[..combination.len()], &combination)
            };
            let mut means: Vec<f64> = columns(&deviations).zip(&shares).map(class_mean).collect();
            // What earlier combinations tell about the class already does not count.
            for (earlier, earlier_means) in &found {
                let overlap = dot(&means, earlier_means);
                add_multiple(&mut means, -overlap, earlier_means);
                add_multiple(&mut combination, -overlap, earlier);
            }
            let between = dot(&means, &means);
            let terms: Vec<f64> = combination.iter().zip(totals).map(|(c, total)| c * total.sqrt()).collect();
            let least = self.tolerance.least_variance(&terms);
            if between < least {
                redundant.push(Dependent { column, combination });
                continue;
            }
            // The ridge must stand clear of rounding, or the covariance would still be singular.
            let largest_ridge = match self.rules {
                Rules::Version1 => f64::INFINITY,
                _ => (between / 1000.0).max(8.0 * least),
            };
            separating.push(Separating { column, largest_ridge });
            combination.iter_mut().chain(&mut means).for_each(|value| *value /= between.sqrt());
            found.push((combination, means));
        }
        Ok((redundant, separating))
    }

    /// The covariance of one class or the pooled one, with nothing added.
    ///
    /// A column is zero if it is ignored, or varies only as rounding does in numbers of these `magnitudes`.
    fn covariance(&self, class: Option<usize>, magnitudes: &[f64]) -> Result<RawCovariance> {
        let variances = self.moments.variances(class, self.ddof)?;
        let is_noise = |&j: &usize| variances[j] > 0.0 && is_rounding_noise(variances[j], magnitudes[j]);
        let mut cleared = self.ignored.clone();
        if self.rules != Rules::Version1 {
            cleared.extend((0..variances.len()).filter(is_noise));
        }
        let mut covariance = match self.family.is_diagonal() {
            true => RawCovariance::Variances(variances),
            false => RawCovariance::Matrix(self.moments.matrix(class, self.ddof)?),
        };
        cleared.iter().for_each(|&j| covariance.ignore(j));
        Ok(covariance)
    }

    /// One class's covariance, with what is added.
    pub(crate) fn class(&self, class: usize) -> Result<RawCovariance> {
        let mut values = self.covariance(Some(class), column(&self.means, class))?;
        values.add_variances(&self.added);
        Ok(values)
    }

    /// For each class that is one point in many rows, the number of those rows.
    pub(crate) fn rows_of_points(&self) -> Result<Vec<Option<f64>>> {
        let rows_if_point = |class: usize| {
            let rows = self.copies(class);
            if rows < FEWEST_REPEATS || self.rules == Rules::Version1 {
                return Ok(None);
            }
            let mut variances = self.moments.variances(Some(class), 0.0)?;
            self.ignored.iter().for_each(|&j| variances[j] = 0.0);
            let mean = column(&self.means, class);
            let is_point =
                variances.iter().zip(mean).all(|(&variance, &mean)| is_rounding_noise(variance, mean));
            Ok(is_point.then_some(rows))
        };
        (0..self.freedom.len()).map(rows_if_point).collect()
    }

    /// The rows of a class, with each whole weight counted as so many.
    fn copies(&self, class: usize) -> f64 {
        let own = &self.moments.classes[class];
        if own.has_fractional_weights { own.rows as f64 } else { own.weight }
    }

    /// How often the rows are repeated, if this is a table of flags: a few points, each many times over.
    ///
    /// Its regular pooled covariance is well known, however few its distinct rows.
    pub(crate) fn repeats_of_flags(&self) -> Option<f64> {
        let sizes = self.freedom.iter().map(|freedom| freedom + 1.0);
        let repeats = sizes.clone().enumerate().map(|(class, size)| self.copies(class) / size);
        let repeats = repeats.fold(f64::INFINITY, f64::min);
        let has_flags = could_be_flags(sizes.sum(), self.features_in_use()) || self.rules == Rules::Version2;
        (repeats >= FEWEST_REPEATS && self.has_enough_rows && has_flags).then_some(repeats)
    }

    /// The diagonal of the shrinkage target.
    pub(crate) fn target(&self, target: Target) -> Vec<f64> {
        let mut variances = self.pooled.variances();
        if target == Target::Identity {
            let mean = variances.iter().sum::<f64>() / self.features_in_use() as f64;
            variances.iter_mut().filter(|variance| **variance > 0.0).for_each(|variance| *variance = mean);
        }
        variances
    }

    pub(crate) fn features_in_use(&self) -> usize {
        self.moments.width() - self.ignored.len()
    }

    pub(crate) fn has_ridge(&self) -> bool {
        self.has_ridge
    }

    /// The features that have no variance but that of their rows.
    pub(crate) fn features_without_additions(&self) -> usize {
        self.features_in_use() - self.added.iter().filter(|&&added| added > 0.0).count()
    }
}
