//! Results that are numbers for every row: posteriors, discriminants, distances and densities.

use std::f64::consts::TAU;
use std::ops::Range;

use crate::data::output::{Out, PerRow, refuse_overflow};
use crate::data::rows::Rows;
use crate::models::classifier::Classifier;
use crate::models::classifier::compiled::Ranking;
use crate::runtime::context::{Context, blocks};
use crate::runtime::error::{Result, ensure};
use crate::runtime::level::SimdLevel;
use crate::score::sink::Posterior;
use crate::score::sweep::sweep;
use crate::score::workspace::Workspace;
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

/// One thread's buffers for float64 scores and their winners.
pub(crate) struct Scorer<'a> {
    pub ranking: Ranking<'a>,
    pub workspace: Workspace<'a>,
    pub posterior: Posterior,
}

impl<'a> Scorer<'a> {
    pub fn new(ranking: Ranking<'a>, simd: SimdLevel, height: usize) -> Self {
        let workspace = Workspace::new(ranking.plan, simd, height);
        Self { ranking, posterior: Posterior::new(workspace.tile_rows()), workspace }
    }

    /// Scores and ranks one tile. Returns whether every row's best score can be trusted.
    pub fn try_rank(&mut self, rows: &Rows, range: Range<usize>, context: &Context) -> Result<bool> {
        let scores = self.workspace.score(rows, range, self.ranking.constants, context)?;
        Ok(self.posterior.rank(scores, self.ranking.limit))
    }

    pub fn is_trusted(&self, row_in_tile: usize) -> bool {
        self.posterior.best[row_in_tile].abs() <= self.ranking.limit
    }

    pub fn rank(&mut self, rows: &Rows, range: Range<usize>, context: &Context) -> Result<()> {
        if self.try_rank(rows, range.clone(), context)? {
            return Ok(());
        }
        Err(rows.unscorable(range.start + (0..range.len()).find(|&i| !self.is_trusted(i)).unwrap_or(0)))
    }

    /// ln p(x) for the ranked tile.
    fn log_densities(&mut self, dimensions: usize, target: &mut [impl Real]) {
        let offset = dimensions as f64 * TAU.ln();
        if self.ranking.plan.lines() > 1 {
            self.posterior.sum::<false>(&mut self.workspace.scores);
            let Posterior { best, total, .. } = &mut self.posterior;
            best[..target.len()].iter_mut().zip(total).for_each(|(best, total)| *best -= 2.0 * total.ln());
        }
        target
            .iter_mut()
            .zip(&self.posterior.best)
            .for_each(|(target, best)| *target = Real::from_f64(-0.5 * (best + offset)));
    }
}

impl Classifier {
    /// Values that `output` has for each row, unless it is one number, as all are for a lone Gaussian.
    pub fn output_width(&self, output: Output) -> Option<usize> {
        Some(self.class_count())
            .filter(|&count| count > 1 && !matches!(output, Output::LogOdds | Output::LogDensity))
    }

    /// Fills `target`, row-major.
    pub fn scores<O: Real>(
        &self,
        output: Output,
        rows: &Rows,
        target: &mut [O],
        context: &Context,
    ) -> Result<()> {
        self.check_rows(rows)?;
        ensure!(output != Output::LogOdds || self.class_count() == 2, "log odds need two classes");
        let ranking = match output {
            Output::Probabilities | Output::LogProbabilities | Output::LogOdds => self.ranking(context)?,
            Output::Distances => Ranking { constants: &[], ..self.discriminants(context)? },
            Output::Decisions if self.family.is_shared() => self.linear_decisions(context)?,
            _ => self.discriminants(context)?,
        };
        let width = self.output_width(output).unwrap_or(1);
        let out = Out::new(target, rows.height(), width)?;
        let has_prior_zero = |class: usize| match output {
            Output::Distances | Output::LogDensity => false,
            Output::LogOdds => self.priors.contains(&0.0),
            _ => self.priors[class] == 0.0,
        };
        let scorer = || Scorer::new(ranking, context.simd, rows.height());
        sweep(ranking.plan, rows, out, context, scorer, |scorer, span, mut out, context| {
            rows.require_complete(context.simd, span.clone())?;
            for range in scorer.workspace.tiles(span) {
                scorer.rank(rows, range.clone(), context)?;
                let target = out.take(range.len()).values;
                self.write(output, scorer, target);
                if output != Output::Probabilities {
                    refuse_overflow(target, range.start, width, has_prior_zero)?;
                }
            }
            Ok(())
        })
    }

    fn write<O: Real>(&self, output: Output, scorer: &mut Scorer, target: &mut [O]) {
        let scores = &mut scorer.workspace.scores;
        match output {
            Output::Probabilities => scorer.posterior.probabilities(scores),
            Output::LogProbabilities => scorer.posterior.log_probabilities::<O>(scores),
            Output::Discriminants => {}
            Output::Decisions => scores.update(|g| -0.5 * g),
            Output::Distances => scores.update(f64::sqrt),
            Output::LogDensity => return scorer.log_densities(self.mixture().features_in_use, target),
            Output::LogOdds => {
                let first = &mut scorer.posterior.best;
                scores.pick(|_| 0, |row, g| first[row] = g);
                return scores.pick(|_| 1, |row, g| target[row] = O::from_f64(0.5 * (first[row] - g)));
            }
        }
        scores.unpack(target);
    }

    /// Σ ln p(x), summed in float64 and in an order that the thread count does not change.
    pub fn log_likelihood(&self, rows: &Rows, context: &Context) -> Result<f64> {
        self.check_rows(rows)?;
        let ranking = self.discriminants(context)?;
        let scratch = || (Scorer::new(ranking, context.simd, rows.height()), Vec::new());
        let (row_cycles, dimensions) = (ranking.plan.cycles_per_row(), self.mixture().features_in_use);
        let spans = blocks(0..rows.height(), if rows.width() < 128 { 16 * 384 } else { 384 });
        let sums = context.map_with(
            row_cycles * rows.height() as f64,
            spans,
            scratch,
            |(scorer, densities), span, context| {
                rows.require_complete(context.simd, span.clone())?;
                densities.resize(span.len(), 0.0);
                for range in scorer.workspace.tiles(span.clone()) {
                    scorer.rank(rows, range.clone(), context)?;
                    scorer
                        .log_densities(dimensions, &mut densities[range.start - span.start..][..range.len()]);
                }
                Ok(nalgebra::DVectorView::<f64>::from(&densities[..]).sum())
            },
        )?;
        Ok(sums.iter().sum())
    }
}
