//! Scoring a tile in float64 and finding each row's answer, which most sinks start with.

use crate::data::output::Out;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::plan::Plan;
use crate::score::posterior::Posterior;
use crate::score::risks::{RiskScratch, Risks};
use crate::score::sweep::{Place, Sink};
use crate::score::tile::Tile;
use crate::score::workspace::Workspace;

/// Scores whose differences are those of the discriminants.
#[derive(Clone, Copy)]
pub(crate) struct Ranking<'a> {
    pub plan: &'a Plan,
    /// What each score holds besides a squared distance. An affine plan has them in its biases already.
    pub constants: &'a [f64],
    /// The largest score that can be trusted.
    pub limit: f64,
}

/// One thread's winners and posteriors under a [`Ranking`].
pub(crate) struct Ranker<'a> {
    pub ranking: Ranking<'a>,
    pub posterior: Posterior,
}

impl<'a> Ranker<'a> {
    pub fn new(ranking: Ranking<'a>, workspace: &Workspace) -> Self {
        Self { ranking, posterior: Posterior::new(workspace.tile_rows()) }
    }

    /// Scores and ranks the packed tile. Returns whether every row's best score can be trusted.
    pub fn try_rank(&mut self, workspace: &mut Workspace, context: &Context) -> Result<bool> {
        let scores = workspace.discriminants(self.ranking.constants, context)?;
        Ok(self.posterior.rank(scores, self.ranking.limit))
    }

    pub fn is_trusted(&self, row_in_tile: usize) -> bool {
        self.posterior.best[row_in_tile].abs() <= self.ranking.limit
    }

    /// Scores and ranks the packed tile, or says which row cannot be scored, and why.
    pub fn rank(&mut self, workspace: &mut Workspace, tile: &Place) -> Result<()> {
        if self.try_rank(workspace, tile.context)? {
            return Ok(());
        }
        let row_in_tile = (0..tile.range.len()).find(|&row| !self.is_trusted(row)).unwrap_or(0);
        Err(tile.rows.unscorable(tile.range.start + row_in_tile))
    }

    /// ln p(x) for each row of the ranked tile, in a space of so many `dimensions`.
    pub fn log_densities(&mut self, scores: &mut Tile<f64>, dimensions: usize) -> impl Iterator<Item = f64> {
        if scores.lines() > 1 {
            self.posterior.sum::<false>(scores);
            let Posterior { best, total, .. } = &mut self.posterior;
            best[..scores.rows()].iter_mut().zip(total).for_each(|(best, total)| *best -= 2.0 * total.ln());
        }
        let normaliser = dimensions as f64 * std::f64::consts::TAU.ln();
        self.posterior.best[..scores.rows()].iter().map(move |best| -0.5 * (best + normaliser))
    }
}

/// A ranker that also answers: with the lowest discriminant or, if there are costs, the lowest risk.
pub(crate) struct Decider<'a> {
    pub ranker: Ranker<'a>,
    risks: Option<(&'a Risks, RiskScratch)>,
}

impl<'a> Decider<'a> {
    pub fn new(ranking: Ranking<'a>, risks: Option<&'a Risks>, workspace: &Workspace) -> Self {
        let risks = risks.map(|risks| (risks, risks.scratch(workspace.simd(), workspace.tile_rows())));
        Self { ranker: Ranker::new(ranking, workspace), risks }
    }

    pub fn has_costs(&self) -> bool {
        self.risks.is_some()
    }

    /// The answers for the ranked tile. With costs, its `scores` become the terms of the posteriors.
    pub fn answers(&mut self, scores: &mut Tile<f64>) -> &[u32] {
        let answers = match &mut self.risks {
            Some((risks, scratch)) => {
                self.ranker.posterior.sum::<true>(scores);
                risks.answer(scores, scratch)
            }
            None => &self.ranker.posterior.winner,
        };
        &answers[..scores.rows()]
    }
}

/// A decider is the simplest sink: it writes the number of each row's answer.
impl Sink<Out<'_, u32>> for Decider<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<u32>) -> Result<()> {
        self.ranker.rank(workspace, tile)?;
        out.fill(self.answers(&mut workspace.scores).iter().copied());
        Ok(())
    }
}
