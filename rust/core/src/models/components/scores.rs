//! The numbers that components give for each row, and the likelihood of all rows.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::models::components::Components;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::ranking::{Ranker, Ranking};
use crate::score::sinks::log_likelihood::sum_log_densities;
use crate::score::sinks::scores::{Output, Scores};
use crate::score::sweep::sweep;
use crate::simd::vector::Real;

impl Components {
    /// Values that `output` has for each row. `None` for one number, as all are for a lone Gaussian.
    pub fn output_width(&self, output: Output) -> Option<usize> {
        Some(self.count()).filter(|&count| count > 1 && !output.is_one_number())
    }

    /// Fills `out`, row-major.
    pub fn scores<O: Real>(&self, output: Output, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        self.check_rows(rows)?;
        ensure!(output != Output::LogOdds || self.count() == 2, "log odds need two classes");
        let ranking = match (output, self.covariances.shared()) {
            (Output::Probabilities | Output::LogProbabilities | Output::LogOdds, _) => {
                self.ranking(context)?
            }
            (Output::Distances, _) => Ranking { constants: &[], ..self.discriminants(context)? },
            (Output::Decisions, Some(shared)) => self.linear_decisions(shared, context)?,
            _ => self.discriminants(context)?,
        };
        let out = out.shaped(rows.height(), self.output_width(output).unwrap_or(1))?;
        let dimensions = self.overview().features_in_use;
        sweep(ranking.plan, rows, out, context, |workspace| Scores {
            output,
            ranker: Ranker::new(ranking, workspace),
            dimensions,
            priors: &self.weights,
        })
    }

    /// Σ ln p(x), summed in float64.
    pub fn log_likelihood(&self, rows: &Rows, context: &Context) -> Result<f64> {
        self.check_rows(rows)?;
        sum_log_densities(self.discriminants(context)?, self.overview().features_in_use, rows, context)
    }
}
