//! Moving rows into tiles and out of them.

use std::ops::Range;

use fearless_simd::prelude::*;

use fearless_simd::f64x4;

use crate::data::convert::{copy_run, for_quads, load_quad, raw_parts};
use crate::data::copy::write_row_major;
use crate::data::element::{Element, with_element};
use crate::data::output::Out;
use crate::data::piece::Piece;
use crate::data::rows::Rows;
use crate::score::tile::Tile;
use crate::score::tile::coordinates::Coordinates;
use crate::simd::dispatch::vectorize;
use crate::simd::lookahead::Lookahead;
use crate::simd::memory::{CACHE_LINE, prefetch};
use crate::simd::vector::{Real, VECTORS, lanes, load_raw, store_raw};

impl<T: Real> Tile<T> {
    /// Times that packing a strip of contiguous rows advances a lookahead: once for eight values.
    pub(crate) fn packing_steps(&self) -> usize {
        self.strip_rows() * self.lines() / 8
    }

    /// Fills this tile with `range` of `rows`.
    pub(crate) fn pack(
        &mut self,
        rows: &Rows,
        range: Range<usize>,
        coordinates: &Coordinates<T>,
        mut ahead: Option<&mut Lookahead>,
    ) {
        assert!(self.lines() == rows.width() && coordinates.width() == rows.width());
        self.set_rows(range.len());
        let strip_rows = self.strip_rows();
        rows.pieces(range, |piece| {
            if piece.width() < 4 || !piece.has_dense_rows() {
                return self.pack_columns(&piece, coordinates);
            }
            // Rows are transposed in groups, from the start of a strip on. The others go column by column.
            let lead =
                (piece.first_row().next_multiple_of(strip_rows) - piece.first_row()).min(piece.height());
            let last = (piece.height() - lead) % strip_rows;
            let end = piece.height() - if last < 32 / size_of::<T>() { last } else { 0 };
            self.pack_columns(&piece.rows(0..lead), coordinates);
            self.pack_rows(&piece.rows(lead..end), coordinates, ahead.as_deref_mut());
            self.pack_columns(&piece.rows(end..piece.height()), coordinates);
        });
    }

    /// The piece must have at least four contiguous columns, start a strip, and give each strip a group of rows.
    fn pack_rows(&mut self, piece: &Piece, coordinates: &Coordinates<T>, ahead: Option<&mut Lookahead>) {
        if piece.height() == 0 {
            return;
        }
        let columns = piece.first_column()..piece.first_column() + piece.width();
        match coordinates.native.as_ref().filter(|_| piece.dtype().is_native_float(size_of::<T>())) {
            Some([scale, shift]) => {
                let map = (&scale[columns.clone()], &shift[columns]);
                vectorize!(self.simd(), simd => self.transpose_same_type(simd, piece, map, ahead));
            }
            None => {
                let map = (&coordinates.scale[columns.clone()], &coordinates.shift[columns]);
                with_element!(piece.dtype(), E => {
                    vectorize!(self.simd(), simd => self.transpose_converted::<_, E>(simd, piece, map, ahead));
                });
            }
        }
    }

    /// For rows that are of the tile's own type, and need not pass through float64.
    #[inline(always)]
    fn transpose_same_type<S: Simd>(
        &mut self,
        simd: S,
        piece: &Piece,
        (scale, shift): (&[T], &[T]),
        ahead: Option<&mut Lookahead>,
    ) {
        assert!(piece.dtype().size == size_of::<T>() && scale.len().min(shift.len()) == piece.width());
        let (scale, shift) = (scale.as_ptr(), shift.as_ptr());
        self.transpose_in(
            simd,
            piece,
            ahead,
            // SAFETY: the row has four values of type `T` from `item` on, and the map an entry for each.
            #[inline(always)]
            |row, item| unsafe {
                let values = row.cast::<T>().add(item).cast::<[T; 4]>().read_unaligned();
                let quad_of = |values: *const T| load_raw::<S, T::Quad<S>>(simd, values.add(item));
                T::Quad::from_slice(simd, &values).mul_add(quad_of(scale), quad_of(shift))
            },
        );
    }

    #[inline(always)]
    fn transpose_converted<S: Simd, E: Element>(
        &mut self,
        simd: S,
        piece: &Piece,
        (scale, shift): (&[f64], &[f64]),
        ahead: Option<&mut Lookahead>,
    ) {
        assert!(piece.holds::<E>() && scale.len().min(shift.len()) == piece.width());
        let (scale, shift) = (scale.as_ptr(), shift.as_ptr());
        self.transpose_in(
            simd,
            piece,
            ahead,
            // SAFETY: the row has four elements from `item` on, and the map an entry for each.
            #[inline(always)]
            |row, item| unsafe {
                let quad_of = |values: *const f64| load_raw::<S, f64x4<S>>(simd, values.add(item));
                let values = load_quad::<S, E>(simd, row.add(item * size_of::<E>()));
                T::from_quad(values.mul_add(quad_of(scale), quad_of(shift)))
            },
        );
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
        let (width, stride, mut ahead) = (piece.width(), piece.row_stride(), lookahead.as_deref().copied());
        for top in (0..piece.height()).step_by(strip_rows) {
            let count = strip_rows.min(piece.height() - top);
            assert!(count >= group && width >= 4 && piece.has_dense_rows());
            let strip = self.strip_mut((piece.first_row() + top) / strip_rows);
            let lines = strip[piece.first_column() * strip_rows..][..width * strip_rows].as_mut_ptr();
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

    fn pack_columns(&mut self, piece: &Piece, coordinates: &Coordinates<T>) {
        if piece.height() == 0 {
            return;
        }
        with_element!(piece.dtype(), E => if piece.row_stride() == size_of::<E>() as isize {
            vectorize!(self.simd(), simd => self.copy_columns::<_, E, true>(simd, piece, coordinates))
        } else {
            vectorize!(self.simd(), simd => self.copy_columns::<_, E, false>(simd, piece, coordinates))
        });
    }

    /// With `CONTIGUOUS`, the values of a column are known to be neighbours.
    #[inline(always)]
    fn copy_columns<S: Simd, E: Element, const CONTIGUOUS: bool>(
        &mut self,
        simd: S,
        piece: &Piece,
        coordinates: &Coordinates<T>,
    ) {
        assert!(piece.holds::<E>() && (piece.has_dense_columns() || !CONTIGUOUS));
        let row_stride = if CONTIGUOUS { size_of::<E>() as isize } else { piece.row_stride() };
        let (strip_rows, strip_length) = (VECTORS * lanes::<S, T>(simd), self.strip_length());
        let (strip, lane) = (piece.first_row() / strip_rows, piece.first_row() % strip_rows);
        let lead = if lane == 0 { 0 } else { piece.height().min(strip_rows - lane) };
        // The processor follows only a few streams, and here each column is one.
        let ahead = (piece.height().max(2 * strip_rows) * size_of::<E>()) as isize;
        let values = self.values_mut();
        for column in 0..piece.width() {
            let line = piece.first_column() + column;
            let map = (coordinates.scale[line], coordinates.shift[line]);
            let source =
                |row: usize| (piece.at(0, column).wrapping_offset(row as isize * row_stride), row_stride);
            let (mut row, mut at) = (lead, strip * strip_length + line * strip_rows);
            // SAFETY: each run of rows lies in the piece. A whole line has a constant length.
            unsafe {
                if lead > 0 {
                    copy_run::<S, E, T>(simd, source(0), map, raw_parts(&mut values[at + lane..][..lead]));
                    at += strip_length;
                }
                while row + strip_rows <= piece.height() {
                    for offset in (0..strip_rows * size_of::<E>()).step_by(CACHE_LINE).filter(|_| CONTIGUOUS)
                    {
                        prefetch(source(row).0.wrapping_offset(ahead).wrapping_add(offset));
                    }
                    copy_run::<S, E, T>(simd, source(row), map, raw_parts(&mut values[at..][..strip_rows]));
                    (row, at) = (row + strip_rows, at + strip_length);
                }
                if row < piece.height() {
                    copy_run::<S, E, T>(
                        simd,
                        source(row),
                        map,
                        raw_parts(&mut values[at..][..piece.height() - row]),
                    );
                }
            }
        }
    }
}

impl<T: Real> Tile<T> {
    /// Writes the rows to `out`, row-major.
    pub(crate) fn unpack<'a, O: Real>(&self, out: Out<'a, O>) -> &'a mut [O] {
        assert_eq!(out.len(), self.rows() * self.lines());
        // SAFETY: the strips hold every row, so all of `out` is written, and no more.
        unsafe { out.write_with(|target| vectorize!(self.simd(), simd => self.write_strips(simd, target))) }
    }

    /// # Safety
    /// `target` must have room for all the rows.
    #[inline(always)]
    unsafe fn write_strips<S: Simd, O: Real>(&self, simd: S, target: *mut O) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        for strip in 0..self.strip_count() {
            let top = strip * strip_rows;
            let piece = Piece::column_major(self.strip(strip), strip_rows, strip_rows.min(self.rows() - top));
            // SAFETY: the caller's promise.
            unsafe {
                let target = target.add(top * self.lines());
                match size_of::<T>() {
                    4 => write_row_major::<S, f32, O>(simd, &piece, target, self.lines()),
                    _ => write_row_major::<S, f64, O>(simd, &piece, target, self.lines()),
                }
            };
        }
    }
}
