//! Moving rows into tiles and out of them. Only this file and the panel's gather know a dtype or a stride.

use std::ops::Range;

use fearless_simd::f64x4;

use super::simd::*;
use super::tile::Tile;
use crate::rows::{Element, Piece, with_element};
use crate::{Rows, SimdLevel};

/// The coordinates of a tile: (x − centre) · scale, each scale a power of two or 0.
///
/// That is one multiply-add, rounded once, so centring costs nothing and loses nothing.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    scale: Vec<f64>,
    shift: Vec<f64>,
}

impl Frame {
    pub fn new(centre: &[f64], scale: Vec<f64>) -> Self {
        Self { shift: centre.iter().zip(&scale).map(|(centre, scale)| -centre * scale).collect(), scale }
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

/// `lines` runs of `items` neighbouring elements, `stride` bytes apart.
#[derive(Clone, Copy)]
struct Runs {
    start: *const u8,
    stride: isize,
    lines: usize,
    items: usize,
}

/// Writes item i of line l to `target[i * target_stride + l]`, times scale[i] plus shift[i] if given.
///
/// # Safety
/// The source must be readable and the target writable, with at least four lines and four items.
#[inline(always)]
unsafe fn transpose<S: Simd, E: Element, T: Real>(
    simd: S,
    source: Runs,
    frame: Option<(&[f64], &[f64])>,
    target: *mut T,
    target_stride: usize,
) {
    for line in quads(source.lines) {
        let start = source.start.wrapping_offset(line as isize * source.stride);
        for item in quads(source.items) {
            // SAFETY: `quads` keeps all four lines and items in range, and the frame has one entry an item.
            unsafe {
                let mut block = [T::Quad::<S>::splat(simd, T::default()); 4];
                for (l, quad) in block.iter_mut().enumerate() {
                    let at = start.offset(l as isize * source.stride).add(item * size_of::<E>());
                    let mut values = load_quad::<S, E>(simd, at);
                    if let Some((scale, shift)) = frame {
                        let scale: f64x4<S> = load_raw(simd, scale.as_ptr().add(item));
                        let shift: f64x4<S> = load_raw(simd, shift.as_ptr().add(item));
                        values = values.mul_add(scale, shift);
                    }
                    *quad = T::from_quad(values);
                }
                let (even, odd) = (block[0].interleave(block[2]), block[1].interleave(block[3]));
                let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
                for (i, quad) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
                    store_raw(quad, target.add((item + i) * target_stride + line));
                }
            }
        }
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
    pub(super) fn pack(&mut self, rows: &Rows, range: Range<usize>, frame: &Frame) {
        assert!(self.lines == rows.width() && frame.width() == rows.width());
        self.rows = range.len();
        rows.pieces(range, |piece| {
            with_element!(piece.dtype, E => vectorize!(self.simd, simd => self.pack_piece::<_, E>(simd, &piece, frame)));
        });
    }

    #[inline(always)]
    fn pack_piece<S: Simd, E: Element>(&mut self, simd: S, piece: &Piece, frame: &Frame) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        let scale = &frame.scale[piece.first_column..][..piece.width];
        let shift = &frame.shift[piece.first_column..][..piece.width];
        let by_column = piece.row_stride == size_of::<E>() as isize;
        let mut row = 0;
        while row < piece.height {
            let (strip, lane) = ((piece.first_row + row) / strip_rows, (piece.first_row + row) % strip_rows);
            let count = (strip_rows - lane).min(piece.height - row);
            let lines =
                &mut self.strip_mut(strip)[piece.first_column * strip_rows..][..piece.width * strip_rows];
            if piece.has_dense_rows() && piece.width >= 4 && count >= 4 {
                let source = Runs {
                    start: piece.at(row, 0),
                    stride: piece.row_stride,
                    lines: count,
                    items: piece.width,
                };
                // SAFETY: the runs are rows of the piece, and each line has `count` lanes from `lane` on.
                unsafe {
                    transpose::<S, E, T>(
                        simd,
                        source,
                        Some((scale, shift)),
                        lines[lane..].as_mut_ptr(),
                        strip_rows,
                    )
                };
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
    // Single columns are scattered into a stretch of the target that stays in the nearest cache.
    for block in crate::parallel::blocks(range.clone(), (2048 / width).max(32)) {
        let target = &mut target[(block.start - range.start) * width..];
        rows.pieces(block, |piece| read_piece(simd, &piece, target, width));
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
            let source = Runs {
                start: piece.start,
                stride: piece.column_stride,
                lines: piece.width,
                items: piece.height,
            };
            transpose::<S, E, T>(simd, source, None, target.as_mut_ptr(), width);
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
