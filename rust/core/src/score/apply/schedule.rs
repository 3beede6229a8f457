//! Choosing the loops that run a map over a tile, and cutting a wide map into passes.
//!
//! Each loop is dispatched on its own, which keeps it small enough for the registers.

use std::ops::Range;

use crate::linalg::map::Shape;
use crate::runtime::context::cut;
use crate::score::apply::pass::{Cursor, DropThresholds, Pass, Squares};
use crate::score::apply::weights::Weights;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::BLOCK;
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS};
use crate::tuning::{PASS_BYTES, STAGE_BLOCKS, STAGES_WHEN_DROPPING};

impl<T: Real> Weights<T> {
    /// Lines of scratch that the unfinished sums need. A map that takes all its inputs in one pass needs none.
    pub fn carry_lines(&self, strip_rows: usize) -> usize {
        if self.blocks.is_empty() || self.inputs <= inputs_in_a_pass::<T>(strip_rows) {
            0
        } else {
            BLOCK * STAGE_BLOCKS
        }
    }

    /// Sets `target` to the map of `inputs`.
    pub fn apply(&self, inputs: &Tile<T>, carry: &mut Tile<T>, target: &mut Tile<T>, ahead: &mut Lookahead) {
        assert!(target.lines() == self.outputs);
        let first = self.cursor(inputs, carry, target, 0);
        // SAFETY: `cursor` has checked the tiles, and a tile has room for whole blocks of lines.
        unsafe { self.run::<false>(inputs, first, None, None, ahead) }
    }

    /// Sets one line of `target` to the squared length of the map of `inputs`.
    pub fn sum_squares(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        target: &mut Tile<T>,
        squares: Squares<T>,
        ahead: &mut Lookahead,
    ) {
        assert!(squares.line < target.lines());
        let first = self.cursor(inputs, carry, target, squares.line);
        let (simd, strips, constant) = (inputs.simd(), inputs.strip_count(), squares.constant);
        macro_rules! unrolled_for {
            ($($width:literal),+) => {
                match (self.shape, self.inputs) {
                    $((Shape::Triangular, $width) => {
                        vectorize!(simd, simd => self.run_narrow::<_, $width>(simd, first, strips, constant, ahead))
                    })+
                    _ => self.run::<true>(inputs, first, Some(constant), squares.thresholds, ahead),
                }
            };
        }
        // SAFETY: `cursor` has checked the tiles.
        unsafe { unrolled_for!(2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) }
    }

    /// The first strips, with `line` as the first of the target. Panics unless the tiles suit this map.
    fn cursor(&self, inputs: &Tile<T>, carry: &mut Tile<T>, target: &mut Tile<T>, line: usize) -> Cursor<T> {
        let strip_rows = inputs.strip_rows();
        assert!(inputs.lines() == self.inputs && carry.lines() >= self.carry_lines(strip_rows));
        assert!(carry.strip_rows() == strip_rows && target.strip_rows() == strip_rows);
        carry.set_rows(inputs.rows());
        target.set_rows(inputs.rows());
        Cursor {
            strides: [inputs.strip_length(), carry.strip_length(), target.strip_length()],
            inputs: inputs.values().as_ptr(),
            carry: carry.values_mut().as_mut_ptr(),
            target: target.values_mut()[line * strip_rows..].as_mut_ptr(),
        }
    }

    /// With `SQUARE`, the outputs are squared and summed from `constant` on. Otherwise each is stored.
    ///
    /// # Safety
    /// Each strip must have a line for each input, the lines of carry, and one line of target or,
    /// unless `SQUARE`, whole blocks of them.
    #[inline(always)]
    unsafe fn run<const SQUARE: bool>(
        &self,
        inputs: &Tile<T>,
        first: Cursor<T>,
        mut constant: Option<T>,
        thresholds: Option<&DropThresholds<T>>,
        ahead: &mut Lookahead,
    ) {
        let (simd, strip_rows) = (inputs.simd(), inputs.strip_rows());
        if self.singles > 0 {
            let (strips, start) = (inputs.strip_count(), constant.take().unwrap_or_default());
            // SAFETY: the caller's promise.
            unsafe {
                vectorize!(simd, simd => self.run_singles::<_, SQUARE>(simd, first, strips, start, ahead))
            };
        }
        if inputs.rows() == 1 {
            // SAFETY: the caller's promise.
            return unsafe {
                vectorize!(simd, simd => self.run_row::<_, SQUARE>(simd, first, strip_rows, constant))
            };
        }
        let stage_blocks = match thresholds {
            Some(_) => self.blocks.len().div_ceil(STAGES_WHEN_DROPPING).clamp(1, STAGE_BLOCKS),
            None => STAGE_BLOCKS,
        };
        for blocks in cut(0..self.blocks.len(), stage_blocks) {
            // Sums that have not begun cannot have passed a threshold.
            let thresholds = thresholds.filter(|_| constant.is_none());
            for (first_input, end_input) in self.passes(&blocks, strip_rows) {
                let pass = Pass { blocks: blocks.clone(), first_input, end_input, constant, thresholds };
                // SAFETY: the caller's promise. A map of more than one pass has lines of carry.
                unsafe { self.run_on_all_strips::<SQUARE>(inputs, first, pass, ahead) };
            }
            constant = None;
        }
    }

    /// The first input of each pass over these `blocks`, and the end of each but the last.
    fn passes(
        &self,
        blocks: &Range<usize>,
        strip_rows: usize,
    ) -> impl Iterator<Item = (usize, Option<usize>)> + use<T> {
        let depth = self.common_depth(blocks.start);
        let count = if self.carry_lines(strip_rows) == 0 {
            1
        } else {
            depth.div_ceil(inputs_in_a_pass::<T>(strip_rows))
        };
        let boundary = move |number: usize| if number == 0 { 0 } else { number * depth / count };
        (0..count).map(move |number| (boundary(number), (number + 1 < count).then(|| boundary(number + 1))))
    }

    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    unsafe fn run_on_all_strips<const SQUARE: bool>(
        &self,
        inputs: &Tile<T>,
        first: Cursor<T>,
        pass: Pass<T>,
        ahead: &mut Lookahead,
    ) {
        let (simd, strips) = (inputs.simd(), inputs.strip_count());
        // A last strip whose rows fit one vector is run with one vector in place of three.
        let last_rows = inputs.rows() - strips.saturating_sub(1) * inputs.strip_rows();
        let full = if last_rows <= inputs.strip_rows() / VECTORS { strips.saturating_sub(1) } else { strips };
        // SAFETY: the caller's promise.
        unsafe {
            if pass.first_input == 0 && pass.end_input.is_none() {
                vectorize!(simd, simd => self.run_pass::<_, SQUARE, true, VECTORS>(simd, &pass, first, full, ahead));
            } else {
                vectorize!(simd, simd => self.run_pass::<_, SQUARE, false, VECTORS>(simd, &pass, first, full, ahead));
            }
            if full < strips {
                let (pass, last) = (Pass { thresholds: None, ..pass }, first.skip(full));
                vectorize!(simd, simd => self.run_pass::<_, SQUARE, false, 1>(simd, &pass, last, 1, ahead));
            }
        }
    }
}

fn inputs_in_a_pass<T>(strip_rows: usize) -> usize {
    PASS_BYTES / (strip_rows * size_of::<T>())
}
