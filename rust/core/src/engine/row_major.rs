//! Copying rows of any layout to plain row-major memory.

use std::ops::Range;

use super::convert::{copy_line, load_quad, quads, transpose};
use super::simd::*;
use crate::rows::{Element, Piece, with_element};
use crate::{Rows, SimdLevel};

/// x · 1 + (−0) is x for every x.
const UNCHANGED: (f64, f64) = (1.0, -0.0);

/// Copies `range` of `rows` to `target` as row-major float64.
pub(crate) fn read_rows(simd: SimdLevel, rows: &Rows, range: Range<usize>, target: &mut [f64]) {
    let width = rows.width();
    // Columns are scattered into a stretch of the target that stays in the nearest caches.
    for block in crate::parallel::blocks(range.clone(), (4096 / width).max(64)) {
        let target = &mut target[(block.start - range.start) * width..][..block.len() * width];
        // A table's columns are read four at a time, where so many in a row are alike.
        let mut alike: Vec<Piece> = Vec::new();
        rows.pieces(block.clone(), |piece| {
            let is_whole_column = width >= 4
                && piece.width == 1
                && piece.height == block.len()
                && piece.height >= 4
                && piece.row_stride == piece.dtype.size as isize;
            if !is_whole_column || alike.first().is_some_and(|first| first.dtype != piece.dtype) {
                alike.drain(..).for_each(|piece| read_piece(simd, &piece, target, width));
            }
            if !is_whole_column {
                return read_piece(simd, &piece, target, width);
            }
            alike.push(piece);
            if let [a, b, c, d] = alike[..] {
                let target = target[a.first_column..].as_mut_ptr();
                with_element!(a.dtype, E => vectorize!(simd, simd => {
                    let columns = [a.start, b.start, c.start, d.start];
                    // SAFETY: these are four neighbouring, contiguous columns of the block, which `target` holds.
                    unsafe { transpose_plain::<_, E, f64>(simd, columns, a.height, target, width) };
                }));
                alike.clear();
            }
        });
        alike.iter().for_each(|piece| read_piece(simd, piece, target, width));
    }
}

/// Copies one row of a piece that spans all columns.
pub(crate) fn read_row(simd: SimdLevel, piece: &Piece, row: usize, target: &mut [f64]) {
    assert!(row < piece.height);
    read_piece(
        simd,
        &Piece { start: piece.at(row, 0), first_row: 0, height: 1, ..*piece },
        target,
        piece.width,
    );
}

fn read_piece(simd: SimdLevel, piece: &Piece, target: &mut [f64], width: usize) {
    with_element!(piece.dtype, E => vectorize!(simd, simd => write_row_major::<_, E, f64>(simd, piece, target, width)));
}

#[inline(always)]
pub(super) fn write_row_major<S: Simd, E: Element, T: Real>(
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
            for first in quads(piece.width) {
                let columns = [0, 1, 2, 3].map(|j| piece.at(0, first + j));
                transpose_plain::<S, E, T>(
                    simd,
                    columns,
                    piece.height,
                    target.as_mut_ptr().add(first),
                    width,
                );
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

/// [`transpose`] without any change but that of type.
///
/// # Safety
/// As there, and each line must have `items` readable neighbours.
#[inline(always)]
unsafe fn transpose_plain<S: Simd, E: Element, T: Real>(
    simd: S,
    lines: [*const u8; 4],
    items: usize,
    target: *mut T,
    target_stride: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        transpose::<S, T>(
            lines,
            items,
            #[inline(always)]
            |line, item| T::from_quad(load_quad::<S, E>(simd, line.add(item * size_of::<E>()))),
            target,
            target_stride,
        );
    }
}
