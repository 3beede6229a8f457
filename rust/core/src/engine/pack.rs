//! Moving rows into tiles and out of them.

use std::any::TypeId;
use std::ops::Range;

use fearless_simd::f64x4;

use super::convert::{copy_line, load_quad, quads, transpose};
use super::row_major::write_row_major;
use super::simd::*;
use super::tile::Tile;
use crate::Rows;
use crate::rows::{Element, Piece, with_element};

/// The coordinates of a tile: (x − centre) · scale, each scale a power of two or 0.
///
/// That is one multiply-add, rounded once, so centring costs nothing and loses nothing.
pub(super) struct Frame<T> {
    scale: Vec<f64>,
    shift: Vec<f64>,
    /// The same two in the tile's type, if that holds them exactly.
    native: Option<[Vec<T>; 2]>,
}

impl<T: Real> Frame<T> {
    pub fn new(centre: &[f64], scale: Vec<f64>) -> Self {
        let shift: Vec<f64> = centre.iter().zip(&scale).map(|(centre, scale)| -centre * scale).collect();
        let is_exact = scale.iter().chain(&shift).all(|&value| T::from_f64(value).into() == value);
        let native = is_exact
            .then(|| [&scale, &shift].map(|values| values.iter().map(|&value| T::from_f64(value)).collect()));
        Self { scale, shift, native }
    }

    pub fn width(&self) -> usize {
        self.scale.len()
    }
}

impl<T: Real> Tile<T> {
    /// Fills this tile with `range` of `rows`.
    pub(super) fn pack(&mut self, rows: &Rows, range: Range<usize>, frame: &Frame<T>) {
        assert!(self.lines == rows.width() && frame.width() == rows.width());
        self.rows = range.len();
        rows.pieces(range, |piece| {
            with_element!(piece.dtype, E => vectorize!(self.simd, simd => self.pack_piece::<_, E>(simd, &piece, frame)));
        });
    }

    #[inline(always)]
    fn pack_piece<S: Simd, E: Element>(&mut self, simd: S, piece: &Piece, frame: &Frame<T>) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        let scale = &frame.scale[piece.first_column..][..piece.width];
        let shift = &frame.shift[piece.first_column..][..piece.width];
        let is_native = TypeId::of::<E>() == TypeId::of::<T>();
        let native = frame
            .native
            .as_ref()
            .filter(|_| is_native)
            .map(|native| native.each_ref().map(|values| values[piece.first_column..].as_ptr()));
        let by_column = piece.row_stride == size_of::<E>() as isize;
        let mut row = 0;
        while row < piece.height {
            let (strip, lane) = ((piece.first_row + row) / strip_rows, (piece.first_row + row) % strip_rows);
            let count = (strip_rows - lane).min(piece.height - row);
            let lines =
                &mut self.strip_mut(strip)[piece.first_column * strip_rows..][..piece.width * strip_rows];
            if piece.has_dense_rows() && piece.width >= 4 && count >= 4 {
                let (start, stride, width, lines) =
                    (piece.at(row, 0), piece.row_stride, piece.width, lines[lane..].as_mut_ptr());
                for first in quads(count) {
                    let top = start.wrapping_offset(first as isize * stride);
                    let rows = [0, 1, 2, 3].map(|i| top.wrapping_offset(i * stride));
                    let target = lines.wrapping_add(first);
                    // SAFETY: those are rows of the piece, the frame has an entry for each of its columns, and
                    // each line has `count` lanes from `lane` on.
                    unsafe {
                        if let Some([scale, shift]) = native {
                            transpose::<S, T>(
                                rows,
                                width,
                                #[inline(always)]
                                |row, item| {
                                    let values = row.cast::<T>().add(item).cast::<[T; 4]>().read_unaligned();
                                    T::Quad::<S>::from_slice(simd, &values).mul_add(
                                        load_raw::<S, T::Quad<S>>(simd, scale.add(item)),
                                        load_raw::<S, T::Quad<S>>(simd, shift.add(item)),
                                    )
                                },
                                target,
                                strip_rows,
                            );
                        } else {
                            transpose::<S, T>(
                                rows,
                                width,
                                #[inline(always)]
                                |row, item| {
                                    let values = load_quad::<S, E>(simd, row.add(item * size_of::<E>()));
                                    T::from_quad(values.mul_add(
                                        load_raw::<S, f64x4<S>>(simd, scale.as_ptr().add(item)),
                                        load_raw::<S, f64x4<S>>(simd, shift.as_ptr().add(item)),
                                    ))
                                },
                                target,
                                strip_rows,
                            );
                        }
                    }
                }
            } else {
                for (column, line) in lines.chunks_exact_mut(strip_rows).enumerate() {
                    let (source, map) =
                        ((piece.at(row, column), piece.row_stride), (scale[column], shift[column]));
                    if by_column {
                        // The processor follows only a few streams, and here each column is one.
                        let ahead = source.0.wrapping_add(piece.height.max(4 * strip_rows) * size_of::<E>());
                        for offset in (0..strip_rows * size_of::<E>()).step_by(CACHE_LINE) {
                            prefetch(ahead.wrapping_add(offset));
                        }
                    }
                    // SAFETY: `count` rows from `row` on lie in the piece. A whole line has a constant length.
                    unsafe {
                        if count == strip_rows {
                            copy_line::<S, E, T>(simd, source, map, line);
                        } else {
                            copy_line::<S, E, T>(simd, source, map, &mut line[lane..lane + count]);
                        }
                    }
                }
            }
            row += count;
        }
    }
}

impl Tile<f64> {
    /// The inverse of [`Self::unpack`].
    pub(crate) fn refill(&mut self, values: &[f64]) -> crate::Result<()> {
        let frame = Frame::new(&vec![0.0; self.lines], vec![1.0; self.lines]);
        self.pack(&Rows::from_slice(values, self.lines)?, 0..self.rows, &frame);
        Ok(())
    }

    /// Writes the rows to `target`, row-major.
    pub(crate) fn unpack<O: Real>(&self, target: &mut [O]) {
        assert_eq!(target.len(), self.rows * self.lines);
        vectorize!(self.simd, simd => {
            for (strip, target) in target.chunks_mut(self.strip_rows * self.lines).enumerate() {
                let piece = Piece {
                    height: self.strip_rows.min(self.rows - strip * self.strip_rows),
                    row_stride: 8,
                    column_stride: 8 * self.strip_rows as isize,
                    ..Piece::of_slice(self.strip(strip), self.lines)
                };
                write_row_major::<_, f64, O>(simd, &piece, target, self.lines);
            }
        });
    }
}
