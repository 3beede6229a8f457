//! A rectangle of the caller's values, which is the unit that the loading code reads.
//!
//! Whatever made a piece has promised that every address in it is readable for as long as the piece lives.
//! The fields are private, so no safe code can widen that promise.

use std::marker::PhantomData;
use std::ops::Range;

use crate::data::element::{Dtype, Element};
use crate::simd::vector::Real;

/// A length and a stride in bytes.
pub type Axis = (usize, isize);

#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    start: *const u8,
    dtype: Dtype,
    rows: Axis,
    columns: Axis,
    /// Its place among the rows and columns that were asked for.
    first_row: usize,
    first_column: usize,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: a `Piece` only reads, as a shared slice does.
unsafe impl Send for Piece<'_> {}
// SAFETY: as above.
unsafe impl Sync for Piece<'_> {}

impl<'a> Piece<'a> {
    /// # Safety
    /// Every item that the axes reach from `start` must stay readable for `'a`.
    #[inline(always)]
    pub unsafe fn new(start: *const u8, dtype: Dtype, rows: Axis, columns: Axis) -> Self {
        Self { start, dtype, rows, columns, first_row: 0, first_column: 0, memory: PhantomData }
    }

    pub fn row_major(values: &'a [f64], width: usize) -> Self {
        // SAFETY: the axes stay inside `values`.
        unsafe {
            Self::new(
                values.as_ptr().cast(),
                Dtype::FLOAT64,
                (values.len() / width, 8 * width as isize),
                (width, 8),
            )
        }
    }

    /// The first `height` values of each column, the columns being `length` apart.
    #[inline(always)]
    pub fn column_major<T: Real>(values: &'a [T], length: usize, height: usize) -> Self {
        assert!(height <= length);
        // SAFETY: the axes stay inside `values`.
        unsafe {
            Self::new(
                values.as_ptr().cast(),
                Dtype { size: size_of::<T>(), ..Dtype::FLOAT64 },
                (height, size_of::<T>() as isize),
                (values.len() / length, (size_of::<T>() * length) as isize),
            )
        }
    }

    #[inline(always)]
    pub fn placed_at(self, first_row: usize, first_column: usize) -> Self {
        Self { first_row, first_column, ..self }
    }

    #[inline(always)]
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    #[inline(always)]
    pub fn height(&self) -> usize {
        self.rows.0
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.columns.0
    }

    #[inline(always)]
    pub fn row_stride(&self) -> isize {
        self.rows.1
    }

    #[inline(always)]
    pub fn column_stride(&self) -> isize {
        self.columns.1
    }

    #[inline(always)]
    pub fn first_row(&self) -> usize {
        self.first_row
    }

    #[inline(always)]
    pub fn first_column(&self) -> usize {
        self.first_column
    }

    /// The address of a value, which is readable if it lies inside the piece.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *const u8 {
        self.start.wrapping_offset(row as isize * self.rows.1 + column as isize * self.columns.1)
    }

    #[inline(always)]
    pub fn get<E: Element>(&self, row: usize, column: usize) -> E {
        assert!(self.holds::<E>() && row < self.height() && column < self.width());
        // SAFETY: the value lies inside the piece, and is of this size.
        unsafe { E::read(self.at(row, column)) }
    }

    /// Whether its values may be read as `E`, every bit pattern of which is valid.
    #[inline(always)]
    pub fn holds<E: Element>(&self) -> bool {
        self.dtype.size == size_of::<E>()
    }

    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.height());
        Self {
            start: self.at(rows.start, 0),
            rows: (rows.len(), self.rows.1),
            first_row: self.first_row + rows.start,
            ..*self
        }
    }

    pub fn row_bytes(&self) -> usize {
        self.width() * self.dtype.size
    }

    /// Whether the values of one row are neighbours in memory.
    pub fn has_dense_rows(&self) -> bool {
        self.width() == 1 || self.columns.1 == self.dtype.size as isize
    }

    /// Whether the values of one column are neighbours in memory.
    #[inline(always)]
    pub fn has_dense_columns(&self) -> bool {
        self.rows.1 == self.dtype.size as isize
    }

    /// Visits this piece or, if its bytes are in the other order, a copy in this machine's.
    ///
    /// The copy spares all the loading code a second version for each type.
    #[inline(always)]
    pub fn in_native_order(&self, visit: impl FnOnce(Piece)) {
        let mut copy = Vec::new();
        visit(if self.dtype.swapped { self.swapped_into(&mut copy) } else { *self });
    }

    fn swapped_into<'b>(&self, copy: &'b mut Vec<u8>) -> Piece<'b> {
        // The copy has the layout of the original, so that both are walked in order.
        let is_by_column = self.has_dense_columns();
        let (inner, outer) = if is_by_column { (self.rows, self.columns) } else { (self.columns, self.rows) };
        let size = self.dtype.size;
        copy.resize(inner.0 * outer.0 * size, 0);
        for (run, target) in copy.chunks_exact_mut((inner.0 * size).max(1)).enumerate() {
            let start = self.start.wrapping_offset(run as isize * outer.1);
            // SAFETY: the run lies inside the piece, and has as many items of this size as `target`.
            unsafe {
                match size {
                    2 => swap_run(start, inner.1, target, |bytes| {
                        u16::from_ne_bytes(bytes).swap_bytes().to_ne_bytes()
                    }),
                    4 => swap_run(start, inner.1, target, |bytes| {
                        u32::from_ne_bytes(bytes).swap_bytes().to_ne_bytes()
                    }),
                    8 => swap_run(start, inner.1, target, |bytes| {
                        u64::from_ne_bytes(bytes).swap_bytes().to_ne_bytes()
                    }),
                    _ => unreachable!("only numbers of these sizes have a byte order"),
                }
            }
        }
        let (inner, outer) = ((inner.0, size as isize), (outer.0, (inner.0 * size) as isize));
        let (rows, columns) = if is_by_column { (inner, outer) } else { (outer, inner) };
        // SAFETY: the axes cover exactly the copy.
        let piece =
            unsafe { Piece::new(copy.as_ptr(), Dtype { swapped: false, ..self.dtype }, rows, columns) };
        piece.placed_at(self.first_row, self.first_column)
    }
}

/// # Safety
/// There must be a readable item every `stride` bytes from `start`, for each item of `target`.
#[inline(always)]
unsafe fn swap_run<const SIZE: usize>(
    start: *const u8,
    stride: isize,
    target: &mut [u8],
    swap: impl Fn([u8; SIZE]) -> [u8; SIZE],
) {
    let mut fill = |stride: isize| {
        for (item, bytes) in target.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *bytes = swap(unsafe { start.offset(item as isize * stride).cast::<[u8; SIZE]>().read() });
        }
    };
    // With a constant stride the loop is vectorised.
    if stride == SIZE as isize { fill(SIZE as isize) } else { fill(stride) }
}
