//! A transform of float32 rows in float32, at twice the rate.
//!
//! The model tells how large the rounding errors are on rows like its training rows. They grow in proportion to a
//! row's distance from the mean, so a row that lies too far out for [`TOLERANCE`] is done in float64.

use crate::data::output::Out;
use crate::data::rows::Rows;
use crate::linalg::map::Map;
use crate::linalg::matrix::{Matrix, columns, product, view};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::description::Description;
use crate::score::plan::Plan;
use crate::score::screen::{rounded, scales};
use crate::score::sinks::mapped::write_mapped;
use crate::score::sweep::{Pace, Place, Sink, sweep_at_pace, sweep_span};
use crate::score::workspace::Workspace;
use crate::simd::vector::Real;

/// The most by which an output may differ from that of float64.
const TOLERANCE: f64 = 1e-5;
/// An error is a sum of many roundings, and does not reach this many times its standard deviation.
const SAFETY: f64 = 10.0;
/// Float32 is used if that allows rows at least this many times as far from the mean as the usual ones.
const LEAST_REACH: f64 = 2.0;
/// The standard deviation of one rounding, as a share of the most that it can be.
const TYPICAL_ROUNDING: f64 = 0.45;

/// What a transform's fit knows of its rounding in float32.
#[derive(Clone)]
pub(crate) struct Rounding {
    /// Each feature's spread, or 0 if it is ignored.
    pub spreads: Vec<f64>,
    /// The standard deviation of the error of the worst output.
    pub error: f64,
}

impl Rounding {
    /// For centred rows of this `covariance`. Each input, each weight and each partial sum is rounded once.
    pub fn new(map: &Map, covariance: &Matrix, context: &Context) -> Result<Self> {
        let variances = covariance.diagonal();
        // Entry (i, o) is the covariance of input i with the sum of output o before it.
        let mut earlier = covariance.lower_triangle();
        earlier.fill_diagonal(0.0);
        let with_sums = product(view(&earlier), view(&map.matrix), context)?;
        let variance_of_error = |(weights, with_sums): (&[f64], &[f64])| {
            let (mut partial, mut total) = (0.0, 0.0);
            for ((weight, with_sum), variance) in
                weights.iter().zip(with_sums).zip(&variances).filter(|((weight, _), _)| **weight != 0.0)
            {
                partial += weight * (2.0 * with_sum + weight * variance);
                total += partial + 2.0 * weight * weight * variance;
            }
            total
        };
        let worst = columns(&map.matrix).zip(columns(&with_sums)).map(variance_of_error).fold(0.0, f64::max);
        let spreads = variances.iter().map(|variance| variance.sqrt()).collect();
        Ok(Self { spreads, error: (TYPICAL_ROUNDING * f32::ROUNDOFF * worst.sqrt()).min(1.0) })
    }
}

pub(crate) struct SinglePlan {
    plan: Plan<f32>,
    /// The largest squared length of a packed row that float32 may do.
    longest: f32,
}

impl SinglePlan {
    /// `None` if float32 would be too coarse for ordinary rows.
    pub fn new(description: &Description, Rounding { spreads, error }: &Rounding) -> Option<Self> {
        let (reach, scale) = (TOLERANCE / (SAFETY * error), scales(spreads));
        let usual: f64 = spreads.iter().zip(&scale).map(|(spread, scale)| (spread * scale).powi(2)).sum();
        // The centre is rounded to float32, and the bias makes up for that.
        (reach >= LEAST_REACH && *error > 0.0).then(|| Self {
            plan: Plan::about(description, &rounded(description.centre, &scale), scale, |value| value as f32),
            longest: (reach * reach * usual) as f32,
        })
    }

    /// Writes the outputs for every row, row-major. `exact` is the float64 plan of the same description.
    pub fn write<O: Real>(&self, exact: &Plan, rows: &Rows, out: Out<O>, context: &Context) -> Result<()> {
        let out = out.shaped(rows.height(), exact.lines())?;
        let pace = Pace { has_own_tiles: true, ..Pace::new(self.plan.cycles_per_row() / 2.0) };
        sweep_at_pace(exact, pace, rows, out, context, |_| SingleMapped {
            workspace: Workspace::new(&self.plan, context.simd, rows.height()),
            tiles: SingleTiles { longest: self.longest, exact, lengths: Vec::new() },
        })
    }
}

struct SingleMapped<'a> {
    workspace: Workspace<'a, f32>,
    tiles: SingleTiles<'a>,
}

impl<O: Real> Sink<Out<'_, O>> for SingleMapped<'_> {
    fn take_span(&mut self, _: &mut Workspace, span: &Place, out: Out<O>) -> Result<()> {
        sweep_span(&mut self.tiles, &mut self.workspace, span, out)
    }

    fn take_tile(&mut self, workspace: &mut Workspace, tile: &Place, out: Out<O>) -> Result<()> {
        self.take_span(workspace, tile, out)
    }
}

struct SingleTiles<'a> {
    longest: f32,
    exact: &'a Plan,
    lengths: Vec<f32>,
}

impl<O: Real> Sink<Out<'_, O>, f32> for SingleTiles<'_> {
    fn take_tile(&mut self, workspace: &mut Workspace<f32>, tile: &Place, out: Out<O>) -> Result<()> {
        self.lengths.resize(workspace.tile_rows(), 0.0);
        workspace.inputs.write_squared_lengths(&mut self.lengths);
        let (values, _) = workspace.write_outputs(out, tile.context)?;
        // NaN fails this test too, and float64 then reports it.
        let is_near = |length: &f32| *length <= self.longest;
        if self.lengths[..tile.range.len()].iter().fold(true, |all, length| all & is_near(length)) {
            return Ok(());
        }
        let far: Vec<usize> =
            tile.range.clone().filter(|row| !is_near(&self.lengths[row - tile.range.start])).collect();
        let width = self.exact.lines();
        let mut exact = vec![O::default(); far.len() * width];
        tile.rows.with_copy_of(&far, tile.context, |copy| {
            write_mapped(self.exact, copy, Out::over(&mut exact), tile.context)
        })?;
        for (row, exact) in far.iter().zip(exact.chunks(width)) {
            values[(row - tile.range.start) * width..][..width].copy_from_slice(exact);
        }
        Ok(())
    }
}
