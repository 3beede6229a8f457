//! Features that a class never has, such as a band that is absent over all its training polygons.
//!
//! The rows say nothing of them, and any fixed guess would decide the answer wherever they are present. So the class
//! borrows their regression on the other features from the other classes together, which neither favours nor
//! excludes it.

use crate::estimate::family::Family;
use crate::estimate::regularise::estimate;
use crate::estimate::rules::Rules;
use crate::estimate::settings::{Amount, Regularisation};
use crate::linalg::matrix::{Matrix, columns};
use crate::linalg::means::Means;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// Keeps a lender's column that follows from its others, so that it can be lent.
const LEAST_SHRINKAGE: f64 = 1e-9;

/// What one class borrows, and from whom.
#[derive(Clone)]
pub(crate) struct Lack {
    pub class: usize,
    features: Vec<usize>,
    lenders: Vec<usize>,
}

impl Lack {
    /// `rows[class][feature]` counts the rows of the class that have the feature.
    pub fn find_all(rows: &[Vec<f64>], structure: Structure) -> Vec<Self> {
        let width = rows[0].len();
        // With fewer rows than this the likelihood has no maximum: it grows as the feature's variance goes to 0.
        let fewest = match structure {
            Structure::Full => width as f64 + 1.0,
            Structure::Diagonal => 2.0,
            Structure::Pooled => 1.0,
        };
        let most: Vec<f64> = (0..width).map(|j| rows.iter().map(|own| own[j]).fold(0.0, f64::max)).collect();
        let lacked_by = |own: &Vec<f64>| -> Vec<usize> {
            let size = own.iter().copied().fold(0.0, f64::max);
            let is_too_rare = |j: usize| own[j] < fewest.min(size / 4.0) && most[j] >= fewest;
            (0..width).filter(|&j| (own[j] == 0.0 && most[j] > 0.0) || is_too_rare(j)).collect()
        };
        let lacked: Vec<Vec<usize>> = rows.iter().map(lacked_by).collect();
        let lack_of = |(class, features): (usize, &Vec<usize>)| {
            let others = (0..rows.len()).filter(|&other| other != class);
            let has_all =
                |other: &usize| features.iter().all(|feature| lacked[*other].binary_search(feature).is_err());
            let lenders = if others.clone().any(|other| has_all(&other)) {
                others.filter(has_all).collect()
            } else {
                others.collect()
            };
            Self { class, features: features.clone(), lenders }
        };
        lacked.iter().enumerate().filter(|(_, features)| !features.is_empty()).map(lack_of).collect()
    }

    /// The loan from the lenders among these `moments`.
    pub fn loan(&self, moments: &Moments, context: &Context) -> Result<Loan> {
        let (structure, width) = (moments.structure(), moments.width());
        let mut lenders = Moments::new(structure, width);
        lenders.classes = self.lenders.iter().map(|&class| moments.classes[class].clone()).collect();
        lenders.distinct = self.lenders.iter().map(|&class| moments.distinct[class].clone()).collect();
        (lenders.pooled, lenders.varies) = (moments.pooled.clone(), moments.varies.clone());
        let mut together = Moments::new(structure, width);
        together.make_room(&[], 1)?;
        together.merge(&lenders, std::iter::repeat(0), context)?;
        let (features, means) = (self.features.clone(), together.means());
        if Rules::Current.ignored_columns(&together)?.len() == width {
            return Ok(Loan { features, means, about_zero: None });
        }
        let has_many_rows = together.distinct_rows()[0] > 2.0 * width as f64;
        let shrinkage = if has_many_rows { Amount::Fixed(LEAST_SHRINKAGE) } else { Amount::Auto };
        let family = if structure == Structure::Diagonal { Family::Naive } else { Family::Linear };
        let covariances =
            estimate(&together, family, &Regularisation { shrinkage, ..Default::default() }, context)?
                .covariances;
        let about_zero = Components::new(Means::exact(Matrix::zeros(width, 1)), covariances, vec![1.0]);
        Ok(Loan { features, means, about_zero: Some(about_zero) })
    }
}

/// The Gaussian of the lenders.
pub(crate) struct Loan {
    features: Vec<usize>,
    means: Means,
    /// `None` if they are all one point.
    about_zero: Option<Components>,
}

impl Loan {
    /// Sets the borrowed features of each column of `deviations` to what the others predict. Returns the
    /// covariances that are left, with a column for each borrowed feature.
    fn regress(&self, deviations: &mut Matrix, context: &Context) -> Result<Matrix> {
        let mut left = Matrix::zeros(deviations.nrows(), self.features.len());
        let unknown = if self.about_zero.is_some() { f64::NAN } else { 0.0 };
        self.features.iter().for_each(|&feature| deviations.fill_row(feature, unknown));
        let place = |feature: usize| self.features.partition_point(|&other| other < feature);
        if let Some(gaussian) = &self.about_zero {
            gaussian.fill_gaps(0, deviations, context, |projection, _| {
                projection.visit_covariances(|i, j, covariance| {
                    (left[(i, place(j))], left[(j, place(i))]) = (covariance, covariance)
                });
            })?;
        }
        Ok(left)
    }

    /// Gives one class of `moments` the borrowed features.
    pub fn lend(&self, moments: &mut Moments, class: usize, context: &Context) -> Result<()> {
        let mut mean = Matrix::from_fn(moments.width(), 1, |j, _| {
            moments.classes[class].mean(j).0 - self.means.rounded[j]
        });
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
            moments.set_feature(class, feature, self.means.rounded[feature] + mean[feature], covariances);
        }
        Ok(())
    }

    /// Gives them to every component that has rows, in the `moments` of one class's mixture.
    pub fn lend_to_all(&self, moments: &mut Moments, context: &Context) -> Result<()> {
        let rows = moments.row_counts();
        (0..rows.len())
            .filter(|&component| rows[component] > 0)
            .try_for_each(|component| self.lend(moments, component, context))
    }
}
