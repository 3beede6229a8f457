//! A classifier's answers: labels alone, or with a probability, a distance and rejection.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::models::classifier::Classifier;
use crate::models::components::gaps::Scored;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::acceptance::RejectionThresholds;
use crate::score::decide::classified::{ClassIndex, Classified, NO_DATA};
use crate::score::decide::scorer::Scoring;
use crate::score::plan::Plan;
use crate::score::route::Need;
use crate::score::sinks::classify::ClassWriter;
use crate::score::sinks::labels::{LabelTable, LabelWriter};
use crate::score::sinks::scores::Output;
use crate::score::sinks::smoothing::{SmoothedCall, Smoothing};
use crate::score::sweep::sweep;
use crate::simd::vector::Real;

impl Classifier {
    /// Writes each row's label to `out`. `labels` holds one item of bytes for each class.
    pub fn predict(&self, rows: &Rows, labels: &[u8], out: Out<u8>, context: &Context) -> Result<()> {
        self.components.check_rows(rows)?;
        let size = labels.len() / self.class_count();
        ensure!(
            size > 0 && size * self.class_count() == labels.len(),
            "there must be one label for each class"
        );
        self.write_labels(rows, LabelTable { items: labels, size, no_data: None }, out, context)
    }

    /// Writes the number of each row's class, or [`NO_DATA`].
    fn write_indices<I: ClassIndex>(&self, rows: &Rows, out: Out<I>, context: &Context) -> Result<()> {
        let count = self.class_count() as u32;
        let indices: Vec<I> = (0..count).flat_map(I::try_from).chain([NO_DATA.into()]).collect();
        let labels =
            LabelTable { items: bytemuck::cast_slice(&indices), size: size_of::<I>(), no_data: Some(count) };
        self.write_labels(rows, labels, out.into_bytes(), context)
    }

    fn write_labels(&self, rows: &Rows, labels: LabelTable, out: Out<u8>, context: &Context) -> Result<()> {
        let out = out.shaped(rows.height(), labels.size)?;
        let (mut scoring, lead) = (self.components.ranking(context)?, self.calibration.lead_for(0.0));
        // Only costs and offsets can overturn the lowest discriminant, and offsets only within that lead.
        if self.costs.is_some() || lead > 0.0 {
            scoring = self.deciding(scoring);
        }
        // Costs need every posterior.
        let need = if self.costs.is_some() { Need::EveryScore } else { Need::Winner { lead } };
        self.components.with_scoring(scoring, need, Scored::Discriminants, rows, context, |scoring| {
            sweep(scoring.plan, scoring.pace(), rows, out, context, |workspace| {
                LabelWriter::new(labels, scoring, lead, rows.height(), workspace)
            })
        })
    }

    /// The number of each row's class.
    pub(crate) fn answers(&self, rows: &Rows, context: &Context) -> Result<Vec<u32>> {
        let numbers: Vec<u32> = (0..self.class_count() as u32).collect();
        let mut answers = vec![0; rows.height()];
        self.predict(
            rows,
            bytemuck::cast_slice(&numbers),
            Out::over(bytemuck::cast_slice_mut(&mut answers)),
            context,
        )?;
        Ok(answers)
    }

    pub fn classify<I: ClassIndex, O: Real>(
        &self,
        rows: &Rows,
        thresholds: &RejectionThresholds,
        smoothing: Option<Smoothing>,
        out: Classified<I, O>,
        context: &Context,
    ) -> Result<()> {
        let components = &self.components;
        components.check_rows(rows)?;
        let (out, features_in_use) =
            (out.shaped(rows.height(), self.class_count())?, components.overview().features_in_use);
        let acceptances = thresholds.acceptances(self.class_count(), features_in_use)?;
        let acceptances = acceptances.as_ref();
        if acceptances.is_none() && smoothing.is_none() && !out.wants_measures() && !out.wants_posteriors() {
            return self.write_indices(rows, out.index, context);
        }
        let (scored, mut need) = (Scored::Discriminants, Need::EveryScore);
        if let Some(smoothing) = smoothing {
            let scoring = self.deciding(components.discriminants(context)?);
            return components.with_scoring(scoring, need, scored, rows, context, |scoring| {
                SmoothedCall { smoothing, scoring, acceptances, features_in_use, rows }.run(out, context)
            });
        }
        let mut scoring = self.deciding(components.ranking(context)?);
        if self.costs.is_none() && !out.wants_posteriors() && components.has_prunable_form() {
            // The margin holds on every route, so that a row gets the same bits whether or not its call is pruned.
            let margin = self.score_margin(thresholds);
            (scoring.score_margin, need) = (Some(margin), Need::BestScores { margin });
        }
        let from_centre = components.distance_from_centre(context)?;
        components.with_scoring(scoring, need, scored, rows, context, |scoring| {
            let mut pace = scoring.pace();
            pace.row_cycles += from_centre.map_or(0.0, Plan::cycles_per_row);
            sweep(scoring.plan, pace, rows, out, context, |workspace| {
                ClassWriter::new(scoring, features_in_use, acceptances, from_centre, workspace)
            })
        })
    }

    /// How far a component can trail a row's best and still change its float32 probability, or its rejection.
    fn score_margin(&self, thresholds: &RejectionThresholds) -> f64 {
        // Where a label or a rejection rests on a sum, what is left out of it must be far below float64's rounding.
        let rests_on_a_sum = thresholds.min_probability.is_some() || self.components.membership.is_some();
        let roundoff = if rests_on_a_sum { f64::ROUNDOFF / 1024.0 } else { f32::ROUNDOFF / 4.0 };
        // A class's score is the sum of its components before it is calibrated.
        let log_odds = (self.components.count() as f64 / roundoff).ln();
        self.calibration.lead_for(log_odds).max(2.0 * log_odds)
    }

    /// Fills `out`, row-major. Posteriors are calibrated.
    pub fn scores<O: Real>(&self, output: Output, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        self.components.calibrated_scores(output, &self.calibration, rows, out, context)
    }

    /// Gives `scoring` the calibration and the costs.
    fn deciding<'a>(&'a self, scoring: Scoring<'a>) -> Scoring<'a> {
        Scoring { calibration: &self.calibration, risks: self.risks(), ..scoring }
    }
}
