//! The one layout that the kernels see.

use crate::runtime::level::SimdLevel;
use crate::simd::kernel::BLOCK;
use crate::simd::memory::Aligned;
use crate::simd::vector::Real;

/// A few rows, transposed: `[strip][line][row in strip]`, a line being one feature, output or class.
///
/// Lanes past the last row hold stale values, which no result may depend on.
pub(crate) struct Tile<T> {
    pub(crate) simd: SimdLevel,
    pub(crate) values: Aligned<T>,
    pub(crate) strip_rows: usize,
    /// Lines in use, and lines that a strip has room for.
    pub(crate) lines: usize,
    room: usize,
    pub(crate) rows: usize,
}

impl<T: Real> Tile<T> {
    pub(crate) fn new(simd: SimdLevel, lines: usize, max_rows: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        // The kernel writes whole blocks of outputs.
        let room = lines.next_multiple_of(BLOCK);
        let values = Aligned::zeros(max_rows.next_multiple_of(strip_rows) * room);
        Self { simd, values, strip_rows, lines, room, rows: 0 }
    }

    #[inline(always)]
    pub(crate) fn strip_length(&self) -> usize {
        self.room * self.strip_rows
    }

    #[inline(always)]
    pub(crate) fn strip_count(&self) -> usize {
        self.rows.div_ceil(self.strip_rows)
    }

    /// The lines in use of one strip.
    #[inline(always)]
    pub(crate) fn strip(&self, strip: usize) -> &[T] {
        &self.values[strip * self.strip_length()..][..self.lines * self.strip_rows]
    }

    #[inline(always)]
    pub(crate) fn strip_mut(&mut self, strip: usize) -> &mut [T] {
        let (start, length) = (strip * self.strip_length(), self.lines * self.strip_rows);
        &mut self.values[start..][..length]
    }

    /// Visits each row with the value in the line that `line_of` picks for it.
    #[inline(always)]
    pub(crate) fn pick(&self, line_of: impl Fn(usize) -> usize, mut visit: impl FnMut(usize, T)) {
        for strip in 0..self.strip_count() {
            let (values, first) = (self.strip(strip), strip * self.strip_rows);
            for lane in 0..self.strip_rows.min(self.rows - first) {
                visit(first + lane, values[line_of(first + lane) * self.strip_rows + lane]);
            }
        }
    }
}
