//! Copying rows of any layout to plain row-major memory.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::data::convert::{copy_run, raw_parts, transpose};
use crate::data::element::{Element, with_element};
use crate::data::piece::Piece;
use crate::data::rows::Rows;
use crate::runtime::context::cut;
use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::Real;
use crate::tuning::{FEWEST_SCATTERED_ROWS, SCATTERED_VALUES};

/// x · 1 + (−0) is x for every x.
const UNCHANGED: (f64, f64) = (1.0, -0.0);
/// x · 1 + 0 is x too, but for −0, which becomes 0.
const WITHOUT_NEGATIVE_ZERO: (f64, f64) = (1.0, 0.0);

/// Copies `range` of `rows` to `target` as row-major float64.
pub(crate) fn read_rows(simd: SimdLevel, rows: &Rows, range: Range<usize>, target: &mut [f64]) {
    let width = rows.width();
    // Columns are scattered into a few rows of the target at a time, which stay in the nearest caches.
    for few in cut(range.clone(), (SCATTERED_VALUES / width).max(FEWEST_SCATTERED_ROWS)) {
        let target = &mut target[(few.start - range.start) * width..][..few.len() * width];
        read_few_rows(simd, rows, few, target);
    }
}

/// A table's columns are read four at a time, where so many neighbours are alike.
fn read_few_rows(simd: SimdLevel, rows: &Rows, range: Range<usize>, target: &mut [f64]) {
    let (height, width) = (range.len(), rows.width());
    let is_whole_column = |piece: &Piece| {
        (piece.width(), piece.height()) == (1, height) && piece.has_dense_columns() && !piece.dtype().swapped
    };
    rows.indicator_pieces(range.clone(), &mut |piece| read_piece(simd, &piece, target, width));
    let mut alike: Vec<Piece> = Vec::new();
    rows.stored_pieces(range, |piece| {
        if height < 4 || width < 4 || !is_whole_column(&piece) {
            return read_piece(simd, &piece, target, width);
        }
        let follows =
            |last: &Piece| last.dtype() == piece.dtype() && last.first_column() + 1 == piece.first_column();
        if !alike.last().is_none_or(follows) {
            alike.drain(..).for_each(|piece| read_piece(simd, &piece, target, width));
        }
        alike.push(piece);
        if let [a, b, c, d] = alike[..] {
            let columns = [a, b, c, d].map(|column| column.at(0, 0));
            let target = target[a.first_column()..][..(height - 1) * width + 4].as_mut_ptr();
            // SAFETY: these are four contiguous columns of one dtype, and `target` was just cut to hold them.
            with_element!(a.dtype(), E => vectorize!(simd, simd => unsafe {
                transpose::<_, E, f64>(simd, columns, height, target, width)
            }));
            alike.clear();
        }
    });
    alike.iter().for_each(|piece| read_piece(simd, piece, target, width));
}

/// Copies some rows of a piece that spans all columns, with −0 as 0.
pub(crate) fn gather_rows(simd: SimdLevel, piece: &Piece, rows: &[u32], target: &mut [f64]) {
    with_element!(piece.dtype(), E => vectorize!(simd, simd => gather::<_, E>(simd, piece, rows, target)));
}

#[inline(always)]
fn gather<S: Simd, E: Element>(simd: S, piece: &Piece, rows: &[u32], target: &mut [f64]) {
    for (&row, target) in rows.iter().zip(target.chunks_exact_mut(piece.width())) {
        assert!(piece.holds::<E>() && (row as usize) < piece.height());
        let source = (piece.at(row as usize, 0), piece.column_stride());
        // SAFETY: the row lies in the piece, and `target` is as wide.
        unsafe { copy_run::<S, E, f64>(simd, source, WITHOUT_NEGATIVE_ZERO, raw_parts(target)) };
    }
}

fn read_piece(simd: SimdLevel, piece: &Piece, target: &mut [f64], width: usize) {
    let target = &mut target[piece.first_row() * width + piece.first_column()..];
    let target = target[..(piece.height() - 1) * width + piece.width()].as_mut_ptr();
    piece.in_native_order(|piece| {
        // SAFETY: `target` was just cut to hold the piece.
        with_element!(piece.dtype(), E => vectorize!(simd, simd => unsafe {
            write_row_major::<_, E, f64>(simd, &piece, target, width)
        }));
    });
}

/// # Safety
/// `target` must have room for the rows of the piece, `width` values apart.
#[inline(always)]
pub(crate) unsafe fn write_row_major<S: Simd, E: Element, T: Real>(
    simd: S,
    piece: &Piece,
    target: *mut T,
    width: usize,
) {
    assert!(piece.holds::<E>() && piece.width() <= width);
    // SAFETY: every source address lies in the piece, and the caller promises the room.
    unsafe {
        if width == 1 {
            copy_run::<S, E, T>(
                simd,
                (piece.at(0, 0), piece.row_stride()),
                UNCHANGED,
                (target, piece.height()),
            );
        } else if piece.has_dense_columns() && piece.width() >= 4 && piece.height() >= 4 {
            for first in (0..piece.width()).step_by(4).map(|first| first.min(piece.width() - 4)) {
                let (left, next) = (piece.at(0, first), piece.column_stride());
                let columns = [left, left.offset(next), left.offset(2 * next), left.offset(3 * next)];
                transpose::<S, E, T>(simd, columns, piece.height(), target.add(first), width);
            }
        } else if piece.width() < 4 {
            for column in 0..piece.width() {
                for row in 0..piece.height() {
                    let value = E::read(piece.at(row, column)).to_f64();
                    target.add(row * width + column).write(T::from_f64(value));
                }
            }
        } else {
            for row in 0..piece.height() {
                let source = (piece.at(row, 0), piece.column_stride());
                copy_run::<S, E, T>(simd, source, UNCHANGED, (target.add(row * width), piece.width()));
            }
        }
    }
}
