//! The float32 sink: each row's winner, or the word that only float64 can tell.
//!
//! A sum of squares only grows. So once a component's partial sum is clearly above the best score in every row of
//! a strip, the component is *dropped* there, and its partial sum stands in for its score.

use fearless_simd::prelude::*;

use crate::data::output::Out;
use crate::linalg::map::Shape;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::apply::pass::{DropThresholds, Squares};
use crate::score::posterior::{lowest, small_integer};
use crate::score::screen::Screen;
use crate::score::sweep::{Place, Sink};
use crate::score::tile::Tile;
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::add_squared;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};
use crate::tuning::{COMPONENTS_PER_SPARED_PASS, FEATURES_WORTH_DROPPING, TILES_OF_BACK_OFF};

/// The answer for a row that needs float64.
const DOUBTFUL: u32 = (1 << 22) - 1;

pub(crate) struct Screener<'a> {
    screen: &'a Screen,
    answers: Vec<u32>,
    /// The rows that need float64, as the call counts them. Their answers mean nothing.
    pub doubtful: Vec<usize>,
    /// `None` where dropping cannot pay.
    thresholds: Option<DropThresholds<f32>>,
    back_off: usize,
    /// Neighbouring rows often share a class, and an early winner lets the others be dropped.
    last_winner: usize,
}

impl<'a> Screener<'a> {
    /// A screener, and the workspace that it takes its tiles from.
    pub fn new(screen: &'a Screen, simd: SimdLevel, height: usize) -> (Self, Workspace<'a, f32>) {
        let workspace = Workspace::new(&screen.plan, simd, height);
        let has_triangles = screen.plan.maps.components().iter().any(|map| map.shape() == Shape::Triangular);
        let thresholds = (has_triangles && screen.plan.width() >= FEATURES_WORTH_DROPPING)
            .then(|| DropThresholds { by_row: vec![0.0; workspace.tile_rows()], spared: 0.into() });
        let answers = vec![0; workspace.tile_rows()];
        (Self { screen, answers, doubtful: Vec::new(), thresholds, back_off: 0, last_winner: 0 }, workspace)
    }

    /// Passes over a strip that dropping has spared so far.
    #[cfg(test)]
    pub fn spared_passes(&self) -> usize {
        self.thresholds.as_ref().map_or(0, |thresholds| thresholds.spared.get())
    }

    fn score(&mut self, workspace: &mut Workspace<f32>, context: &Context) -> Result<()> {
        let constants = &self.screen.constants;
        self.back_off = self.back_off.saturating_sub(1);
        let Some(thresholds) = self.thresholds.as_mut().filter(|_| self.back_off == 0) else {
            return workspace.score(constants, context).map(drop);
        };
        let spared_before = thresholds.spared.get();
        thresholds.by_row.fill(f32::INFINITY);
        let first = self
            .screen
            .plan
            .members
            .as_ref()
            .map_or(self.last_winner, |members| members[self.last_winner].start);
        for line in (first..constants.len()).chain(0..first) {
            let squares = Squares { line, constant: constants[line], thresholds: Some(thresholds) };
            workspace.score_component(squares, context)?;
            let (scores, margin) = (workspace.component_scores(), 0.25 + self.screen.mixture_margin);
            vectorize!(context.simd, simd => lower_thresholds(simd, scores, line, margin, &mut thresholds.by_row));
        }
        workspace.take_lowest_members();
        let spared = thresholds.spared.get() - spared_before;
        if COMPONENTS_PER_SPARED_PASS * spared < constants.len() * workspace.scores.strip_count() {
            self.back_off = TILES_OF_BACK_OFF;
        }
        Ok(())
    }

    /// Fills `answers`. Returns whether any of them, or a stale lane, is [`DOUBTFUL`].
    #[inline(always)]
    fn judge<S: Simd>(&mut self, simd: S, inputs: &Tile<f32>, scores: &Tile<f32>) -> bool {
        let lanes = lanes::<S, f32>(simd);
        let mut has_doubts = false;
        for (strip, answers) in
            self.answers.chunks_exact_mut(VECTORS * lanes).enumerate().take(scores.strip_count())
        {
            let mut squares = [splat(simd, 0.0f32); VECTORS];
            for values in inputs.strip(strip).chunks_exact(VECTORS * lanes) {
                add_squared(&mut squares, line::<S, f32>(simd, values));
            }
            let mut second = [splat(simd, f32::INFINITY); VECTORS];
            let lowest = lowest::<S, f32>(
                simd,
                scores.strip(strip),
                #[inline(always)]
                |v, score, best| second[v] = second[v].min(score.max(best)),
            );
            for (v, answers) in answers.chunks_exact_mut(lanes).enumerate() {
                let is_sure = self.screen.is_sure::<S>(lowest.score[v], second[v], squares[v]);
                has_doubts |= is_sure.any_false();
                let lines = is_sure.select(lowest.line[v], splat(simd, DOUBTFUL as f32));
                answers
                    .iter_mut()
                    .zip(lines.as_slice())
                    .for_each(|(answer, &line)| *answer = small_integer(line));
            }
        }
        has_doubts
    }
}

impl Sink<Out<'_, u32>, f32> for Screener<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace<f32>, tile: &Place, out: Out<u32>) -> Result<()> {
        self.score(workspace, tile.context)?;
        let has_doubts =
            vectorize!(tile.context.simd, simd => self.judge(simd, &workspace.inputs, &workspace.scores));
        let answers = out.fill(self.answers.iter().copied());
        if has_doubts {
            let rows = tile.range.clone().zip(&*answers);
            self.doubtful.extend(rows.filter(|(_, answer)| **answer == DOUBTFUL).map(|(row, _)| row));
        }
        if let Some(&last) = answers.last().filter(|&&last| last != DOUBTFUL) {
            self.last_winner = last as usize;
        }
        Ok(())
    }
}

/// Lowers each row's threshold to a little above its score in one `score_line`.
///
/// A dropped component's partial sum is judged like any score, so the labels are right whatever that margin is.
/// It only makes it likely that the row is then certain.
#[inline(always)]
fn lower_thresholds<S: Simd>(
    simd: S,
    scores: &Tile<f32>,
    score_line: usize,
    margin: f32,
    thresholds: &mut [f32],
) {
    let strip_rows = VECTORS * lanes::<S, f32>(simd);
    for strip in 0..scores.strip_count() {
        let thresholds = &mut thresholds[strip * strip_rows..];
        let mut lowered = line::<S, f32>(simd, thresholds);
        let scores = line::<S, f32>(simd, &scores.strip(strip)[score_line * strip_rows..]);
        for (threshold, score) in lowered.iter_mut().zip(&scores) {
            *threshold = threshold.min(score.mul_add(1.0 + 1.0 / 32.0, margin));
        }
        set_line(lowered, thresholds);
    }
}
