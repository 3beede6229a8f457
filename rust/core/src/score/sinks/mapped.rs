//! The outputs of an affine plan, as a transform returns them.

use crate::data::output::{Out, refuse_overflow};
use crate::data::rows::{Missing, Rows};
use crate::linalg::map::Shape;
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Result};
use crate::score::apply::weights::Weights;
use crate::score::plan::workspace::Workspace;
use crate::score::plan::{Maps, Plan};
use crate::score::sweep::{Pace, Place, Sink, sweep};
use crate::simd::vector::Real;

struct Mapped;

impl<O: Real> Sink<Out<'_, O>> for Mapped {
    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<O>) -> Result<()> {
        let (values, is_finite) = workspace.write_outputs(out, tile.context)?;
        if !is_finite && tile.rows.missing() != Missing::Skip {
            let row_in_tile = workspace.score(&[], tile.context)?.first_row_not_finite().unwrap_or(0);
            return Err(tile.rows.unscorable(tile.range.start + row_in_tile));
        }
        blank_skipped_rows(values, is_finite, tile)?;
        refuse_overflow(values, tile.range.start, workspace.scores.lines(), |_| false)
    }
}

/// Gives NaN to the rows that are skipped for a missing value. The others must be finite.
pub(crate) fn blank_skipped_rows<O: Real>(values: &mut [O], is_finite: bool, tile: &Place) -> Result<()> {
    let Place { rows, range, context } = tile;
    if rows.missing() != Missing::Skip || (is_finite && !rows.hides_missing()) {
        return Ok(());
    }
    let mut missing = Vec::new();
    rows.find_missing(context.simd, range.clone(), |_| true, &mut missing)?;
    for ((outputs, missing), row) in
        values.chunks_mut(values.len() / range.len()).zip(missing).zip(range.clone())
    {
        if missing != 0 {
            outputs.fill(O::from_f64(f64::NAN));
        } else if !is_finite
            && !outputs.iter().fold(true, |all, &value| all & Into::<f64>::into(value).is_finite())
        {
            return Err(if size_of::<O>() < size_of::<f64>() {
                Error::Overflow { row }
            } else {
                Error::TooFar { row }
            });
        }
    }
    Ok(())
}

/// Writes the outputs of an affine `plan` for every row, row-major.
pub(crate) fn write_mapped<O: Real>(plan: &Plan, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
    let out = out.shaped(rows.height(), plan.lines())?;
    match &plan.maps {
        Maps::Affine(map)
            if rows.height() == 1 && rows.missing() != Missing::Skip && map.shape() == Shape::Dense =>
        {
            write_lone_row(plan, map, rows, out, context)
        }
        _ => sweep(plan, Pace::new(plan.cycles_per_row()), rows, out, context, |_| Mapped),
    }
}

/// Setting up a tile would cost one row more than its arithmetic does.
fn write_lone_row<O: Real>(
    plan: &Plan,
    map: &Weights<f64>,
    rows: &Rows,
    out: Out<O>,
    context: &Context,
) -> Result<()> {
    rows.require_width(plan.width())?;
    rows.require_complete(context.simd, 0..1)?;
    let mut row = rows.take(&[0], context)?;
    plan.coordinates.enter(&mut row);
    let outputs = map.map_row(context.simd, &row);
    if !outputs.iter().all(|value| value.is_finite()) {
        return Err(rows.unscorable(0));
    }
    refuse_overflow(out.fill(outputs.iter().map(|&value| O::from_f64(value))), 0, plan.lines(), |_| false)
}
