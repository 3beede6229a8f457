//! Rounds of EM on some rows: all of them, or a sample that stands for all.

use crate::estimate::mixture::{AutomaticGuard, Guard};
use crate::fit::gaps::expected::Sharing;
use crate::fit::mixture::maximise::Maximiser;
use crate::fit::source::{NEGLIGIBLE_SHARE, Round, Source};
use crate::linalg::map::Map;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::decide::posterior::softmax;
use crate::score::em::expectation::{Assignment, Expectation};

pub(super) struct Stage<'a> {
    pub rows: &'a dyn Source,
    /// The sum of their weights.
    pub weight: f64,
    pub maximiser: Maximiser,
}

impl Stage<'_> {
    /// The moments of the rows that are nearest to each of the `clusters`.
    pub fn assign(&self, clusters: &Components, context: &Context) -> Result<Moments> {
        let structure = self.maximiser.family.structure();
        Ok(self.rows.expect(Round::nearest(clusters, structure), context)?.moments)
    }

    /// The E-step: each component's share of the rows, and their mean log-likelihood.
    pub fn expect(&self, components: &Components, context: &Context) -> Result<(Moments, f64)> {
        self.pass(components, NEGLIGIBLE_SHARE, self.maximiser.family.structure(), context)
    }

    pub fn mean_log_likelihood(&self, components: &Components, context: &Context) -> Result<f64> {
        // No share is above 1, so this pass only sums the likelihood.
        Ok(self.pass(components, 1.0, Structure::Diagonal, context)?.1)
    }

    fn pass(
        &self,
        components: &Components,
        negligible: f64,
        structure: Structure,
        context: &Context,
    ) -> Result<(Moments, f64)> {
        let over_intervals = match &self.maximiser.guard {
            Guard::Automatic(AutomaticGuard { rounding, .. })
                if rounding.iter().any(|&variance| variance > 0.0) =>
            {
                Some(over_intervals(components, rounding, context)?)
            }
            _ => None,
        };
        let (components, lost) =
            over_intervals.as_ref().map_or((components, 0.0), |(changed, lost)| (changed, *lost));
        let sharing = Sharing::ByScores(Assignment::Soft { negligible, temperature: 1.0 });
        let Expectation { moments, deviance } =
            self.rows.expect(Round { components, sharing, structure }, context)?;
        let normaliser = components.overview().features_in_use as f64 * std::f64::consts::TAU.ln();
        Ok((moments, -0.5 * (deviance / self.weight + lost + normaliser)))
    }
}

/// Components that score a rounded row by their mean log density over its interval, and what their scores then lack.
///
/// That mean is ½·tr(Σ⁻¹R) below the density at the row itself, for `rounding` variances R. Without this term, a
/// spike on each value would be likelier than the cloud that the values were rounded from.
fn over_intervals(components: &Components, rounding: &[f64], context: &Context) -> Result<(Components, f64)> {
    let trace = |whitening: &Map| {
        whitening.sum_terms(rounding, |weight, variance| weight * variance * weight).iter().sum()
    };
    let traces: Vec<f64> =
        components.covariances.whitenings(context)?.iter().map(|each| trace(each)).collect();
    let penalised = |(weight, trace): (&f64, &f64)| trace - 2.0 * weight.ln();
    let mut weights: Vec<f64> = components.weights.iter().zip(traces.iter().cycle()).map(penalised).collect();
    let lost = softmax(&mut weights, 1.0);
    Ok((Components::new(components.means.clone(), components.covariances.clone(), weights), lost))
}
