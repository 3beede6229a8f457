//! For a lone row the lanes hold outputs, not rows. The weights and the order of the sums are the same.

use fearless_simd::prelude::*;

use crate::linalg::map::Shape;
use crate::runtime::level::SimdLevel;
use crate::score::apply::pass::Cursor;
use crate::score::apply::weights::Weights;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::BLOCK;
use crate::simd::vector::{Real, load_raw};
use crate::tuning::BLOCKS_ABREAST;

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
            for (group, offsets) in self.blocks.chunks(BLOCKS_ABREAST).enumerate() {
                let first = group * BLOCKS_ABREAST;
                // A short group repeats its last block.
                let starts: [_; BLOCKS_ABREAST] =
                    std::array::from_fn(|i| self.values.as_ptr().add(offsets[i.min(offsets.len() - 1)]));
                let mut sums = [square; BLOCKS_ABREAST];
                for (sum, start) in sums.iter_mut().zip(&starts) {
                    *sum = load_raw(simd, *start);
                }
                let shared = self.common_depth(first) + extra;
                for input in 0..shared {
                    let x = T::Quad::<S>::splat(simd, *strip.inputs.add(input * strip_rows));
                    for (sum, start) in sums.iter_mut().zip(&starts) {
                        *sum =
                            x.mul_add(load_raw::<S, T::Quad<S>>(simd, start.add(BLOCK * (input + 1))), *sum);
                    }
                }
                for (i, (&sum, start)) in sums.iter().zip(&starts).enumerate().take(offsets.len()) {
                    let mut sum = sum;
                    for input in shared..self.common_depth(first + i) + extra {
                        let x = T::Quad::<S>::splat(simd, *strip.inputs.add(input * strip_rows));
                        sum = x.mul_add(load_raw::<S, T::Quad<S>>(simd, start.add(BLOCK * (input + 1))), sum);
                    }
                    for output in 0..BLOCK {
                        if SQUARE {
                            let value = T::Quad::<S>::splat(simd, sum[output]);
                            square = value.mul_add(value, square);
                        } else {
                            *strip.target.add((self.unblocked + BLOCK * (first + i) + output) * strip_rows) =
                                sum[output];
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
