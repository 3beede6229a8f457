//! Quantiles of χ² and Student's t.

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal, StudentsT};

/// statrs loses digits of Student's t with many degrees of freedom. From here the series is exact to 1e-13.
const FREEDOM_FOR_SERIES: f64 = 1000.0;

/// The x ≥ 0 at which the decreasing `tail` falls to `probability`, by bisection on the bits of x.
fn invert(tail: impl Fn(f64) -> f64, probability: f64) -> f64 {
    let (mut low, mut high) = (1e-100f64.to_bits(), 1e100f64.to_bits());
    while high - low > 1 {
        let middle = low.midpoint(high);
        if tail(f64::from_bits(middle)) > probability { low = middle } else { high = middle }
    }
    f64::from_bits(high)
}

/// The squared distance beyond which a Gaussian of `dimensions` has this `probability`.
pub fn chi_squared_bound(probability: f64, dimensions: usize) -> f64 {
    match ChiSquared::new(dimensions as f64) {
        Ok(distribution) if probability > 0.0 => invert(|x| distribution.sf(x), probability),
        _ => f64::INFINITY,
    }
}

/// The t such that ±t holds `level` of Student's distribution.
pub fn student_bound(level: f64, freedom: f64) -> f64 {
    let tail = (1.0 - level) / 2.0;
    if freedom <= FREEDOM_FOR_SERIES {
        return StudentsT::new(0.0, 1.0, freedom)
            .map_or(f64::INFINITY, |student| invert(|t| student.sf(t), tail));
    }
    // Abramowitz and Stegun, 26.7.5.
    let x = -Normal::standard().inverse_cdf(tail);
    let odd = |coefficients: &[f64]| {
        x * coefficients.iter().fold(0.0, |sum, coefficient| sum * x * x + coefficient)
    };
    let terms = [
        odd(&[79.0, 776.0, 1482.0, -1920.0, -945.0]) / 92160.0,
        odd(&[3.0, 19.0, 17.0, -15.0]) / 384.0,
        odd(&[5.0, 16.0, 3.0]) / 96.0,
        odd(&[1.0, 1.0]) / 4.0,
        x,
    ];
    terms.iter().fold(0.0, |sum, term| sum / freedom + term)
}
