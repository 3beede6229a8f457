//! A classifier's answers: labels alone, or with a probability, a distance and rejection.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::models::classifier::Classifier;
use crate::models::components::gaps::Scored;
use crate::models::components::pruning::Wanted;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::acceptance::RejectionThresholds;
use crate::score::decide::ranking::{Decider, Ranking};
use crate::score::decide::verdicts::{ClassIndex, Classified};
use crate::score::float32::screener::Screener;
use crate::score::plan::Plan;
use crate::score::sinks::classify::ClassWriter;
use crate::score::sinks::labels::LabelWriter;
use crate::score::sinks::scores::Output;
use crate::score::sinks::smoothing::{SmoothedCall, Smoothing};
use crate::score::sweep::{Pace, sweep_at_pace};
use crate::simd::vector::Real;
use crate::tuning::MARGIN_AMONG_MIXTURES;

impl Classifier {
    /// Writes each row's label to `out`. `labels` holds one item of bytes for each class.
    pub fn predict(&self, rows: &Rows, labels: &[u8], out: Out<u8>, context: &Context) -> Result<()> {
        self.components.check_rows(rows)?;
        let (label_size, height) = (labels.len() / self.class_count(), rows.height());
        ensure!(
            label_size > 0 && label_size * self.class_count() == labels.len(),
            "there must be one label for each class"
        );
        let (mut ranking, risks) = (self.components.ranking(context)?, self.risks());
        // Only costs and offsets can overturn the lowest discriminant, and offsets only within this lead.
        let lead = self.calibration.lead_for(0.0);
        if risks.is_some() || lead > 0.0 {
            ranking = self.calibrated(ranking);
        }
        // Rows that fit one float64 strip gain nothing from float32, and costs need every posterior.
        let is_screened = height > context.simd.strip_rows::<f64>() && risks.is_none();
        let screen = if is_screened { self.components.screen(context)? } else { None };
        let margin = lead + if self.components.membership.is_some() { MARGIN_AMONG_MIXTURES } else { 0.0 };
        let pruned = if screen.is_some() {
            self.components.pruned(rows, Wanted::Winner, margin, context)?
        } else {
            None
        };
        // A doubtful row needs float64 only in the classes that are in doubt. A mixture's would be too many.
        let contenders = pruned.filter(|_| self.components.membership.is_none());
        let pace = Pace { has_own_tiles: pruned.is_some(), ..Ranking { pruned, ..ranking }.pace() };
        self.components.with_gaps(ranking, Scored::Discriminants, rows, |ranking| {
            sweep_at_pace(ranking.plan, pace, rows, out.shaped(height, label_size)?, context, |workspace| {
                let screening =
                    screen.map(|screen| Screener::new(screen, lead, pruned, context.simd, height));
                let decider = Decider::new(Ranking { pruned: contenders, ..ranking }, risks, workspace);
                LabelWriter::new(labels, label_size, decider, screening)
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
        let (components, risks) = (&self.components, self.risks());
        components.check_rows(rows)?;
        let (out, features_in_use) =
            (out.shaped(rows.height(), self.class_count())?, components.overview().features_in_use);
        let acceptances = thresholds.acceptances(self.class_count(), features_in_use)?;
        let acceptances = acceptances.as_ref();
        if let Some(smoothing) = smoothing {
            let ranking = self.calibrated(components.discriminants(context)?);
            return components.with_gaps(ranking, Scored::Discriminants, rows, |ranking| {
                SmoothedCall { smoothing, ranking, risks, acceptances, features_in_use, rows }
                    .run(out, context)
            });
        }
        let mut ranking = self.calibrated(components.ranking(context)?);
        if risks.is_none() && !out.wants_posteriors() && components.has_prunable_form() {
            let score_margin = self.score_margin(thresholds);
            (ranking.score_margin, ranking.pruned) =
                (Some(score_margin), components.pruned(rows, Wanted::Contenders, score_margin, context)?);
        }
        let (mut pace, from_centre) = (ranking.pace(), components.distance_from_centre(context)?);
        pace.row_cycles += from_centre.map_or(0.0, Plan::cycles_per_row);
        components.with_gaps(ranking, Scored::Discriminants, rows, |ranking| {
            sweep_at_pace(ranking.plan, pace, rows, out, context, |workspace| {
                let decider = Decider::new(ranking, risks, workspace);
                ClassWriter::new(decider, features_in_use, acceptances, from_centre, workspace)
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

    fn calibrated<'a>(&'a self, ranking: Ranking<'a>) -> Ranking<'a> {
        Ranking { calibration: &self.calibration, ..ranking }
    }
}
