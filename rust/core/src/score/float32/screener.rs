//! The float32 sink: each row's winner, or the word that only float64 can tell.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::output::Out;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::float32::contenders::Pruned;
use crate::score::float32::pruning::Pruner;
use crate::score::float32::screen::Screen;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Sink};
use crate::score::tile::Tile;
use crate::score::tile::lowest::{lowest, small_integer};
use crate::simd::dispatch::vectorize;
use crate::simd::exp::{ROUGH_EXP_ERROR, rough_exp};
use crate::simd::vector::{VECTORS, Vector, lanes, load, splat};

/// The answer for a row that needs float64.
const DOUBTFUL: u32 = (1 << 22) - 1;
/// A component that trails the best by more is counted as if it trailed by this.
const FARTHEST_COUNTED: f32 = 60.0;
/// Covers the rounding of a lead.
const LEAD_EXCESS: f32 = 1.0001;

pub(crate) struct Screener<'a> {
    judge: Judge<'a>,
    pruner: Option<Pruner<'a>>,
    lengths: Vec<f32>,
    /// The rows that need float64, as the call counts them. Their answers mean nothing.
    pub doubtful: Vec<usize>,
}

impl<'a> Screener<'a> {
    /// A screener, and the workspace that it takes its tiles from. A winner is sure only with this `lead`.
    pub fn new(
        screen: &'a Screen,
        lead: f64,
        pruned: Option<Pruned<'a>>,
        simd: SimdLevel,
        height: usize,
    ) -> (Self, Workspace<'a, f32>) {
        let workspace = match pruned {
            Some(pruned) => Workspace::with_tile_rows(&screen.plan, simd, pruned.pruning.tile_rows()),
            None => Workspace::new(&screen.plan, simd, height),
        };
        let rows = workspace.tile_rows();
        let screener = Self {
            judge: Judge {
                screen: pruned.map_or(screen, |pruned| &pruned.pruning.screen),
                lead: lead as f32 * LEAD_EXCESS,
                answers: vec![0; rows],
            },
            pruner: pruned.map(|pruned| Pruner::new(pruned.pruning, pruned.margin, simd, rows)),
            lengths: vec![0.0; rows],
            doubtful: Vec::new(),
        };
        (screener, workspace)
    }
}

impl Sink<Out<'_, u32>, f32> for Screener<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace<f32>, tile: &Place, out: Out<u32>) -> Result<()> {
        let has_doubts = if let Some(pruner) = &mut self.pruner {
            pruner.score(&workspace.inputs, tile.context)?;
            self.judge.judge(&pruner.scores, &pruner.lengths, Some(&pruner.cut_offs))
        } else {
            workspace.inputs.write_squared_lengths(&mut self.lengths);
            self.judge.judge(
                workspace.score(&self.judge.screen.constants, tile.context)?,
                &self.lengths,
                None,
            )
        };
        let answers = out.fill(self.judge.answers.iter().copied());
        if has_doubts {
            let rows = tile.range.clone().zip(&*answers);
            self.doubtful.extend(rows.filter(|(_, answer)| **answer == DOUBTFUL).map(|(row, _)| row));
        }
        Ok(())
    }
}

struct Judge<'a> {
    screen: &'a Screen,
    lead: f32,
    answers: Vec<u32>,
}

impl Judge<'_> {
    /// Fills `answers`. Returns whether any of them, or a stale lane, is [`DOUBTFUL`].
    ///
    /// A score above its row's cut-off may be unfinished. It is then a lower bound, and counts only against the winner.
    fn judge(&mut self, scores: &Tile<f32>, lengths: &[f32], cut_offs: Option<&[f32]>) -> bool {
        match &self.screen.plan.members {
            Some(members) => {
                vectorize!(scores.simd(), simd => self.judge_mixtures(simd, scores, lengths, cut_offs, members))
            }
            None => vectorize!(scores.simd(), simd => self.judge_scores(simd, scores, lengths)),
        }
    }

    #[inline(always)]
    fn judge_scores<S: Simd>(&mut self, simd: S, scores: &Tile<f32>, lengths: &[f32]) -> bool {
        let (lanes, mut has_doubts) = (lanes::<S, f32>(simd), false);
        for strip in 0..scores.strip_count() {
            let mut second = [splat(simd, f32::INFINITY); VECTORS];
            let lowest = lowest::<S, f32>(
                simd,
                scores.strip(strip),
                #[inline(always)]
                |v, score, best| second[v] = second[v].min(score.max(best)),
            );
            for (v, &second) in second.iter().enumerate() {
                let first_row = (strip * VECTORS + v) * lanes;
                let is_sure = self.screen.is_sure::<S>(
                    [lowest.score[v], second],
                    self.lead,
                    load::<S, f32>(simd, lengths, first_row),
                );
                has_doubts |= self.answer(simd, first_row, lowest.line[v], is_sure);
            }
        }
        has_doubts
    }

    /// A class wins for certain if the least that its density can be is above the most that any other's can be.
    #[inline(always)]
    fn judge_mixtures<S: Simd>(
        &mut self,
        simd: S,
        scores: &Tile<f32>,
        lengths: &[f32],
        cut_offs: Option<&[f32]>,
        members: &[Range<usize>],
    ) -> bool {
        let (lanes, zero, mut has_doubts) = (lanes::<S, f32>(simd), splat(simd, 0.0f32), false);
        let odds = (self.lead / 2.0).exp();
        for strip in 0..scores.strip_count() {
            let values = scores.strip(strip);
            for (v, &best) in lowest::<S, f32>(simd, values, |_, _, _| ()).score.iter().enumerate() {
                let (first_row, farthest) = ((strip * VECTORS + v) * lanes, best + FARTHEST_COUNTED);
                let finished = match cut_offs {
                    Some(cut_offs) => load::<S, f32>(simd, cut_offs, first_row).min(farthest),
                    None => farthest,
                };
                let (mut winner, mut winners_least, mut winners_most, mut rivals_most) =
                    (zero, zero, zero, zero);
                for (class, members) in members.iter().enumerate() {
                    let (mut least, mut most) = (zero, zero);
                    for member in members.clone() {
                        let score = load::<S, f32>(simd, values, (member * VECTORS + v) * lanes);
                        let term = rough_exp(simd, (best - score.min(farthest)) * 0.5);
                        (least, most) = (least + score.simd_le(finished).select(term, zero), most + term);
                    }
                    let leads = most.simd_gt(winners_most);
                    rivals_most = rivals_most.max(most.min(winners_most));
                    winner = leads.select(splat(simd, class as f32), winner);
                    (winners_least, winners_most) =
                        (leads.select(least, winners_least), most.max(winners_most));
                }
                // Each side errs by a factor of exp(error/2), and exp(x) is below 1 + 2x up to x = 1.
                let rounding = 2.0 * (ROUGH_EXP_ERROR + scores.lines() as f32 * f32::EPSILON);
                let error =
                    self.screen.error::<S>(farthest, load::<S, f32>(simd, lengths, first_row)) + rounding;
                let is_sure =
                    winners_least.simd_gt(rivals_most * error.mul_add(2.0 * odds, odds)) & error.simd_lt(1.0);
                has_doubts |= self.answer(simd, first_row, winner, is_sure);
            }
        }
        has_doubts
    }

    /// Writes the answers of one vector of rows. Returns whether any is in doubt.
    #[inline(always)]
    fn answer<S: Simd>(
        &mut self,
        simd: S,
        first_row: usize,
        winners: Vector<S, f32>,
        is_sure: <Vector<S, f32> as SimdBase<S>>::Mask,
    ) -> bool {
        let winners = is_sure.select(winners, splat(simd, DOUBTFUL as f32));
        let answers = &mut self.answers[first_row..][..lanes::<S, f32>(simd)];
        answers
            .iter_mut()
            .zip(winners.as_slice())
            .for_each(|(answer, &winner)| *answer = small_integer(winner));
        is_sure.any_false()
    }
}
