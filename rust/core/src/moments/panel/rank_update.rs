//! Adding a panel's outer products to a scatter matrix.

use fearless_simd::prelude::*;

use crate::moments::panel::{Panel, scatter_stride, slab_columns};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::{BLOCK, load_line, multiply, multiply_narrow, store_line};
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::prefetch;
use crate::simd::vector::{VECTORS, lanes, splat};
use crate::tuning::{PANEL_ROWS, WIDTH_BEYOND_CACHE};

impl Panel {
    /// Adds the rows' outer products to `scatter` and empties the panel.
    ///
    /// `scatter` is a row-major matrix of which the lower triangle counts.
    pub fn flush(&mut self, scatter: &mut [f64], context: &Context) -> Result<()> {
        if self.filled == 0 {
            return Ok(());
        }
        let (stride, mut ahead) = (scatter_stride(self.width), self.ahead);
        let slab_rows_length = self.slab_columns * stride;
        let cycles = (self.filled + 8) as f64 * (self.width * self.width / 16) as f64;
        if context.threads_for(cycles / 16.0) == 1 {
            vectorize!(self.simd, simd => {
                for (slab, rows) in scatter.chunks_mut(slab_rows_length).enumerate() {
                    self.add_slab(simd, slab, rows, &mut ahead);
                }
            });
        } else {
            let slabs = scatter.chunks_mut(slab_rows_length).enumerate().rev();
            context.map(cycles, slabs, |(slab, rows), _| {
                vectorize!(self.simd, simd => self.add_slab(simd, slab, rows, &mut Lookahead::idle()));
                Ok(())
            })?;
        }
        (self.filled, self.ahead) = (0, ahead);
        self.expected.clear();
        Ok(())
    }

    /// Updates the `rows` of a scatter matrix that belong to the columns of slab `slab`.
    #[inline(always)]
    fn add_slab<S: Simd>(&self, simd: S, slab: usize, rows: &mut [f64], lookahead: &mut Lookahead) {
        let (width, length) = (self.width, self.slab_length());
        let (columns, lanes, stride) = (slab_columns(simd), lanes::<S, f64>(simd), scatter_stride(width));
        let (first, end) = (slab * columns, width.min((slab + 1) * columns));
        let mut ahead = *lookahead;
        for top in (0..self.filled).step_by(PANEL_ROWS) {
            let depth = PANEL_ROWS.min(self.filled - top);
            let at = |column: usize| {
                self.values[column / columns * length + top * columns + column % columns..].as_ptr()
            };
            for column in (0..end).step_by(VECTORS * lanes) {
                let steps = depth * columns / BLOCK;
                if width >= WIDTH_BEYOND_CACHE {
                    ahead =
                        Lookahead::over(at(column).wrapping_add(length).addr(), 8 * depth * columns, steps);
                } else if let Some(&row) = self.expected.get(slab * (slab + 1) / 2 + column / columns) {
                    ahead = Lookahead::over(row, self.expected_bytes, steps);
                }
                for row in (first.max(column / BLOCK * BLOCK)..end).step_by(BLOCK) {
                    let target =
                        (rows[(row - first) * stride..][..BLOCK * stride][column..].as_mut_ptr(), stride);
                    let operands = ((at(row), columns), (at(column), columns));
                    // SAFETY: a slab holds whole blocks and whole lines of vectors, for `depth` rows. The vectors
                    // end at the first multiple of `lanes` that covers the block's columns, within the stride.
                    unsafe {
                        match (width.min(row + BLOCK) - column).div_ceil(lanes) {
                            1 => add_block::<S, 1>(simd, depth, operands, target, &mut ahead),
                            2 => add_block::<S, 2>(simd, depth, operands, target, &mut ahead),
                            _ => add_block::<S, VECTORS>(simd, depth, operands, target, &mut ahead),
                        }
                    }
                }
            }
        }
        *lookahead = ahead;
    }
}

type Operand = (*const f64, usize);

/// # Safety
/// The operands must be valid for [`multiply`], and `target` for [`BLOCK`] rows of `N` vectors.
#[inline(always)]
unsafe fn add_block<S: Simd, const N: usize>(
    simd: S,
    depth: usize,
    (scalars, vectors): (Operand, Operand),
    (target, stride): (*mut f64, usize),
    ahead: &mut Lookahead,
) {
    for row in 0..BLOCK {
        for offset in (0..N * lanes::<S, f64>(simd) + 7).step_by(8) {
            prefetch(target.wrapping_add(row * stride + offset).cast());
        }
    }
    let mut sums = [[splat(simd, 0.0f64); N]; BLOCK];
    // SAFETY: the caller's promise.
    unsafe {
        if N == 1 {
            multiply_narrow(simd, &mut sums, depth, scalars, vectors, ahead);
        } else {
            multiply::<S, f64, N>(simd, &mut sums, depth, scalars, vectors, ahead);
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            for (sum, &old) in sums.iter_mut().zip(&load_line::<S, f64, N>(simd, target.add(row * stride))) {
                *sum += old;
            }
            store_line::<S, f64, N>(*sums, target.add(row * stride));
        }
    }
}
