//! The float32 sink: each row's winner, or the word that only float64 can tell.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::output::Out;
use crate::data::rows::{Missing, Rows};
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::float32::pruning::{PartialScores, Pruning};
use crate::score::float32::screen::Screen;
use crate::score::plan::workspace::Workspace;
use crate::score::sweep::{Place, Sink, sweep_span};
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
    /// Its bound holds for the scores, whether those are pruned or not.
    screen: &'a Screen,
    lead: f32,
    partial: Option<PartialScores<'a>>,
    lengths: Vec<f32>,
    answers: Vec<u32>,
    /// The rows that need float64, as the call counts them. Their answers mean nothing.
    pub doubtful: Vec<usize>,
    has_met_nan: bool,
}

impl<'a> Screener<'a> {
    /// A screener, and the workspace that it takes its tiles from. A winner is sure only with this `lead`.
    pub fn new(
        screen: &'a Screen,
        lead: f64,
        pruning: Option<Pruning<'a>>,
        simd: SimdLevel,
        height: usize,
    ) -> (Self, Workspace<'a, f32>) {
        let workspace = match pruning {
            Some(pruning) => Workspace::with_tile_rows(&screen.plan, simd, pruning.plan.tile_rows()),
            None => Workspace::new(&screen.plan, simd, height),
        };
        let rows = workspace.tile_rows();
        let screener = Self {
            screen: pruning.map_or(screen, |pruning| &pruning.plan.screen),
            lead: lead as f32 * LEAD_EXCESS,
            partial: pruning.map(|pruning| PartialScores::new(pruning, simd, rows)),
            lengths: vec![0.0; rows],
            answers: vec![0; rows],
            doubtful: Vec::new(),
            has_met_nan: false,
        };
        (screener, workspace)
    }

    /// Screens a `span`, and answers the rows without data with `no_data`. Those leave nothing in doubt.
    pub fn screen_present(
        &mut self,
        workspace: &mut Workspace<f32>,
        span: &Place,
        no_data: u32,
        answers: &mut [u32],
    ) -> Result<()> {
        let Place { rows, range, context } = span;
        // Whatever a missing value holds is scored, which costs less than replacing it by NaN.
        let as_stored =
            (rows.uses_gaps() && rows.hides_missing()).then(|| Rows::clone(rows).with_missing(Missing::Skip));
        self.has_met_nan = false;
        sweep_span(
            self,
            workspace,
            &Place { rows: as_stored.as_ref().unwrap_or(rows), ..span.clone() },
            Out::over(answers),
        )?;
        if !self.has_met_nan && !rows.hides_missing() {
            return Ok(());
        }
        let mut missing = Vec::new();
        rows.find_missing(context.simd, range.clone(), |_| true, &mut missing)?;
        if missing.iter().fold(0, |any, missing| any | missing) == 0 {
            return Ok(());
        }
        let mut mark = |flags: &[u8], marked: u32| {
            for (answer, &flag) in answers.iter_mut().zip(flags) {
                *answer = if flag == 0 { *answer } else { marked };
            }
        };
        if rows.uses_gaps() {
            mark(&missing, DOUBTFUL);
            mark(&rows.find_empty(context.simd, range.clone()), no_data);
        } else {
            mark(&missing, no_data);
        }
        self.doubtful.clear();
        self.doubtful.extend(rows_in_doubt(range, answers));
        Ok(())
    }
}

impl Sink<Out<'_, u32>, f32> for Screener<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace<f32>, tile: &Place, out: Out<u32>) -> Result<()> {
        let (screen, lead, answers) = (self.screen, self.lead, &mut self.answers[..]);
        let (scores, lengths, cut_offs) = if let Some(partial) = &mut self.partial {
            partial.score(&workspace.inputs, tile.context)?;
            (&partial.scores, &partial.lengths, Some(&partial.cut_offs[..]))
        } else {
            workspace.inputs.write_squared_lengths(&mut self.lengths);
            (&*workspace.score(&screen.constants, tile.context)?, &self.lengths, None)
        };
        let has_doubts = if screen.plan.members.is_some() {
            vectorize!(scores.simd(), simd => screen.answer_by_sums(simd, scores, lengths, cut_offs, lead, answers))
        } else {
            vectorize!(scores.simd(), simd => screen.answer_by_scores(simd, scores, lengths, lead, answers))
        };
        let answers = out.fill(answers.iter().copied());
        if has_doubts {
            self.doubtful.extend(rows_in_doubt(&tile.range, answers));
            self.has_met_nan |=
                lengths[..answers.len()].iter().fold(false, |any, length| any | length.is_nan());
        }
        Ok(())
    }
}

fn rows_in_doubt(range: &Range<usize>, answers: &[u32]) -> impl Iterator<Item = usize> {
    range.clone().zip(answers).filter(|(_, answer)| **answer == DOUBTFUL).map(|(row, _)| row)
}

/// Both methods fill `answers`, and return whether any of them, or a stale lane, is [`DOUBTFUL`].
impl Screen {
    #[inline(always)]
    fn answer_by_scores<S: Simd>(
        &self,
        simd: S,
        scores: &Tile<f32>,
        lengths: &[f32],
        lead: f32,
        answers: &mut [u32],
    ) -> bool {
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
                let is_sure = self.is_sure::<S>(
                    [lowest.score[v], second],
                    lead,
                    load::<S, f32>(simd, lengths, first_row),
                );
                has_doubts |= answer(simd, lowest.line[v], is_sure, &mut answers[first_row..]);
            }
        }
        has_doubts
    }

    /// A class wins for certain if the least that its density can be is above the most that any other's can be.
    ///
    /// A score above its row's cut-off may be unfinished. It is then a lower bound, and counts only against the winner.
    #[inline(always)]
    fn answer_by_sums<S: Simd>(
        &self,
        simd: S,
        scores: &Tile<f32>,
        lengths: &[f32],
        cut_offs: Option<&[f32]>,
        lead: f32,
        answers: &mut [u32],
    ) -> bool {
        let (lanes, zero, mut has_doubts) = (lanes::<S, f32>(simd), splat(simd, 0.0f32), false);
        let (members, odds) = (self.plan.members.as_deref().unwrap_or_default(), (lead / 2.0).exp());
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
                let error = self.error::<S>(farthest, load::<S, f32>(simd, lengths, first_row)) + rounding;
                let is_sure =
                    winners_least.simd_gt(rivals_most * error.mul_add(2.0 * odds, odds)) & error.simd_lt(1.0);
                has_doubts |= answer(simd, winner, is_sure, &mut answers[first_row..]);
            }
        }
        has_doubts
    }
}

/// Writes the answers of one vector of rows. Returns whether any is in doubt.
#[inline(always)]
fn answer<S: Simd>(
    simd: S,
    winners: Vector<S, f32>,
    is_sure: <Vector<S, f32> as SimdBase<S>>::Mask,
    answers: &mut [u32],
) -> bool {
    let winners = is_sure.select(winners, splat(simd, DOUBTFUL as f32));
    let answers = &mut answers[..lanes::<S, f32>(simd)];
    answers.iter_mut().zip(winners.as_slice()).for_each(|(answer, &winner)| *answer = small_integer(winner));
    is_sure.any_false()
}
