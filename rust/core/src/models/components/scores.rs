//! The numbers that components give for each row, and the likelihood of all rows.

use crate::data::output::Out;
use crate::data::rows::{Missing, Rows};
use crate::linalg::matrix::Matrix;
use crate::models::components::Components;
use crate::models::components::gaps::{Gaps, Scored};
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::decide::calibration::Calibration;
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::gaps::GapSource;
use crate::score::route::{Need, Route};
use crate::score::sinks::log_likelihood::sum_log_densities;
use crate::score::sinks::scores::{Output, Scores};
use crate::score::sweep::sweep;
use crate::simd::vector::Real;

impl Components {
    /// Calls `work` with `scoring`, completed for these `rows`: with the route for the `need`, and with their gaps
    /// if those are to be used.
    pub(crate) fn with_scoring<R>(
        &self,
        scoring: Scoring,
        need: Need,
        scored: Scored,
        rows: &Rows,
        context: &Context,
        work: impl FnOnce(Scoring) -> Result<R>,
    ) -> Result<R> {
        let (route, gaps) =
            (Route::choose(self, need, rows, context)?, Gaps::new(self, rows, scoring.plan, scored));
        work(Scoring { route, gaps: rows.uses_gaps().then_some(&gaps as &dyn GapSource), ..scoring })
    }

    /// Values that `output` has for each row. `None` for one number.
    pub fn output_width(&self, output: Output) -> Option<usize> {
        (!output.is_one_number()).then(|| self.class_count())
    }

    /// Fills `out`, row-major.
    pub fn scores<O: Real>(&self, output: Output, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        self.calibrated_scores(output, &Calibration::NONE, rows, out, context)
    }

    /// [`Self::scores`], with posteriors of this `calibration`.
    pub fn calibrated_scores<O: Real>(
        &self,
        output: Output,
        calibration: &Calibration,
        rows: &Rows,
        out: Out<O>,
        context: &Context,
    ) -> Result<()> {
        self.check_rows(rows)?;
        ensure!(output != Output::LogOdds || self.class_count() == 2, "log odds need two classes");
        let within_classes =
            if output == Output::Distances { self.constants_within_classes() } else { Vec::new() };
        let (scoring, scored) = match (output, self.covariances.shared()) {
            (Output::Probabilities | Output::LogProbabilities, _) => {
                (Scoring { calibration, ..self.ranking(context)? }, Scored::Discriminants)
            }
            (Output::LogOdds, _) => (self.ranking(context)?, Scored::Discriminants),
            (Output::Distances, _) => {
                (Scoring { constants: &within_classes, ..self.discriminants(context)? }, Scored::Distances)
            }
            (Output::Decisions, Some(shared)) => {
                (self.linear_decisions(shared, context)?, Scored::LinearDecisions)
            }
            _ => (self.discriminants(context)?, Scored::Discriminants),
        };
        let out = out.shaped(rows.height(), self.output_width(output).unwrap_or(1))?;
        let dimensions = self.overview().features_in_use;
        self.with_scoring(scoring, Need::EveryScore, scored, rows, context, |scoring| {
            sweep(scoring.plan, scoring.pace(), rows, out, context, |workspace| Scores {
                output,
                scorer: Scorer::new(scoring, workspace),
                dimensions,
                priors: self.priors(),
                features: Vec::new(),
            })
        })
    }

    /// Σ ln p(x), summed in float64.
    pub fn log_likelihood(&self, rows: &Rows, context: &Context) -> Result<f64> {
        self.check_rows(rows)?;
        let scoring = self.discriminants(context)?;
        self.with_scoring(scoring, Need::EveryScore, Scored::Discriminants, rows, context, |scoring| {
            sum_log_densities(scoring, self.overview().features_in_use, rows, context)
        })
    }

    /// Each row's squared distance from each class, in a column. A NaN in `rows` is a gap, and adds nothing.
    pub(crate) fn squared_distances(&self, rows: &[f64], context: &Context) -> Result<Matrix> {
        let mut distances = Matrix::zeros(self.count(), rows.len() / self.width());
        self.scores(
            Output::Distances,
            &Rows::from_slice(rows, self.width())?.with_missing(Missing::Use),
            Out::over(distances.as_mut_slice()),
            context,
        )?;
        Ok(distances.map(|distance| if distance.is_nan() { 0.0 } else { distance * distance }))
    }
}
