//! The normal equations in double-double. One factorisation serves every degree up to the highest.

use std::f64::consts::TAU;

use qd::Quad as DoubleDouble;

use crate::polynomial::model::{Polynomial, Uncertainty};
use crate::polynomial::sample::{Sample, Survey};
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::MAX_DEGREE;

/// The sums hold 30 digits. A pivot that cancels more than 22 of them leaves too few.
const ZERO_PIVOT: f64 = 1e-22;
/// The relative error of the sums.
const ROUNDING: f64 = 1e-31;
/// σ in the information criteria is at least this share of the largest target: less is rounding.
const NOISE_FLOOR: f64 = 1e-15;

/// How well one degree fits.
#[derive(Clone, Copy, Debug)]
pub struct Criteria {
    pub rms_error: f64,
    pub log_likelihood: f64,
    pub aic: f64,
    pub bic: f64,
}

fn dot(a: impl IntoIterator<Item = DoubleDouble>, b: impl IntoIterator<Item = DoubleDouble>) -> DoubleDouble {
    a.into_iter().zip(b).fold(DoubleDouble::ZERO, |sum, (a, b)| sum.add_accurate(a * b))
}

fn scaled(value: DoubleDouble, power_of_two: f64) -> DoubleDouble {
    DoubleDouble(value.0 * power_of_two, value.1 * power_of_two)
}

/// Least-squares fits of every degree that the points determine, up to a highest one.
pub struct Fits {
    survey: Survey,
    /// The sum of the weights.
    count: f64,
    /// Whole weights count rows. Others are precisions, which do not make one observation several.
    observations: f64,
    /// The coefficients of the polynomials that are orthonormal on the points: the rows of L⁻¹.
    orthonormal: Vec<Vec<DoubleDouble>>,
    /// The targets' projection on each of those.
    projections: Vec<DoubleDouble>,
    /// The residual sum of squares of each degree, in the scaled targets.
    residuals: Vec<f64>,
}

impl Fits {
    pub fn new(sample: &Sample, highest: usize, context: &Context) -> Result<Self> {
        ensure!(highest <= MAX_DEGREE, "degree {highest} is above the limit of {MAX_DEGREE}");
        let survey = sample.survey(highest + 1, context)?;
        let sums = sample.power_sums(&survey, survey.distinct_x - 1, context)?;
        let mut fits = Self {
            count: sums.powers[0].0,
            observations: if survey.has_whole_weights { sums.powers[0].0 } else { survey.points as f64 },
            survey,
            orthonormal: vec![],
            projections: vec![],
            residuals: vec![],
        };
        let (mut lower, mut residual, mut size) = (Vec::<Vec<DoubleDouble>>::new(), sums.squares, 0.0);
        for j in 0..fits.survey.distinct_x {
            let (mut row, mut weights) = (Vec::new(), vec![DoubleDouble::ZERO; j + 1]);
            weights[j] = DoubleDouble::ONE;
            for (i, earlier) in lower.iter().enumerate() {
                let entry = sums.powers[i + j]
                    .sub_accurate(dot(row.iter().copied(), earlier.iter().copied()))
                    / earlier[i];
                weights
                    .iter_mut()
                    .zip(&fits.orthonormal[i])
                    .for_each(|(weight, &theirs)| *weight = weight.sub_accurate(entry * theirs));
                row.push(entry);
            }
            let pivot = sums.powers[2 * j].sub_accurate(dot(row.iter().copied(), row.iter().copied()));
            if !(0..=j).all(|i| pivot.0 > ZERO_PIVOT * weights[i].0.powi(2) * sums.powers[2 * i].0) {
                break;
            }
            row.push(pivot.sqrt());
            weights.iter_mut().for_each(|weight| *weight /= row[j]);
            let projection = dot(weights.iter().copied(), sums.products.iter().copied());
            residual = residual.sub_accurate(projection * projection);
            lower.push(row);
            fits.orthonormal.push(weights);
            fits.projections.push(projection);
            fits.residuals.push(residual.0.max(0.0));
            size += projection.0.abs()
                * (0..=j).map(|i| fits.orthonormal[j][i].0.abs() * sums.powers[2 * i].0.sqrt()).sum::<f64>();
            // Near interpolation the coefficients are huge, and the residual is lost in their rounding.
            let rounding = ROUNDING * size * size;
            if residual.0 < 1e9 * rounding && rounding > NOISE_FLOOR.powi(2) * 1e2 * sums.squares.0 {
                let rms_error = fits.polynomial(j)?.assess(sample, context)?.0;
                fits.residuals[j] = fits.count * (rms_error * fits.survey.t.scale).powi(2);
            }
        }
        Ok(fits)
    }

    fn check_degree(&self, degree: usize) -> Result<()> {
        let (needed, distinct) = (degree + 1, self.survey.distinct_x);
        ensure!(
            needed <= distinct,
            "degree {degree} needs {needed} distinct values of x, but there are only {distinct}"
        );
        ensure!(
            degree < self.residuals.len(),
            "the values of x are too clustered to determine degree {degree}; they determine up to degree {}",
            self.residuals.len().saturating_sub(1)
        );
        Ok(())
    }

    fn spread(&self, degree: usize, divisor: f64) -> f64 {
        (self.residuals[degree] / divisor).sqrt() / self.survey.t.scale
    }

    pub fn criteria(&self, degree: usize) -> Result<Criteria> {
        self.check_degree(degree)?;
        let rms_error = self.spread(degree, self.count);
        let sigma = rms_error.max(NOISE_FLOOR * self.survey.largest_target).max(f64::MIN_POSITIVE);
        let log_likelihood = -self.observations * (sigma.ln() + (TAU.ln() + 1.0) / 2.0);
        // Beyond half the observations, interpolation would always win.
        let deviance =
            if degree as f64 <= self.observations / 2.0 { -2.0 * log_likelihood } else { f64::INFINITY };
        let penalised = |penalty: f64| penalty * (degree + 2) as f64 + deviance;
        Ok(Criteria {
            rms_error,
            log_likelihood,
            aic: penalised(2.0),
            bic: penalised(self.observations.ln()),
        })
    }

    /// The degree of the lowest BIC.
    pub fn best_degree(&self) -> Result<usize> {
        let highest = self.residuals.len().saturating_sub(1);
        let mut best = (0, f64::INFINITY);
        for degree in 0..=highest {
            let bic = self.criteria(degree)?.bic;
            best = if bic < best.1 { (degree, bic) } else { best };
        }
        Ok(best.0)
    }

    pub fn polynomial(&self, degree: usize) -> Result<Polynomial> {
        self.check_degree(degree)?;
        let (Survey { x, t, .. }, orthonormal) = (&self.survey, &self.orthonormal[..=degree]);
        let entries = |power: usize| orthonormal[power..].iter().map(move |polynomial| polynomial[power]);
        let mut coefficients: Vec<DoubleDouble> = (0..=degree)
            .map(|power| {
                scaled(dot(entries(power), self.projections[power..].iter().copied()), t.scale.recip())
            })
            .collect();
        coefficients[0] = coefficients[0].add_accurate(DoubleDouble::from_f64(t.centre));

        // A point's leverage is the sum of the squared orthonormal polynomials there.
        let mut leverage = vec![DoubleDouble::ZERO; 2 * degree + 1];
        let mut variances = vec![0.0; degree + 1];
        for polynomial in orthonormal {
            for (i, &a) in polynomial.iter().enumerate() {
                leverage[i..].iter_mut().zip(polynomial).for_each(|(sum, &b)| *sum = sum.add_accurate(a * b));
            }
            variances
                .iter_mut()
                .zip(uncentred(polynomial, x.centre * x.scale))
                .for_each(|(sum, weight)| *sum += weight * weight);
        }
        // A new point is taken to have the mean weight.
        let mean_weight = DoubleDouble::from_f64(self.count / self.observations);
        leverage.iter_mut().for_each(|coefficient| *coefficient *= mean_weight);
        let freedom = self.observations - (degree + 1) as f64;
        let spread = if freedom > 0.0 { self.spread(degree, freedom) } else { f64::INFINITY };
        let in_units = |(power, value): (usize, f64)| (0..power).fold(value, |value, _| value * x.scale);
        let standard_errors =
            variances.iter().map(|variance| spread * variance.sqrt()).enumerate().map(in_units).collect();
        Ok(Polynomial {
            basis: *x,
            in_units: uncentred(&coefficients, x.centre * x.scale)
                .into_iter()
                .enumerate()
                .map(in_units)
                .collect(),
            coefficients,
            sigma: self.spread(degree, self.count),
            uncertainty: Some(Uncertainty {
                count: self.count,
                observations: self.observations,
                standard_errors,
                leverage,
            }),
        })
    }
}

/// The coefficients in v of a polynomial in v − `centre`, by repeated synthetic division.
fn uncentred(coefficients: &[DoubleDouble], centre: f64) -> Vec<f64> {
    let mut shifted = coefficients.to_vec();
    for done in 0..shifted.len() {
        for power in (done..shifted.len() - 1).rev() {
            shifted[power] = shifted[power].sub_accurate(shifted[power + 1] * DoubleDouble::from_f64(centre));
        }
    }
    shifted.iter().map(|coefficient| coefficient.0).collect()
}
