//! Choosing the loops that run a map over a tile, and cutting a wide map into passes.
//!
//! Each loop is dispatched on its own, which keeps it small enough for the registers.

use std::ops::Range;

use crate::linalg::map::Shape;
use crate::runtime::context::cut;
use crate::score::apply::pass::{Cursor, Pass};
use crate::score::apply::weights::Weights;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::{BLOCK, sums_passes_apart};
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS};
use crate::tuning::{PASS_BYTES, STAGE_BLOCKS};

/// BLAS libraries sum longer runs than this, so a float32 transform is as exact as NumPy's.
const LONGEST_FLOAT32_SUM: usize = 213;

impl<T: Real> Weights<T> {
    /// Lines of scratch that the unfinished sums need. A map that takes all its inputs in one pass needs none.
    pub fn carry_lines(&self, strip_rows: usize) -> usize {
        if self.blocks.is_empty() || self.inputs <= inputs_in_a_pass::<T>(strip_rows) {
            0
        } else {
            BLOCK * STAGE_BLOCKS
        }
    }

    /// Whether the results depend on where the passes are cut. No shortcut may then take all inputs in one.
    pub(super) fn needs_its_passes(&self, strip_rows: usize) -> bool {
        sums_passes_apart::<T>() && self.carry_lines(strip_rows) > 0
    }

    /// Sets `target` to the map of `inputs`.
    pub fn apply(&self, inputs: &Tile<T>, carry: &mut Tile<T>, target: &mut Tile<T>, ahead: &mut Lookahead) {
        assert!(target.lines() == self.outputs);
        let first = self.cursor(inputs, carry, target, 0);
        // SAFETY: `cursor` has checked the tiles, and a tile has room for whole blocks of lines.
        unsafe { self.run::<false>(inputs, first, None, ahead) }
    }

    /// Sets one `line` of `target` to `constant` plus the squared length of the map of `inputs`.
    pub fn sum_squares(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        target: &mut Tile<T>,
        (line, constant): (usize, T),
        ahead: &mut Lookahead,
    ) {
        assert!(line < target.lines());
        let first = self.cursor(inputs, carry, target, line);
        let (simd, strips) = (inputs.simd(), inputs.strip_count());
        macro_rules! unrolled_for {
            ($($width:literal),+) => {
                match (self.shape, self.inputs) {
                    $((Shape::Triangular, $width) => {
                        vectorize!(simd, simd => self.run_narrow::<_, $width>(simd, first, strips, constant, ahead))
                    })+
                    _ => self.run::<true>(inputs, first, Some(constant), ahead),
                }
            };
        }
        // SAFETY: `cursor` has checked the tiles.
        unsafe { unrolled_for!(2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) }
    }

    /// Adds the squares of some `outputs` of a triangular map to `sums`, which must cover whole strips.
    ///
    /// The outputs must be whole blocks. They read only the lines of `inputs` before their end.
    pub fn add_squares(&self, inputs: &Tile<T>, carry: &mut Tile<T>, outputs: Range<usize>, sums: &mut [T]) {
        let strip_rows = inputs.strip_rows();
        assert!(
            self.shape == Shape::Triangular
                && inputs.lines() == self.inputs
                && sums.len() >= inputs.strip_count() * strip_rows
        );
        self.prepare_carry(inputs, carry);
        let first = Cursor {
            strides: [inputs.strip_length(), carry.strip_length(), strip_rows],
            inputs: inputs.values().as_ptr(),
            carry: carry.values_mut().as_mut_ptr(),
            target: sums.as_mut_ptr(),
        };
        let blocks = (outputs.start - self.unblocked) / BLOCK..(outputs.end - self.unblocked) / BLOCK;
        // SAFETY: the tiles and the sums were just checked.
        unsafe { self.run_blocks::<true>(inputs, first, blocks, None, &mut Lookahead::idle()) }
    }

    /// Panics unless `carry` can hold the unfinished sums for `inputs`.
    pub(super) fn prepare_carry(&self, inputs: &Tile<T>, carry: &mut Tile<T>) {
        let lines = self.carry_lines(inputs.strip_rows());
        if lines > 0 {
            assert!(carry.lines() >= lines && carry.strip_rows() == inputs.strip_rows());
            carry.set_rows(inputs.rows());
        }
    }

    /// The first strips, with `line` as the first of the target. Panics unless the tiles suit this map.
    fn cursor(&self, inputs: &Tile<T>, carry: &mut Tile<T>, target: &mut Tile<T>, line: usize) -> Cursor<T> {
        let strip_rows = inputs.strip_rows();
        assert!(inputs.lines() == self.inputs && target.strip_rows() == strip_rows);
        self.prepare_carry(inputs, carry);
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
        ahead: &mut Lookahead,
    ) {
        let (simd, strip_rows) = (inputs.simd(), inputs.strip_rows());
        if self.unblocked > 0 {
            let (strips, start) = (inputs.strip_count(), constant.take().unwrap_or_default());
            // SAFETY: the caller's promise.
            unsafe {
                vectorize!(simd, simd => self.run_unblocked::<_, SQUARE>(simd, first, strips, start, ahead))
            };
        }
        if inputs.rows() == 1 {
            // SAFETY: the caller's promise.
            return unsafe {
                vectorize!(simd, simd => self.run_row::<_, SQUARE>(simd, first, strip_rows, constant))
            };
        }
        // SAFETY: the caller's promise.
        unsafe { self.run_blocks::<SQUARE>(inputs, first, 0..self.blocks.len(), constant, ahead) }
    }

    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    unsafe fn run_blocks<const SQUARE: bool>(
        &self,
        inputs: &Tile<T>,
        first: Cursor<T>,
        blocks: Range<usize>,
        mut constant: Option<T>,
        ahead: &mut Lookahead,
    ) {
        for blocks in cut(blocks, STAGE_BLOCKS) {
            for (first_input, end_input) in self.passes(&blocks, inputs.strip_rows()) {
                let pass = Pass { blocks: blocks.clone(), first_input, end_input, constant };
                // SAFETY: the caller's promise. A map of more than one pass has lines of carry.
                unsafe { self.run_on_all_strips::<SQUARE>(inputs, first, pass, ahead) };
            }
            constant = None;
        }
    }

    /// The first input of each pass over these `blocks`, and the end of each but the last.
    pub(super) fn passes(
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
    pub(super) unsafe fn run_on_all_strips<const SQUARE: bool>(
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
                let last = first.skip(full);
                vectorize!(simd, simd => self.run_pass::<_, SQUARE, false, 1>(simd, &pass, last, 1, ahead));
            }
        }
    }
}

fn inputs_in_a_pass<T>(strip_rows: usize) -> usize {
    let cached = PASS_BYTES / (strip_rows * size_of::<T>());
    if sums_passes_apart::<T>() { cached.min(LONGEST_FLOAT32_SUM) } else { cached }
}
