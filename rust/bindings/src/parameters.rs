//! Parameters that the caller gives: a whole model, or the start of a mixture's fit.

use hajipata_core::{Family, Means, RawCovariance};
use numpy::PyReadonlyArray2;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{columns_from, symmetric_from};
use crate::choices::{FAMILIES, GivenDecision};
use crate::classifier::Classifier;
use crate::runtime::{Call, named};

/// Matrices, or single rows of variances, and how far from symmetric a matrix may be.
#[derive(FromPyObject)]
pub struct Spreads<'py>(Vec<PyReadonlyArray2<'py, f64>>, f64);

impl Spreads<'_> {
    fn read(self, family: Family, name: &str) -> PyResult<Vec<RawCovariance>> {
        let convert = |array: &PyReadonlyArray2<f64>| match family.is_diagonal() {
            false => symmetric_from(array, self.1, name).map(RawCovariance::Matrix),
            true => Ok(RawCovariance::Variances(array.to_vec()?)),
        };
        self.0.iter().map(convert).collect()
    }
}

/// Weights, means and precisions.
#[derive(FromPyObject)]
pub struct GivenStart<'py>(Option<Vec<f64>>, Option<PyReadonlyArray2<'py, f64>>, Option<Spreads<'py>>);

impl GivenStart<'_> {
    pub fn read(self, family: Family) -> PyResult<hajipata_core::GivenStart> {
        Ok(hajipata_core::GivenStart {
            weights: self.0,
            means: self.1.as_ref().map(columns_from).transpose()?,
            precisions: self.2.map(|given| given.read(family, "precisions_init")).transpose()?,
        })
    }
}

/// A classifier, or a mixture whose weights are the priors. Errors name any `classes`.
#[pyfunction]
pub fn from_parameters(
    family: &str,
    means: PyReadonlyArray2<f64>,
    covariances: Spreads,
    decision: GivenDecision,
    classes: Option<Py<PyAny>>,
) -> PyResult<Py<Classifier>> {
    let (py, family, decision) = (means.py(), named(&FAMILIES, family)?, decision.read()?);
    let (means, covariances) =
        (Means::exact(columns_from(&means)?), covariances.read(family, "a covariance")?);
    let model = Call { classes: classes.as_ref(), progress: None }.run(py, |context| {
        hajipata_core::Classifier::from_parameters(family, means, covariances, &decision, context)
    });
    Classifier::wrap(py, model?)
}

/// The free parameters of a mixture of `count` components in `width` features.
#[pyfunction]
pub fn mixture_parameters(family: &str, count: usize, width: usize) -> PyResult<f64> {
    Ok(named(&FAMILIES, family)?.parameters(count, width))
}
