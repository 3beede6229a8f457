//! The numbers that components give for each row, and the likelihood of all rows.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::linalg::matrix::Matrix;
use crate::models::components::Components;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::score::ranking::{Ranker, Ranking};
use crate::score::sinks::log_likelihood::sum_log_densities;
use crate::score::sinks::scores::{Output, Scores};
use crate::score::sweep::sweep;
use crate::simd::vector::Real;

impl Components {
    /// Values that `output` has for each row. `None` for one number.
    pub fn output_width(&self, output: Output) -> Option<usize> {
        (!output.is_one_number()).then(|| self.class_count())
    }

    /// Fills `out`, row-major.
    pub fn scores<O: Real>(&self, output: Output, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        self.check_rows(rows)?;
        ensure!(output != Output::LogOdds || self.class_count() == 2, "log odds need two classes");
        let within_classes =
            if output == Output::Distances { self.constants_within_classes() } else { Vec::new() };
        let ranking = match (output, self.covariances.shared()) {
            (Output::Probabilities | Output::LogProbabilities | Output::LogOdds, _) => {
                self.ranking(context)?
            }
            (Output::Distances, _) => Ranking { constants: &within_classes, ..self.discriminants(context)? },
            (Output::Decisions, Some(shared)) => self.linear_decisions(shared, context)?,
            _ => self.discriminants(context)?,
        };
        let out = out.shaped(rows.height(), self.output_width(output).unwrap_or(1))?;
        let dimensions = self.overview().features_in_use;
        sweep(ranking.plan, rows, out, context, |workspace| Scores {
            output,
            ranker: Ranker::new(ranking, workspace),
            dimensions,
            priors: self.priors(),
        })
    }

    /// Σ ln p(x), summed in float64.
    pub fn log_likelihood(&self, rows: &Rows, context: &Context) -> Result<f64> {
        self.check_rows(rows)?;
        sum_log_densities(self.discriminants(context)?, self.overview().features_in_use, rows, context)
    }

    /// Each row's squared distance from each class, in a column.
    pub(crate) fn squared_distances(&self, rows: &[f64], context: &Context) -> Result<Matrix> {
        let mut distances = Matrix::zeros(self.count(), rows.len() / self.width());
        self.scores(
            Output::Distances,
            &Rows::from_slice(rows, self.width())?,
            Out::over(distances.as_mut_slice()),
            context,
        )?;
        Ok(distances.map(|distance| distance * distance))
    }
}
