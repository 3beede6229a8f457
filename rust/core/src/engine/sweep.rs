//! Sharing the rows of a call, and their places in its results, among threads.

use std::ops::Range;

use super::plan::Plan;
use crate::error::ensure;
use crate::parallel::blocks;
use crate::{Context, Error, Real, Result, Rows};

/// A multiple of the strip at every SIMD level.
const ROW_GRAIN: usize = 48;
const SPAN_CYCLES: f64 = 30e6;
const SMALLEST_TASK_CYCLES: f64 = 100e3;

/// Results with a place for each row.
pub(crate) trait PerRow: Send {
    /// Splits off the places of the next `rows` rows.
    fn take(&mut self, rows: usize) -> Self;
}

/// `width` values for each row.
pub(crate) struct Out<'a, T> {
    pub values: &'a mut [T],
    width: usize,
}

impl<'a, T> Out<'a, T> {
    pub fn new(values: &'a mut [T], rows: usize, width: usize) -> Result<Self> {
        ensure!(
            Some(values.len()) == rows.checked_mul(width),
            "the result must hold {rows} × {width} values"
        );
        Ok(Self { values, width })
    }
}

impl<T: Send> PerRow for Out<'_, T> {
    fn take(&mut self, rows: usize) -> Self {
        let (front, rest) = std::mem::take(&mut self.values).split_at_mut(rows * self.width);
        self.values = rest;
        Self { values: front, width: self.width }
    }
}

impl<A: PerRow, B: PerRow> PerRow for (A, B) {
    fn take(&mut self, rows: usize) -> Self {
        (self.0.take(rows), self.1.take(rows))
    }
}

impl<A: PerRow, B: PerRow, C: PerRow> PerRow for (A, B, C) {
    fn take(&mut self, rows: usize) -> Self {
        (self.0.take(rows), self.1.take(rows), self.2.take(rows))
    }
}

/// Fails if rounding to float32 has made one of `values` infinite. They are `width` for each row from `first_row`.
///
/// `may_be_infinite` exempts the columns whose exact result is infinite.
pub(crate) fn refuse_overflow<O: Real>(
    values: &[O],
    first_row: usize,
    width: usize,
    may_be_infinite: impl Fn(usize) -> bool,
) -> Result<()> {
    let is_infinite = |value: &O| value.is_infinite();
    if size_of::<O>() == size_of::<f64>() || !values.iter().fold(false, |any, value| any | is_infinite(value))
    {
        return Ok(());
    }
    let overflow = (0..values.len()).find(|&at| is_infinite(&values[at]) && !may_be_infinite(at % width));
    overflow.map_or(Ok(()), |at| Err(Error::Overflow { row: first_row + at / width }))
}

/// Calls `score` on spans of a few thousand rows, with their places in `out` and a thread's `scratch`.
pub(crate) fn sweep<O: PerRow, S>(
    plan: &Plan,
    rows: &Rows,
    mut out: O,
    context: &Context,
    scratch: impl Fn() -> S + Sync,
    score: impl Fn(&mut S, Range<usize>, O, &Context) -> Result<()> + Sync,
) -> Result<()> {
    rows.require_width(plan.width())?;
    let (height, row_cycles) = (rows.height(), plan.cycles_per_row());
    if (1..=ROW_GRAIN).contains(&height) {
        return score(&mut scratch(), 0..height, out, context);
    }
    let span_rows = ((SPAN_CYCLES / row_cycles) as usize).clamp(1, 6000).next_multiple_of(8 * ROW_GRAIN);
    let threads = context.threads_for(row_cycles * height as f64);
    // Long tasks first, so that threads seldom fault in the same page of a result; short ones even out the end.
    let (mut tasks, mut start) = (Vec::new(), 0);
    while start < height {
        let share = if threads == 1 { height } else { (height - start) / (2 * threads) };
        let size = share.max((SMALLEST_TASK_CYCLES / row_cycles) as usize + 1).next_multiple_of(ROW_GRAIN);
        let end = height.min(start + size);
        tasks.push((start..end, out.take(end - start)));
        start = end;
    }
    let run = |scratch: &mut S, (task, mut out): (Range<usize>, O), context: &Context| {
        for span in blocks(task, span_rows) {
            score(scratch, span.clone(), out.take(span.len()), context)?;
            context.count_rows(span.len());
            context.check()?;
        }
        Ok(())
    };
    context.map_with(row_cycles * height as f64, tasks.into_iter(), scratch, run).map(drop)
}
