//! Leaving a component's score unfinished in the rows where it has already lost.
//!
//! A sum of squares only grows, so a partial sum is a lower bound of the score. The features are put in an order in
//! which it grows fast. Every component is scored on the first few, the *head*, and each row finishes the one that
//! looks best. That score sets the row's *cut-off*. The other components go on in *legs*, and before each leg the
//! rows that are still below their cut-off are packed together. `docs/proofs.md` derives the cut-off.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::rows::Rows;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::runtime::random::some_rows;
use crate::score::apply::weights::Weights;
use crate::score::float32::screen::Screen;
use crate::score::plan::description::{Description, Distance, Formula};
use crate::score::tile::Tile;
use crate::score::tile::lowest::{lowest, small_integer};
use crate::score::tile::picking::place_of;
use crate::score::tile::row_store::RowStore;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::BLOCK;
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{VECTORS, lanes, line, set_line, splat};
use crate::tuning::{
    FEWEST_PRUNED_TILE_ROWS, LEGS, MOST_PRUNED_SHARE, MOST_PRUNED_TILE_ROWS, PROBED_ROWS, PRUNED_TILE_VALUES,
    PRUNED_VALUE_COST, REPACKED_VALUES, REPACKING_COST, SCORE_COST, SHORTEST_LEG, SPAN_GRAIN,
    STEPS_WORTH_A_CHECK, USUAL_HEAD,
};

/// A model, prepared for pruning.
pub(crate) struct PruningPlan {
    /// The features, in the order in which they are scored.
    order: Vec<usize>,
    /// The model with its features in that order. It centres and scales them as the plain screen does.
    pub screen: Screen,
    heads: Vec<Weights<f32>>,
    /// What turns a head's sum into the discriminant of those features alone, which guesses better.
    guess_offsets: Vec<f32>,
    legs: Vec<Range<usize>>,
}

impl PruningPlan {
    /// `description` has distances by triangular maps, with the features in this `order`.
    pub fn new(order: Vec<usize>, description: &Description, screen: Screen) -> Self {
        let width = order.len();
        // The kernel's blocks end at the last output.
        let at_block_end = |outputs: usize| width - width.saturating_sub(outputs) / BLOCK * BLOCK;
        let head = at_block_end((width / LEGS).max(USUAL_HEAD.min(width / 3)));
        let count = ((width - head) / SHORTEST_LEG).clamp(1, LEGS - 1);
        let end = |leg: usize| at_block_end(head + leg * (width - head) / count);
        let weights = screen.plan.maps.components();
        let guess_offset = |distance: &Distance| {
            let later = (head..width).map(|j| distance.map.matrix[(j, j)]).filter(|&weight| weight > 0.0);
            later.map(|weight| 2.0 * weight.ln()).sum::<f64>()
        };
        let Formula::Distances(distances) = &description.scores else {
            unreachable!("only distances are pruned")
        };
        let offsets: Vec<f64> = distances.iter().map(guess_offset).collect();
        Self {
            order,
            heads: weights.iter().map(|weights| weights.first_outputs(head)).collect(),
            guess_offsets: offsets.iter().map(|offset| (offset - offsets[0]) as f32).collect(),
            legs: (0..count).map(|leg| end(leg)..end(leg + 1)).collect(),
            screen,
        }
    }

    /// Enough rows that the survivors of a component fill some strips.
    pub fn tile_rows(&self) -> usize {
        let values = PRUNED_TILE_VALUES / (self.order.len() + self.heads.len());
        values.clamp(FEWEST_PRUNED_TILE_ROWS, MOST_PRUNED_TILE_ROWS) / SPAN_GRAIN * SPAN_GRAIN
    }
}

/// How one call is pruned.
#[derive(Clone, Copy)]
pub(crate) struct Pruning<'a> {
    pub plan: &'a PruningPlan,
    /// The plain screen, which packs the rows.
    pub screen: &'a Screen,
    /// A component that trails a row's best by more than this makes no difference to the result.
    pub margin: f64,
}

impl Pruning<'_> {
    /// Whether it spares enough work on a sample of the `rows`. With `in_float64`, the components within the margin
    /// are then scored in float64, as all would be without it.
    pub fn pays(self, rows: &Rows, in_float64: bool, context: &Context) -> Result<bool> {
        let (width, count) = (rows.width(), self.plan.heads.len());
        let values = rows.take(&some_rows(rows.height(), PROBED_ROWS), context)?;
        let mut sample = Tile::new(context.simd, width, PROBED_ROWS);
        sample.pack(&Rows::from_slice(&values, width)?, 0..PROBED_ROWS, &self.screen.plan.coordinates, None);
        let mut partial = PartialScores::new(self, context.simd, PROBED_ROWS);
        partial.score(&sample, context)?;
        // Work is counted in float32 multiply-adds, and one in float64 costs two.
        let (mut work, unit) = (partial.work, if in_float64 { 2.0 } else { 1.0 });
        if in_float64 {
            partial.lower_cut_offs();
            let contenders: usize =
                (0..count).map(|component| partial.rows_contended_by(component).len()).sum();
            work += contenders as f64 * unit * cost_of(&(0..width), REPACKING_COST);
        }
        let for_all_rows = (PROBED_ROWS * width) as f64 * unit * PRUNED_VALUE_COST;
        let unpruned = (PROBED_ROWS * count) as f64 * unit * cost_of(&(0..width), 0.0);
        Ok(work + for_all_rows < MOST_PRUNED_SHARE * unpruned)
    }
}

/// The float32 scores of one thread's tile, each finished only as far as it matters.
pub(crate) struct PartialScores<'a> {
    plan: &'a PruningPlan,
    /// A component that trails a row's best by more than this is of no interest.
    margin: f32,
    store: RowStore<f32>,
    head: Tile<f32>,
    /// A line for each component. It holds a finished score, or a partial sum that is above the row's cut-off.
    pub scores: Tile<f32>,
    /// For each row, in whole strips: its squared length, its cut-off, its guess and the score of that.
    pub lengths: Vec<f32>,
    pub cut_offs: Vec<f32>,
    guesses: Vec<u32>,
    guessed_scores: Vec<f32>,
    /// The rows that guess each component.
    guessing: Vec<Vec<u32>>,
    /// The rows in which one component is still alive, their sums so far, and some of them packed.
    alive: Vec<u32>,
    sums: Vec<f32>,
    packed: Tile<f32>,
    carry: Tile<f32>,
    /// What the legs have cost so far, in multiply-adds.
    work: f64,
}

impl<'a> PartialScores<'a> {
    pub fn new(Pruning { plan, margin, .. }: Pruning<'a>, simd: SimdLevel, tile_rows: usize) -> Self {
        let (PruningPlan { heads, screen, .. }, strip_rows) = (plan, simd.strip_rows::<f32>());
        let (width, tile_rows) = (screen.plan.width(), tile_rows.next_multiple_of(strip_rows));
        let packed_rows = (REPACKED_VALUES / width).clamp(1, tile_rows).next_multiple_of(strip_rows);
        let carry_lines = screen.plan.maps.components()[0].carry_lines(strip_rows);
        Self {
            plan,
            margin: margin as f32,
            store: RowStore::new(width, tile_rows),
            head: Tile::new(simd, heads[0].outputs(), tile_rows),
            scores: Tile::new(simd, heads.len(), tile_rows),
            lengths: vec![0.0; tile_rows],
            cut_offs: vec![0.0; tile_rows],
            guesses: vec![0; tile_rows],
            guessed_scores: vec![0.0; tile_rows],
            guessing: vec![Vec::new(); heads.len()],
            alive: Vec::new(),
            sums: vec![0.0; tile_rows],
            packed: Tile::new(simd, width, packed_rows),
            carry: Tile::new(
                simd,
                carry_lines,
                if heads[0].carry_lines(strip_rows) > 0 { tile_rows } else { packed_rows },
            ),
            work: 0.0,
        }
    }

    /// Scores rows that were packed for the plain screen.
    pub fn score(&mut self, inputs: &Tile<f32>, context: &Context) -> Result<()> {
        let PruningPlan { order, heads, screen, legs, .. } = self.plan;
        self.store.fill(inputs, order);
        self.head.set_to_lines_of(inputs, order);
        inputs.write_squared_lengths(&mut self.lengths);
        for (line, head) in heads.iter().enumerate() {
            let constant = (line, screen.constants[line]);
            head.sum_squares(&self.head, &mut self.carry, &mut self.scores, constant, &mut Lookahead::idle());
        }
        self.work += (inputs.rows() * heads.len()) as f64 * cost_of(&(0..self.head.lines()), 0.0);
        vectorize!(context.simd, simd => self.guess(simd));
        self.cut_offs.fill(f32::INFINITY);
        for component in 0..heads.len() {
            std::mem::swap(&mut self.alive, &mut self.guessing[component]);
            self.finish(component, std::slice::from_ref(&(self.head.lines()..order.len())), context)?;
        }
        vectorize!(context.simd, simd => self.set_cut_offs(simd));
        for component in 0..heads.len() {
            self.scores.list_rows_up_to(component, &self.cut_offs, &mut self.alive);
            self.finish(component, legs, context)?;
        }
        vectorize!(context.simd, simd => self.swap_guessed_scores(simd));
        Ok(())
    }

    /// Lists each row under the component that its head suits best.
    #[inline(always)]
    fn guess<S: Simd>(&mut self, simd: S) {
        let strip_rows = VECTORS * lanes::<S, f32>(simd);
        for (strip, guesses) in
            self.guesses.chunks_exact_mut(strip_rows).enumerate().take(self.scores.strip_count())
        {
            let (mut least, mut guess) =
                ([splat(simd, f32::INFINITY); VECTORS], [splat(simd, 0.0f32); VECTORS]);
            for (number, (scores, &offset)) in
                self.scores.strip(strip).chunks_exact(strip_rows).zip(&self.plan.guess_offsets).enumerate()
            {
                for (v, &score) in line::<S, f32>(simd, scores).iter().enumerate() {
                    let is_better = (score + offset).simd_lt(least[v]);
                    least[v] = is_better.select(score + offset, least[v]);
                    guess[v] = is_better.select(splat(simd, number as f32), guess[v]);
                }
            }
            for (guesses, guess) in guesses.chunks_exact_mut(strip_rows / VECTORS).zip(&guess) {
                guesses
                    .iter_mut()
                    .zip(guess.as_slice())
                    .for_each(|(target, &guess)| *target = small_integer(guess));
            }
        }
        self.guessing.iter_mut().for_each(Vec::clear);
        self.guesses[..self.scores.rows()]
            .iter()
            .zip(0..)
            .for_each(|(&guess, row)| self.guessing[guess as usize].push(row));
    }

    /// Also takes the guessed scores out of the tile, so that they are not finished twice.
    #[inline(always)]
    fn set_cut_offs<S: Simd>(&mut self, simd: S) {
        self.guessed_scores.fill(f32::INFINITY);
        self.swap_guessed_scores(simd);
        self.cut_offs.copy_from_slice(&self.guessed_scores);
        self.plan.screen.raise_to_cut_offs(simd, &mut self.cut_offs, &self.lengths, self.margin);
    }

    #[inline(always)]
    fn swap_guessed_scores<S: Simd>(&mut self, simd: S) {
        let strip_rows = VECTORS * lanes::<S, f32>(simd);
        let strips = self.guesses.chunks(strip_rows).zip(self.guessed_scores.chunks_mut(strip_rows));
        for (strip, (guesses, kept)) in strips.enumerate().take(self.scores.strip_count()) {
            let scores = self.scores.strip_mut(strip);
            for (lane, (&guess, kept)) in guesses.iter().zip(kept).enumerate() {
                std::mem::swap(kept, &mut scores[guess as usize * strip_rows + lane]);
            }
        }
    }

    /// After [`Self::score`], bases each cut-off on the row's best score, which its guess may not have had.
    pub fn lower_cut_offs(&mut self) {
        vectorize!(self.scores.simd(), simd => self.cut_off_from_best(simd));
    }

    #[inline(always)]
    fn cut_off_from_best<S: Simd>(&mut self, simd: S) {
        let strip_rows = VECTORS * lanes::<S, f32>(simd);
        for strip in 0..self.scores.strip_count() {
            let best = lowest::<S, f32>(simd, self.scores.strip(strip), |_, _, _| ()).score;
            set_line(best, &mut self.cut_offs[strip * strip_rows..]);
        }
        self.plan.screen.raise_to_cut_offs(simd, &mut self.cut_offs, &self.lengths, self.margin);
    }

    /// The rows in which `component` is within the cut-off.
    pub fn rows_contended_by(&mut self, component: usize) -> &[u32] {
        self.scores.list_rows_up_to(component, &self.cut_offs, &mut self.alive);
        &self.alive
    }

    /// Runs some `legs` of `component` for the rows that are alive, for as long as they stay so.
    fn finish(&mut self, component: usize, legs: &[Range<usize>], context: &Context) -> Result<()> {
        let weights = &self.plan.screen.plan.maps.components()[component];
        if weights.steps() >= STEPS_WORTH_A_CHECK {
            context.check()?;
        }
        vectorize!(context.simd, simd => self.take_sums(simd, component));
        for leg in legs {
            let chunk = self.packed.most_rows();
            for (rows, sums) in self.alive.chunks(chunk).zip(self.sums.chunks_mut(chunk)) {
                self.store.pack(rows, leg.end, &mut self.packed);
                weights.add_squares(&self.packed, &mut self.carry, leg.clone(), sums);
            }
            self.work += self.alive.len() as f64 * cost_of(leg, REPACKING_COST);
            vectorize!(context.simd, simd => self.return_sums(simd, component));
        }
        Ok(())
    }

    #[inline(always)]
    fn take_sums<S: Simd>(&mut self, simd: S, component: usize) {
        let (strip_rows, length) = (VECTORS * lanes::<S, f32>(simd), self.scores.strip_length());
        let scores = &self.scores.values()[component * strip_rows..];
        self.sums
            .iter_mut()
            .zip(&self.alive)
            .for_each(|(sum, &row)| *sum = scores[place_of(row, strip_rows, length)]);
    }

    /// Writes the sums to the scores, and keeps the rows that are still below their cut-offs.
    #[inline(always)]
    fn return_sums<S: Simd>(&mut self, simd: S, component: usize) {
        let (strip_rows, length) = (VECTORS * lanes::<S, f32>(simd), self.scores.strip_length());
        let (scores, mut kept) = (&mut self.scores.values_mut()[component * strip_rows..], 0);
        let (alive, cut_offs) = (&mut self.alive[..], &self.cut_offs[..]);
        let sums = &mut self.sums[..alive.len()];
        for position in 0..alive.len() {
            let (row, sum) = (alive[position], sums[position]);
            scores[place_of(row, strip_rows, length)] = sum;
            // Every row is written, and the next overwrites it unless it is kept. That needs no branch.
            (alive[kept], sums[kept]) = (row, sum);
            kept += usize::from(sum <= cut_offs[row as usize]);
        }
        self.alive.truncate(kept);
    }
}

/// The multiply-adds of some `outputs` of a triangular map for one row, with `per_input` more for each input read.
fn cost_of(outputs: &Range<usize>, per_input: f64) -> f64 {
    (outputs.len() * (outputs.start + outputs.end + 1) / 2) as f64
        + per_input * outputs.end as f64
        + SCORE_COST * (1.0 + per_input)
}
