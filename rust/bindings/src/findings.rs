//! What a fit finds besides the model, in the form in which an estimator keeps and saves it.

use hajipata_core::{Findings, Fitted, MdaChoice, MdaFindings, MixtureFindings};
use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// What a search chose, as a dict.
#[derive(FromPyObject, IntoPyObject)]
pub enum Choice {
    Mixtures {
        #[pyo3(item)]
        n_components: usize,
        #[pyo3(item)]
        prior_strength: f64,
        #[pyo3(item)]
        rounds: usize,
    },
    Rda {
        #[pyo3(item)]
        pooling: f64,
        #[pyo3(item)]
        shrinkage: f64,
    },
}

impl From<Choice> for MdaChoice {
    fn from(choice: Choice) -> Self {
        match choice {
            Choice::Mixtures { n_components, prior_strength, rounds } => {
                Self::Mixtures { most_components: n_components, strength: prior_strength, rounds }
            }
            Choice::Rda { pooling, shrinkage } => Self::Rda { pooling, shrinkage },
        }
    }
}

impl From<MdaChoice> for Choice {
    fn from(choice: MdaChoice) -> Self {
        match choice {
            MdaChoice::Mixtures { most_components, strength, rounds } => {
                Self::Mixtures { n_components: most_components, prior_strength: strength, rounds }
            }
            MdaChoice::Rda { pooling, shrinkage } => Self::Rda { pooling, shrinkage },
        }
    }
}

fn put_array<T: Element>(dict: &Bound<PyDict>, name: &str, values: impl Iterator<Item = T>) -> PyResult<()> {
    dict.set_item(name, PyArray1::from_iter(dict.py(), values))
}

pub fn as_dict<'py>(py: Python<'py>, findings: &Findings) -> PyResult<Bound<'py, PyDict>> {
    let found = PyDict::new(py);
    match findings {
        Findings::Nothing => {}
        Findings::Rda { trials, choice } => {
            let table = PyDict::new(py);
            put_array(&table, "pooling", trials.iter().map(|trial| trial.pooling))?;
            put_array(&table, "shrinkage", trials.iter().map(|trial| trial.shrinkage))?;
            put_array(&table, "error", trials.iter().map(|trial| trial.error))?;
            found.set_item("cv_results", table)?;
            found.set_item("choice", Choice::Rda { pooling: choice.pooling, shrinkage: choice.shrinkage })?;
        }
        Findings::Mda(MdaFindings { choice, trials, rda }) => {
            let mixtures =
                trials.iter().map(|trial| (trial.most_components, trial.strength, trial.rounds, trial.error));
            let rows: Vec<_> = rda.iter().map(|rda| (1, 0.0, 0, rda.error)).chain(mixtures).collect();
            let table = PyDict::new(py);
            put_array(&table, "n_components", rows.iter().map(|row| row.0 as i64))?;
            put_array(&table, "prior_strength", rows.iter().map(|row| row.1))?;
            put_array(&table, "rounds", rows.iter().map(|row| row.2 as i64))?;
            put_array(&table, "error", rows.iter().map(|row| row.3))?;
            found.set_item("cv_results", table)?;
            found.set_item("choice", Choice::from(*choice))?;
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
