//! Describing the components for scoring, and keeping the plans that are compiled from that.

use std::borrow::Cow;

use crate::data::rows::Rows;
use crate::estimate::covariance::{Covariance, Covariances};
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{column, columns, dot};
use crate::models::components::{Components, Linear, Overview};
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::{Column, Error, Phrase, Result, text};
use crate::runtime::limits::require_memory;
use crate::score::decide::scorer::Scoring;
use crate::score::plan::Plan;
use crate::score::plan::description::{Description, Distance, Formula, Metric};

/// Linear scores cancel the squared distance of a mean from the centre. Up to here that costs 1e-10.
const LINEAR_LIMIT: f64 = 1e6;
/// Past this, squared distances under a shared covariance differ by less than their rounding.
const SHARED_DISTANCE_LIMIT: f64 = 1e28;

impl Components {
    pub(crate) fn overview(&self) -> &Overview {
        self.compiled.overview.get(|| {
            let (average, deviations) = self.about_average();
            let in_use = self.covariances.of(0).features_in_use();
            let mut spreads = vec![0.0; self.width()];
            for (number, weight) in self.weights.iter().enumerate() {
                let variances = self.covariances.of(number).variances();
                in_use
                    .iter()
                    .for_each(|&j| spreads[j] += weight * (variances[j] + deviations[(j, number)].powi(2)));
            }
            spreads.iter_mut().for_each(|spread| *spread = spread.sqrt());
            // Float16 has eleven bits, and nothing below 2⁻²⁴.
            let is_too_fine =
                |&j: &usize| spreads[j] < (average.rounded[j].abs() / 1024.0).max(2f64.powi(-24));
            let constant = |number: usize| {
                self.covariances.of(number).log_determinant() - 2.0 * self.weights[number].ln()
            };
            Overview {
                centre: self.means.median(),
                constants: (0..self.count()).map(constant).collect(),
                features_in_use: in_use.len(),
                too_fine_for_half: in_use.iter().copied().filter(is_too_fine).collect(),
                spreads,
            }
        })
    }

    pub(crate) fn check_rows(&self, rows: &Rows) -> Result<()> {
        rows.require_width(self.width())?;
        if self.compiled.overview.is_empty() {
            require_memory(4.0 * self.means().len() as f64, || "this model".into())?;
        }
        let Overview { too_fine_for_half, spreads, .. } = self.overview();
        match too_fine_for_half.iter().find(|&&j| self.count() > 1 && rows.is_float16(j)) {
            Some(&j) => Err(Error::Data(vec![
                text!("X is float16, which cannot resolve "),
                Phrase::Column(Column::at(j)),
                text!(
                    " (spread {:.3e}): pass float32, or fit with shrinkage and shrinkage_target=\"identity\" so \
                     that such columns do not count",
                    spreads[j]
                ),
            ])),
            None => Ok(()),
        }
    }

    pub(super) fn describe_distances<'a>(
        &'a self,
        whitenings: &'a [Cow<Map>],
        centre: &'a [f64],
    ) -> Description<'a> {
        let distance = |number: usize| Distance {
            map: &whitenings[number],
            mean: column(&self.means.rounded, number),
            residual: column(&self.means.residual, number),
        };
        let members = self.membership.as_ref().map(|membership| &membership.members[..]);
        Description { members, ..Description::distances((0..self.count()).map(distance).collect(), centre) }
    }

    /// The plan of the squared distances, for rows that are measured from `centre`.
    pub(super) fn distances_about(&self, centre: &[f64], context: &Context) -> Result<Plan> {
        self.require_memory(if self.covariances.shared().is_some() { 3.0 } else { 1.5 })?;
        let (map, metrics) = match (self.covariances.shared(), self.covariances.low_rank()) {
            (Some(shared), _) => (shared.whitening(context)?, Vec::new()),
            (None, Some(all)) => {
                let metrics =
                    all.iter().map(|own| Metric { scales: &own.scales, correction: own.correction.as_ref() });
                (Cow::Borrowed(&all[0].basis.map), metrics.collect())
            }
            (None, None) => {
                return Ok(Plan::new(
                    &self.describe_distances(&self.covariances.whitenings(context)?, centre),
                ));
            }
        };
        let points = &map.apply_to_columns(&self.means.relative_to(centre), context)?;
        let scores = Formula::SharedDistances { map: &map, points, metrics };
        Ok(Plan::new(&Description { centre, scores, members: None }))
    }

    /// The discriminants themselves.
    pub(crate) fn discriminants(&self, context: &Context) -> Result<Scoring<'_>> {
        let Overview { centre, constants, .. } = self.overview();
        let plan = self.compiled.distances.try_get(|| self.distances_about(centre, context))?;
        Ok(Scoring::new(plan, constants))
    }

    /// What ranks the components of each class as the discriminants do, even in a class of prior 0.
    pub(super) fn constants_within_classes(&self) -> Vec<f64> {
        let constant =
            |(number, share): (usize, &f64)| self.covariances.of(number).log_determinant() - 2.0 * share.ln();
        self.membership
            .iter()
            .flat_map(|membership| membership.shares.iter().enumerate().map(constant))
            .collect()
    }

    /// `None` without a shared covariance, or with means so far apart that linear scores would cancel too much.
    pub(super) fn linear(&self, context: &Context) -> Result<Option<&Linear>> {
        let Some(shared) = self.covariances.shared() else { return Ok(None) };
        let make = || {
            require_memory(6.0 * self.means().len() as f64, || "this model".into())?;
            let means = shared.whiten(&self.means.relative_to(&self.overview().centre), context)?;
            let lengths: Vec<f64> = columns(&means).map(|mean| dot(mean, mean)).collect();
            if lengths.iter().any(|&length| length > LINEAR_LIMIT) {
                return Ok(None);
            }
            // Relative to the largest weight, so that equal weights add exactly nothing and ties stay ties.
            let largest = self.weights.iter().copied().fold(0.0, f64::max);
            let penalties: Vec<f64> =
                self.weights.iter().map(|weight| -2.0 * (weight / largest).ln()).collect();
            let bias: Vec<f64> =
                lengths.iter().zip(&penalties).map(|(length, penalty)| length + penalty).collect();
            let mut matrix = shared.weights_in_units(&means, context)? * -2.0;
            // The screen needs a component that never wins to score the same for every row.
            (0..self.count()).filter(|&k| self.weights[k] == 0.0).for_each(|k| matrix.fill_column(k, 0.0));
            let map = Map { shape: Shape::Dense, matrix };
            let plan = Plan::new(&Description::affine(&map, &self.overview().centre, &bias));
            Ok(Some(Linear { map, bias, plan, penalties, from_centre: Cached::default() }))
        };
        self.compiled.linear.try_get(make).map(Option::as_ref)
    }

    /// The cheapest scores that give labels and posteriors.
    pub(crate) fn ranking(&self, context: &Context) -> Result<Scoring<'_>> {
        Ok(match (self.linear(context)?, &self.covariances) {
            (Some(linear), _) => Scoring::new(&linear.plan, &linear.penalties),
            (None, Covariances::Shared(_)) => {
                Scoring { limit: SHARED_DISTANCE_LIMIT, ..self.discriminants(context)? }
            }
            (None, Covariances::Separate(_)) => self.discriminants(context)?,
        })
    }

    /// The term that the scores of [`Self::ranking`] lack, if those are linear.
    pub(crate) fn distance_from_centre(&self, context: &Context) -> Result<Option<&Plan>> {
        let make = || {
            let (centre, residual) = (&self.overview().centre, &vec![0.0; self.width()]);
            let distance =
                Distance { map: &*self.covariances.of(0).whitening(context)?, mean: centre, residual };
            Ok(Plan::new(&Description::distances(vec![distance], centre)))
        };
        self.linear(context)?.map(|linear| linear.from_centre.try_get(make)).transpose()
    }

    /// The discriminants less the squared distance from the weighted mean.
    pub(super) fn linear_decisions(&self, shared: &Covariance, context: &Context) -> Result<Scoring<'_>> {
        let plan = self.compiled.linear_decisions.try_get(|| {
            let (average, deviations) = self.about_average();
            let slopes = shared.solve(&deviations, context)?;
            let bias = |(number, slopes): (usize, &[f64])| {
                dot(slopes, column(&deviations, number)) + 2.0 * dot(slopes, average.residual.as_slice())
                    - 2.0 * self.weights[number].ln()
            };
            let bias: Vec<f64> = columns(&slopes).enumerate().map(bias).collect();
            let map = Map { shape: Shape::Dense, matrix: slopes * -2.0 };
            Ok(Plan::new(&Description::affine(&map, average.rounded.as_slice(), &bias)))
        })?;
        Ok(Scoring::new(plan, &[]))
    }
}
