//! Judging a model by the Brier score of held-out rows: the squared distance of their posteriors from the truth.
//!
//! It moves with every row, so it is far steadier than a count of errors. Unlike the log loss it is bounded, so one
//! wild row cannot decide. Each model is judged at its best temperature, which calibration would give it anyway.
//! Costs play no part in it: the best posteriors also give the cheapest answers.

use foldhash::HashMap;

use crate::data::labels::NO_CLASS;
use crate::fit::calibrating::HeldOutScores;
use crate::fit::climb::climb;
use crate::linalg::matrix::{column, dot};
use crate::models::classifier::decision::Decision;
use crate::runtime::error::Result;

/// The temperatures that are tried rise from the least by a factor of √2.
const LEAST_TEMPERATURE: f64 = 0.5;
const TEMPERATURE_COUNT: usize = 30;
/// In standard errors. The best of many trials owes some of its lead to luck.
const CLEAR_LEAD: f64 = 2.0;
/// A class that trails by these log odds changes no score.
const NEGLIGIBLE_LOG_ODDS: f64 = 16.0;

pub(crate) struct BrierScore {
    pub scores: HeldOutScores,
    pub temperature: f64,
    pub mean: f64,
    /// The weighted mean cost of the answers. Without costs, a mistake costs 1.
    pub error: f64,
    /// Each row's score, the cost of its answer, and its share of the weight.
    row_scores: Vec<f64>,
    row_costs: Vec<f64>,
    shares: Vec<f64>,
}

impl BrierScore {
    /// The best temperature is looked for `near` another.
    pub fn new(scores: HeldOutScores, decision: &Decision, near: f64) -> Result<Self> {
        let weight = scores.weight();
        let shares = Vec::from_iter(scores.rows().map(|(row, _)| row.weight / weight));
        let start = ((2.0 * (near / LEAST_TEMPERATURE).log2()).round() as usize).min(TEMPERATURE_COUNT - 1);
        let mut terms = vec![0.0; scores.class_count()];
        let (mean, (temperature, row_scores)) = climb([TEMPERATURE_COUNT], [start], |[step]| {
            let temperature = LEAST_TEMPERATURE * (step as f64 / 2.0).exp2();
            let row_scores = Vec::from_iter(scores.rows().map(|(row, trails)| {
                set_terms(&mut terms, trails, temperature);
                let total: f64 = terms.iter().sum();
                (1.0 + (dot(&terms, &terms) / total - 2.0 * terms[row.class]) / total).max(0.0)
            }));
            Ok((dot(&row_scores, &shares), (temperature, row_scores)))
        })?;
        let row_costs = Vec::from_iter(scores.rows().map(|(row, trails)| match &decision.costs {
            None => f64::from(trails.iter().position(|&trail| trail == 0.0) != Some(row.class)),
            Some(costs) => {
                set_terms(&mut terms, trails, temperature);
                // A class of prior 0 is never answered.
                let answers = (0..terms.len()).filter(|&answer| trails[answer].is_finite());
                let risks = answers.map(|answer| (dot(column(costs, answer), &terms), answer));
                risks.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, answer)| costs[(row.class, answer)])
            }
        }));
        Ok(Self { scores, temperature, mean, error: dot(&row_costs, &shares), row_scores, row_costs, shares })
    }

    /// By how many standard errors of their difference this trails `other`, which is a score of the same rows.
    pub fn lag(&self, other: &Self) -> f64 {
        self.standardised_difference(&self.row_scores, &other.row_scores)
    }

    /// Whether `other` is better by more than a few groups can make it by chance.
    ///
    /// Where whole groups are missed, a vaguer model has the better score though its answers are no better. So it must
    /// lead in its errors too.
    pub fn clearly_trails(&self, other: &Self) -> bool {
        self.lag(other).min(self.standardised_difference(&self.row_costs, &other.row_costs)) > CLEAR_LEAD
    }

    /// The rows of a group err together, so each group counts as one observation.
    fn standardised_difference(&self, ours: &[f64], theirs: &[f64]) -> f64 {
        let (difference, mut squares) = (dot(ours, &self.shares) - dot(theirs, &self.shares), 0.0);
        let (mut numbers, mut by_group) = (HashMap::default(), Vec::new());
        for (position, (row, _)) in self.scores.rows().enumerate() {
            let deviation = self.shares[position] * (ours[position] - theirs[position] - difference);
            if row.group == NO_CLASS {
                squares += deviation * deviation;
            } else {
                // Groups are numbered as they come, so that their names do not change the rounding of the sum.
                let number = *numbers.entry(row.group).or_insert(by_group.len());
                by_group.resize(numbers.len(), 0.0);
                by_group[number] += deviation;
            }
        }
        difference / (squares + dot(&by_group, &by_group)).sqrt().max(f64::MIN_POSITIVE)
    }
}

/// Sets `terms` in proportion to the posteriors.
#[inline]
fn set_terms(terms: &mut [f64], trails: &[f64], temperature: f64) {
    let rate = temperature.recip();
    for (term, &trail) in terms.iter_mut().zip(trails) {
        *term = match rate * trail {
            0.0 => 1.0,
            log_odds if log_odds < NEGLIGIBLE_LOG_ODDS => (-log_odds).exp(),
            _ => 0.0,
        };
    }
}
