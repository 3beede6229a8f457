//! Reading and writing parts of a tile: single rows, single lines, and lists of rows.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::score::tile::Tile;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{Real, VECTORS, Vector, lanes, line};

/// The most rows that a strip has at any level.
const LONGEST_STRIP: usize = 48;

impl<T: Real> Tile<T> {
    /// The value of one row in each line.
    pub fn row(&self, row: usize) -> impl Iterator<Item = T> {
        self.strip(row / self.strip_rows())[row % self.strip_rows()..]
            .iter()
            .step_by(self.strip_rows())
            .copied()
    }

    /// A function that gives the value of one row in any line.
    pub fn lookup(&self, row: usize) -> impl Fn(usize) -> T {
        let (values, strip_rows) =
            (&self.strip(row / self.strip_rows())[row % self.strip_rows()..], self.strip_rows());
        move |line| values[line * strip_rows]
    }

    pub fn set_row(&mut self, row: usize, values: &[T]) {
        let strip_rows = self.strip_rows();
        let targets = self.strip_mut(row / strip_rows)[row % strip_rows..].iter_mut().step_by(strip_rows);
        targets.zip(values).for_each(|(target, &value)| *target = value);
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, line: usize, value: T) {
        let strip_rows = self.strip_rows();
        self.strip_mut(row / strip_rows)[line * strip_rows + row % strip_rows] = value;
    }

    /// Takes the first line of `amounts` off one line, but leaves no number below `least`.
    pub fn lower_line(&mut self, line: usize, amounts: &Self, least: T) {
        let strip_rows = self.strip_rows();
        for strip in 0..self.strip_count() {
            for (value, &amount) in
                self.strip_mut(strip)[line * strip_rows..].iter_mut().zip(&amounts.strip(strip)[..strip_rows])
            {
                let lowered = *value - amount;
                *value = if lowered < least { least } else { lowered };
            }
        }
    }

    /// Sets `values` to those of the rows from `first_row` on, each in the line that `lines` names for it.
    pub fn pick_lines(&self, first_row: usize, lines: &[u32], values: &mut Vec<T>) {
        values.resize(lines.len(), T::default());
        vectorize!(self.simd(), simd => {
            let (strip_rows, length, all) = (VECTORS * lanes::<_, T>(simd), self.strip_length(), self.values());
            for ((value, &line), row) in values.iter_mut().zip(lines).zip(first_row as u32..) {
                *value = all[place_of(row, strip_rows, length) + line as usize * strip_rows];
            }
        });
    }

    /// Sets every line to 0 in the rows whose entry of `marks` is 0.
    pub fn clear_rows(&mut self, marks: &[u32]) {
        let strip_rows = self.strip_rows();
        for (strip, marks) in marks.chunks(strip_rows).enumerate().filter(|(_, marks)| marks.contains(&0)) {
            for values in self.strip_mut(strip).chunks_exact_mut(strip_rows) {
                values
                    .iter_mut()
                    .zip(marks)
                    .for_each(|(value, &mark)| *value = if mark == 0 { T::default() } else { *value });
            }
        }
    }

    /// Sets this tile to some `lines` and `rows` of `source`.
    pub fn set_to_part_of(&mut self, source: &Self, lines: &[usize], rows: &[u32]) {
        self.set_rows(rows.len());
        vectorize!(self.simd(), simd => self.gather(simd, source, lines, rows));
    }

    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, source: &Self, lines: &[usize], rows: &[u32]) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        for (strip, rows) in rows.chunks(strip_rows).enumerate() {
            let (places, last) = source.places(strip_rows, rows);
            for (target, line) in self.strip_mut(strip).chunks_exact_mut(strip_rows).zip(lines) {
                let values = &source.values()[line * strip_rows..];
                assert!(last < values.len());
                for (target, &place) in target.iter_mut().zip(&places) {
                    // SAFETY: no place lies after the last.
                    *target = unsafe { *values.get_unchecked(place) };
                }
            }
        }
    }

    /// Writes some `lines` of this tile to the same lines of those `rows` of `target`.
    pub fn scatter(&self, lines: Range<usize>, target: &mut Self, rows: &[u32]) {
        vectorize!(self.simd(), simd => self.scatter_strips(simd, lines, target, rows));
    }

    #[inline(always)]
    fn scatter_strips<S: Simd>(&self, simd: S, lines: Range<usize>, target: &mut Self, rows: &[u32]) {
        let strip_rows = VECTORS * lanes::<S, T>(simd);
        for (strip, rows) in rows.chunks(strip_rows).enumerate() {
            let (places, last) = target.places(strip_rows, rows);
            for line in lines.clone() {
                let (values, target) =
                    (&self.strip(strip)[line * strip_rows..], &mut target.values_mut()[line * strip_rows..]);
                assert!(last < target.len());
                // SAFETY: no place lies after the last.
                let put =
                    |(&value, &place): (&T, &usize)| unsafe { *target.get_unchecked_mut(place) = value };
                match rows.len() == strip_rows {
                    // With a constant length the loop is unrolled.
                    true => values[..strip_rows].iter().zip(&places).for_each(put),
                    false => values[..rows.len()].iter().zip(&places).for_each(put),
                }
            }
        }
    }

    /// Where the first line of each of a strip's worth of `rows` lies, and the last of those places. The rest are 0.
    #[inline(always)]
    fn places(&self, strip_rows: usize, rows: &[u32]) -> ([usize; LONGEST_STRIP], usize) {
        let mut places = [0; LONGEST_STRIP];
        places
            .iter_mut()
            .zip(rows)
            .for_each(|(place, &row)| *place = place_of(row, strip_rows, self.strip_length()));
        (places, places[..strip_rows].iter().fold(0, |last, &place| last.max(place)))
    }

    /// Sets each line to the one of `source` that `order` names for it.
    pub fn set_to_lines_of(&mut self, source: &Self, order: &[usize]) {
        self.set_rows(source.rows());
        vectorize!(self.simd(), simd => {
            let strip_rows = VECTORS * lanes::<_, T>(simd);
            for strip in 0..source.strip_count() {
                for (target, line) in self.strip_mut(strip).chunks_exact_mut(strip_rows).zip(order) {
                    target.copy_from_slice(&source.strip(strip)[line * strip_rows..][..strip_rows]);
                }
            }
        });
    }

    /// A bit for each lane of a strip that holds a row.
    #[inline(always)]
    pub fn lanes_in_use(&self, strip: usize) -> u64 {
        (1 << self.strip_rows().min(self.rows() - strip * self.strip_rows())) - 1
    }
}

impl Tile<f32> {
    /// Sets `rows` to those whose value in one `line` is not above their limit. A limit of NaN admits no row.
    pub fn list_rows_up_to(&self, line: usize, limits: &[f32], rows: &mut Vec<u32>) {
        rows.resize(self.strip_count() * self.strip_rows(), 0);
        let count = vectorize!(self.simd(), simd => self.list_strips(simd, line, limits, rows));
        rows.truncate(rows[..count].partition_point(|&row| (row as usize) < self.rows()));
    }

    /// Also lists stale lanes. Returns the length of the list.
    #[inline(always)]
    fn list_strips<S: Simd>(&self, simd: S, own_line: usize, limits: &[f32], rows: &mut [u32]) -> usize {
        let (lanes, mut count) = (lanes::<S, f32>(simd), 0);
        let mut numbers = S::u32s::from_fn(simd, |lane| lane as u32);
        for (strip, limits) in limits.chunks_exact(VECTORS * lanes).enumerate().take(self.strip_count()) {
            let values = line::<S, f32>(simd, &self.strip(strip)[own_line * VECTORS * lanes..]);
            for (value, &limit) in values.iter().zip(&line::<S, f32>(simd, limits)) {
                let is_listed = !(value.simd_gt(limit) | limit.is_nan());
                // A whole vector is written, and the next overwrites what was not listed. That needs no branch.
                numbers.compress(is_listed).store_slice(&mut rows[count..][..lanes]);
                count += is_listed.to_bitmask().count_ones() as usize;
                numbers += lanes as u32;
            }
        }
        count
    }
}

/// Where the first line of a `row` lies among the values of a tile.
#[inline(always)]
pub(crate) fn place_of(row: u32, strip_rows: usize, strip_length: usize) -> usize {
    let strip_rows = strip_rows as u32;
    (row / strip_rows) as usize * strip_length + (row % strip_rows) as usize
}

/// Adds to `rows` those of one strip whose bits are set.
#[inline(always)]
pub(crate) fn list_lanes(mut bits: u64, first_row: usize, rows: &mut Vec<u32>) {
    rows.extend((0..bits.count_ones()).map(|_| {
        let lane = bits.trailing_zeros();
        bits &= bits - 1;
        first_row as u32 + lane
    }));
}

/// A bit for each lane of a line in which `test` holds. It also gets the number of the vector.
#[inline(always)]
pub(crate) fn lanes_where<S: Simd, T: Real>(
    simd: S,
    values: &[T],
    test: impl Fn(usize, Vector<S, T>) -> <Vector<S, T> as SimdBase<S>>::Mask,
) -> u64 {
    let mut bits = 0;
    for (v, &values) in line::<S, T>(simd, values).iter().enumerate() {
        bits |= test(v, values).to_bitmask() << (v * lanes::<S, T>(simd));
    }
    bits
}
