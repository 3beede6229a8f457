//! For a lone row the lanes hold outputs, not rows. The weights and the order of the sums are the same.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::linalg::map::Shape;
use crate::runtime::context::cut;
use crate::runtime::level::SimdLevel;
use crate::score::apply::pass::Cursor;
use crate::score::apply::weights::Weights;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::BLOCK;
use crate::simd::vector::{Real, load_raw};
use crate::tuning::{BLOCKS_ABREAST, STAGE_BLOCKS};

impl Weights<f64> {
    /// A dense map of one row, without the cost of a tile.
    pub fn map_row(&self, simd: SimdLevel, row: &[f64]) -> Vec<f64> {
        assert!(self.shape == Shape::Dense && row.len() == self.inputs);
        let mut outputs = vec![0.0; BLOCK * self.blocks.len()];
        let strip = Cursor {
            inputs: row.as_ptr(),
            carry: std::ptr::null_mut(),
            target: outputs.as_mut_ptr(),
            strides: [0; 3],
        };
        // SAFETY: at a stride of 1 the row has every input, and `outputs` has whole blocks.
        vectorize!(simd, simd => unsafe { self.run_row::<_, false>(simd, strip, 1, Some(0.0)) });
        outputs.truncate(self.outputs);
        outputs
    }
}

impl<T: Real> Weights<T> {
    /// # Safety
    /// As for [`Self::run`], for one strip whose lines are `strip_rows` apart.
    #[inline(always)]
    pub(super) unsafe fn run_row<S: Simd, const SQUARE: bool>(
        &self,
        simd: S,
        strip: Cursor<T>,
        strip_rows: usize,
        constant: Option<T>,
    ) {
        let extra = if self.shape == Shape::Triangular { BLOCK - 1 } else { 0 };
        // SAFETY: the caller's promise; a triangular block holds zeros for the inputs that only some outputs read.
        unsafe {
            let start = match constant {
                Some(constant) => constant,
                None if SQUARE => *strip.target,
                None => T::default(),
            };
            let mut square = T::Quad::<S>::splat(simd, start);
            // A sum that starts from -0 keeps the sign of every zero.
            let (nothing, is_in_passes) =
                (T::Quad::<S>::splat(simd, T::from_f64(-0.0)), self.needs_its_passes(strip_rows));
            // Only the stages of a triangular map differ in where their passes are cut.
            let stage_blocks = if is_in_passes && self.shape == Shape::Triangular {
                STAGE_BLOCKS
            } else {
                self.blocks.len().max(1)
            };
            for stage in cut(0..self.blocks.len(), stage_blocks) {
                for group in cut(stage.clone(), BLOCKS_ABREAST) {
                    // A short group repeats its last block.
                    let starts: [_; BLOCKS_ABREAST] = std::array::from_fn(|i| {
                        self.values.as_ptr().add(self.blocks[(group.start + i).min(group.end - 1)])
                    });
                    let (mut sums, mut earlier, mut done) =
                        ([nothing; BLOCKS_ABREAST], [nothing; BLOCKS_ABREAST], 0);
                    for (sum, start) in sums.iter_mut().zip(&starts) {
                        *sum = load_raw(simd, *start);
                    }
                    if is_in_passes {
                        for end in self.passes(&stage, strip_rows).filter_map(|(_, end)| end) {
                            add_products::<S, T>(
                                simd,
                                &mut sums,
                                &starts,
                                (strip.inputs, strip_rows),
                                done..end,
                            );
                            for (earlier, sum) in earlier.iter_mut().zip(&mut sums) {
                                (*earlier, *sum) = (*earlier + *sum, T::Quad::<S>::splat(simd, T::default()));
                            }
                            done = end;
                        }
                    }
                    let shared = self.common_depth(group.start) + extra;
                    add_products::<S, T>(simd, &mut sums, &starts, (strip.inputs, strip_rows), done..shared);
                    for (i, block) in (0..BLOCKS_ABREAST).zip(group) {
                        let (mut sum, own) = ([sums[i]], shared..self.common_depth(block) + extra);
                        add_products::<S, T>(simd, &mut sum, &starts[i..], (strip.inputs, strip_rows), own);
                        let sum = if is_in_passes { sum[0] + earlier[i] } else { sum[0] };
                        for output in 0..BLOCK {
                            if SQUARE {
                                let value = T::Quad::<S>::splat(simd, sum[output]);
                                square = value.mul_add(value, square);
                            } else {
                                *strip.target.add((self.unblocked + BLOCK * block + output) * strip_rows) =
                                    sum[output];
                            }
                        }
                    }
                }
            }
            if SQUARE {
                *strip.target = square[0];
            }
        }
    }
}

/// Adds some `inputs` of a row, whose values lie a `stride` apart, to the sums of the blocks at `starts`.
///
/// # Safety
/// The row must have those inputs, and each block its biases and their weights.
#[inline(always)]
unsafe fn add_products<S: Simd, T: Real>(
    simd: S,
    sums: &mut [T::Quad<S>],
    starts: &[*const T],
    (row, stride): (*const T, usize),
    inputs: Range<usize>,
) {
    for input in inputs {
        // SAFETY: the caller's promise.
        unsafe {
            let x = T::Quad::<S>::splat(simd, *row.add(input * stride));
            for (sum, start) in sums.iter_mut().zip(starts) {
                *sum = x.mul_add(load_raw::<S, T::Quad<S>>(simd, start.add(BLOCK * (input + 1))), *sum);
            }
        }
    }
}
