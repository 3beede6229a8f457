//! Running a screen: scoring, dropping classes that have lost, and judging the winners.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::rows::Rows;
use crate::linalg::map::Shape;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::apply::Bar;
use crate::score::screen::Screen;
use crate::score::sink::{lowest, small_integer};
use crate::score::weights::Weights;
use crate::score::workspace::Workspace;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::add_squared;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};

/// Narrower models finish a class sooner than they could test whether to drop it.
const FEATURES_WORTH_DROPPING: usize = 16;
/// Tiles scored without those tests after one in which they spared too little to pay.
const TILES_TO_REST: usize = 16;
/// The answer for a row that needs float64.
const DOUBTFUL: u32 = (1 << 22) - 1;

/// One thread's state for a [`Screen`].
pub(crate) struct Screener<'a> {
    screen: &'a Screen,
    workspace: Workspace<'a, f32>,
    answers: Vec<u32>,
    /// For each row, the score past which a class has clearly lost.
    bar: Bar<f32>,
    tiles_to_rest: usize,
    /// Neighbouring rows often share a class, and an early winner lets the others be dropped.
    favourite: usize,
}

impl<'a> Screener<'a> {
    pub fn new(screen: &'a Screen, simd: SimdLevel, height: usize) -> Self {
        let workspace = Workspace::new(&screen.plan, simd, height);
        let is_wide = |weights: &Weights<f32>| {
            weights.shape == Shape::Triangular && weights.inputs >= FEATURES_WORTH_DROPPING
        };
        let bar_rows =
            if screen.plan.classes.first().is_some_and(is_wide) { workspace.tile_rows() } else { 0 };
        Self {
            screen,
            answers: vec![0; workspace.tile_rows()],
            bar: Bar { heights: vec![0.0; bar_rows], spared: 0.into() },
            tiles_to_rest: 0,
            workspace,
            favourite: 0,
        }
    }

    /// Sets `winners` for the rows of `span`, but for those whose positions in it go to `doubtful`.
    pub fn run(
        &mut self,
        rows: &Rows,
        span: Range<usize>,
        winners: &mut [u32],
        doubtful: &mut Vec<usize>,
        context: &Context,
    ) -> Result<()> {
        for range in self.workspace.tiles(span.clone()) {
            self.score(rows, range.clone(), context)?;
            let has_doubts = vectorize!(self.workspace.scores.simd, simd => self.judge(simd));
            let (first, answers) = (range.start - span.start, &self.answers[..range.len()]);
            winners[first..][..answers.len()].copy_from_slice(answers);
            if has_doubts {
                doubtful.extend((0..answers.len()).filter(|&i| answers[i] == DOUBTFUL).map(|i| first + i));
            }
            self.favourite = answers
                .last()
                .filter(|&&last| last != DOUBTFUL)
                .map_or(self.favourite, |&last| last as usize);
        }
        Ok(())
    }

    fn score(&mut self, rows: &Rows, range: Range<usize>, context: &Context) -> Result<()> {
        self.workspace.start(rows, range);
        let constants = &self.screen.constants;
        self.tiles_to_rest = self.tiles_to_rest.saturating_sub(1);
        if self.bar.heights.is_empty() || self.tiles_to_rest > 0 {
            return (constants.iter().enumerate())
                .try_for_each(|(class, &c)| self.workspace.score_class(class, c, None, context));
        }
        self.bar.heights.fill(f32::INFINITY);
        for class in (self.favourite..constants.len()).chain(0..self.favourite) {
            self.workspace.score_class(class, constants[class], Some(&self.bar), context)?;
            vectorize!(self.workspace.scores.simd, simd => self.lower_bar(simd, class));
        }
        if 4 * self.bar.spared.take() < constants.len() * self.workspace.scores.strip_count() {
            self.tiles_to_rest = TILES_TO_REST;
        }
        Ok(())
    }

    /// A dropped class keeps its partial sum, a lower bound that [`Self::judge`] treats as any score.
    /// The gap above the best score only makes it likely that the row then passes.
    #[inline(always)]
    fn lower_bar<S: Simd>(&mut self, simd: S, class: usize) {
        let (scores, strip_rows) = (&self.workspace.scores, VECTORS * lanes::<S, f32>(simd));
        for strip in 0..scores.strip_count() {
            let bar = &mut self.bar.heights[strip * strip_rows..];
            let mut lowered = line::<S, f32>(simd, bar);
            for (bar, score) in
                lowered.iter_mut().zip(&line::<S, f32>(simd, &scores.strip(strip)[class * strip_rows..]))
            {
                *bar = bar.min(score.mul_add(1.0 + 1.0 / 32.0, 0.25));
            }
            set_line(lowered, bar);
        }
    }

    /// Fills `answers`. Returns whether any of them, or a stale lane, is [`DOUBTFUL`].
    #[inline(always)]
    fn judge<S: Simd>(&mut self, simd: S) -> bool {
        let (inputs, scores, lanes) = (&self.workspace.inputs, &self.workspace.scores, lanes::<S, f32>(simd));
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
