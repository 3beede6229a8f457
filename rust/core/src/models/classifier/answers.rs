//! A classifier's answers: labels alone, or with a probability, a distance and rejection.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::models::classifier::Classifier;
use crate::models::components::gaps::Scored;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::acceptance::RejectionThresholds;
use crate::score::plan::Plan;
use crate::score::ranking::{Decider, Ranking};
use crate::score::sinks::classify::ClassWriter;
use crate::score::sinks::labels::LabelWriter;
use crate::score::sinks::screener::Screener;
use crate::score::smoothing::{SmoothedCall, Smoothing};
use crate::score::sweep::{sweep, sweep_at_cost};
use crate::score::verdicts::{ClassIndex, Classified};
use crate::simd::vector::Real;

impl Classifier {
    /// Writes each row's label to `out`. `labels` holds one item of bytes for each class.
    pub fn predict(&self, rows: &Rows, labels: &[u8], out: Out<u8>, context: &Context) -> Result<()> {
        self.components.check_rows(rows)?;
        let (label_size, height) = (labels.len() / self.class_count(), rows.height());
        ensure!(
            label_size > 0 && label_size * self.class_count() == labels.len(),
            "there must be one label for each class"
        );
        let (ranking, risks) = (self.tempered(self.components.ranking(context)?), self.risks());
        // Rows that fit one float64 strip gain nothing from float32, and costs need every posterior.
        let is_screened = height > context.simd.strip_rows::<f64>() && risks.is_none();
        let screen = if is_screened { self.components.screen(context)? } else { None };
        self.components.with_gaps(ranking, Scored::Discriminants, rows, |ranking| {
            sweep(ranking.plan, rows, out.shaped(height, label_size)?, context, |workspace| {
                let screening = screen.map(|screen| Screener::new(screen, context.simd, height));
                LabelWriter::new(labels, label_size, Decider::new(ranking, risks, workspace), screening)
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
            let ranking = self.tempered(components.discriminants(context)?);
            return components.with_gaps(ranking, Scored::Discriminants, rows, |ranking| {
                SmoothedCall { smoothing, ranking, risks, acceptances, features_in_use, rows }
                    .run(out, context)
            });
        }
        let (ranking, from_centre) =
            (self.tempered(components.ranking(context)?), components.distance_from_centre(context)?);
        let row_cycles = ranking.plan.cycles_per_row() + from_centre.map_or(0.0, Plan::cycles_per_row);
        components.with_gaps(ranking, Scored::Discriminants, rows, |ranking| {
            sweep_at_cost(ranking.plan, row_cycles, rows, out, context, |workspace| {
                let decider = Decider::new(ranking, risks, workspace);
                ClassWriter::new(decider, features_in_use, acceptances, from_centre, workspace)
            })
        })
    }

    fn tempered<'a>(&self, ranking: Ranking<'a>) -> Ranking<'a> {
        Ranking { temperature: self.temperature, ..ranking }
    }
}
