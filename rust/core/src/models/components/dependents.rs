//! Components together with the columns that follow from their others.
//!
//! In a complete row such a column tells a classifier nothing, so it is ignored. But it has a distribution, and
//! it can stand in for a part that is absent.

use std::sync::Arc;

use crate::estimate::covariance::{Covariance, Covariances, RawCovariance};
use crate::linalg::cholesky::Tolerance;
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::{column, columns};
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};

/// A dependent column varies by this share of its variance when its parts are known.
const OWN_SHARE: f64 = 1e-6;
/// And by at least this share of the squared sum of its terms' spreads, which stands clear of their rounding.
const LEAST_SHARE_OF_TERMS: f64 = 1e-12;

impl Components {
    /// The same components, which ignore these `dependents` but know how they follow.
    pub(crate) fn knowing(self, dependents: Option<Arc<Dependents>>) -> Self {
        Self { dependents, ..self }
    }

    /// The components with their dependent columns in use.
    pub(crate) fn with_dependents(&self, context: &Context) -> Result<&Self> {
        let Some(dependents) = &self.dependents else { return Ok(self) };
        let make = || self.extended_by(dependents, context).map(Box::new);
        self.compiled.with_dependents.try_get(make).map(Box::as_ref)
    }

    /// [`Self::with_dependents`], for components that are needed no further.
    pub(crate) fn into_whole(self, context: &Context) -> Result<Self> {
        match &self.dependents {
            Some(dependents) => self.extended_by(dependents, context),
            None => Ok(self),
        }
    }

    fn extended_by(&self, dependents: &Dependents, context: &Context) -> Result<Self> {
        let all = self.covariances.distinct();
        Structure::Full.require_memory(self.width(), all.len(), 4.0)?;
        let cycles = all.len() as f64 * (self.width() as f64).powi(3) / 8.0;
        let derive = |covariance: &Covariance, context: &Context| {
            let mut matrix = covariance.to_matrix()?;
            dependents.derive_covariances(&mut matrix, context).map(|()| matrix)
        };
        let matrices = context.map(cycles, all.iter(), derive)?;
        // All components get the same own variances, so that those favour none.
        let largest = |j: usize| matrices.iter().map(|matrix| matrix[(j, j)]).fold(0.0, f64::max);
        let variances: Vec<f64> = (0..self.width()).map(largest).collect();
        let own_variance = |(&j, slopes): (&usize, &[f64])| {
            let terms: f64 =
                slopes.iter().zip(&variances).map(|(slope, part)| slope.abs() * part.sqrt()).sum();
            (j, (OWN_SHARE * variances[j]).max(LEAST_SHARE_OF_TERMS * terms * terms))
        };
        let own: Vec<_> =
            dependents.columns.iter().zip(columns(&dependents.slopes)).map(own_variance).collect();
        let covariances = context.map(cycles, matrices.into_iter(), |mut matrix, context| {
            own.iter().for_each(|&(j, variance)| matrix[(j, j)] += variance);
            let singular =
                || Error::Invalid("a column that follows from others makes a covariance singular".into());
            RawCovariance::Matrix(matrix).factor(Tolerance::STORED, context)?.ok_or_else(singular)
        })?;

        let (mut means, deviations) = (self.means.clone(), self.means.relative_to(&dependents.origin));
        for number in 0..self.count() {
            for (j, deviation) in dependents.derive_deviations(column(&deviations, number)) {
                means.set(j, number, dependents.origin[j], deviation);
            }
        }
        let covariances = Covariances::new(covariances, self.covariances.shared().is_some());
        Ok(Self {
            membership: self.membership.clone(),
            ..Self::new(means, covariances, self.weights.clone())
        })
    }
}
