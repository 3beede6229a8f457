//! Moving rows into tiles and out of them. Only this file and the panel's gather know a dtype or a stride.

use std::any::TypeId;
use std::ops::Range;

use fearless_simd::f64x4;

use super::simd::*;
use super::tile::Tile;
use crate::rows::{Element, Piece, with_element};
use crate::{Rows, SimdLevel};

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

/// Four neighbouring elements.
///
/// # Safety
/// They must be readable.
#[inline(always)]
pub(super) unsafe fn load_quad<S: Simd, E: Element>(simd: S, at: *const u8) -> f64x4<S> {
    // SAFETY: the caller's promise.
    let [a, b, c, d] = unsafe { at.cast::<[E; 4]>().read_unaligned() };
    [a.to_f64(), b.to_f64(), c.to_f64(), d.to_f64()].simd_into(simd)
}

/// Starts of groups of four that cover `count` ≥ 4 positions. The last may overlap the one before.
#[inline(always)]
fn quads(count: usize) -> impl Iterator<Item = usize> {
    (0..count.div_ceil(4)).map(move |quad| (4 * quad).min(count - 4))
}

/// Writes item i of the four `lines` to `target[i * target_stride..]`. `load` reads four items from item i on.
///
/// # Safety
/// `items` must be at least 4, and the target must have room.
#[inline(always)]
unsafe fn transpose<S: Simd, T: Real>(
    lines: [*const u8; 4],
    items: usize,
    load: impl Fn(*const u8, usize) -> T::Quad<S>,
    target: *mut T,
    target_stride: usize,
) {
    macro_rules! block {
        ($item:expr) => {{
            let [a, b, c, d] =
                [load(lines[0], $item), load(lines[1], $item), load(lines[2], $item), load(lines[3], $item)];
            let (even, odd) = (a.interleave(c), b.interleave(d));
            let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            for (i, &quad) in [low.0, low.1, high.0, high.1].iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { store_raw(quad, target.add(($item + i) * target_stride)) };
            }
        }};
    }
    for quad in 0..items / 4 {
        block!(4 * quad);
    }
    if !items.is_multiple_of(4) {
        block!(items - 4);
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

/// Fills `target` from elements `stride` bytes apart, times `scale` plus `shift`.
///
/// # Safety
/// The elements must be readable.
#[inline(always)]
unsafe fn copy_line<S: Simd, E: Element, T: Real>(
    simd: S,
    (start, stride): (*const u8, isize),
    (scale, shift): (f64, f64),
    target: &mut [T],
) {
    // SAFETY: the caller's promise; `quads` stays inside the line and the target.
    unsafe {
        if stride == size_of::<E>() as isize && target.len() >= 4 {
            for item in quads(target.len()) {
                let values = load_quad::<S, E>(simd, start.add(item * size_of::<E>()));
                store_raw(T::from_quad(values.mul_add(scale, shift)), target.as_mut_ptr().add(item));
            }
        } else {
            for (item, value) in target.iter_mut().enumerate() {
                *value = T::from_f64(E::read(start.offset(item as isize * stride)).to_f64() * scale + shift);
            }
        }
    }
}

/// x · 1 + (−0) is x for every x.
const UNCHANGED: (f64, f64) = (1.0, -0.0);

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
                for first in quads(count) {
                    let rows = [0, 1, 2, 3].map(|i| piece.at(row + first + i, 0));
                    let target = lines[lane + first..].as_mut_ptr();
                    // SAFETY: those are rows of the piece, the frame has an entry for each of its columns, and
                    // each line has `count` lanes from `lane` on.
                    unsafe {
                        if let Some([scale, shift]) = native {
                            transpose::<S, T>(
                                rows,
                                piece.width,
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
                                piece.width,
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
fn write_row_major<S: Simd, E: Element, T: Real>(simd: S, piece: &Piece, target: &mut [T], width: usize) {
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
