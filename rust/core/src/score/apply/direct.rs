//! A dense map whose results go from the registers to the caller's rows, so that writing overlaps arithmetic.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::output::Out;
use crate::linalg::map::Shape;
use crate::runtime::context::cut;
use crate::score::apply::pass::{Cursor, Pass};
use crate::score::apply::weights::Weights;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::{BLOCK, Block, sum_block};
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS, Vector, lanes, splat, store_raw};
use crate::tuning::{MOST_INPUTS_WRITTEN_IN_ONE_PASS, STAGE_BLOCKS};

impl<T: Real> Weights<T> {
    /// Whether [`Self::write_rows`] takes this tile. Its strips must be full, and a vector must hold whole groups of
    /// the rows that are transposed together.
    pub fn can_write_rows(&self, inputs: &Tile<T>) -> bool {
        self.shape == Shape::Dense
            && (inputs.strip_rows() / VECTORS * size_of::<T>()).is_multiple_of(32)
            && inputs.rows().is_multiple_of(inputs.strip_rows())
    }

    /// Writes the map of `inputs` to `out`, row-major. Also returns whether every value was finite.
    pub fn write_rows<'o, O: Real>(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        out: Out<'o, O>,
        ahead: Lookahead,
    ) -> (&'o mut [O], bool) {
        assert!(self.can_write_rows(inputs) && inputs.lines() == self.inputs);
        assert!(out.len() == inputs.rows() * self.outputs);
        self.prepare_carry(inputs, carry);
        let mut is_finite = true;
        // SAFETY: the assertions hold, and every block of every strip is written, which covers `out`.
        let values = unsafe {
            out.write_with(|target| {
                is_finite = self.write_stages(inputs, carry, target, ahead);
            })
        };
        (values, is_finite)
    }

    /// # Safety
    /// As [`Self::write_rows`] asserts, with `target` for its `out`.
    unsafe fn write_stages<O: Real>(
        &self,
        inputs: &Tile<T>,
        carry: &mut Tile<T>,
        target: *mut O,
        mut ahead: Lookahead,
    ) -> bool {
        let first = Cursor {
            strides: [inputs.strip_length(), carry.strip_length(), 0],
            inputs: inputs.values().as_ptr(),
            carry: carry.values_mut().as_mut_ptr(),
            // Only the last pass writes outputs, and it has a target of its own.
            target: std::ptr::null_mut(),
        };
        let mut is_finite = true;
        for blocks in cut(0..self.blocks.len(), STAGE_BLOCKS) {
            // The passes of other maps are shorter, but here a narrow map gains more by having only one.
            let is_narrow =
                self.inputs <= MOST_INPUTS_WRITTEN_IN_ONE_PASS && !self.needs_its_passes(inputs.strip_rows());
            let mut last_start = 0;
            for (first_input, end_input) in self.passes(&blocks, inputs.strip_rows()).filter(|_| !is_narrow) {
                last_start = first_input;
                if end_input.is_some() {
                    let pass = Pass { blocks: blocks.clone(), first_input, end_input, constant: None };
                    // SAFETY: the caller's promise. A pass that is not the last writes only to the carry.
                    unsafe { self.run_on_all_strips::<false>(inputs, first, pass, &mut ahead) };
                }
            }
            let (last, strips) = (last_start..self.inputs, inputs.strip_count());
            // SAFETY: the caller's promise.
            is_finite &= vectorize!(inputs.simd(), simd => unsafe { self.write_pass(simd, (blocks, last), (first, strips), target, &mut ahead) });
        }
        is_finite
    }

    /// Finishes some `blocks` with their `last` inputs. Returns whether every value was finite.
    ///
    /// # Safety
    /// As for [`Self::write_stages`], for so many `strips` from the `first`.
    #[inline(always)]
    unsafe fn write_pass<S: Simd, O: Real>(
        &self,
        simd: S,
        (blocks, last): (Range<usize>, Range<usize>),
        (first, strips): (Cursor<T>, usize),
        target: *mut O,
        lookahead: &mut Lookahead,
    ) -> bool {
        let (weights, width, strip_rows) =
            (self.values.as_ptr(), self.outputs, VECTORS * lanes::<S, T>(simd));
        // x · 0 is NaN unless x is finite. The lookahead is a copy, so that it lives in registers.
        let (mut zeros, mut ahead) = (splat(simd, T::default()), *lookahead);
        for number in 0..strips {
            let (strip, rows) = (first.skip(number), target.wrapping_add(number * strip_rows * width));
            for (block, &offset) in self.blocks[blocks.clone()].iter().enumerate() {
                let (output, carry) =
                    (BLOCK * (blocks.start + block), strip.carry.wrapping_add(block * BLOCK * strip_rows));
                // SAFETY: the block and the strip hold every input, and a sum from input 0 reads no carry.
                // Any other belongs to a map of several passes, which has lines of carry.
                // `rows` has a row for each of the strip's, with the outputs from `output` on.
                unsafe {
                    let sums = sum_block::<S, T, VECTORS>(
                        simd,
                        weights.add(offset),
                        strip.inputs,
                        carry,
                        last.clone(),
                        false,
                        &mut ahead,
                    );
                    zeros += write_block::<S, T, O>(simd, &sums, rows.add(output), width, width - output);
                }
            }
        }
        *lookahead = ahead;
        !zeros.is_nan().any_true()
    }
}

/// Writes up to `outputs` outputs of each row. Returns zeros, with NaN where a sum is not finite.
///
/// # Safety
/// `target` must have room for so many outputs in each row of a strip, the rows being `stride` apart.
#[inline(always)]
unsafe fn write_block<S: Simd, T: Real, O: Real>(
    simd: S,
    sums: &Block<S, T, VECTORS>,
    target: *mut O,
    stride: usize,
    outputs: usize,
) -> Vector<S, T> {
    let (lanes, group, zero) = (lanes::<S, T>(simd), T::Across::<S>::LEN, T::default());
    let mut zeros = splat(simd, zero);
    for (v, &first) in sums[0].iter().enumerate() {
        let sums = [first, sums[1][v], sums[2][v], sums[3][v]];
        zeros += sums[3].mul_add(zero, sums[2].mul_add(zero, sums[1].mul_add(zero, first * zero)));
        for lane in (0..lanes / group).map(|number| group * number) {
            // In float32 this makes two transposes side by side, of four rows each.
            let rows = T::transposed(
                simd,
                #[inline(always)]
                |i| T::Quad::from_slice(simd, &sums[i % BLOCK].as_slice()[lane + i / BLOCK * 4..][..4]),
            );
            for half in 0..group / 4 {
                for (row, values) in rows.iter().enumerate() {
                    let values = T::convert::<S, O>(
                        simd,
                        T::Quad::from_slice(simd, &values.as_slice()[4 * half..][..4]),
                    );
                    // SAFETY: the caller's promise.
                    unsafe {
                        let target = target.add((v * lanes + lane + 4 * half + row) * stride);
                        if outputs >= BLOCK {
                            store_raw(values, target);
                        } else {
                            // From last to first, so that an output past the end is overwritten.
                            (*target.add(2.min(outputs - 1)), *target.add(1.min(outputs - 1)), *target) =
                                (values[2], values[1], values[0]);
                        }
                    }
                }
            }
        }
    }
    zeros
}
