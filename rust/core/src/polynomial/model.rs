//! Polynomial regression by maximum likelihood: t = Σwₘxᵐ + noise of spread σ.
//!
//! The normal equations square the condition number, so x is centred and scaled and every sum is
//! kept in double-double. Predictions use that basis; powers of x are only reported.

use std::f64::consts::TAU;
use std::ops::Range;

use qd::Quad as DoubleDouble;

use crate::data::output::{Out, PerRow, refuse_overflow};
use crate::data::rows::Rows;
use crate::linalg::distributions::student_bound;
use crate::linalg::matrix::dot;
use crate::polynomial::extended::{Basis, Points};
use crate::polynomial::sample::{Sample, SpanOfPoints, read};
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Error, Phrase, Result, ensure, text};
use crate::runtime::level::SimdLevel;
use crate::runtime::limits::MAX_DEGREE;
use crate::simd::vector::Real;
use crate::tuning::{SPAN_POINTS, TASK_POINTS};

pub struct Polynomial {
    pub(crate) basis: Basis,
    pub(crate) coefficients: Vec<DoubleDouble>,
    /// The coefficients of the powers of x itself.
    pub(crate) in_units: Vec<f64>,
    pub(crate) sigma: f64,
    pub(crate) uncertainty: Option<Uncertainty>,
}

/// What only a fit to data knows.
pub(crate) struct Uncertainty {
    /// The sum of the weights.
    pub(crate) count: f64,
    /// What the degrees of freedom count.
    pub(crate) observations: f64,
    pub(crate) standard_errors: Vec<f64>,
    /// A polynomial in the same basis.
    pub(crate) leverage: Vec<DoubleDouble>,
}

/// ln P of `count` points whose root mean square error is `rms_error`, under noise of spread `sigma`.
fn log_likelihood(count: f64, rms_error: f64, sigma: f64) -> f64 {
    match (sigma, rms_error) {
        (0.0, 0.0) => f64::INFINITY,
        (0.0, _) => f64::NEG_INFINITY,
        _ => -count * (sigma.ln() + (TAU.ln() + (rms_error / sigma).powi(2)) / 2.0),
    }
}

impl Polynomial {
    pub fn from_parameters(coefficients: &[f64], sigma: f64) -> Result<Self> {
        ensure!(
            (1..=MAX_DEGREE + 1).contains(&coefficients.len()),
            "coef has {} values, but it must have 1 to {}",
            coefficients.len(),
            MAX_DEGREE + 1
        );
        ensure!(coefficients.iter().all(|value| value.is_finite()), "coef has NaN or infinity");
        ensure!(sigma > 0.0 && sigma.is_finite(), "sigma must be positive and finite, not {sigma}");
        Ok(Self {
            basis: Basis { centre: 0.0, scale: 1.0 },
            coefficients: coefficients.iter().copied().map(DoubleDouble::from_f64).collect(),
            in_units: coefficients.to_vec(),
            sigma,
            uncertainty: None,
        })
    }

    /// w₀ to w_M, in the units of x.
    pub fn coefficients(&self) -> &[f64] {
        &self.in_units
    }

    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    pub fn standard_errors(&self) -> Option<&[f64]> {
        self.uncertainty.as_ref().map(|uncertainty| &uncertainty.standard_errors[..])
    }

    /// ln P of the training points.
    pub fn maximum_log_likelihood(&self) -> Option<f64> {
        self.uncertainty.as_ref().map(|uncertainty| log_likelihood(uncertainty.count, self.sigma, self.sigma))
    }

    /// The root mean square error on `sample`, and its ln P.
    pub fn assess(&self, sample: &Sample, context: &Context) -> Result<(f64, f64)> {
        // In units of σ, so that the squares stay in range.
        let unit = if self.sigma > 0.0 { self.sigma.clamp(1e-150, 1.0) } else { 1.0 };
        let add = |(squares, count): &mut (f64, f64), span: &mut SpanOfPoints| {
            self.basis.evaluate(context.simd, &self.coefficients, &mut span.x, Some(&span.t));
            span.x.values_mut().iter_mut().for_each(|residual| *residual = (*residual / unit).powi(2));
            *squares += dot(span.x.values(), span.weights.values());
            *count += nalgebra::DVectorView::from(span.weights.values()).sum();
        };
        let parts = sample.fold(self.point_cycles(), || (0.0, 0.0), add, context)?;
        let (squares, count) = parts.iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        ensure!(count > 0.0, "x has no points (0 samples, or each is of weight zero)");
        ensure!(!squares.is_nan(), "x is too far from the data for the polynomial to stay within float64");
        let rms_error = unit * (squares / count).sqrt();
        Ok((rms_error, log_likelihood(count, rms_error, self.sigma)))
    }

    pub fn predict<O: Real>(&self, x: &Rows, target: Out<O>, context: &Context) -> Result<()> {
        self.for_spans(x, target.shaped(x.height(), 1)?, context, |[curve, _], rows, out, simd| {
            self.evaluate(simd, &self.coefficients, x, rows.clone(), curve)?;
            let values = out.fill(curve.values().iter().map(|&value| O::from_f64(value)));
            refuse_overflow(values, rows.start, 1, |_| false)
        })
    }

    /// The bounds within which a new target falls with probability `level`.
    pub fn prediction_interval<O: Real>(
        &self,
        x: &Rows,
        level: f64,
        low: Out<O>,
        high: Out<O>,
        context: &Context,
    ) -> Result<()> {
        ensure!(level > 0.0 && level < 1.0, "level must lie between 0 and 1, not {level}");
        let Uncertainty { observations, leverage, .. } = (self.uncertainty.as_ref()).ok_or_else(|| {
            Error::Invalid("a prediction interval needs a model that was fitted to data".into())
        })?;
        let freedom = observations - self.coefficients.len() as f64;
        let reach = if freedom > 0.0 {
            student_bound(level, freedom) * self.sigma * (observations / freedom).sqrt()
        } else {
            f64::INFINITY
        };
        let bounds = (low.shaped(x.height(), 1)?, high.shaped(x.height(), 1)?);
        self.for_spans(x, bounds, context, |[curve, leverages], rows, (low, high), simd| {
            self.evaluate(simd, &self.coefficients, x, rows.clone(), curve)?;
            self.evaluate(simd, leverage, x, rows.clone(), leverages)?;
            let margins = leverages.values_mut();
            margins.iter_mut().for_each(|leverage| *leverage = reach * (1.0 + leverage.max(0.0)).sqrt());
            for (out, side) in [(low, -1.0), (high, 1.0)] {
                let bounds =
                    curve.values().iter().zip(&*margins).map(|(centre, margin)| centre + side * margin);
                refuse_overflow(out.fill(bounds.map(O::from_f64)), rows.start, 1, |_| reach.is_infinite())?;
            }
            Ok(())
        })
    }

    fn point_cycles(&self) -> f64 {
        (4 + 2 * self.coefficients.len()) as f64
    }

    /// Calls `visit` on all threads, with two buffers, some rows of `x` and their places in `out`.
    fn for_spans<P: PerRow>(
        &self,
        x: &Rows,
        mut out: P,
        context: &Context,
        visit: impl Fn(&mut [Points; 2], Range<usize>, P, SimdLevel) -> Result<()> + Sync,
    ) -> Result<()> {
        x.require_width(1)?;
        let tasks = cut(0..x.height(), 8 * TASK_POINTS).map(|task| (out.take(task.len()), task));
        let run = |buffers: &mut [Points; 2], (mut out, task): (P, Range<usize>), context: &Context| {
            cut(task, SPAN_POINTS)
                .try_for_each(|rows| visit(buffers, rows.clone(), out.take(rows.len()), context.simd))
        };
        context.map_with(self.point_cycles() * x.height() as f64, tasks, Default::default, run).map(drop)
    }

    /// Sets `values` to the polynomial with these `coefficients`, at some `rows` of `x`.
    fn evaluate(
        &self,
        simd: SimdLevel,
        coefficients: &[DoubleDouble],
        x: &Rows,
        rows: Range<usize>,
        values: &mut Points,
    ) -> Result<()> {
        read(simd, x, rows.clone(), |_| true, values)?;
        self.basis.evaluate(simd, coefficients, values, None);
        if values.values().iter().fold(true, |all, value| all & value.is_finite()) {
            return Ok(());
        }
        let row = rows.start + values.values().iter().position(|value| !value.is_finite()).unwrap_or(0);
        let problem = text!(" is too far from the data for the polynomial to stay within float64");
        Err(Error::Data(vec![text!("x at "), Phrase::Row(row), problem]))
    }
}
