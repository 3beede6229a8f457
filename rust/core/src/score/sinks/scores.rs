//! Results that are numbers for every row: posteriors, discriminants, distances and densities.

use crate::data::output::{Out, refuse_overflow};
use crate::runtime::error::Result;
use crate::score::decide::scorer::Scorer;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Sink};
use crate::score::tile::Tile;
use crate::simd::vector::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Probabilities,
    LogProbabilities,
    /// g for each class.
    Discriminants,
    /// −g/2 for each class or, under a shared covariance, only the part of that which is linear in x.
    Decisions,
    /// Mahalanobis distances.
    Distances,
    /// One number: (g₀ − g₁)/2, the log odds of the second class against the first.
    LogOdds,
    /// One number: ln p(x).
    LogDensity,
}

impl Output {
    pub fn is_one_number(self) -> bool {
        matches!(self, Self::LogOdds | Self::LogDensity)
    }
}

pub(crate) struct Scores<'a> {
    pub output: Output,
    pub scorer: Scorer<'a>,
    /// The features in use, for a density.
    pub dimensions: usize,
    /// A class of prior 0 has an infinite score by right, which is no overflow.
    pub priors: &'a [f64],
    /// For each row of the tile, as [`Scorer::rank_present`] sets it.
    pub features: Vec<u32>,
}

impl<O: Real> Sink<Out<'_, O>> for Scores<'_> {
    const TAKES_GAPS: bool = true;

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<O>) -> Result<()> {
        self.scorer.rank_present(workspace, tile, self.dimensions, &mut self.features)?;
        if self.output == Output::Distances && self.scorer.scoring.plan.members.is_some() {
            let mut squares = Tile::new(workspace.simd(), workspace.scores.lines(), workspace.tile_rows());
            self.scorer.squared_distances(workspace, &mut squares);
            workspace.scores = squares;
        }
        let values = self.write(&mut workspace.scores, out);
        // A row without any value still has the priors for its posteriors, but it lies nowhere.
        if !tile.rows.uses_gaps() || matches!(self.output, Output::Distances | Output::LogDensity) {
            let rows = values.chunks_mut(values.len() / tile.range.len()).zip(&self.features);
            rows.filter(|(_, features)| **features == 0).for_each(|(row, _)| row.fill(O::from_f64(f64::NAN)));
        }
        let may_be_infinite = |class: usize| match self.output {
            Output::Distances | Output::LogDensity => false,
            Output::LogOdds => self.priors.contains(&0.0),
            _ => self.priors[class] == 0.0,
        };
        match self.output {
            Output::Probabilities => Ok(()),
            _ => refuse_overflow(values, tile.range.start, values.len() / tile.range.len(), may_be_infinite),
        }
    }
}

impl Scores<'_> {
    fn write<'o, O: Real>(&mut self, scores: &mut Tile<f64>, out: Out<'o, O>) -> &'o mut [O] {
        self.scorer.calibrate(scores);
        match self.output {
            Output::Probabilities => self.scorer.posterior.probabilities(scores),
            Output::LogProbabilities => self.scorer.posterior.log_probabilities::<O>(scores),
            Output::Discriminants => {}
            Output::Decisions => scores.update(|g| -0.5 * g),
            Output::Distances => scores.update(f64::sqrt),
            Output::LogDensity => {
                return out.fill(self.scorer.log_densities(scores, self.dimensions).map(O::from_f64));
            }
            Output::LogOdds => {
                let odds = &mut self.scorer.posterior.best;
                scores.pick(|_| 0, |row, first| odds[row] = first);
                scores.pick(|_| 1, |row, second| odds[row] = 0.5 * (odds[row] - second));
                return out.fill(odds.iter().map(|&odds| O::from_f64(odds)));
            }
        }
        scores.unpack(out)
    }
}
