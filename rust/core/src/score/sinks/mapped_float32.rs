//! A transform of float32 rows in float32, at twice the rate.
//!
//! Rows are centred first, so an offset in the data costs no digits.

use crate::data::output::Out;
use crate::data::rows::{Missing, Rows};
use crate::linalg::map::Map;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::score::float32::screen::{rounded, scales};
use crate::score::plan::Plan;
use crate::score::plan::description::Description;
use crate::score::plan::workspace::Workspace;
use crate::score::sinks::mapped::blank_skipped_rows;
use crate::score::sweep::{Pace, Place, Sink, sweep, sweep_span};
use crate::simd::vector::Real;

/// The float32 plan of a `description` of this `map`.
pub(crate) fn float32_plan(map: &Map, description: &Description) -> Plan<f32> {
    // Each input is scaled so that its largest weight is near 1, which float32 holds whatever the units are.
    let unit = |largest_weight: f64| if largest_weight > 0.0 { largest_weight.recip() } else { 0.0 };
    let units: Vec<f64> = map.matrix.row_iter().map(|weights| unit(weights.amax())).collect();
    let scale = scales(&units);
    // The centre is rounded to float32, and the bias makes up for that.
    Plan::about(description, &rounded(description.centre, &scale), scale, |value| value as f32)
}

/// Writes the outputs of `plan` for every row, row-major. `exact` is the float64 plan of the same description.
pub(crate) fn write_mapped_in_float32<O: Real>(
    plan: &Plan<f32>,
    exact: &Plan,
    rows: &Rows,
    out: Out<O>,
    context: &Context,
) -> Result<()> {
    let out = out.shaped(rows.height(), plan.lines())?;
    let pace = Pace { has_own_tiles: true, ..Pace::new(plan.cycles_per_row() / 2.0) };
    let new_sink = |_: &Workspace| Float32Spans(Workspace::new(plan, context.simd, rows.height()));
    sweep(exact, pace, rows, out, context, new_sink)
}

/// Packs each span into float32 tiles of its own.
struct Float32Spans<'a>(Workspace<'a, f32>);

impl<O: Real> Sink<Out<'_, O>> for Float32Spans<'_> {
    fn take_span(&mut self, _: &mut Workspace, span: &Place, out: Out<O>) -> Result<()> {
        sweep_span(&mut Float32Tiles, &mut self.0, span, out)
    }

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<O>) -> Result<()> {
        self.take_span(workspace, tile, out)
    }
}

struct Float32Tiles;

impl<O: Real> Sink<Out<'_, O>, f32> for Float32Tiles {
    fn take_tile(&mut self, workspace: &mut Workspace<f32>, tile: &Place, out: Out<O>) -> Result<()> {
        let (values, is_finite) = workspace.write_outputs(out, tile.context)?;
        if is_finite || tile.rows.missing() == Missing::Skip {
            return blank_skipped_rows(values, is_finite, tile);
        }
        let row = tile.range.start + workspace.score(&[], tile.context)?.first_row_not_finite().unwrap_or(0);
        Err(tile.rows.fault(row, f64::MAX).unwrap_or(Error::Overflow { row }))
    }
}
