//! Features that a class never has, such as a band that is absent over all its training polygons.
//!
//! The rows say nothing of them, and any fixed guess would decide the answer wherever they are present. So the class
//! borrows their regression on the other features from the *donor* classes together, which neither favours nor
//! excludes it.

use std::sync::Arc;

use crate::estimate::family::{Family, Form};
use crate::estimate::regularise::estimate;
use crate::estimate::rules::Rules;
use crate::estimate::settings::{Amount, Regularisation};
use crate::fit::gaps::coverage::Coverage;
use crate::linalg::matrix::{Matrix, columns};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// Keeps a donor's column that follows from its others, so that it can be borrowed.
const LEAST_SHRINKAGE: f64 = 1e-9;
/// Where donors borrow too, what they have borrowed improves their Gaussian. That is repeated so often.
const ROUNDS_AMONG_BORROWERS: usize = 8;

/// The features that each class borrows.
pub(crate) struct AbsentFeatures {
    by_class: Vec<Vec<usize>>,
    /// The classes that have any feature which another lacks.
    donor_classes: Vec<usize>,
}

impl AbsentFeatures {
    pub fn new(coverages: &[Vec<Coverage>]) -> Self {
        let borrowed =
            |class: &Vec<Coverage>| (0..class.len()).filter(|&j| class[j] == Coverage::Borrowed).collect();
        let mut absent =
            Self { by_class: coverages.iter().map(borrowed).collect(), donor_classes: Vec::new() };
        let count = absent.in_any_class().len();
        absent
            .donor_classes
            .extend((0..coverages.len()).filter(|&class| absent.by_class[class].len() < count));
        absent
    }

    pub fn in_any_class(&self) -> Vec<usize> {
        let mut features = self.by_class.concat();
        features.sort_unstable();
        features.dedup();
        features
    }

    /// For each class that borrows, its regression. The donors are among these `moments`.
    pub fn regressions(&self, moments: &Moments, context: &Context) -> Result<Vec<Option<PooledRegression>>> {
        if self.donor_classes.is_empty() {
            return Ok(vec![None; self.by_class.len()]);
        }
        let donors = Arc::new(Donors::new(&moments.select(&self.donor_classes), context)?);
        let regression = |features: &Vec<usize>| {
            (!features.is_empty())
                .then(|| PooledRegression { features: features.clone(), donors: donors.clone() })
        };
        Ok(self.by_class.iter().map(regression).collect())
    }

    /// Gives each class of `moments` the features that it lacks.
    pub fn supply(&self, moments: &mut Moments, context: &Context) -> Result<()> {
        let do_donors_borrow = self.donor_classes.iter().any(|&class| !self.by_class[class].is_empty());
        for _ in 0..if do_donors_borrow { ROUNDS_AMONG_BORROWERS } else { 1 } {
            for (class, regression) in self.regressions(moments, context)?.iter().enumerate() {
                context.check()?;
                regression
                    .as_ref()
                    .map_or(Ok(()), |regression| regression.supply(moments, class, context))?;
            }
        }
        Ok(())
    }
}

/// The Gaussian of the donor classes together.
struct Donors {
    means: Means,
    /// `None` if they are all one point.
    about_zero: Option<Components>,
}

impl Donors {
    fn new(classes: &Moments, context: &Context) -> Result<Self> {
        let (structure, width) = (classes.structure(), classes.width());
        let mut together = Moments::new(structure, width);
        together.make_room(&[], 1)?;
        together.merge(classes, std::iter::repeat(0), context)?;
        if Rules::Current.ignored_columns(&together)?.len() == width {
            return Ok(Self { means: together.means(), about_zero: None });
        }
        let has_many_rows = together.distinct_rows()[0] > 2.0 * width as f64;
        let shrinkage = if has_many_rows { Amount::Fixed(LEAST_SHRINKAGE) } else { Amount::Auto };
        let family = if structure == Structure::Diagonal {
            Family::separate(Form::Diagonal)
        } else {
            Family::shared(Form::Full)
        };
        let estimate =
            estimate(&together, family, &Regularisation { shrinkage, ..Default::default() }, context)?;
        let about_zero =
            Components::new(Means::exact(Matrix::zeros(width, 1)), estimate.covariances, vec![1.0]);
        Ok(Self { means: together.means(), about_zero: Some(about_zero) })
    }
}

/// How some `features` follow from the others among the donors.
#[derive(Clone)]
pub(crate) struct PooledRegression {
    features: Vec<usize>,
    donors: Arc<Donors>,
}

impl PooledRegression {
    /// Sets the borrowed features of each column of `deviations` to what the others predict. Returns the
    /// covariances that are left, with a column for each borrowed feature.
    fn regress(&self, deviations: &mut Matrix, context: &Context) -> Result<Matrix> {
        let mut left = Matrix::zeros(deviations.nrows(), self.features.len());
        let unknown = if self.donors.about_zero.is_some() { f64::NAN } else { 0.0 };
        self.features.iter().for_each(|&feature| deviations.fill_row(feature, unknown));
        let place = |feature: usize| self.features.partition_point(|&other| other < feature);
        if let Some(gaussian) = &self.donors.about_zero {
            gaussian.fill_gaps(0, deviations, context, |uncertainty, _| {
                uncertainty.visit_covariances(|i, j, covariance| {
                    (left[(i, place(j))], left[(j, place(i))]) = (covariance, covariance)
                });
            })?;
        }
        Ok(left)
    }

    /// Gives one class of `moments` the borrowed features.
    fn supply(&self, moments: &mut Moments, class: usize, context: &Context) -> Result<()> {
        let origin = &self.donors.means.rounded;
        let mut mean =
            Matrix::from_fn(moments.width(), 1, |j, _| moments.classes[class].mean(j).0 - origin[j]);
        let mut covariances = self.regress(&mut mean, context)?;
        if moments.structure() == Structure::Full {
            // With slopes B and own covariance S, the borrowed features get BS with the others, and BSBᵀ more.
            let mut own = moments.matrix(Some(class), 0.0)?;
            self.regress(&mut own, context)?;
            let mut across = own.select_rows(&self.features).transpose();
            self.regress(&mut across, context)?;
            covariances += across;
        }
        for (&feature, covariances) in self.features.iter().zip(columns(&covariances)) {
            moments.set_mean(class, feature, origin[feature], mean[feature]);
            moments.set_covariances(Some(class), feature, covariances);
        }
        Ok(())
    }

    /// Gives them to every component that has rows, in the `moments` of one class's mixture.
    pub fn supply_all(&self, moments: &mut Moments, context: &Context) -> Result<()> {
        let rows = moments.row_counts();
        (0..rows.len())
            .filter(|&component| rows[component] > 0)
            .try_for_each(|component| self.supply(moments, component, context))
    }
}
