//! A classifier's plans, each built when it is first needed.

use crate::data::rows::Rows;
use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, column, columns, dot};
use crate::models::classifier::Classifier;
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::plan::{Distance, Plan};
use crate::score::screen::Screen;
use crate::score::sink::Risks;

/// Linear scores cancel the squared distance of a mean from the centre. Up to here that costs 1e-10.
const LINEAR_LIMIT: f64 = 1e6;
/// Past this, squared distances under a shared covariance differ by less than their rounding.
const SHARED_DISTANCE_LIMIT: f64 = 1e28;

#[derive(Default)]
pub(crate) struct Compiled {
    mixture: Cached<Mixture>,
    distances: Cached<Plan>,
    linear: Cached<Option<Linear>>,
    linear_decisions: Cached<Plan>,
    screen: Cached<Option<Screen>>,
    risks: Cached<Option<Risks>>,
}

/// What the classes come to together.
pub(crate) struct Mixture {
    centre: Vec<f64>,
    /// ln|Σ| − 2 ln P for each class.
    pub constants: Vec<f64>,
    /// Each column's spread under the mixture; 0 if it is ignored.
    spreads: Vec<f64>,
    pub features_in_use: usize,
    /// Columns in use whose spread float16 cannot resolve.
    too_fine_for_half: Vec<usize>,
}

/// Scores that differ from the discriminants by one term for each row: the squared distance from the centre.
pub(crate) struct Linear {
    map: Map,
    bias: Vec<f64>,
    plan: Plan,
    /// The share of each bias that comes from the prior.
    penalties: Vec<f64>,
    from_centre: Cached<Plan>,
}

/// Scores whose differences are those of the discriminants.
#[derive(Clone, Copy)]
pub(crate) struct Ranking<'a> {
    pub plan: &'a Plan,
    /// What each score holds besides a squared distance.
    pub constants: &'a [f64],
    /// The largest score that can be trusted.
    pub limit: f64,
}

impl Classifier {
    pub(crate) fn mixture(&self) -> &Mixture {
        self.compiled.mixture.get(|| {
            let (deviations, in_use) =
                (self.means.deviations(&self.priors), self.covariance(0).features_in_use());
            let (mut spreads, mut average) = (vec![0.0; self.width()], vec![0.0; self.width()]);
            for (class, prior) in self.priors.iter().enumerate() {
                let variances = self.covariance(class).variances();
                for &j in &in_use {
                    spreads[j] += prior * (variances[j] + deviations[(j, class)].powi(2));
                    average[j] += prior * self.means.rounded[(j, class)];
                }
            }
            spreads.iter_mut().for_each(|spread| *spread = spread.sqrt());
            let is_too_fine = |&j: &usize| spreads[j] < (average[j].abs() / 1024.0).max(2f64.powi(-24));
            let constant =
                |(class, prior): (usize, &f64)| self.covariance(class).log_determinant - 2.0 * prior.ln();
            Mixture {
                centre: self.means.median(),
                constants: self.priors.iter().enumerate().map(constant).collect(),
                features_in_use: in_use.len(),
                too_fine_for_half: in_use.iter().copied().filter(is_too_fine).collect(),
                spreads,
            }
        })
    }

    pub(crate) fn check_rows(&self, rows: &Rows) -> Result<()> {
        rows.require_width(self.width())?;
        let mixture = self.mixture();
        if let Some(&j) =
            mixture.too_fine_for_half.iter().find(|&&j| self.class_count() > 1 && rows.is_float16(j))
        {
            ensure!(
                false,
                "X is float16, which cannot resolve column {j} (spread {:.3e}): pass float32, or fit with \
                 shrinkage and shrinkage_target=\"identity\" so that such columns do not count",
                mixture.spreads[j]
            );
        }
        Ok(())
    }

    fn class_distances(&self) -> Vec<Distance<'_>> {
        let means = columns(&self.means.rounded).zip(columns(&self.means.residual)).enumerate();
        means
            .map(|(class, (mean, residual))| Distance {
                map: &self.covariance(class).whitening,
                mean,
                residual,
            })
            .collect()
    }

    fn whitened_means(&self, context: &Context) -> Result<Matrix> {
        self.covariance(0).whiten(&self.means.relative_to(&self.mixture().centre), context)
    }

    /// The discriminants themselves.
    pub(crate) fn discriminants(&self, context: &Context) -> Result<Ranking<'_>> {
        let Mixture { centre, constants, .. } = self.mixture();
        let plan = self.compiled.distances.try_get(|| {
            if self.family.is_shared() && self.class_count() > 1 {
                Ok(Plan::shared_distances(
                    &self.covariance(0).whitening,
                    centre,
                    columns(&self.whitened_means(context)?),
                ))
            } else {
                Ok(Plan::distances(&self.class_distances(), centre))
            }
        })?;
        Ok(Ranking { plan, constants, limit: f64::MAX })
    }

    pub(crate) fn linear(&self, context: &Context) -> Result<Option<&Linear>> {
        let make = || {
            let means = self.whitened_means(context)?;
            let lengths: Vec<f64> = columns(&means).map(|mean| dot(mean, mean)).collect();
            if lengths.iter().any(|&length| length > LINEAR_LIMIT) {
                return Ok(None);
            }
            // Relative to the largest prior, so that equal priors add exactly nothing and ties stay ties.
            let largest = self.priors.iter().copied().fold(0.0, f64::max);
            let penalties: Vec<f64> = self.priors.iter().map(|prior| -2.0 * (prior / largest).ln()).collect();
            let bias: Vec<f64> =
                lengths.iter().zip(&penalties).map(|(length, penalty)| length + penalty).collect();
            let map = Map {
                shape: Shape::Dense,
                matrix: self.covariance(0).weights_in_units(&means, context)? * -2.0,
            };
            let plan = Plan::affine(&map, &self.mixture().centre, &bias);
            Ok(Some(Linear { map, bias, plan, penalties, from_centre: Cached::default() }))
        };
        if self.family.is_shared() {
            self.compiled.linear.try_get(make).map(Option::as_ref)
        } else {
            Ok(None)
        }
    }

    /// The discriminants less the squared distance from the prior-weighted mean.
    pub(crate) fn linear_decisions(&self, context: &Context) -> Result<Ranking<'_>> {
        let plan = self.compiled.linear_decisions.try_get(|| {
            let (average, deviations) = self.about_average();
            let weights = self.covariance(0).solve(&deviations, context)?;
            let bias = |(class, weights): (usize, &[f64])| {
                dot(weights, column(&deviations, class)) + 2.0 * dot(weights, average.residual.as_slice())
                    - 2.0 * self.priors[class].ln()
            };
            let bias: Vec<f64> = columns(&weights).enumerate().map(bias).collect();
            let map = Map { shape: Shape::Dense, matrix: weights * -2.0 };
            Ok(Plan::affine(&map, average.rounded.as_slice(), &bias))
        })?;
        Ok(Ranking { plan, constants: &[], limit: f64::MAX })
    }

    /// The term that linear scores lack.
    pub(crate) fn distance_from_centre<'a>(&self, linear: &'a Linear) -> &'a Plan {
        linear.from_centre.get(|| {
            let (centre, residual) = (&self.mixture().centre, &vec![0.0; self.width()]);
            Plan::distances(
                &[Distance { map: &self.covariance(0).whitening, mean: centre, residual }],
                centre,
            )
        })
    }

    /// The cheapest scores that give labels and posteriors.
    pub(crate) fn ranking(&self, context: &Context) -> Result<Ranking<'_>> {
        Ok(match self.linear(context)? {
            Some(linear) => Ranking { plan: &linear.plan, constants: &linear.penalties, limit: f64::MAX },
            None if self.family.is_shared() => {
                Ranking { limit: SHARED_DISTANCE_LIMIT, ..self.discriminants(context)? }
            }
            None => self.discriminants(context)?,
        })
    }

    /// `None` where winners take float64: with costs, and for models that float32 cannot hold.
    pub(crate) fn screen(&self, context: &Context) -> Result<Option<&Screen>> {
        let Mixture { centre, constants, spreads, .. } = self.mixture();
        let make = || {
            Ok(match self.linear(context)? {
                _ if self.costs.is_some() => None,
                Some(linear) => Screen::linear(&linear.map, &linear.bias, centre, spreads),
                None if self.family.is_shared() => None,
                None => Screen::quadratic(&self.class_distances(), constants, centre, spreads),
            })
        };
        self.compiled.screen.try_get(make).map(Option::as_ref)
    }

    pub(crate) fn risks(&self) -> Option<&Risks> {
        let make = |costs: &Matrix| {
            let barred: Vec<f64> =
                self.priors.iter().map(|&prior| if prior > 0.0 { 0.0 } else { f64::INFINITY }).collect();
            Risks::new(&Map { shape: Shape::Dense, matrix: costs.clone() }, &barred)
        };
        self.compiled.risks.get(|| self.costs.as_ref().map(make)).as_ref()
    }

    pub(crate) fn mean(&self, class: usize) -> &[f64] {
        column(&self.means.rounded, class)
    }
}
