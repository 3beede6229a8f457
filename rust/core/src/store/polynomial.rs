//! A polynomial in a model file.

use qd::Quad as DoubleDouble;

use crate::polynomial::extended::Basis;
use crate::polynomial::model::{Polynomial, Uncertainty};
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::MAX_DEGREE;
use crate::store::archive::Archive;

impl Polynomial {
    pub fn store(&self, archive: &mut Archive) {
        let mut put_pairs = |name, values: &[DoubleDouble]| {
            archive.put(
                name,
                &[values.len(), 2],
                values.iter().flat_map(|value| [value.0, value.1]).collect(),
            )
        };
        put_pairs("polynomial.scaled_coefficients", &self.coefficients);
        if let Some(uncertainty) = &self.uncertainty {
            put_pairs("polynomial.leverage", &uncertainty.leverage);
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
        let pairs = |name, count| {
            Ok(archive
                .finite(name, &[count, 2])?
                .chunks(2)
                .map(|pair| DoubleDouble(pair[0], pair[1]))
                .collect())
        };
        let uncertainty = || {
            let count = archive.finite("polynomial.count", &[1])?[0];
            // Format version 1 took every weight as a count.
            let observations = if archive.version() == 1 {
                count
            } else {
                archive.finite("polynomial.observations", &[1])?[0]
            };
            Ok(Uncertainty {
                count,
                observations,
                standard_errors: archive.get("polynomial.standard_errors", &[terms])?.to_vec(),
                leverage: pairs("polynomial.leverage", 2 * terms - 1)?,
            })
        };
        Ok(Self {
            basis: Basis { centre: basis[0], scale: basis[1] },
            coefficients: pairs("polynomial.scaled_coefficients", terms)?,
            in_units,
            sigma: archive.finite("polynomial.sigma", &[1])?[0],
            uncertainty: archive.has("polynomial.count").then(uncertainty).transpose()?,
        })
    }
}
