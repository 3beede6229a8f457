//! Describing the components for the rows of one call that have gaps.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::data::gaps::has_gap;
use crate::data::rows::Rows;
use crate::estimate::covariance::{Covariance, Covariances};
use crate::estimate::family::Family;
use crate::linalg::cholesky::Tolerance;
use crate::linalg::map::Map;
use crate::linalg::matrix::{add_multiple, columns_mut};
use crate::models::components::Components;
use crate::runtime::cached::Cached;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::random::some_rows;
use crate::score::gaps::{FrequentPattern, GapModel, GapSource, Terms};
use crate::score::plan::Plan;
use crate::score::ranking::Ranking;
use crate::tuning::{
    MOST_SAMPLED_PATTERNS, PATTERN_PLAN_VALUES, RAREST_PLANNED_PATTERN, ROWS_PER_SAMPLED_PATTERN,
    ROWS_WORTH_A_PLAN,
};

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
    model: Cached<GapModel<'a>>,
}

impl Components {
    /// Calls `work` with `ranking`, which also takes the gaps of `rows` if those are to be used.
    pub(crate) fn with_gaps<R>(
        &self,
        ranking: Ranking,
        scored: Scored,
        rows: &Rows,
        work: impl FnOnce(Ranking) -> R,
    ) -> R {
        let gaps = Gaps { components: self, rows, plan: ranking.plan, scored, model: Cached::default() };
        work(Ranking { gaps: rows.uses_gaps().then_some(&gaps as &dyn GapSource), ..ranking })
    }

    /// The whitenings of low-rank covariances, which take long to make.
    fn made_whitenings(&self, context: &Context) -> Result<&Vec<Map>> {
        self.compiled
            .whitenings
            .try_get(|| Ok(self.covariances.whitenings(context)?.into_iter().map(Cow::into_owned).collect()))
    }

    pub(crate) fn is_in_use(&self) -> Vec<bool> {
        self.covariances.of(0).variances().iter().map(|&variance| variance > 0.0).collect()
    }
}

impl GapSource for Gaps<'_> {
    fn model(&self, context: &Context) -> Result<&GapModel<'_>> {
        self.model.try_get(|| self.describe(context))
    }
}

impl<'a> Gaps<'a> {
    fn describe(&self, context: &Context) -> Result<GapModel<'a>> {
        let Components { covariances, means, .. } = self.components;
        let centre = self.plan.centre();
        let mut centred = means.clone();
        columns_mut(&mut centred.rounded).for_each(|mean| add_multiple(mean, -1.0, &centre));
        let mut points = means.relative_to(&centre);
        if self.scored == Scored::LinearDecisions {
            points.extend(self.components.about_average().0.relative_to(&centre).iter().copied());
        }
        let whitenings = match covariances.low_rank() {
            Some(_) => self.components.made_whitenings(context)?.iter().map(Cow::Borrowed).collect(),
            None => covariances.whitenings(context)?,
        };
        let mut model = GapModel {
            whitenings: whitenings
                .into_iter()
                .zip(covariances.distinct().iter().map(Covariance::log_determinant))
                .collect(),
            means: centred,
            in_use: self.components.is_in_use(),
            whitened_means: covariances.shared().map(|shared| shared.whiten(&points, context)).transpose()?,
            terms: self.terms(),
            frequent: Vec::new(),
        };
        for absent in self.frequent_patterns(context)? {
            model.frequent.extend(self.compile(absent, &model, context)?);
        }
        Ok(model)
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
    fn frequent_patterns(&self, context: &Context) -> Result<Vec<Vec<usize>>> {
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
        let for_each_component = if self.components.covariances.family() == Family::Quadratic {
            width * width.div_ceil(2)
        } else {
            width
        };
        let most = PATTERN_PLAN_VALUES.div_ceil(self.components.count() * for_each_component);
        Ok(patterns.into_iter().take(most).map(|(absent, _)| absent).collect())
    }

    /// `None` if the pattern leaves no feature, or rounding makes a marginal singular.
    fn compile(
        &self,
        absent: Vec<usize>,
        model: &GapModel,
        context: &Context,
    ) -> Result<Option<FrequentPattern>> {
        let marginal = |covariance: &Covariance| {
            let mut raw = covariance.to_raw();
            absent.iter().for_each(|&feature| raw.ignore(feature));
            raw.factor(Tolerance::STORED, context)
        };
        let covariances: Option<Vec<Covariance>> =
            self.components.covariances.distinct().iter().map(marginal).collect::<Result<_>>()?;
        let Some(covariances) = covariances else { return Ok(None) };
        let features_present = covariances[0].features_in_use().len();
        if features_present == 0 {
            return Ok(None);
        }
        let covariances = Covariances::new(covariances, model.whitened_means.is_some());
        let marginals = Components::new(model.means.clone(), covariances, self.components.weights.clone());
        let constant =
            |number: usize| model.terms.constant(number, marginals.covariances.of(number).log_determinant());
        let constants = (0..marginals.count()).map(constant).collect();
        // The packed rows are centred already.
        let plan = marginals.distances_about(&vec![0.0; marginals.width()], context)?;
        Ok(Some(FrequentPattern { absent, features_present, plan, constants }))
    }
}
