//! Copying rows of any layout to plain row-major memory.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::array::Piece;
use crate::data::convert::{copy_line, transpose};
use crate::data::element::{Element, with_element};
use crate::data::rows::Rows;
use crate::runtime::context::{Context, blocks};
use crate::runtime::error::{Result, ensure};
use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;

/// x · 1 + (−0) is x for every x.
const UNCHANGED: (f64, f64) = (1.0, -0.0);

/// Copies `range` of `rows` to `target` as row-major float64.
pub(crate) fn read_rows(simd: SimdLevel, rows: &Rows, range: Range<usize>, target: &mut [f64]) {
    let width = rows.width();
    // Columns are scattered into a stretch of the target that stays in the nearest caches.
    for block in blocks(range.clone(), (4096 / width).max(64)) {
        let target = &mut target[(block.start - range.start) * width..][..block.len() * width];
        read_block(simd, rows, block, target);
    }
}

/// A table's columns are read four at a time, where so many in a row are alike.
fn read_block(simd: SimdLevel, rows: &Rows, block: Range<usize>, target: &mut [f64]) {
    let (height, width) = (block.len(), rows.width());
    let is_whole_column = |piece: &Piece| {
        (piece.width, piece.height, piece.row_stride) == (1, height, piece.dtype.size as isize)
    };
    let mut alike: Vec<Piece> = Vec::new();
    rows.pieces(block, |piece| {
        if height < 4 || width < 4 || !is_whole_column(&piece) {
            return read_piece(simd, &piece, target, width);
        }
        if alike.last().is_some_and(|last| (last.dtype, last.first_column + 1) != (piece.dtype, piece.first_column)) {
            alike.drain(..).for_each(|piece| read_piece(simd, &piece, target, width));
        }
        alike.push(piece);
        if let [a, b, c, d] = alike[..] {
            let (columns, target) = ([a.start, b.start, c.start, d.start], target[a.first_column..].as_mut_ptr());
            // SAFETY: these are four neighbouring, contiguous columns of the block, which `target` holds.
            with_element!(a.dtype, E => vectorize!(simd, simd => unsafe { transpose::<_, E, f64>(simd, columns, height, target, width) }));
            alike.clear();
        }
    });
    alike.iter().for_each(|piece| read_piece(simd, piece, target, width));
}

/// Copies some rows of a piece that spans all columns, with −0 as 0.
pub(crate) fn gather_rows(simd: SimdLevel, piece: &Piece, rows: &[u32], target: &mut [f64]) {
    with_element!(piece.dtype, E => vectorize!(simd, simd => {
        for (&row, target) in rows.iter().zip(target.chunks_exact_mut(piece.width)) {
            assert!((row as usize) < piece.height);
            // SAFETY: the row lies in the piece, and `target` is as wide.
            unsafe { copy_line::<_, E, f64>(simd, (piece.at(row as usize, 0), piece.column_stride), (1.0, 0.0), target) };
        }
    }));
}

fn read_piece(simd: SimdLevel, piece: &Piece, target: &mut [f64], width: usize) {
    with_element!(piece.dtype, E => vectorize!(simd, simd => write_row_major::<_, E, f64>(simd, piece, target, width)));
}

#[inline(always)]
pub(crate) fn write_row_major<S: Simd, E: Element, T: Real>(
    simd: S,
    piece: &Piece,
    target: &mut [T],
    width: usize,
) {
    let target = &mut target[piece.first_row * width + piece.first_column..];
    let target = &mut target[..(piece.height - 1) * width + piece.width];
    // SAFETY: every source address lies in the piece, and `target` was just cut to hold it.
    unsafe {
        if width == 1 {
            copy_line::<S, E, T>(simd, (piece.start, piece.row_stride), UNCHANGED, target);
        } else if piece.row_stride == size_of::<E>() as isize && piece.width >= 4 && piece.height >= 4 {
            for first in (0..piece.width).step_by(4).map(|first| first.min(piece.width - 4)) {
                let (left, next) = (piece.at(0, first), piece.column_stride);
                let columns = [left, left.offset(next), left.offset(2 * next), left.offset(3 * next)];
                transpose::<S, E, T>(simd, columns, piece.height, target.as_mut_ptr().add(first), width);
            }
        } else if piece.width < 4 {
            for column in 0..piece.width {
                for row in 0..piece.height {
                    *target.get_unchecked_mut(row * width + column) =
                        T::from_f64(E::read(piece.at(row, column)).to_f64());
                }
            }
        } else {
            for (row, target) in target.chunks_mut(width).enumerate() {
                copy_line::<S, E, T>(
                    simd,
                    (piece.at(row, 0), piece.column_stride),
                    UNCHANGED,
                    &mut target[..piece.width],
                );
            }
        }
    }
}

impl Rows<'_> {
    /// Copies some rows, as row-major float64.
    pub fn take(&self, rows: &[usize], context: &Context) -> Result<Vec<f64>> {
        ensure!(rows.iter().all(|&row| row < self.height), "{} has only {} rows", self.name, self.height);
        let mut values = vec![0.0; rows.len() * self.width];
        for (values, &row) in values.chunks_mut(self.width).zip(rows) {
            read_rows(context.simd, self, row..row + 1, values);
        }
        Ok(values)
    }
}
