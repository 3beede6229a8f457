//! Packed rows turned back into rows, so that any list of them can be packed again at little cost.

use fearless_simd::prelude::*;

use crate::data::convert::for_quads;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::memory::Aligned;
use crate::simd::vector::{Real, VECTORS, lanes, load_raw, store_raw};

/// Rows that the kernel's transposes take together, at most. Each stored row is padded to a multiple of this.
const GROUP: usize = 8;

pub(crate) struct RowStore<T> {
    values: Aligned<T>,
    stride: usize,
    rows: usize,
}

impl<T: Real> RowStore<T> {
    pub fn new(width: usize, most_rows: usize) -> Self {
        let stride = width.next_multiple_of(GROUP);
        Self { values: Aligned::zeros(stride * most_rows), stride, rows: 0 }
    }

    /// Keeps the rows of `tile`, with its lines in this `order`.
    pub fn fill(&mut self, tile: &Tile<T>, order: &[usize]) {
        assert!(
            order.len().next_multiple_of(GROUP) == self.stride
                && order.iter().all(|&line| line < tile.lines())
        );
        assert!(tile.strip_count() * tile.strip_rows() * self.stride <= self.values.len());
        self.rows = tile.rows();
        vectorize!(tile.simd(), simd => self.transpose_out(simd, tile, order));
    }

    #[inline(always)]
    fn transpose_out<S: Simd>(&mut self, simd: S, tile: &Tile<T>, order: &[usize]) {
        let (strip_rows, group) = (VECTORS * lanes::<S, T>(simd), T::Across::<S>::LEN);
        for strip in 0..tile.strip_count() {
            let (source, target) =
                (tile.strip(strip).as_ptr(), self.values[strip * strip_rows * self.stride..].as_mut_ptr());
            for first in (0..order.len()).step_by(group) {
                let lines: [usize; GROUP] =
                    std::array::from_fn(|i| order[(first + i).min(order.len() - 1)] * strip_rows);
                for_quads(
                    strip_rows,
                    #[inline(always)]
                    |lane| {
                        // SAFETY: `fill` has checked that the lines lie in the strip, and that its rows fit the store.
                        unsafe {
                            let rows = T::transposed(
                                simd,
                                #[inline(always)]
                                |i| load_raw(simd, source.add(lines[i] + lane)),
                            );
                            for (row, &values) in rows.iter().enumerate() {
                                store_raw(values, target.add((lane + row) * self.stride + first));
                            }
                        }
                    },
                );
            }
        }
    }

    /// Sets the first `columns` lines of `tile` to those of some `rows`.
    pub fn pack(&self, rows: &[u32], columns: usize, tile: &mut Tile<T>) {
        let last = rows.iter().fold(0, |last, &row| last.max(row));
        assert!((last as usize) < self.rows && columns <= tile.lines() && columns <= self.stride);
        tile.set_rows(rows.len());
        vectorize!(tile.simd(), simd => self.transpose_in(simd, rows, columns, tile));
    }

    #[inline(always)]
    fn transpose_in<S: Simd>(&self, simd: S, rows: &[u32], columns: usize, tile: &mut Tile<T>) {
        let (strip_rows, group, length) =
            (VECTORS * lanes::<S, T>(simd), T::Across::<S>::LEN, tile.strip_length());
        for (strip, rows) in rows.chunks(strip_rows).enumerate() {
            let target = tile.values_mut()[strip * length..][..length].as_mut_ptr();
            // The last group of a strip may overlap the one before, and a short list repeats its last row.
            for lane in (0..rows.len()).step_by(group).map(|lane| lane.min(strip_rows - group)) {
                let starts: [*const T; GROUP] = std::array::from_fn(|i| {
                    self.values
                        .as_ptr()
                        .wrapping_add(rows[(lane + i).min(rows.len() - 1)] as usize * self.stride)
                });
                for first in (0..columns).step_by(4) {
                    // SAFETY: `pack` has checked the rows and the columns. Stored rows and strips both have room for
                    // whole groups of four columns.
                    unsafe {
                        let lines = T::transposed(
                            simd,
                            #[inline(always)]
                            |i| load_raw(simd, starts[i].add(first)),
                        );
                        for (line, &values) in lines.iter().enumerate() {
                            store_raw(values, target.add((first + line) * strip_rows + lane));
                        }
                    }
                }
            }
        }
    }
}
