//! A dense map whose results go from the registers to the caller's rows, so that writing overlaps arithmetic.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::data::output::Out;
use crate::linalg::map::Shape;
use crate::score::apply::weights::Weights;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::{BLOCK, Block, sum_block};
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS, Vector, lanes, splat, store_raw};
use crate::tuning::{MOST_INPUTS_WRITTEN_DIRECTLY, STAGE_BLOCKS};

impl Weights<f64> {
    /// Whether [`Self::write_rows`] takes this tile: whole strips, each of whole groups of four rows.
    pub fn can_write_rows(&self, inputs: &Tile<f64>) -> bool {
        self.shape == Shape::Dense
            && self.inputs <= MOST_INPUTS_WRITTEN_DIRECTLY
            && (inputs.strip_rows() / VECTORS).is_multiple_of(4)
            && inputs.rows().is_multiple_of(inputs.strip_rows())
    }

    /// Writes the map of `inputs` to `out`, row-major. Also returns whether every value was finite.
    pub fn write_rows<'o, O: Real>(
        &self,
        inputs: &Tile<f64>,
        out: Out<'o, O>,
        ahead: Lookahead,
    ) -> (&'o mut [O], bool) {
        assert!(self.can_write_rows(inputs) && inputs.lines() == self.inputs);
        assert!(out.len() == inputs.rows() * self.outputs);
        let mut is_finite = true;
        // SAFETY: the assertions hold, and every block of every strip is written, which covers `out`.
        let values = unsafe {
            out.write_with(|target| {
                is_finite = vectorize!(inputs.simd(), simd => self.write_strips(simd, inputs, target, ahead));
            })
        };
        (values, is_finite)
    }

    /// # Safety
    /// As [`Self::write_rows`] asserts, with `target` for its `out`.
    #[inline(always)]
    unsafe fn write_strips<S: Simd, O: Real>(
        &self,
        simd: S,
        inputs: &Tile<f64>,
        target: *mut O,
        mut ahead: Lookahead,
    ) -> bool {
        let (weights, depth, width) = (self.values.as_ptr(), self.inputs, self.outputs);
        // x · 0 is NaN unless x is finite.
        let mut zeros = splat(simd, 0.0f64);
        for (stage, offsets) in self.blocks.chunks(STAGE_BLOCKS).enumerate() {
            for number in 0..inputs.strip_count() {
                let strip = inputs.strip(number).as_ptr();
                let rows = target.wrapping_add(number * inputs.strip_rows() * width);
                for (block, &offset) in offsets.iter().enumerate() {
                    let first = BLOCK * (stage * STAGE_BLOCKS + block);
                    // SAFETY: the block and the strip hold every input, and a sum from input 0 reads no carry.
                    // `rows` has a row for each of the strip's, with the outputs from `first` on.
                    unsafe {
                        let block = weights.add(offset);
                        let sums = sum_block::<S, f64, VECTORS>(
                            simd,
                            block,
                            strip,
                            strip,
                            0..depth,
                            false,
                            &mut ahead,
                        );
                        zeros += write_block(simd, &sums, rows.add(first), width, width - first);
                    }
                }
            }
        }
        !zeros.is_nan().any_true()
    }
}

/// Writes up to `outputs` outputs of each row. Returns zeros, with NaN where a sum is not finite.
///
/// # Safety
/// `target` must have room for so many outputs in each row of a strip, the rows being `stride` apart.
#[inline(always)]
unsafe fn write_block<S: Simd, O: Real>(
    simd: S,
    sums: &Block<S, f64, VECTORS>,
    target: *mut O,
    stride: usize,
    outputs: usize,
) -> Vector<S> {
    let (lanes, mut zeros) = (lanes::<S, f64>(simd), splat(simd, 0.0f64));
    for (v, &first) in sums[0].iter().enumerate() {
        let sums = [first, sums[1][v], sums[2][v], sums[3][v]];
        zeros += sums[3].mul_add(0.0, sums[2].mul_add(0.0, sums[1].mul_add(0.0, first * 0.0)));
        for lane in (0..lanes / 4).map(|quad| 4 * quad) {
            let rows = f64::transposed(
                simd,
                #[inline(always)]
                |output| f64x4::from_slice(simd, &sums[output].as_slice()[lane..lane + 4]),
            );
            for (row, &values) in rows.iter().enumerate() {
                let values = O::from_quad(values);
                // SAFETY: the caller's promise.
                unsafe {
                    let target = target.add((v * lanes + lane + row) * stride);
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
    zeros
}
