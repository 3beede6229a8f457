//! Fitting one Gaussian mixture, or making it from parameters.

use hajipata_core::{Decision, Family, GivenStart, Matrix, Means, RawCovariance, Unit};
use numpy::PyReadonlyArray2;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{columns_from, symmetric_from};
use crate::blocks::with_source;
use crate::choices::FAMILIES;
use crate::classifier::Classifier;
use crate::moments::Moments;
use crate::runtime::{Call, named, run};

/// Matrices, or single rows of variances, and how far from symmetric a matrix may be.
type Spreads<'py> = (Vec<PyReadonlyArray2<'py, f64>>, f64);
/// Weights, means and precisions.
type Start<'py> = (Option<Vec<f64>>, Option<PyReadonlyArray2<'py, f64>>, Option<Spreads<'py>>);

type Fitted = (Py<Classifier>, Vec<f64>, bool, Vec<f64>, bool);

fn raw_covariances((arrays, tolerance): Spreads, family: Family, name: &str) -> PyResult<Vec<RawCovariance>> {
    let convert = |array: &PyReadonlyArray2<f64>| match family.is_diagonal() {
        false => symmetric_from(array, tolerance, name).map(RawCovariance::Matrix),
        true => Ok(RawCovariance::Variances(array.to_vec()?)),
    };
    arrays.iter().map(convert).collect()
}

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct MixtureSettings(hajipata_core::MixtureSettings);

#[pymethods]
impl MixtureSettings {
    /// `stop` is the tolerance and the most rounds.
    #[new]
    fn new(
        count: Option<usize>,
        family: &str,
        added_variance: Option<f64>,
        stop: (f64, usize),
        starts: usize,
        seed: u64,
        start: Start,
    ) -> PyResult<Self> {
        let (family, (tolerance, most_rounds), (weights, means, precisions)) =
            (named(&FAMILIES, family)?, stop, start);
        let precisions =
            precisions.map(|given| raw_covariances(given, family, "precisions_init")).transpose()?;
        let start = GivenStart { weights, means: means.as_ref().map(columns_from).transpose()?, precisions };
        Ok(Self(hajipata_core::MixtureSettings {
            count,
            family,
            tolerance,
            added_variance,
            most_rounds,
            starts,
            seed,
            start,
        }))
    }

    #[getter]
    fn most_rounds_in_all(&self) -> usize {
        self.0.most_rounds_in_all()
    }

    /// The model, the mean log-likelihood before each round, whether it converged, the BIC of each size that was
    /// tried, and whether those met their ceiling.
    ///
    /// `rows` is a batch, or blocks of rows that are elsewhere. `progress` gets the number of rounds done.
    fn fit(&self, rows: Bound<PyAny>, totals: &Moments, progress: Option<Py<PyAny>>) -> PyResult<Fitted> {
        let (py, call) = (
            rows.py(),
            Call { classes: None, progress: progress.as_ref().map(|progress| (progress, Unit::Rounds)) },
        );
        let fitted =
            with_source(&rows, |source| call.run(py, |context| self.0.fit(source, &totals.0, context)))?;
        Ok((
            Classifier::wrap(py, fitted.model)?,
            fitted.history,
            fitted.has_converged,
            fitted.criteria,
            fitted.is_at_ceiling,
        ))
    }
}

#[pyfunction]
pub fn mixture_from_parameters(
    family: &str,
    weights: Vec<f64>,
    means: PyReadonlyArray2<f64>,
    covariances: Spreads,
) -> PyResult<Py<Classifier>> {
    let (py, family) = (means.py(), named(&FAMILIES, family)?);

    let (means, covariances): (Matrix, _) =
        (columns_from(&means)?, raw_covariances(covariances, family, "a covariance")?);
    let decision = Decision { priors: Some(weights), costs: None };
    let model = run(py, |context| {
        hajipata_core::Classifier::from_parameters(
            family,
            Means::exact(means),
            covariances,
            &decision,
            context,
        )
    });
    Classifier::wrap(py, model?)
}

/// The free parameters of a mixture of `count` components in `width` features.
#[pyfunction]
pub fn mixture_parameters(family: &str, count: usize, width: usize) -> PyResult<f64> {
    Ok(named(&FAMILIES, family)?.parameters(count, width))
}
