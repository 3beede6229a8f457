//! What a fit finds besides the model, in the form in which an estimator keeps and saves it.

use hajipata_core::{
    Findings, Fitted, MdaChoice, MdaFindings, MdaStart, MdaTrial, MixtureFindings, RdaFindings,
};
use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// What `MDA` chose, as one dict.
pub struct Choice(MdaChoice);

impl<'py> FromPyObject<'_, 'py> for Choice {
    type Error = PyErr;

    fn extract(dict: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (number, count) =
            (|name| dict.get_item(name)?.extract::<f64>(), |name| dict.get_item(name)?.extract::<usize>());
        let start = match dict.contains("pooling")? {
            true if dict.get_item("pooling")?.is_none() => MdaStart::Qda,
            true => MdaStart::Rda { pooling: number("pooling")?, shrinkage: number("shrinkage")? },
            false => MdaStart::Mixtures {
                most_components: count("n_components")?,
                strength: number("prior_strength")?,
                rounds: count("rounds")?,
            },
        };
        let (refining_rounds, temperature) = match dict.contains("refining_rounds")? {
            true => (count("refining_rounds")?, number("temperature")?),
            false => (0, 1.0),
        };
        Ok(Self(MdaChoice { start, refining_rounds, temperature }))
    }
}

impl From<Choice> for MdaChoice {
    fn from(choice: Choice) -> Self {
        choice.0
    }
}

fn start_as_dict(py: Python, start: MdaStart) -> PyResult<Bound<PyDict>> {
    let dict = PyDict::new(py);
    match start {
        MdaStart::Qda => {
            dict.set_item("pooling", py.None())?;
            dict.set_item("shrinkage", py.None())?;
        }
        MdaStart::Rda { pooling, shrinkage } => {
            dict.set_item("pooling", pooling)?;
            dict.set_item("shrinkage", shrinkage)?;
        }
        MdaStart::Mixtures { most_components, strength, rounds } => {
            dict.set_item("n_components", most_components)?;
            dict.set_item("prior_strength", strength)?;
            dict.set_item("rounds", rounds)?;
        }
    }
    Ok(dict)
}

/// A setting that a trial does not have is 0. The default amounts, which differ between the classes, are NaN.
fn trials_as_dict<'py>(py: Python<'py>, trials: &[MdaTrial]) -> PyResult<Bound<'py, PyDict>> {
    let table = PyDict::new(py);
    let settings = trials.iter().map(|trial| match trial.choice.start {
        MdaStart::Qda => (0.0, 0, f64::NAN, f64::NAN),
        MdaStart::Rda { pooling, shrinkage } => (0.0, 0, pooling, shrinkage),
        MdaStart::Mixtures { strength, rounds, .. } => (strength, rounds as i64, 0.0, 0.0),
    });
    put_array(&table, "n_components", trials.iter().map(|trial| trial.choice.most_components() as i64))?;
    put_array(&table, "prior_strength", settings.clone().map(|row| row.0))?;
    put_array(&table, "rounds", settings.clone().map(|row| row.1))?;
    put_array(&table, "pooling", settings.clone().map(|row| row.2))?;
    put_array(&table, "shrinkage", settings.map(|row| row.3))?;
    put_array(&table, "refining_rounds", trials.iter().map(|trial| trial.choice.refining_rounds as i64))?;
    put_array(&table, "brier_score", trials.iter().map(|trial| trial.brier_score))?;
    put_array(&table, "error", trials.iter().map(|trial| trial.error))?;
    Ok(table)
}

fn put_array<T: Element>(dict: &Bound<PyDict>, name: &str, values: impl Iterator<Item = T>) -> PyResult<()> {
    dict.set_item(name, PyArray1::from_iter(dict.py(), values))
}

pub fn as_dict<'py>(py: Python<'py>, findings: &Findings) -> PyResult<Bound<'py, PyDict>> {
    let found = PyDict::new(py);
    match findings {
        Findings::Nothing => {}
        Findings::Rda(RdaFindings { trials, choice }) => {
            let table = PyDict::new(py);
            put_array(&table, "pooling", trials.iter().map(|trial| trial.pooling))?;
            put_array(&table, "shrinkage", trials.iter().map(|trial| trial.shrinkage))?;
            put_array(&table, "error", trials.iter().map(|trial| trial.error))?;
            found.set_item("cv_results", table)?;
            let amounts =
                choice.map(|trial| MdaStart::Rda { pooling: trial.pooling, shrinkage: trial.shrinkage });
            found.set_item("choice", start_as_dict(py, amounts.unwrap_or(MdaStart::Qda))?)?;
        }
        Findings::Mda(MdaFindings { choice, trials }) => {
            let chosen = start_as_dict(py, choice.start)?;
            if choice.refining_rounds > 0 {
                chosen.set_item("refining_rounds", choice.refining_rounds)?;
                chosen.set_item("temperature", choice.temperature)?;
            }
            found.set_item("cv_results", trials_as_dict(py, trials)?)?;
            found.set_item("choice", chosen)?;
        }
        Findings::Mixture(MixtureFindings { history, has_converged, criteria, .. }) => {
            put_array(&found, "lower_bounds", history.iter().copied())?;
            put_array(&found, "bic", criteria.iter().copied())?;
            found.set_item("converged", has_converged)?;
        }
    }
    Ok(found)
}

/// A message for each way in which the fit stopped before it had converged, and the features that it is about.
pub fn warnings(fitted: &Fitted) -> Vec<(String, Vec<usize>)> {
    let mut warnings = Vec::new();
    if let Some(features) = fitted.completed.as_ref().and_then(|completed| completed.unsettled) {
        let message =
            "the fit did not converge, because some features are too seldom present together with others";
        warnings.push((message.into(), features.into()));
    }
    if let Findings::Mixture(MixtureFindings { history, has_converged, criteria, is_at_ceiling }) =
        &fitted.findings
    {
        let (rounds, sizes) = (history.len(), criteria.len());
        if rounds > 0 && !has_converged {
            let message =
                format!("the fit stopped at max_iter={rounds} before it converged: raise max_iter or tol");
            warnings.push((message, Vec::new()));
        }
        if *is_at_ceiling {
            let message = format!(
                "the BIC was still falling at {sizes} components, the most that \"auto\" tries: give n_components a \
                 number for more"
            );
            warnings.push((message, Vec::new()));
        }
    }
    warnings
}
