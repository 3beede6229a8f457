//! Exact relations among the columns of the complete rows.
//!
//! EM would approach such a relation for ever, and faster in some classes than in others, which would favour those.
//! So a relation that all classes share is imposed in every round. A class with one of its own is regularised, as it
//! would be without gaps.

use std::sync::Arc;

use crate::estimate::baseline::Baseline;
use crate::estimate::family::Family;
use crate::estimate::rules::Rules;
use crate::estimate::settings::Regularisation;
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::{column, columns, dot};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// The other rows contradict a relation if they leave this share of a dependent's variance unexplained.
const MOST_UNEXPLAINED: f64 = 1e-4;

pub(super) struct Relations {
    pub shared: Option<Arc<Dependents>>,
    /// For each class, whether its complete rows have a singular covariance even so.
    pub is_singular: Vec<bool>,
}

impl Relations {
    /// `complete` may have classes without rows.
    pub fn of(complete: &Moments, family: Family, context: &Context) -> Result<Self> {
        let mut relations = Self { shared: None, is_singular: vec![false; complete.class_count()] };
        let mut complete = complete.clone();
        let present = complete.drop_empty_classes();
        // Few rows have relations by chance, and are regularised anyway.
        let (sizes, width) = (complete.distinct_rows(), complete.width());
        let freedom: f64 = sizes.iter().map(|rows| rows - 1.0).sum();
        if family.is_diagonal()
            || freedom <= width as f64
            || Rules::Current.ignored_columns(&complete)?.len() == width
        {
            return Ok(relations);
        }
        let mut baseline = Baseline::new(&complete, family, &Regularisation::default(), context)
            .map_err(|error| error.among(&present))?;
        let textbook = baseline.textbook(context)?;
        for (number, &class) in present.iter().enumerate() {
            relations.is_singular[class] = match family.is_shared {
                true => textbook[0].is_none(),
                false => textbook[number].is_none() && sizes[number] > width as f64,
            };
        }
        Ok(Self { shared: baseline.dependents, ..relations })
    }
}

impl Moments {
    /// Whether these moments bear the relations out.
    pub(super) fn agree_with(&self, dependents: &Dependents, context: &Context) -> Result<bool> {
        let (mut covariance, deviations) =
            (self.matrix(None, 0.0)?, self.means().relative_to(&dependents.origin));
        for (deviation, share) in deviations.column_iter().zip(self.shares()) {
            covariance.ger(share, &deviation, &deviation, 1.0);
        }
        let mut derived = covariance.clone();
        dependents.derive_covariances(&mut derived, context)?;
        Ok(dependents.columns.iter().zip(columns(&dependents.slopes)).all(|(&j, slopes)| {
            let unexplained =
                covariance[(j, j)] - 2.0 * dot(slopes, column(&covariance, j)) + derived[(j, j)];
            unexplained <= MOST_UNEXPLAINED * covariance[(j, j)]
        }))
    }

    /// Gives the dependents the means and covariances that their parts imply.
    pub(super) fn impose(&mut self, dependents: &Dependents, context: &Context) -> Result<()> {
        let deviations = self.means().relative_to(&dependents.origin);
        for class in 0..self.class_count() {
            for (j, deviation) in dependents.derive_deviations(column(&deviations, class)) {
                self.set_mean(class, j, dependents.origin[j], deviation);
            }
        }
        let owners = match self.structure() {
            Structure::Pooled => vec![None],
            _ => (0..self.class_count()).map(Some).collect(),
        };
        for class in owners {
            let mut covariance = self.matrix(class, 0.0)?;
            dependents.derive_covariances(&mut covariance, context)?;
            dependents.columns.iter().for_each(|&j| self.set_covariances(class, j, column(&covariance, j)));
        }
        Ok(())
    }
}
