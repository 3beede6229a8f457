//! Columns that follow from earlier ones, as a total does from its parts.

use crate::linalg::cholesky::Dependent;
use crate::linalg::matrix::{Matrix, add_multiple, column, columns, dot, product, view};
use crate::runtime::context::Context;
use crate::runtime::error::Result;

/// A term below this share of the largest in its combination is rounding.
const NEGLIGIBLE_TERM: f64 = 1e-7;

/// x[j] − origin[j] = slopes · (x − origin) for each of the columns j.
#[derive(Clone, Debug)]
pub(crate) struct Dependents {
    pub columns: Vec<usize>,
    /// A column for each dependent. No dependent is a part of another, so their own rows are 0.
    pub slopes: Matrix,
    /// A point at which all the relations hold.
    pub origin: Vec<f64>,
}

impl Dependents {
    /// `variances` are those of the columns.
    pub fn new(found: &[Dependent], variances: &[f64], origin: &[f64]) -> Self {
        let mut slopes = Matrix::zeros(origin.len(), found.len());
        for (number, Dependent { column, combination }) in found.iter().enumerate() {
            let term = |j: usize| combination[j].abs() * variances[j].sqrt();
            let largest = (0..*column).map(term).fold(0.0, f64::max);
            for part in (0..*column).filter(|&j| term(j) > NEGLIGIBLE_TERM * largest) {
                slopes[(part, number)] = -combination[part];
            }
        }
        Self { columns: found.iter().map(|each| each.column).collect(), slopes, origin: origin.to_vec() }
    }

    /// Whether any dependent follows from this `feature`.
    pub fn has_part(&self, feature: usize) -> bool {
        self.slopes.row(feature).iter().any(|&slope| slope != 0.0)
    }

    /// Gives the dependents the entries in `covariance` that their parts imply.
    pub fn derive_covariances(&self, covariance: &mut Matrix, context: &Context) -> Result<()> {
        let mut with_all = product(view(covariance), view(&self.slopes), context)?;
        let among = product(view(&self.slopes).transpose(), view(&with_all), context)?;
        for (number, &j) in self.columns.iter().enumerate() {
            with_all.set_row(j, &among.row(number));
        }
        for (&j, entries) in self.columns.iter().zip(with_all.column_iter()) {
            covariance.set_column(j, &entries);
            covariance.set_row(j, &entries.transpose());
        }
        Ok(())
    }

    /// Each dependent, and its deviation from the origin at a point with these `deviations` from there.
    pub fn derive_deviations<'a>(&'a self, deviations: &'a [f64]) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.columns.iter().zip(columns(&self.slopes)).map(|(&j, slopes)| (j, dot(slopes, deviations)))
    }

    /// Makes a gap of each dependent in `point` that says nothing new of the absent parts. Returns whether any is left.
    ///
    /// `spreads` are the units in which the parts are compared.
    pub fn keep_informative(&self, point: &mut [f64], spreads: &[f64]) -> bool {
        let absent: Vec<usize> = (0..point.len()).filter(|&j| point[j].is_nan()).collect();
        // The combinations of absent parts that are known already. They are orthonormal.
        let mut known: Vec<Vec<f64>> = Vec::new();
        for (number, &dependent) in self.columns.iter().enumerate() {
            if point[dependent].is_nan() {
                continue;
            }
            let slopes = column(&self.slopes, number);
            let mut told: Vec<f64> = absent.iter().map(|&j| slopes[j] * spreads[j]).collect();
            let whole_length = dot(&told, &told).sqrt();
            for earlier in &known {
                let overlap = dot(&told, earlier);
                add_multiple(&mut told, -overlap, earlier);
            }
            let new_length = dot(&told, &told).sqrt();
            if new_length > NEGLIGIBLE_TERM * whole_length {
                known.push(told.iter().map(|term| term / new_length).collect());
            } else {
                point[dependent] = f64::NAN;
            }
        }
        !known.is_empty()
    }
}
