//! Describing the components for the rows of one call that have gaps.

use std::collections::BTreeMap;

use crate::data::gaps::has_gap;
use crate::data::rows::Rows;
use crate::estimate::covariance::Covariance;
use crate::estimate::family::{Family, Form};
use crate::linalg::dependents::Dependents;
use crate::linalg::matrix::{Matrix, add_multiple, columns_mut, product, view};
use crate::linalg::means::Means;
use crate::linalg::projection::Columns;
use crate::models::components::Components;
use crate::moments::structure::Structure;
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::random::some_rows;
use crate::score::gaps::rare_patterns::{Inverses, RarePatternModel, SharedMeans, Terms};
use crate::score::gaps::{FrequentPattern, GapSource};
use crate::score::plan::Plan;
use crate::tuning::{
    MOST_SAMPLED_PATTERNS, PATTERN_PLAN_VALUES, RAREST_PLANNED_PATTERN, ROWS_PER_SAMPLED_PATTERN,
    ROWS_WORTH_A_PLAN,
};

/// The terms of zᵀQz may be so large, for an ordinary row, and still leave a score nine digits.
const MOST_CANCELLED: f64 = 3e6;

/// What the scores of a call are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scored {
    Discriminants,
    Distances,
    LinearDecisions,
}

pub(crate) struct Gaps<'a> {
    components: &'a Components,
    rows: &'a Rows<'a>,
    plan: &'a Plan,
    scored: Scored,
    frequent: Cached<Vec<FrequentPattern>>,
    rare: Cached<RarePatternModel<'a>>,
    rare_with_dependents: Cached<RarePatternModel<'a>>,
}

impl Components {
    /// One for each distinct covariance.
    pub(crate) fn whitening_columns(&self, context: &Context) -> Result<&[Columns]> {
        let make = || {
            let (all, width) = (self.covariances.distinct(), self.width());
            let structure = self.covariances.family().structure();
            // Each is copied twice on the way, and a low-rank one is factored first.
            let being_made = context.threads_for(f64::MAX).min(all.len());
            structure.require_memory(width, all.len() + 3 * being_made, 1.0)?;
            let by_inputs = |covariance: &Covariance, context: &Context| {
                Ok(Columns::new(&*covariance.whitening(context)?))
            };
            context.map(4.0 * structure.floats(width, all.len()), all.iter(), by_inputs)
        };
        self.compiled.whitening_columns.try_get(make).map(Vec::as_slice)
    }

    /// One for each distinct covariance, unless they are diagonal, or too ill-conditioned for rows with gaps.
    fn precisions(&self, context: &Context) -> Result<Option<&[Matrix]>> {
        let make = || {
            let (all, width) = (self.covariances.distinct(), self.width());
            if self.covariances.family().is_diagonal() {
                return Ok(None);
            }
            Structure::Full.require_memory(width, all.len(), 1.0)?;
            // Under a shared covariance, rows are measured from the centre and not from their means.
            let offsets = self.covariances.shared().map(|_| self.means.relative_to(&self.overview().centre));
            let max_radius = |j: usize, variance: f64| {
                variance.sqrt() + offsets.as_ref().map_or(0.0, |offsets| offsets.row(j).amax())
            };
            let invert = |covariance: &Covariance, context: &Context| {
                let whitening = covariance.whitening(context)?;
                let precision =
                    product(view(&whitening.matrix), view(&whitening.matrix).transpose(), context)?;
                let terms = covariance
                    .variances()
                    .into_iter()
                    .enumerate()
                    .map(|(j, variance)| max_radius(j, variance) * precision[(j, j)].sqrt());
                Ok((terms.sum::<f64>().powi(2) <= MOST_CANCELLED).then_some(precision))
            };
            Ok(context
                .map((all.len() * width * width) as f64 * width as f64 / 8.0, all.iter(), invert)?
                .into_iter()
                .collect())
        };
        self.compiled.precisions.try_get(make).map(Option::as_deref)
    }

    pub(crate) fn is_in_use(&self) -> Vec<bool> {
        self.covariances.of(0).variances().iter().map(|&variance| variance > 0.0).collect()
    }
}

impl GapSource for Gaps<'_> {
    fn frequent_patterns(&self, context: &Context) -> Result<&[FrequentPattern]> {
        let make = || {
            let patterns = self.find_frequent_patterns(context)?.into_iter();
            patterns.filter_map(|absent| self.compile(absent, context).transpose()).collect()
        };
        self.frequent.try_get(make).map(Vec::as_slice)
    }

    fn rare_patterns(&self, context: &Context) -> Result<&RarePatternModel<'_>> {
        self.rare.try_get(|| self.describe(self.components, context))
    }

    fn dependents(&self) -> Option<(&Dependents, &[f64])> {
        Some((self.components.dependents.as_deref()?, &self.components.overview().spreads))
    }

    fn with_dependents(&self, context: &Context) -> Result<&RarePatternModel<'_>> {
        self.rare_with_dependents
            .try_get(|| self.describe(self.components.with_dependents(context)?, context))
    }
}

impl<'a> Gaps<'a> {
    pub(super) fn new(components: &'a Components, rows: &'a Rows, plan: &'a Plan, scored: Scored) -> Self {
        Self {
            components,
            rows,
            plan,
            scored,
            frequent: Cached::default(),
            rare: Cached::default(),
            rare_with_dependents: Cached::default(),
        }
    }

    fn centred_means(&self, components: &Components) -> Means {
        let (mut means, centre) = (components.means.clone(), self.plan.centre());
        columns_mut(&mut means.rounded).for_each(|mean| add_multiple(mean, -1.0, &centre));
        means
    }

    fn describe(&self, components: &'a Components, context: &Context) -> Result<RarePatternModel<'a>> {
        let (centre, in_use) = (self.plan.centre(), components.overview().features_in_use);
        let inverses = match components.precisions(context)? {
            Some(precisions) => Inverses::Precisions(precisions),
            None => Inverses::Whitenings(components.whitening_columns(context)?),
        };
        let shared_means = |_| {
            let mut means = components.means.relative_to(&centre);
            if self.scored == Scored::LinearDecisions {
                means.extend(components.about_average().0.relative_to(&centre).iter().copied());
            }
            SharedMeans::new(means, &inverses, context)
        };
        Ok(RarePatternModel {
            log_determinants: components
                .covariances
                .distinct()
                .iter()
                .map(Covariance::log_determinant)
                .collect(),
            means: self.centred_means(components),
            shared_means: components.covariances.shared().map(shared_means).transpose()?,
            inverses,
            covariance_of: Box::new(|number, features| {
                components.covariances.of(number).marginal(features).into_matrix()
            }),
            fewest_absent_for_marginal: (0..in_use)
                .find(|&absent| components.prefers_marginal(absent))
                .unwrap_or(in_use),
            in_use: components.is_in_use(),
            features_in_use: in_use,
            terms: self.terms(),
        })
    }

    fn terms(&self) -> Terms {
        let penalties = |weights: &[f64]| weights.iter().map(|weight| -2.0 * weight.ln()).collect();
        match (self.scored, &self.components.membership) {
            (Scored::Discriminants, _) => Terms::Volume(penalties(&self.components.weights)),
            (Scored::LinearDecisions, _) => Terms::Relative(penalties(&self.components.weights)),
            (Scored::Distances, Some(membership)) => Terms::Volume(penalties(&membership.shares)),
            (Scored::Distances, None) => Terms::Nothing,
        }
    }

    /// The patterns that are worth a plan, judged by a sample that does not depend on the threads.
    fn find_frequent_patterns(&self, context: &Context) -> Result<Vec<Vec<usize>>> {
        let (height, width) = (self.rows.height(), self.rows.width());
        let size = (height / ROWS_PER_SAMPLED_PATTERN).min(MOST_SAMPLED_PATTERNS);
        if size == 0 || self.scored == Scored::LinearDecisions {
            return Ok(Vec::new());
        }
        let mut counts = BTreeMap::<Vec<usize>, usize>::new();
        for row in self.rows.take(&some_rows(height, size), context)?.chunks(width).filter(|row| has_gap(row))
        {
            *counts.entry((0..width).filter(|&j| row[j].is_nan()).collect()).or_default() += 1;
        }
        // Making a plan costs about as much as projecting so many rows.
        let fewest_rows = ROWS_WORTH_A_PLAN
            + if self.components.covariances.family().is_diagonal() { 0 } else { 2 * width };
        let is_frequent = |count: usize| {
            count > 1 && count * RAREST_PLANNED_PATTERN >= size && count * height / size >= fewest_rows
        };
        let mut patterns: Vec<_> = counts.into_iter().filter(|(_, count)| is_frequent(*count)).collect();
        patterns.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let for_each_component = if self.components.covariances.family() == Family::separate(Form::Full) {
            width * width.div_ceil(2)
        } else {
            width
        };
        let most = PATTERN_PLAN_VALUES.div_ceil(self.components.count() * for_each_component);
        Ok(patterns.into_iter().take(most).map(|(absent, _)| absent).collect())
    }

    /// `None` if the pattern leaves no feature, or rounding makes a marginal singular.
    fn compile(&self, absent: Vec<usize>, context: &Context) -> Result<Option<FrequentPattern>> {
        let mut present = self.components.covariances.of(0).features_in_use();
        present.retain(|feature| absent.binary_search(feature).is_err());
        if present.is_empty() {
            return Ok(None);
        }
        let Some(marginals) =
            self.components.marginals(&self.centred_means(self.components), &present, context)?
        else {
            return Ok(None);
        };
        let terms = self.terms();
        let constant =
            |number: usize| terms.constant(number, marginals.covariances.of(number).log_determinant());
        let constants = (0..marginals.count()).map(constant).collect();
        // The packed rows are centred already.
        let plan = marginals.distances_about(&vec![0.0; present.len()], context)?;
        Ok(Some(FrequentPattern { absent, present, plan, constants }))
    }
}
