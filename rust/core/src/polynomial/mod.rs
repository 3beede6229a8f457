//! Polynomial regression by maximum likelihood: t = Σwₘxᵐ + noise of spread σ.
//!
//! The normal equations square the condition number, so x is centred and scaled and every sum is
//! kept in double-double. Predictions use that basis; powers of x are only reported.

mod sample;
mod solve;

use std::f64::consts::TAU;
use std::ops::Range;

use qd::Quad;
pub use sample::Sample;
pub use solve::{Criteria, Fits};

use crate::distributions::student_bound;
use crate::engine::{Basis, Out, PerRow, Points, refuse_overflow};
use crate::error::ensure;
use crate::limits::MAX_DEGREE;
use crate::linalg::dot;
use crate::parallel::blocks;
use crate::{Archive, Context, Error, Real, Result, Rows, SimdLevel};

pub struct Polynomial {
    basis: Basis,
    coefficients: Vec<Quad>,
    /// The coefficients of the powers of x itself.
    in_units: Vec<f64>,
    sigma: f64,
    uncertainty: Option<Uncertainty>,
}

/// What only a fit to data knows.
struct Uncertainty {
    /// The sum of the weights.
    count: f64,
    /// What the degrees of freedom count.
    observations: f64,
    standard_errors: Vec<f64>,
    /// A polynomial in the same basis.
    leverage: Vec<Quad>,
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
            coefficients: coefficients.iter().copied().map(Quad::from_f64).collect(),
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
        let add = |(squares, count): &mut (f64, f64), block: &mut sample::Block| {
            self.basis.evaluate(context.simd, &self.coefficients, &mut block.x, Some(&block.t));
            block.x.values_mut().iter_mut().for_each(|residual| *residual = (*residual / unit).powi(2));
            *squares += dot(block.x.values(), block.weights.values());
            *count += nalgebra::DVectorView::from(block.weights.values()).sum();
        };
        let parts = sample.fold(self.point_cycles(), || (0.0, 0.0), add, context)?;
        let (squares, count) = parts.iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        ensure!(count > 0.0, "x has no points (0 samples, or each is of weight zero)");
        ensure!(!squares.is_nan(), "x is too far from the data for the polynomial to stay within float64");
        let rms_error = unit * (squares / count).sqrt();
        Ok((rms_error, log_likelihood(count, rms_error, self.sigma)))
    }

    pub fn predict<O: Real>(&self, x: &Rows, target: &mut [O], context: &Context) -> Result<()> {
        self.for_blocks(x, Out::new(target, x.height(), 1)?, context, |[curve, _], rows, out, simd| {
            self.evaluate(simd, &self.coefficients, x, rows.clone(), curve)?;
            out.values
                .iter_mut()
                .zip(curve.values())
                .for_each(|(target, &value)| *target = O::from_f64(value));
            refuse_overflow(out.values, rows.start, 1, |_| false)
        })
    }

    /// The bounds within which a new target falls with probability `level`.
    pub fn prediction_interval<O: Real>(
        &self,
        x: &Rows,
        level: f64,
        low: &mut [O],
        high: &mut [O],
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
        let bounds = (Out::new(low, x.height(), 1)?, Out::new(high, x.height(), 1)?);
        self.for_blocks(x, bounds, context, |[curve, leverages], rows, (low, high), simd| {
            self.evaluate(simd, &self.coefficients, x, rows.clone(), curve)?;
            self.evaluate(simd, leverage, x, rows.clone(), leverages)?;
            for (i, (centre, leverage)) in curve.values().iter().zip(leverages.values()).enumerate() {
                let margin = reach * (1.0 + leverage.max(0.0)).sqrt();
                low.values[i] = O::from_f64(centre - margin);
                high.values[i] = O::from_f64(centre + margin);
            }
            refuse_overflow(low.values, rows.start, 1, |_| reach.is_infinite())?;
            refuse_overflow(high.values, rows.start, 1, |_| reach.is_infinite())
        })
    }

    fn point_cycles(&self) -> f64 {
        (4 + 2 * self.coefficients.len()) as f64
    }

    /// Calls `visit` on all threads, with two buffers, some rows of `x` and their places in `out`.
    fn for_blocks<P: PerRow>(
        &self,
        x: &Rows,
        mut out: P,
        context: &Context,
        visit: impl Fn(&mut [Points; 2], Range<usize>, P, SimdLevel) -> Result<()> + Sync,
    ) -> Result<()> {
        x.require_width(1)?;
        let tasks = blocks(0..x.height(), 8 * sample::TASK_POINTS).map(|task| (out.take(task.len()), task));
        let run = |buffers: &mut [Points; 2], (mut out, task): (P, Range<usize>), context: &Context| {
            blocks(task, sample::BLOCK_POINTS)
                .try_for_each(|rows| visit(buffers, rows.clone(), out.take(rows.len()), context.simd))
        };
        context.map_with(self.point_cycles() * x.height() as f64, tasks, Default::default, run).map(drop)
    }

    /// Sets `values` to the polynomial with these `coefficients`, at some `rows` of `x`.
    fn evaluate(
        &self,
        simd: SimdLevel,
        coefficients: &[Quad],
        x: &Rows,
        rows: Range<usize>,
        values: &mut Points,
    ) -> Result<()> {
        sample::read(simd, x, rows.clone(), |_| true, values)?;
        self.basis.evaluate(simd, coefficients, values, None);
        ensure!(
            values.values().iter().fold(true, |all, value| all & value.is_finite()),
            "x at row {} is too far from the data for the polynomial to stay within float64",
            rows.start + values.values().iter().position(|value| !value.is_finite()).unwrap_or(0)
        );
        Ok(())
    }

    pub fn store(&self, archive: &mut Archive) {
        let mut put_quads = |name, values: &[Quad]| {
            archive.put(
                name,
                &[values.len(), 2],
                values.iter().flat_map(|value| [value.0, value.1]).collect(),
            )
        };
        put_quads("polynomial.scaled_coefficients", &self.coefficients);
        if let Some(uncertainty) = &self.uncertainty {
            put_quads("polynomial.leverage", &uncertainty.leverage);
            archive.put_vector("polynomial.count", &[uncertainty.count]);
            archive.put_vector("polynomial.observations", &[uncertainty.observations]);
            archive.put_vector("polynomial.standard_errors", &uncertainty.standard_errors);
        }
        archive.put_vector("polynomial.coefficients", &self.in_units);
        archive.put_vector("polynomial.basis", &[self.basis.centre, self.basis.scale]);
        archive.put_vector("polynomial.sigma", &[self.sigma]);
    }

    pub fn restore(archive: &Archive) -> Result<Self> {
        let in_units = archive.vector::<f64>("polynomial.coefficients")?.to_vec();
        let (terms, basis) = (in_units.len(), archive.finite("polynomial.basis", &[2])?);
        ensure!((1..=MAX_DEGREE + 1).contains(&terms), "its degree is out of range");
        let quads = |name, count| {
            Ok(archive.finite(name, &[count, 2])?.chunks(2).map(|pair| Quad(pair[0], pair[1])).collect())
        };
        let uncertainty = || {
            let count = archive.finite("polynomial.count", &[1])?[0];
            // Format version 1 took every weight as a count.
            let observations = if archive.is_version_1() {
                count
            } else {
                archive.finite("polynomial.observations", &[1])?[0]
            };
            Ok(Uncertainty {
                count,
                observations,
                standard_errors: archive.get("polynomial.standard_errors", &[terms])?.to_vec(),
                leverage: quads("polynomial.leverage", 2 * terms - 1)?,
            })
        };
        Ok(Self {
            basis: Basis { centre: basis[0], scale: basis[1] },
            coefficients: quads("polynomial.scaled_coefficients", terms)?,
            in_units,
            sigma: archive.finite("polynomial.sigma", &[1])?[0],
            uncertainty: archive.has("polynomial.count").then(uncertainty).transpose()?,
        })
    }
}
