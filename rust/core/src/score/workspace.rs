//! The buffers in which one thread runs a plan.

use std::ops::Range;

use crate::data::rows::Rows;
use crate::runtime::context::{Context, blocks};
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::apply::{Bar, Squares};
use crate::score::plan::Plan;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::CACHE_LINE;
use crate::simd::vector::{Real, VECTORS, lanes};

/// Steps of one class between checks for an interruption: a few milliseconds.
const STEPS_WORTH_A_CHECK: usize = 1 << 16;

pub(crate) struct Workspace<'a, T = f64> {
    plan: &'a Plan<T>,
    tile_rows: usize,
    pub(crate) inputs: Tile<T>,
    carry: Tile<T>,
    /// The inputs of the classes, where those are not the packed rows.
    between: Tile<T>,
    pub scores: Tile<T>,
    ahead: Lookahead,
}

impl<'a, T: Real> Workspace<'a, T> {
    /// `height` only spares a call on few rows the large buffers.
    pub fn new(plan: &'a Plan<T>, simd: SimdLevel, height: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        let tile_rows =
            (plan.tile_strips(strip_rows) * strip_rows).min(height.max(1).next_multiple_of(strip_rows));
        Self::with_tile_rows(plan, simd, tile_rows)
    }

    /// A workspace for [`Self::score_packed`] on the tiles of `other`.
    pub fn beside(plan: &'a Plan<T>, other: &Workspace<T>) -> Self {
        Self::with_tile_rows(plan, other.inputs.simd, other.tile_rows)
    }

    fn with_tile_rows(plan: &'a Plan<T>, simd: SimdLevel, tile_rows: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        let maps = plan.first.iter().chain(plan.classes.first());
        let carry_lines = maps.map(|weights| weights.carry_lines(strip_rows)).max().unwrap_or(0);
        let is_staged = !plan.means.is_empty() || (plan.first.is_some() && !plan.classes.is_empty());
        let tile = |lines| Tile::new(simd, lines, tile_rows);
        Self {
            plan,
            tile_rows,
            inputs: tile(plan.width()),
            carry: tile(carry_lines),
            between: tile(if is_staged { plan.classes[0].inputs } else { 0 }),
            scores: tile(plan.lines()),
            ahead: Lookahead::idle(),
        }
    }

    pub fn tile_rows(&self) -> usize {
        self.tile_rows
    }

    pub fn tiles(&self, span: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<T> {
        blocks(span, self.tile_rows)
    }

    /// Scores one tile of rows. Each class's squared distance starts from its constant, or 0 without any.
    pub fn score(
        &mut self,
        rows: &Rows,
        range: Range<usize>,
        constants: &[T],
        context: &Context,
    ) -> Result<&mut Tile<T>> {
        self.start(rows, range);
        for class in 0..self.plan.classes.len() {
            self.score_class(class, constants.get(class).copied().unwrap_or_default(), None, context)?;
        }
        Ok(&mut self.scores)
    }

    /// Scores the rows that `other` has packed. The plan must be one squared distance, in the same frame.
    pub fn score_packed(&mut self, other: &Workspace<T>) -> &Tile<T> {
        let squares = Some(Squares { line: 0, constant: T::default(), bar: None });
        self.plan.classes[0].apply(
            &other.inputs,
            &mut self.carry,
            &mut self.scores,
            squares,
            &mut self.ahead,
        );
        &self.scores
    }

    /// Packs the rows and runs the plan's first map.
    pub(crate) fn start(&mut self, rows: &Rows, range: Range<usize>) {
        self.pack(rows, range);
        self.run_first();
    }

    fn pack(&mut self, rows: &Rows, range: Range<usize>) {
        // A step fetches one cache line at most. Where the kernel has too few, packing helps to fetch.
        let strip_bytes =
            rows.dense(range.clone()).map_or(0, |piece| piece.row_bytes()) * self.inputs.strip_rows;
        let helps = 5 * strip_bytes > 4 * CACHE_LINE * self.plan.steps();
        let steps = self.plan.steps() + if helps { self.inputs.packing_steps() } else { 0 };
        self.ahead =
            Lookahead::after(rows, range.clone(), steps * range.len().div_ceil(self.inputs.strip_rows));
        self.inputs.pack(rows, range, &self.plan.frame, helps.then_some(&mut self.ahead));
    }

    fn run_first(&mut self) {
        if let Some(first) = &self.plan.first {
            let target = if self.plan.classes.is_empty() { &mut self.scores } else { &mut self.between };
            first.apply(&self.inputs, &mut self.carry, target, None, &mut self.ahead);
        }
    }

    #[inline]
    pub(crate) fn score_class(
        &mut self,
        class: usize,
        constant: T,
        bar: Option<&Bar<T>>,
        context: &Context,
    ) -> Result<()> {
        let weights = &self.plan.classes[class];
        if weights.steps() >= STEPS_WORTH_A_CHECK {
            context.check()?;
        }
        if let Some(mean) = self.plan.means.get(class) {
            subtract(&self.inputs, mean, &mut self.between);
        }
        let inputs = if self.between.lines > 0 { &self.between } else { &self.inputs };
        weights.apply(
            inputs,
            &mut self.carry,
            &mut self.scores,
            Some(Squares { line: class, constant, bar }),
            &mut self.ahead,
        );
        Ok(())
    }
}

impl Workspace<'_> {
    /// Writes the outputs of an affine plan for one tile of rows.
    pub(crate) fn transform<O: Real>(
        &mut self,
        rows: &Rows,
        range: Range<usize>,
        target: &mut [O],
    ) -> Result<()> {
        self.pack(rows, range.clone());
        let direct = self.plan.first.as_ref().filter(|map| map.can_write_rows(&self.inputs));
        if direct.is_some_and(|map| map.write_rows(&self.inputs, target, self.ahead)) {
            return Ok(());
        }
        self.run_first();
        if let Some(row) = self.scores.first_row_not_finite() {
            return Err(rows.unscorable(range.start + row));
        }
        self.scores.unpack(target);
        Ok(())
    }
}

fn subtract<T: Real>(inputs: &Tile<T>, mean: &[T], target: &mut Tile<T>) {
    target.rows = inputs.rows;
    vectorize!(inputs.simd, simd => {
        let strip_rows = VECTORS * lanes::<_, T>(simd);
        for strip in 0..inputs.strip_count() {
            let lines = inputs.strip(strip).chunks_exact(strip_rows).zip(mean);
            for ((line, &mean), target) in lines.zip(target.strip_mut(strip).chunks_exact_mut(strip_rows)) {
                target.iter_mut().zip(line).for_each(|(target, &x)| *target = x - mean);
            }
        }
    });
}
