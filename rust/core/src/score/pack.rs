//! Moving rows into tiles and out of them.

use std::ops::Range;

use fearless_simd::prelude::*;

use fearless_simd::f64x4;

use crate::data::array::Piece;
use crate::data::convert::{copy_line, for_quads, load_quad};
use crate::data::copy::write_row_major;
use crate::data::element::{Element, with_element};
use crate::data::rows::Rows;
use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::{CACHE_LINE, prefetch};
use crate::simd::vector::{Real, VECTORS, lanes, load_raw, store_raw};

/// The coordinates of a tile: (x − centre) · scale, each scale a power of two or 0.
///
/// That is one multiply-add, rounded once, so centring costs nothing and loses nothing.
pub(crate) struct Frame<T> {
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

    /// Moves one row to these coordinates.
    pub fn enter(&self, row: &mut [f64]) {
        for ((value, scale), shift) in row.iter_mut().zip(&self.scale).zip(&self.shift) {
            *value = *value * scale + shift;
        }
    }

    pub fn width(&self) -> usize {
        self.scale.len()
    }
}

impl<T: Real> Tile<T> {
    /// Times that packing a strip of contiguous rows advances a lookahead: once for eight values.
    pub(crate) fn packing_steps(&self) -> usize {
        self.strip_rows * self.lines / 8
    }

    /// Fills this tile with `range` of `rows`.
    pub(crate) fn pack(
        &mut self,
        rows: &Rows,
        range: Range<usize>,
        frame: &Frame<T>,
        mut ahead: Option<&mut Lookahead>,
    ) {
        assert!(self.lines == rows.width() && frame.width() == rows.width());
        self.rows = range.len();
        let strip_rows = self.strip_rows;
        rows.pieces(range, |piece| {
            if piece.width < 4 || !piece.has_dense_rows() {
                return self.pack_columns(&piece, frame);
            }
            // Rows are transposed in groups, from the start of a strip on. The others go column by column.
            let lead = (piece.first_row.next_multiple_of(strip_rows) - piece.first_row).min(piece.height);
            let last = (piece.height - lead) % strip_rows;
            let end = piece.height - if last < 32 / size_of::<T>() { last } else { 0 };
            self.pack_columns(&piece.rows(0..lead), frame);
            self.pack_rows(&piece.rows(lead..end), frame, ahead.as_deref_mut());
            self.pack_columns(&piece.rows(end..piece.height), frame);
        });
    }

    /// The piece must have at least four contiguous columns, start a strip, and give each strip a group of rows.
    fn pack_rows(&mut self, piece: &Piece, frame: &Frame<T>, ahead: Option<&mut Lookahead>) {
        if piece.height == 0 {
            return;
        }
        let columns = piece.first_column..piece.first_column + piece.width;
        if let Some(native) = frame.native.as_ref().filter(|_| piece.dtype.is_native_float(size_of::<T>())) {
            let [scale, shift] = native.each_ref().map(|values| values[columns.clone()].as_ptr());
            return vectorize!(self.simd, simd => self.transpose_in(simd, piece, ahead, #[inline(always)] |row, item| {
                // SAFETY: the row has four values of type `T` from `item` on, and the frame an entry for each.
                unsafe {
                    let values = row.cast::<T>().add(item).cast::<[T; 4]>().read_unaligned();
                    let map = |values: *const T| load_raw::<_, T::Quad<_>>(simd, values.add(item));
                    T::Quad::from_slice(simd, &values).mul_add(map(scale), map(shift))
                }
            }));
        }
        let [scale, shift] = [&frame.scale, &frame.shift].map(|values| values[columns.clone()].as_ptr());
        with_element!(piece.dtype, E => vectorize!(self.simd, simd => self.transpose_in(simd, piece, ahead, #[inline(always)] |row, item| {
            // SAFETY: the row has four elements from `item` on, and the frame an entry for each.
            unsafe {
                let map = |values: *const f64| load_raw::<_, f64x4<_>>(simd, values.add(item));
                T::from_quad(load_quad::<_, E>(simd, row.add(item * size_of::<E>())).mul_add(map(scale), map(shift)))
            }
        })));
    }

    /// `load` gets the address of a row, and the first of four columns in it.
    #[inline(always)]
    fn transpose_in<S: Simd>(
        &mut self,
        simd: S,
        piece: &Piece,
        lookahead: Option<&mut Lookahead>,
        load: impl Fn(*const u8, usize) -> T::Quad<S>,
    ) {
        let (strip_rows, group) = (VECTORS * lanes::<S, T>(simd), T::Across::<S>::LEN);
        // A copy, so that it lives in registers.
        let (width, stride, mut ahead) = (piece.width, piece.row_stride, lookahead.as_deref().copied());
        for top in (0..piece.height).step_by(strip_rows) {
            let count = strip_rows.min(piece.height - top);
            assert!(count >= group && width >= 4);
            let strip = self.strip_mut((piece.first_row + top) / strip_rows);
            let lines = strip[piece.first_column * strip_rows..][..width * strip_rows].as_mut_ptr();
            let (mut lane, mut first) = (0, piece.at(top, 0));
            loop {
                for_quads(
                    width,
                    #[inline(always)]
                    |item| {
                        if let Some(ahead) = &mut ahead {
                            (0..group / 2).for_each(|_| ahead.advance());
                        }
                        let across = T::transposed(
                            simd,
                            #[inline(always)]
                            |row| load(first.wrapping_offset(row as isize * stride), item),
                        );
                        for (i, &vector) in across.iter().enumerate() {
                            // SAFETY: the line is among the piece's, and the group's lanes lie in the strip.
                            unsafe { store_raw(vector, lines.add((item + i) * strip_rows + lane)) };
                        }
                    },
                );
                // The last group may overlap the one before.
                let step = group.min(count - group - lane);
                if step == 0 {
                    break;
                }
                (lane, first) = (lane + step, first.wrapping_offset(step as isize * stride));
            }
        }
        if let (Some(lookahead), Some(ahead)) = (lookahead, ahead) {
            *lookahead = ahead;
        }
    }

    fn pack_columns(&mut self, piece: &Piece, frame: &Frame<T>) {
        if piece.height == 0 {
            return;
        }
        with_element!(piece.dtype, E => if piece.row_stride == size_of::<E>() as isize {
            vectorize!(self.simd, simd => self.copy_columns::<_, E, true>(simd, piece, frame))
        } else {
            vectorize!(self.simd, simd => self.copy_columns::<_, E, false>(simd, piece, frame))
        });
    }

    /// With `CONTIGUOUS`, the values of a column are known to be neighbours.
    #[inline(always)]
    fn copy_columns<S: Simd, E: Element, const CONTIGUOUS: bool>(
        &mut self,
        simd: S,
        piece: &Piece,
        frame: &Frame<T>,
    ) {
        let piece = &Piece {
            row_stride: if CONTIGUOUS { size_of::<E>() as isize } else { piece.row_stride },
            ..*piece
        };
        let (strip_rows, strip_length) = (VECTORS * lanes::<S, T>(simd), self.strip_length());
        let (strip, lane) = (piece.first_row / strip_rows, piece.first_row % strip_rows);
        let lead = if lane == 0 { 0 } else { piece.height.min(strip_rows - lane) };
        // The processor follows only a few streams, and here each column is one.
        let ahead = (piece.height.max(2 * strip_rows) * size_of::<E>()) as isize;
        let values = &mut self.values[..];
        for column in 0..piece.width {
            let line = piece.first_column + column;
            let map = (frame.scale[line], frame.shift[line]);
            let source = |row: usize| (piece.at(row, column), piece.row_stride);
            let (mut row, mut at) = (lead, strip * strip_length + line * strip_rows);
            // SAFETY: each stretch of rows lies in the piece. A whole line has a constant length.
            unsafe {
                if lead > 0 {
                    copy_line::<S, E, T>(simd, source(0), map, &mut values[at + lane..][..lead]);
                    at += strip_length;
                }
                while row + strip_rows <= piece.height {
                    for offset in (0..strip_rows * size_of::<E>()).step_by(CACHE_LINE).filter(|_| CONTIGUOUS)
                    {
                        prefetch(source(row).0.wrapping_offset(ahead).wrapping_add(offset));
                    }
                    copy_line::<S, E, T>(simd, source(row), map, &mut values[at..][..strip_rows]);
                    (row, at) = (row + strip_rows, at + strip_length);
                }
                if row < piece.height {
                    copy_line::<S, E, T>(simd, source(row), map, &mut values[at..][..piece.height - row]);
                }
            }
        }
    }
}

impl Tile<f64> {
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
