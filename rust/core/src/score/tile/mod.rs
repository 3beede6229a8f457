//! The one layout that the kernels see.
//!
//! A tile holds some rows transposed, so that each lane of a vector belongs to one row. It is made of *strips* of
//! three vectors' worth of rows. In a strip, a *line* holds one feature, output or score for each of those rows.

pub mod coordinates;
pub mod lowest;
pub mod merge;
pub mod pack;
pub mod picking;
pub mod row_store;

use fearless_simd::prelude::*;

use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::kernel::{BLOCK, add_squared};
use crate::simd::memory::Aligned;
use crate::simd::vector::{Real, VECTORS, Vector, lanes, line, set_line, splat};

/// The values lie as `[strip][line][row in strip]`.
///
/// Lanes past the last row hold stale values, which no result may depend on.
pub(crate) struct Tile<T> {
    simd: SimdLevel,
    values: Aligned<T>,
    strip_rows: usize,
    /// Lines in use, and lines that a strip has room for.
    lines: usize,
    room: usize,
    rows: usize,
}

impl<T: Real> Tile<T> {
    pub fn new(simd: SimdLevel, lines: usize, most_rows: usize) -> Self {
        let strip_rows = simd.strip_rows::<T>();
        // The kernel writes whole blocks of outputs.
        let room = lines.next_multiple_of(BLOCK);
        let values = Aligned::zeros(most_rows.next_multiple_of(strip_rows) * room);
        Self { simd, values, strip_rows, lines, room, rows: 0 }
    }

    #[inline(always)]
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    #[inline(always)]
    pub fn strip_rows(&self) -> usize {
        self.strip_rows
    }

    #[inline(always)]
    pub fn lines(&self) -> usize {
        self.lines
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn most_rows(&self) -> usize {
        self.values.len() / self.room
    }

    #[inline(always)]
    pub fn set_rows(&mut self, rows: usize) {
        assert!(rows * self.room <= self.values.len());
        self.rows = rows;
    }

    #[inline(always)]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    #[inline(always)]
    pub fn strip_length(&self) -> usize {
        self.room * self.strip_rows
    }

    #[inline(always)]
    pub fn strip_count(&self) -> usize {
        self.rows.div_ceil(self.strip_rows)
    }

    /// The lines in use of one strip.
    #[inline(always)]
    pub fn strip(&self, strip: usize) -> &[T] {
        &self.values[strip * self.strip_length()..][..self.lines * self.strip_rows]
    }

    #[inline(always)]
    pub fn strip_mut(&mut self, strip: usize) -> &mut [T] {
        let (start, length) = (strip * self.strip_length(), self.lines * self.strip_rows);
        &mut self.values[start..][..length]
    }

    /// Visits each row with the value in the line that `line_of` picks for it.
    #[inline(always)]
    pub fn pick(&self, line_of: impl Fn(usize) -> usize, mut visit: impl FnMut(usize, T)) {
        for strip in 0..self.strip_count() {
            let (values, first) = (self.strip(strip), strip * self.strip_rows);
            for lane in 0..self.strip_rows.min(self.rows - first) {
                visit(first + lane, values[line_of(first + lane) * self.strip_rows + lane]);
            }
        }
    }

    pub fn first_row_not_finite(&self) -> Option<usize> {
        vectorize!(self.simd, simd => self.first_lane_not_finite(simd)).filter(|&row| row < self.rows)
    }

    #[inline(always)]
    fn first_lane_not_finite<S: Simd>(&self, simd: S) -> Option<usize> {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        for strip in 0..self.strip_count() {
            // x · 0 is NaN unless x is finite.
            let mut zeros = [splat(simd, T::default()); VECTORS];
            for values in self.strip(strip).chunks_exact(strip_rows) {
                for (zero, value) in zeros.iter_mut().zip(&line::<S, T>(simd, values)) {
                    *zero = value.mul_add(T::default(), *zero);
                }
            }
            if (zeros[0] + zeros[1] + zeros[2]).is_nan().any_true() {
                let lane = zeros
                    .iter()
                    .flat_map(|zero| zero.as_slice())
                    .position(|&zero| Into::<f64>::into(zero).is_nan())?;
                return Some(strip * strip_rows + lane);
            }
        }
        None
    }

    /// Writes the sum of the squares of each row, for whole strips.
    pub fn write_squared_lengths(&self, lengths: &mut [T]) {
        vectorize!(self.simd, simd => self.sum_squared_lines(simd, lengths));
    }

    #[inline(always)]
    fn sum_squared_lines<S: Simd>(&self, simd: S, lengths: &mut [T]) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        for strip in 0..self.strip_count() {
            let mut squares = [splat(simd, T::default()); VECTORS];
            for values in self.strip(strip).chunks_exact(strip_rows) {
                add_squared(&mut squares, line::<S, T>(simd, values));
            }
            set_line(squares, &mut lengths[strip * strip_rows..]);
        }
    }

    /// Sets this tile to the rows of `inputs`, less `point`.
    pub fn set_to_difference(&mut self, inputs: &Self, point: &[T]) {
        self.set_rows(inputs.rows);
        vectorize!(self.simd, simd => self.subtract(simd, inputs, point));
    }

    #[inline(always)]
    fn subtract<S: Simd>(&mut self, simd: S, inputs: &Self, point: &[T]) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        for strip in 0..inputs.strip_count() {
            let lines = inputs.strip(strip).chunks_exact(strip_rows).zip(point);
            for ((values, &subtracted), target) in
                lines.zip(self.strip_mut(strip).chunks_exact_mut(strip_rows))
            {
                let [a, b, c] = line::<S, T>(simd, values);
                set_line([a - subtracted, b - subtracted, c - subtracted], target);
            }
        }
    }
}

impl Tile<f64> {
    /// Replaces every score by `change` of it.
    #[inline(always)]
    pub fn update(&mut self, change: impl Fn(f64) -> f64) {
        let used = self.strip_count() * self.strip_length();
        vectorize!(self.simd, _simd => self.values[..used].iter_mut().for_each(|score| *score = change(*score)));
    }

    /// Multiplies the scores of each row by its factor.
    pub fn multiply_rows(&mut self, factors: &[f64]) {
        vectorize!(self.simd, simd => self.update_strips(simd, [factors; 2], #[inline(always)] |score, factor, _| score * factor));
    }

    /// Replaces every score by (best − score)·`rate` − offset, with its row's best and offset.
    pub fn measure_from(&mut self, best: &[f64], rate: f64, offsets: &[f64]) {
        vectorize!(self.simd, simd => self.update_strips(simd, [best, offsets], #[inline(always)] |score, best, offset| (best - score) * rate - offset));
    }

    #[inline(always)]
    fn update_strips<S: Simd>(
        &mut self,
        simd: S,
        [a, b]: [&[f64]; 2],
        change: impl Fn(Vector<S>, Vector<S>, Vector<S>) -> Vector<S>,
    ) {
        let strip_rows = VECTORS * lanes::<S, f64>(simd);
        for strip in 0..self.strip_count() {
            let (a, b) = (
                line::<S, f64>(simd, &a[strip * strip_rows..]),
                line::<S, f64>(simd, &b[strip * strip_rows..]),
            );
            for scores in self.strip_mut(strip).chunks_exact_mut(strip_rows) {
                let mut changed = line::<S, f64>(simd, scores);
                changed.iter_mut().enumerate().for_each(|(v, score)| *score = change(*score, a[v], b[v]));
                set_line(changed, scores);
            }
        }
    }
}
