//! The one loop that runs a plan over the rows of a call.
//!
//! Threads take *tasks* of many rows. A task is cut into *spans*, between which the thread looks for an
//! interruption. A span is cut into *tiles*. The sweep packs each tile and hands it to a [`Sink`], which scores it
//! and does with the scores whatever the call is for.

use std::ops::Range;

use crate::data::output::PerRow;
use crate::data::rows::Rows;
use crate::runtime::context::{Context, cut};
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::score::plan::Plan;
use crate::score::plan::workspace::Workspace;
use crate::simd::vector::Real;
use crate::tuning::{MOST_SPAN_ROWS, SMALLEST_TASK_CYCLES, SPAN_CYCLES, SPAN_GRAIN};

/// A multiple of the strip at every SIMD level.
const ROW_GRAIN: usize = 48;
/// The most tiles of inputs, and of scores, that a workspace and its sink hold together.
const TILES_OF_A_WORKER: usize = 4;

/// Some consecutive rows of a call.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub rows: &'a Rows<'a>,
    pub range: Range<usize>,
    pub context: &'a Context<'a>,
}

/// What becomes of the tiles of one thread. `P` is the place of their results, and `T` the plan's precision.
pub(crate) trait Sink<P: PerRow, T: Real = f64>: Sized {
    /// Whether the sink sees to masked and no-data values. Otherwise the sweep refuses them. A NaN always
    /// reaches the sink, in the scores.
    const TAKES_GAPS: bool = false;

    /// Takes the tile that `workspace` has just packed.
    fn take_tile(&mut self, workspace: &mut Workspace<T>, tile: &Place, out: P) -> Result<()>;

    /// Takes a span. A sink overrides this to do something before or after the tiles.
    fn take_span(&mut self, workspace: &mut Workspace<T>, span: &Place, out: P) -> Result<()> {
        sweep_span(self, workspace, span, out)
    }
}

/// A sink that adds its tiles up.
pub(crate) trait Reducer: Sink<()> {
    type Total: Send;

    /// Returns the total of the tiles since the last call.
    fn take_total(&mut self, context: &Context) -> Result<Self::Total>;

    fn add(total: &mut Self::Total, later: Self::Total, context: &Context) -> Result<()>;
}

/// Packs each tile of `span`, and hands it to `sink`.
#[inline]
pub(crate) fn sweep_span<P: PerRow, T: Real>(
    sink: &mut impl Sink<P, T>,
    workspace: &mut Workspace<T>,
    span: &Place,
    mut out: P,
) -> Result<()> {
    for range in cut(span.range.clone(), workspace.tile_rows()) {
        workspace.pack(span.rows, range.clone());
        let out = out.take(range.len());
        sink.take_tile(workspace, &Place { range, ..*span }, out)?;
    }
    Ok(())
}

/// Runs `plan` over all `rows`, with a sink for each thread, and fills `out`.
pub(crate) fn sweep<P: PerRow, S: Sink<P>>(
    plan: &Plan,
    pace: Pace,
    rows: &Rows,
    mut out: P,
    context: &Context,
    new_sink: impl Fn(&Workspace) -> S + Sync,
) -> Result<()> {
    rows.require_width(plan.width())?;
    let (height, row_cycles) = (rows.height(), pace.row_cycles);
    require_workers(plan, pace, height, context)?;
    let new_worker = || Worker::new(plan, pace, height, context, &new_sink);
    if (1..=ROW_GRAIN).contains(&height) {
        return new_worker().run_span(&Place { rows, range: 0..height, context }, out);
    }
    let threads = context.threads_for(row_cycles * height as f64);
    let tasks: Vec<_> = tasks(height, threads, pace).map(|task| (out.take(task.len()), task)).collect();
    let run = |worker: &mut Worker<S>, (out, range), context: &Context| {
        worker.run(Place { rows, range, context }, out)
    };
    context.map_with(row_cycles * height as f64, tasks.into_iter(), new_worker, run).map(drop)
}

/// Runs `plan` over all `rows`, and adds the totals of parts of so many `part_rows`. Without rows there is none.
///
/// The parts do not depend on the number of threads, so neither does the rounding of the sum.
pub(crate) fn sweep_and_reduce<S: Reducer>(
    plan: &Plan,
    pace: Pace,
    rows: &Rows,
    part_rows: usize,
    context: &Context,
    new_sink: impl Fn(&Workspace) -> S + Sync,
) -> Result<Option<S::Total>> {
    rows.require_width(plan.width())?;
    let (height, row_cycles) = (rows.height(), pace.row_cycles);
    require_workers(plan, pace, height, context)?;
    let new_worker = || Worker::new(plan, pace, height, context, &new_sink);
    let total_of = |worker: &mut Worker<S>, part: usize, context: &Context| {
        let range = part * part_rows..height.min((part + 1) * part_rows);
        worker.run(Place { rows, range, context }, ())?;
        worker.sink.take_total(context)
    };
    let cycles = row_cycles * height as f64;
    context.reduce(cycles, height.div_ceil(part_rows), new_worker, total_of, S::add)
}

/// Fails unless each thread's tiles fit in memory. Even one strip is large with very many features or classes.
fn require_workers(plan: &Plan, pace: Pace, height: usize, context: &Context) -> Result<()> {
    let threads = context.threads_for(pace.row_cycles * height as f64).min(height.div_ceil(ROW_GRAIN));
    let values =
        threads * context.simd.strip_rows::<f64>() * TILES_OF_A_WORKER * (plan.width() + plan.outputs());
    require_memory(values as f64, || format!("scoring {} features in {} classes", plan.width(), plan.lines()))
}

/// Long tasks come first, so that threads seldom fault in the same page of a result. Short ones even out the end.
fn tasks(height: usize, threads: usize, pace: Pace) -> impl Iterator<Item = Range<usize>> {
    let fewest_rows =
        ((SMALLEST_TASK_CYCLES / pace.row_cycles) as usize + 1).max(pace.tile_rows.unwrap_or(0) / 2);
    let task_from = move |start: usize| {
        let share = if threads == 1 { height } else { (height - start) / (2 * threads) };
        (start < height)
            .then(|| start..height.min(start + share.max(fewest_rows).next_multiple_of(ROW_GRAIN)))
    };
    std::iter::successors(task_from(0), move |task| task_from(task.end))
}

/// How a sweep cuts its rows.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// The cost of a row, in the plan and in the sink.
    pub row_cycles: f64,
    /// For a sink that needs larger tiles than the plan would take.
    pub tile_rows: Option<usize>,
    /// Whether the sink packs its rows itself, and needs the plan's tiles only for a few.
    pub has_own_tiles: bool,
}

impl Pace {
    pub fn new(row_cycles: f64) -> Self {
        Self { row_cycles, tile_rows: None, has_own_tiles: false }
    }

    pub fn in_tiles_of(self, rows: usize) -> Self {
        Self { tile_rows: Some(rows), ..self }
    }

    pub fn span_rows(self) -> usize {
        let rows = ((SPAN_CYCLES / self.row_cycles) as usize).clamp(1, MOST_SPAN_ROWS);
        rows.next_multiple_of(self.tile_rows.unwrap_or(SPAN_GRAIN))
    }
}

/// What one thread needs for a sweep.
struct Worker<'a, S> {
    workspace: Workspace<'a>,
    sink: S,
    span_rows: usize,
}

impl<'a, S> Worker<'a, S> {
    fn new(
        plan: &'a Plan,
        pace: Pace,
        height: usize,
        context: &Context,
        new_sink: impl Fn(&Workspace) -> S,
    ) -> Self {
        let workspace = match pace.tile_rows {
            _ if pace.has_own_tiles => Workspace::new(plan, context.simd, height.min(SPAN_GRAIN)),
            Some(tile_rows) => Workspace::with_tile_rows(plan, context.simd, tile_rows),
            None => Workspace::new(plan, context.simd, height),
        };
        Self { sink: new_sink(&workspace), workspace, span_rows: pace.span_rows() }
    }

    fn run<P: PerRow>(&mut self, task: Place, mut out: P) -> Result<()>
    where
        S: Sink<P>,
    {
        for range in cut(task.range.clone(), self.span_rows) {
            let count = range.len();
            self.run_span(&Place { range, ..task }, out.take(count))?;
            task.context.count_rows(count);
            task.context.check()?;
        }
        Ok(())
    }

    fn run_span<P: PerRow>(&mut self, span: &Place, out: P) -> Result<()>
    where
        S: Sink<P>,
    {
        if !S::TAKES_GAPS {
            span.rows.require_complete(span.context.simd, span.range.clone())?;
        }
        self.sink.take_span(&mut self.workspace, span, out)
    }
}
