//! Strided views of the caller's memory, and columns made of them.

use std::marker::PhantomData;
use std::ops::Range;

use crate::data::element::Dtype;

/// A length and a stride in bytes.
pub type Axis = (usize, isize);

/// An array whose rows are numbered in C order over any number of axes.
#[derive(Clone, Debug)]
pub struct Array<'a> {
    start: *const u8,
    pub(crate) dtype: Dtype,
    /// The fastest-moving row axis, and the others from faster to slower.
    run: Axis,
    outer: Vec<Axis>,
    columns: Axis,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: an `Array` only reads, as a shared slice does.
unsafe impl Send for Array<'_> {}
// SAFETY: as above.
unsafe impl Sync for Array<'_> {}

impl<'a> Array<'a> {
    /// # Safety
    /// Every item that the axes reach from `start` must stay readable for `'a`.
    pub unsafe fn new(
        start: *const u8,
        dtype: Dtype,
        row_axes: impl DoubleEndedIterator<Item = Axis>,
        columns: Axis,
    ) -> Self {
        let mut slower = row_axes.rev().filter(|&(length, _)| length != 1);
        let mut run = slower.next().unwrap_or((1, 0));
        let mut outer = Vec::new();
        for (length, stride) in slower {
            let faster = outer.last_mut().unwrap_or(&mut run);
            if stride == faster.1.wrapping_mul(faster.0 as isize) {
                faster.0 *= length;
            } else {
                outer.push((length, stride));
            }
        }
        Self { start, dtype, run, outer, columns, memory: PhantomData }
    }

    /// Row-major float64 values.
    pub fn from_slice(values: &'a [f64], width: usize) -> Self {
        let rows = (values.len() / width.max(1), 8 * width as isize);
        // SAFETY: the axes stay inside `values`.
        unsafe { Self::new(values.as_ptr().cast(), Dtype::FLOAT64, [rows].into_iter(), (width, 8)) }
    }

    pub fn height(&self) -> usize {
        self.outer.iter().fold(self.run.0, |rows, axis| rows * axis.0)
    }

    pub fn width(&self) -> usize {
        self.columns.0
    }

    fn address(&self, row: usize) -> *const u8 {
        let (mut rest, mut offset) = (row, 0);
        let mut axis = self.run;
        for &slower in &self.outer {
            offset += (rest % axis.0) as isize * axis.1;
            (rest, axis) = (rest / axis.0, slower);
        }
        self.start.wrapping_offset(offset + rest as isize * axis.1)
    }
}

/// A readable rectangle with two strides, and its place among the rows that were asked for.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub start: *const u8,
    pub dtype: Dtype,
    pub first_row: usize,
    pub height: usize,
    pub row_stride: isize,
    pub first_column: usize,
    pub width: usize,
    pub column_stride: isize,
}

// SAFETY: a `Piece` only reads.
unsafe impl Send for Piece {}
// SAFETY: as above.
unsafe impl Sync for Piece {}

impl Piece {
    /// Row-major float64 values, which must outlive the piece.
    pub fn of_slice(values: &[f64], width: usize) -> Self {
        Self {
            start: values.as_ptr().cast(),
            dtype: Dtype::FLOAT64,
            first_row: 0,
            height: values.len() / width,
            row_stride: 8 * width as isize,
            first_column: 0,
            width,
            column_stride: 8,
        }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *const u8 {
        self.start.wrapping_offset(row as isize * self.row_stride + column as isize * self.column_stride)
    }

    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.height);
        Self {
            start: self.at(rows.start, 0),
            first_row: self.first_row + rows.start,
            height: rows.len(),
            ..*self
        }
    }

    pub fn row_bytes(&self) -> usize {
        self.width * self.dtype.size
    }

    /// Whether the values of one row are neighbours in memory.
    pub fn has_dense_rows(&self) -> bool {
        self.width == 1 || self.column_stride == self.dtype.size as isize
    }
}

/// Arrays of equal width, one below the other.
#[derive(Clone, Debug)]
pub struct Chunks<'a> {
    /// Each array, with the row after its last.
    arrays: Vec<(usize, Array<'a>)>,
    width: usize,
}

impl<'a> Chunks<'a> {
    /// # Panics
    /// If the widths differ.
    pub fn new(arrays: impl IntoIterator<Item = Array<'a>>) -> Self {
        let mut chunks = Self { arrays: Vec::new(), width: 1 };
        for array in arrays {
            assert!(chunks.arrays.is_empty() || array.width() == chunks.width);
            chunks.width = array.width();
            // The first is kept even without rows, for its dtype.
            if array.height() > 0 || chunks.arrays.is_empty() {
                chunks.arrays.push((chunks.height() + array.height(), array));
            }
        }
        chunks
    }

    pub fn height(&self) -> usize {
        self.arrays.last().map_or(0, |(end, _)| *end)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn dtypes(&self) -> impl Iterator<Item = Dtype> {
        self.arrays.iter().map(|(_, array)| array.dtype)
    }

    /// Visits the pieces that make up `rows`.
    #[inline(always)]
    pub(crate) fn pieces(&self, rows: Range<usize>, first_column: usize, mut visit: impl FnMut(Piece)) {
        let mut chunk = self.arrays.partition_point(|(end, _)| *end <= rows.start);
        let mut row = rows.start;
        while row < rows.end {
            let (end, array) = &self.arrays[chunk];
            let local = row - (end - array.height());
            let run_left = array.run.0 - if array.outer.is_empty() { local } else { local % array.run.0 };
            let height = run_left.min(rows.end - row);
            visit(Piece {
                start: array.address(local),
                dtype: array.dtype,
                first_row: row - rows.start,
                height,
                row_stride: array.run.1,
                first_column,
                width: array.columns.0,
                column_stride: array.columns.1,
            });
            row += height;
            chunk += usize::from(row == *end);
        }
    }
}
