//! The loops over a tile's strips, with one row in each lane.

use fearless_simd::prelude::*;

use crate::linalg::map::Shape;
use crate::score::apply::pass::{Cursor, Pass};
use crate::score::apply::weights::Weights;
use crate::simd::kernel::{BLOCK, add_block_squared, add_squared, store_line, sum_block, sum_unblocked};
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS, lanes, splat};

impl<T: Real> Weights<T> {
    /// # Safety
    /// As for [`Self::run`], for `strips` strips.
    #[inline(always)]
    pub(super) unsafe fn run_unblocked<S: Simd, const SQUARE: bool>(
        &self,
        simd: S,
        first: Cursor<T>,
        strips: usize,
        constant: T,
        lookahead: &mut Lookahead,
    ) {
        let (strip_rows, mut ahead) = (VECTORS * lanes::<S, T>(simd), *lookahead);
        for strip in (0..strips).map(|strip| first.skip(strip)) {
            let (mut values, mut squares) = (self.values.as_ptr(), [splat(simd, constant); VECTORS]);
            // SAFETY: the caller's promise; `values` holds a bias and the weights of each unblocked output.
            unsafe {
                for output in 0..self.unblocked {
                    ahead.advance();
                    let inputs = if self.shape == Shape::Diagonal { output } else { 0 }..output + 1;
                    let sums = sum_unblocked(simd, &mut values, strip.inputs, inputs);
                    if SQUARE {
                        add_squared(&mut squares, sums);
                    } else {
                        store_line::<S, T, VECTORS>(sums, strip.target.add(output * strip_rows));
                    }
                }
                if SQUARE {
                    store_line::<S, T, VECTORS>(squares, strip.target);
                }
            }
        }
        *lookahead = ahead;
    }

    /// With `WHOLE`, the pass is known to be the only one.
    ///
    /// # Safety
    /// As for [`Self::run`], for `strips` strips.
    #[inline(always)]
    pub(super) unsafe fn run_pass<S: Simd, const SQUARE: bool, const WHOLE: bool, const N: usize>(
        &self,
        simd: S,
        pass: &Pass<T>,
        first: Cursor<T>,
        strips: usize,
        lookahead: &mut Lookahead,
    ) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        let (start, end) = if WHOLE { (0, None) } else { (pass.first_input, pass.end_input) };
        let (values, offsets, is_triangular) =
            (self.values.as_ptr(), &self.blocks[pass.blocks.clone()], self.shape == Shape::Triangular);
        let (first_depth, first_output) =
            (self.common_depth(pass.blocks.start), self.unblocked + BLOCK * pass.blocks.start);
        // A copy, so that it lives in registers.
        let mut ahead = *lookahead;
        for strip in (0..strips).map(|strip| first.skip(strip)) {
            // SAFETY: the caller's promise; a block holds its biases and weights for every input that it reads.
            unsafe {
                if SQUARE && let Some(constant) = pass.constant {
                    store_line::<S, T, N>([splat(simd, constant); N], strip.target);
                }
                for (block, &offset) in offsets.iter().enumerate() {
                    let carry = strip.carry.wrapping_add(block * BLOCK * strip_rows);
                    let inputs =
                        start..end.unwrap_or(first_depth + if is_triangular { BLOCK * block } else { 0 });
                    let sums = sum_block::<S, T, N>(
                        simd,
                        values.add(offset),
                        strip.inputs,
                        carry,
                        inputs,
                        is_triangular && end.is_none(),
                        &mut ahead,
                    );
                    if SQUARE && end.is_none() {
                        add_block_squared::<S, T, N>(simd, &sums, strip.target);
                        continue;
                    }
                    let target = if end.is_some() {
                        carry
                    } else {
                        strip.target.add((first_output + BLOCK * block) * strip_rows)
                    };
                    for (output, &sums) in sums.iter().enumerate() {
                        store_line::<S, T, N>(sums, target.add(output * strip_rows));
                    }
                }
            }
        }
        *lookahead = ahead;
    }

    /// All the squares of a triangular map of `WIDTH` ≤ 12 inputs. Its loops are too short to be worth their branches.
    ///
    /// # Safety
    /// As for [`Self::run`], for `strips` strips.
    #[inline(always)]
    pub(super) unsafe fn run_narrow<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        first: Cursor<T>,
        strips: usize,
        constant: T,
        lookahead: &mut Lookahead,
    ) {
        let (mut ahead, unblocked, offsets) = (*lookahead, WIDTH % BLOCK, &self.blocks[..WIDTH / BLOCK]);
        let weights = self.values.as_ptr();
        for strip in (0..strips).map(|strip| first.skip(strip)) {
            let (mut values, mut squares) = (weights, [splat(simd, constant); VECTORS]);
            // SAFETY: the caller's promise; `values` walks through the unblocked outputs, and the blocks follow.
            unsafe {
                for output in 0..unblocked {
                    ahead.advance();
                    add_squared(&mut squares, sum_unblocked(simd, &mut values, strip.inputs, 0..output + 1));
                }
                store_line::<S, T, VECTORS>(squares, strip.target);
                macro_rules! add_blocks {
                    ($($block:literal),+) => {$(
                        if let Some(&offset) = offsets.get($block) {
                            let (block, inputs) = (weights.add(offset), 0..unblocked + BLOCK * $block + 1);
                            let sums = sum_block::<S, T, VECTORS>(simd, block, strip.inputs, strip.carry, inputs, true, &mut ahead);
                            add_block_squared::<S, T, VECTORS>(simd, &sums, strip.target);
                        }
                    )+};
                }
                add_blocks!(0, 1, 2);
            }
        }
        *lookahead = ahead;
    }
}
