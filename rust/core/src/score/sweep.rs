//! Sharing the rows of a call, and their places in its results, among threads.

use std::ops::Range;

use crate::data::output::PerRow;
use crate::data::rows::Rows;
use crate::runtime::context::{Context, blocks};
use crate::runtime::error::Result;
use crate::score::plan::Plan;

/// A multiple of the strip at every SIMD level.
const ROW_GRAIN: usize = 48;
const SPAN_CYCLES: f64 = 30e6;
const SMALLEST_TASK_CYCLES: f64 = 100e3;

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
