//! A dense map whose results go from the registers to the caller's rows, so that writing overlaps arithmetic.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::linalg::map::Shape;
use crate::score::tile::Tile;
use crate::score::weights::{STAGE_BLOCKS, Weights};
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::{BLOCK, Block, sum_block};
use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Real, VECTORS, Vector, lanes, splat, store_raw};

impl Weights<f64> {
    /// Whether [`Self::write_rows`] takes this tile: whole strips of whole groups of four rows, in one pass.
    pub fn can_write_rows(&self, inputs: &Tile<f64>) -> bool {
        self.shape == Shape::Dense
            && self.carry_lines(inputs.strip_rows) == 0
            && inputs.strip_rows.is_multiple_of(4)
            && inputs.rows.is_multiple_of(inputs.strip_rows)
    }

    /// Sets `target` to the map of `inputs`, row-major. Returns whether every value is finite.
    pub fn write_rows<O: Real>(&self, inputs: &Tile<f64>, target: &mut [O], mut ahead: Lookahead) -> bool {
        assert!(self.can_write_rows(inputs) && inputs.lines == self.inputs);
        assert!(target.len() == inputs.rows * self.outputs);
        let (weights, depth, width) = (self.values.as_ptr(), self.inputs, self.outputs);
        vectorize!(inputs.simd, simd => {
            // x · 0 is NaN unless x is finite.
            let mut zeros = splat(simd, 0.0f64);
            for (stage, offsets) in self.blocks.chunks(STAGE_BLOCKS).enumerate() {
                for (strip, rows) in target.chunks_exact_mut(inputs.strip_rows * width).enumerate() {
                    let (strip, rows) = (inputs.strip(strip).as_ptr(), rows.as_mut_ptr());
                    for (block, &offset) in offsets.iter().enumerate() {
                        let first = BLOCK * (stage * STAGE_BLOCKS + block);
                        // SAFETY: the block and the strip hold every input, and a sum from input 0 reads no
                        // carry. `rows` has a row for each of the strip's, with the outputs from `first` on.
                        unsafe {
                            let sums = sum_block::<_, f64, VECTORS>(simd, weights.add(offset), strip, strip, 0..depth, false, &mut ahead);
                            zeros += write_block(simd, &sums, rows.add(first), width, width - first);
                        }
                    }
                }
            }
            !zeros.is_nan().any_true()
        })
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
