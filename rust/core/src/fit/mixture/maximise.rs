//! The M-step of EM: each component is fitted to the share of the rows that the E-step gave it.

use crate::estimate::covariance::Covariances;
use crate::estimate::family::Family;
use crate::estimate::mixture::{Guard, guarded_covariances};
use crate::models::components::Components;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};

/// A component that no row belongs to keeps its place, with this weight.
const WEIGHT_WITHOUT_ROWS: f64 = 1e-300;

/// What becomes of a component that has almost no rows.
#[derive(Clone, Copy)]
pub(crate) enum Starved {
    Kept,
    /// If its rows weigh less than this, and it is not the heaviest.
    Removed(f64),
}

pub(crate) struct Maximiser {
    pub family: Family,
    pub guard: Guard,
    pub starved: Starved,
}

impl Maximiser {
    /// The components that fit `moments` best. Those have a class for each of the `previous` components.
    pub fn maximise(&self, moments: Moments, previous: &Components, context: &Context) -> Result<Components> {
        self.try_maximise(moments, previous, context)?.ok_or_else(|| {
            Error::Invalid(
                "a component's covariance is singular, as when it collapses onto a few rows or a column is \
                 constant: raise reg_covar or leave it at None, or fit fewer components"
                    .into(),
            )
        })
    }

    /// `None` if a covariance is singular.
    pub fn try_maximise(
        &self,
        mut moments: Moments,
        previous: &Components,
        context: &Context,
    ) -> Result<Option<Components>> {
        let heaviest = moments.counts().into_iter().fold(0.0, f64::max);
        let least = match self.starved {
            // Less is too little to divide by.
            Starved::Kept => 1e-200 * heaviest,
            Starved::Removed(least) => least.min(heaviest),
        };
        moments.classes.iter_mut().filter(|class| class.weight < least).for_each(|class| class.rows = 0);
        let fed = moments.drop_empty_classes();
        let Some(covariances) = guarded_covariances(&moments, self.family, &self.guard, context)? else {
            return Ok(None);
        };
        let covariances = Covariances::new(covariances, self.family.is_shared);
        let fitted = Components::new(moments.means(), covariances, moments.shares());
        Ok(Some(match self.starved {
            Starved::Kept if fed.len() < previous.count() => with_starved(&fitted, &fed, previous),
            _ => fitted,
        }))
    }
}

/// Puts the components that were not `fed` back among the `fitted` ones, at their `previous` means.
fn with_starved(fitted: &Components, fed: &[usize], previous: &Components) -> Components {
    // They borrow the first covariance, so that they are of the same kind as the others.
    let sources: Vec<usize> =
        (0..previous.count()).map(|number| fed.binary_search(&number).unwrap_or(0)).collect();
    let mut all = fitted.select(&sources, sources.iter().map(|&source| fitted.weights[source]).collect());
    for number in (0..previous.count()).filter(|number| fed.binary_search(number).is_err()) {
        all.means.rounded.set_column(number, &previous.means.rounded.column(number));
        all.means.residual.set_column(number, &previous.means.residual.column(number));
        all.weights[number] = WEIGHT_WITHOUT_ROWS;
    }
    all
}
