//! A classifier's answers: labels alone, or with a probability, a distance and rejection.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::linalg::distributions::chi_squared_bound;
use crate::models::classifier::Classifier;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::plan::Plan;
use crate::score::ranking::Decider;
use crate::score::sinks::classify::{Acceptance, ClassIndex, ClassWriter, Classified};
use crate::score::sinks::labels::LabelWriter;
use crate::score::sinks::screener::Screener;
use crate::score::sweep::{sweep, sweep_at_cost};
use crate::score::workspace::Workspace;
use crate::simd::vector::Real;

/// When to reject a row: one value for each answered class, or none.
#[derive(Clone, Debug, Default)]
pub struct RejectionThresholds {
    pub min_p_value: Option<Vec<f64>>,
    pub max_distance: Option<Vec<f64>>,
    pub min_probability: Option<Vec<f64>>,
}

impl Classifier {
    /// Writes each row's label to `out`. `labels` holds one item of bytes for each class.
    pub fn predict(&self, rows: &Rows, labels: &[u8], out: Out<u8>, context: &Context) -> Result<()> {
        self.components.check_rows(rows)?;
        let (label_size, height) = (labels.len() / self.class_count(), rows.height());
        ensure!(
            label_size > 0 && label_size * self.class_count() == labels.len(),
            "there must be one label for each class"
        );
        let (ranking, risks) = (self.components.ranking(context)?, self.risks());
        // Rows that fit one float64 strip gain nothing from float32, and costs need every posterior.
        let is_screened = height > context.simd.strip_rows::<f64>() && risks.is_none();
        let screen = if is_screened { self.components.screen(context)? } else { None };
        sweep(ranking.plan, rows, out.shaped(height, label_size)?, context, |workspace| {
            let screening = screen.map(|screen| Screener::new(screen, context.simd, height));
            LabelWriter::new(labels, label_size, Decider::new(ranking, risks, workspace), screening)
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
        (index, probability, distance): Classified<I, O>,
        context: &Context,
    ) -> Result<()> {
        self.components.check_rows(rows)?;
        ensure!(
            I::try_from(self.class_count() as u32 - 1).is_ok(),
            "the index type is too small for the classes"
        );
        let (height, acceptance) = (rows.height(), self.acceptance(thresholds)?);
        let out = (index.shaped(height, 1)?, probability.shaped(height, 1)?, distance.shaped(height, 1)?);
        let (ranking, risks) = (self.components.ranking(context)?, self.risks());
        let from_centre = self.components.distance_from_centre(context)?;
        let row_cycles = ranking.plan.cycles_per_row() + from_centre.map_or(0.0, Plan::cycles_per_row);
        sweep_at_cost(ranking.plan, row_cycles, rows, out, context, |workspace| {
            let from_centre = from_centre.map(|plan| Workspace::beside(plan, workspace));
            ClassWriter::new(Decider::new(ranking, risks, workspace), acceptance.as_deref(), from_centre)
        })
    }

    /// `None` if no threshold is given.
    fn acceptance(&self, thresholds: &RejectionThresholds) -> Result<Option<Vec<Acceptance>>> {
        let given = [&thresholds.min_p_value, &thresholds.max_distance, &thresholds.min_probability];
        if given.iter().all(|values| values.is_none()) {
            return Ok(None);
        }
        ensure!(
            given.into_iter().flatten().all(|values| values.len() == self.class_count()),
            "give one threshold for each class"
        );
        // Inverting χ² is slow, and the classes mostly have one p-value.
        let (mut last_p_value, mut distance_of_p_value) = (0.0, f64::INFINITY);
        let mut acceptance = Vec::new();
        for class in 0..self.class_count() {
            let [p_value, distance, probability] =
                given.map(|values| values.as_ref().map(|values| values[class]));
            if let Some(p_value) = p_value.filter(|&p_value| p_value != last_p_value) {
                last_p_value = p_value;
                distance_of_p_value =
                    chi_squared_bound(p_value, self.components.overview().features_in_use).sqrt();
            }
            acceptance.push(Acceptance {
                largest_distance: distance_of_p_value.min(distance.unwrap_or(f64::INFINITY)),
                least_probability: probability.unwrap_or(0.0),
            });
        }
        Ok(Some(acceptance))
    }
}
