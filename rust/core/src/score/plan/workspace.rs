//! The buffers in which one thread runs a plan: a tile of packed rows goes in, and a tile of scores comes out.

use std::ops::Range;

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::level::SimdLevel;
use crate::score::plan::{Maps, Plan};
use crate::score::tile::Tile;
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::CACHE_LINE;
use crate::simd::vector::Real;
use crate::tuning::STEPS_WORTH_A_CHECK;

pub(crate) struct Workspace<'a, T = f64> {
    plan: &'a Plan<T>,
    tile_rows: usize,
    pub inputs: Tile<T>,
    /// Unfinished sums, between the passes over a wide map.
    carry: Tile<T>,
    /// The inputs of the components, where those are not the packed rows.
    between: Tile<T>,
    /// What is to be taken off one component's score.
    correction: Tile<T>,
    /// The scores of the components, where a class can have several.
    members: Tile<T>,
    /// One line for each class.
    pub scores: Tile<T>,
    ahead: Lookahead,
}

impl<'a, T: Real> Workspace<'a, T> {
    /// `height` only spares a call on few rows the large buffers.
    pub fn new(plan: &'a Plan<T>, simd: SimdLevel, height: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        let tile_rows = plan.strips_in_a_tile(strip_rows) * strip_rows;
        Self::with_tile_rows(plan, simd, tile_rows.min(height.max(1).next_multiple_of(strip_rows)))
    }

    /// A workspace for [`Self::score_rows_of`] on the tiles of `other`.
    pub fn beside(plan: &'a Plan<T>, other: &Workspace<T>) -> Self {
        Self::with_tile_rows(plan, other.simd(), other.tile_rows)
    }

    pub fn with_tile_rows(plan: &'a Plan<T>, simd: SimdLevel, tile_rows: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        let carry_lines = plan.maps.all().map(|weights| weights.carry_lines(strip_rows)).max().unwrap_or(0);
        let between_lines = match &plan.maps {
            Maps::Affine(_) | Maps::Distances(_) => 0,
            Maps::DistancesFromOwnMeans { .. } => plan.width(),
            Maps::SharedDistances { shared, .. } => shared.outputs(),
        };
        let tile = |lines| Tile::new(simd, lines, tile_rows);
        Self {
            plan,
            tile_rows,
            inputs: tile(plan.width()),
            carry: tile(carry_lines),
            between: tile(between_lines),
            correction: tile(plan.maps.corrections().len().min(1)),
            members: tile(if plan.members.is_some() { plan.outputs() } else { 0 }),
            scores: tile(plan.lines()),
            ahead: Lookahead::idle(),
        }
    }

    pub fn simd(&self) -> SimdLevel {
        self.inputs.simd()
    }

    pub fn tile_rows(&self) -> usize {
        self.tile_rows
    }

    /// Loads one tile of rows, and aims the kernel's fetching at the rows after them.
    pub fn pack(&mut self, rows: &Rows, range: Range<usize>) {
        // A kernel step fetches one cache line at most. Where the plan has too few steps, packing fetches too.
        let strip_rows = self.inputs.strip_rows();
        let strip_bytes = rows.dense(range.clone()).map_or(0, |piece| piece.row_bytes()) * strip_rows;
        let packing_fetches = 5 * strip_bytes > 4 * CACHE_LINE * self.plan.steps();
        let steps = self.plan.steps() + if packing_fetches { self.inputs.packing_steps() } else { 0 };
        self.ahead = Lookahead::after(rows, range.clone(), steps * range.len().div_ceil(strip_rows));
        self.inputs.pack(
            rows,
            range.clone(),
            &self.plan.coordinates,
            packing_fetches.then_some(&mut self.ahead),
        );
        if rows.uses_gaps() {
            rows.visit_hidden_gaps(self.simd(), range, |row, column| {
                self.inputs.set(row, column, T::from_f64(f64::NAN))
            });
        }
    }

    /// Scores the packed rows. Each squared distance starts from its constant, or from 0 if there are none.
    ///
    /// Returns a line for each component, or for each output of an affine plan.
    pub fn score(&mut self, constants: &[T], context: &Context) -> Result<&mut Tile<T>> {
        match &self.plan.maps {
            Maps::Affine(map) => map.apply(&self.inputs, &mut self.carry, &mut self.scores, &mut self.ahead),
            Maps::SharedDistances { shared, .. } => {
                shared.apply(&self.inputs, &mut self.carry, &mut self.between, &mut self.ahead);
            }
            _ => {}
        }
        for line in 0..self.plan.maps.components().len() {
            let constant = constants.get(line).copied().unwrap_or_default();
            self.score_component(line, constant, context)?;
        }
        Ok(self.component_scores_mut())
    }

    /// One line for each component.
    pub fn component_scores(&self) -> &Tile<T> {
        if self.plan.members.is_some() { &self.members } else { &self.scores }
    }

    /// The same lines, with a place for each packed row.
    pub fn component_scores_mut(&mut self) -> &mut Tile<T> {
        let scores = if self.plan.members.is_some() { &mut self.members } else { &mut self.scores };
        scores.set_rows(self.inputs.rows());
        scores
    }

    /// Scores one component of a plan that has no shared map, or whose shared map has been applied.
    #[inline]
    pub fn score_component(&mut self, line: usize, constant: T, context: &Context) -> Result<()> {
        let weights = &self.plan.maps.components()[line];
        if weights.steps() >= STEPS_WORTH_A_CHECK {
            context.check()?;
        }
        let inputs = match &self.plan.maps {
            Maps::Affine(_) | Maps::Distances(_) => &self.inputs,
            Maps::DistancesFromOwnMeans { means, .. } => {
                self.between.set_to_difference(&self.inputs, &means[line]);
                &self.between
            }
            Maps::SharedDistances { .. } => &self.between,
        };
        let target = if self.plan.members.is_some() { &mut self.members } else { &mut self.scores };
        weights.sum_squares(inputs, &mut self.carry, target, (line, constant), &mut self.ahead);
        if let Some(Some(correction)) = self.plan.maps.corrections().get(line) {
            correction.sum_squares(
                inputs,
                &mut self.carry,
                &mut self.correction,
                (0, T::default()),
                &mut self.ahead,
            );
            target.lower_line(line, &self.correction, constant);
        }
        Ok(())
    }

    /// Writes the outputs of an affine plan for the packed rows. Also returns whether all were finite.
    pub fn write_outputs<'o, O: Real>(
        &mut self,
        out: Out<'o, O>,
        context: &Context,
    ) -> Result<(&'o mut [O], bool)> {
        if let Maps::Affine(map) = &self.plan.maps
            && map.can_write_rows(&self.inputs)
        {
            return Ok(map.write_rows(&self.inputs, &mut self.carry, out, self.ahead));
        }
        let scores = self.score(&[], context)?;
        Ok((scores.unpack(out), scores.first_row_not_finite().is_none()))
    }

    /// Scores the rows that `other` has packed. The plan must be one squared distance, about the same centre.
    pub fn score_rows_of(&mut self, other: &Workspace<T>) -> &Tile<T> {
        let weights = &self.plan.maps.components()[0];
        weights.sum_squares(
            &other.inputs,
            &mut self.carry,
            &mut self.scores,
            (0, T::default()),
            &mut self.ahead,
        );
        &self.scores
    }
}

impl Workspace<'_> {
    /// Sets the discriminants of the classes, once every component has been scored.
    pub fn merge_members(&mut self) {
        if let Some(members) = &self.plan.members {
            self.scores.set_to_lowest(&self.members, members);
            self.scores.add_other_members(&self.members, members);
        }
    }
}
