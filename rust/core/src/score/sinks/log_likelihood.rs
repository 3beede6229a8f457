//! The sum of ln p(x) over the rows.

use crate::data::rows::Rows;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::decide::scorer::{Scorer, Scoring};
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Reducer, Sink, sweep_and_reduce};
use crate::tuning::{SPAN_GRAIN, VALUES_IN_A_SUMMED_PART};

struct LogLikelihood<'a> {
    scorer: Scorer<'a>,
    dimensions: usize,
    densities: Vec<f64>,
}

impl Sink<()> for LogLikelihood<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, (): ()) -> Result<()> {
        self.scorer.rank(workspace, tile)?;
        self.densities.extend(self.scorer.log_densities(&mut workspace.scores, self.dimensions));
        Ok(())
    }
}

impl Reducer for LogLikelihood<'_> {
    type Total = f64;

    fn take_total(&mut self, _: &Context) -> Result<f64> {
        let total = nalgebra::DVectorView::<f64>::from(&self.densities[..]).sum();
        self.densities.clear();
        Ok(total)
    }

    fn add(total: &mut f64, later: f64, _: &Context) -> Result<()> {
        *total += later;
        Ok(())
    }
}

/// `scoring` must give the discriminants themselves, in a space of so many `dimensions`.
pub(crate) fn sum_log_densities(
    scoring: Scoring,
    dimensions: usize,
    rows: &Rows,
    context: &Context,
) -> Result<f64> {
    let new_sink = |workspace: &Workspace| LogLikelihood {
        scorer: Scorer::new(scoring, workspace),
        dimensions,
        densities: Vec::new(),
    };
    let part_rows = (VALUES_IN_A_SUMMED_PART / rows.width()).max(1).next_multiple_of(SPAN_GRAIN);
    Ok(sweep_and_reduce(scoring.plan, scoring.pace(), rows, part_rows, context, new_sink)?.unwrap_or(0.0))
}
