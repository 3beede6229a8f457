//! Strided views of the caller's memory, and columns made of them.

use std::marker::PhantomData;
use std::ops::Range;

use crate::data::element::Dtype;
use crate::data::piece::{Axis, Piece};
use crate::runtime::error::{Result, ensure};

/// An array whose rows are numbered in C order over any number of axes.
#[derive(Clone, Debug)]
pub struct Array<'a> {
    start: *const u8,
    dtype: Dtype,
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

    pub(crate) fn dtype(&self) -> Dtype {
        self.dtype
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

    /// [`Self::new`] for arrays whose widths nobody has compared yet.
    pub fn of_one_width(arrays: Vec<Array<'a>>) -> Result<Self> {
        ensure!(
            arrays.iter().all(|array| array.width() == arrays[0].width()),
            "a column's chunks differ in width"
        );
        Ok(Self::new(arrays))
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
    pub(crate) fn pieces(&self, rows: Range<usize>, first_column: usize, mut visit: impl FnMut(Piece<'a>)) {
        let mut chunk = self.arrays.partition_point(|(end, _)| *end <= rows.start);
        let mut row = rows.start;
        while row < rows.end {
            let (end, array) = &self.arrays[chunk];
            let local = row - (end - array.height());
            let run_left = array.run.0 - if array.outer.is_empty() { local } else { local % array.run.0 };
            let height = run_left.min(rows.end - row);
            // SAFETY: these rows lie in one run of the array, which is readable for `'a`.
            let piece = unsafe {
                Piece::new(array.address(local), array.dtype, (height, array.run.1), array.columns)
            };
            visit(piece.placed_at(row - rows.start, first_column));
            row += height;
            chunk += usize::from(row == *end);
        }
    }
}
