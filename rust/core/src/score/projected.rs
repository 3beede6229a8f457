//! Scoring rows whose patterns of gaps are too rare for plans of their own, by projecting the gaps out.

use fearless_simd::prelude::*;

use crate::linalg::matrix::{Matrix, columns, columns_mut};
use crate::linalg::means::Means;
use crate::linalg::patterns::deviations_without_gaps;
use crate::linalg::projection::{Columns, Projection, subtract};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::simd::dispatch::vectorize;

/// What a score holds besides its squared distance.
pub(crate) enum Terms {
    Nothing,
    /// The marginal's ln|Σ|, and one of these for each component.
    Volume(Vec<f64>),
    /// One of these, less the squared distance from a reference point.
    Relative(Vec<f64>),
}

impl Terms {
    pub fn constant(&self, component: usize, log_determinant: f64) -> f64 {
        match self {
            Self::Nothing => 0.0,
            Self::Volume(penalties) => log_determinant + penalties[component],
            Self::Relative(penalties) => penalties[component],
        }
    }
}

/// The features that some rows lack, and those rows.
pub(crate) type Group<'a> = (&'a [usize], &'a [usize]);

pub(crate) struct ProjectedModel<'a> {
    /// One for each component, or one that all share, each with its ln|Σ|.
    pub whitenings: &'a [Columns],
    pub log_determinants: Vec<f64>,
    pub means: Means,
    /// Under a shared covariance, the whitened means. A further one is the reference of [`Terms::Relative`].
    pub whitened_means: Option<Matrix>,
    pub in_use: Vec<bool>,
    pub features_in_use: usize,
    pub terms: Terms,
}

impl ProjectedModel<'_> {
    /// A column of scores for each of the `points`, and a column of constants for each of their `groups`.
    pub fn score(&self, points: &Matrix, groups: &[Group], context: &Context) -> Result<(Matrix, Matrix)> {
        let count = self.means.rounded.ncols();
        let mut results = (Matrix::zeros(count, points.ncols()), Matrix::zeros(count, groups.len()));
        for (number, whitening) in self.whitenings.iter().enumerate() {
            context.check()?;
            let deviations = match self.whitened_means {
                Some(_) => points.map(|value| if value.is_nan() { 0.0 } else { value }),
                None => {
                    vectorize!(context.simd, _simd => deviations_without_gaps(points, &self.means, number))
                }
            };
            let mut whitened = whitening.whiten(&deviations, context)?;
            vectorize!(context.simd, simd => self.score_whitened(simd, number, &mut whitened, groups, &mut results));
        }
        Ok(results)
    }

    /// Scores the components that have the whitening of this `number`.
    #[inline(always)]
    fn score_whitened<S: Simd>(
        &self,
        simd: S,
        number: usize,
        whitened: &mut Matrix,
        groups: &[Group],
        (scores, constants): &mut (Matrix, Matrix),
    ) {
        let (count, padded) = (scores.nrows(), whitened.nrows());
        let components = if self.whitened_means.is_some() { 0..count } else { number..number + 1 };
        let (mut projection, mut difference) = (Projection::default(), vec![0.0; padded]);
        for (&(absent, rows), constants) in groups.iter().zip(columns_mut(constants)) {
            // A row without any feature gets exactly the priors.
            let is_empty = absent.len() == self.features_in_use;
            let log_determinant = if is_empty {
                0.0
            } else {
                self.log_determinants[number] + projection.reset(simd, &self.whitenings[number], absent)
            };
            components
                .clone()
                .for_each(|component| constants[component] = self.terms.constant(component, log_determinant));
            for &row in rows {
                let (own, scores) = (
                    &mut whitened.as_mut_slice()[row * padded..][..padded],
                    &mut scores.as_mut_slice()[row * count..],
                );
                match &self.whitened_means {
                    _ if is_empty => {
                        scores[components.clone()].copy_from_slice(&constants[components.clone()])
                    }
                    None => scores[number] = constants[number] + projection.remove_from(simd, own),
                    Some(means) => {
                        let mut reference = 0.0;
                        // From the last, so that a reference comes first.
                        for (component, mean) in columns(means).enumerate().rev() {
                            subtract(simd, own, mean, &mut difference);
                            let square = projection.remove_from(simd, &mut difference);
                            match constants.get(component) {
                                Some(constant) => scores[component] = constant + (square - reference),
                                None => reference = square,
                            }
                        }
                    }
                }
            }
        }
    }
}
