//! Fitting a classifier with a mixture for each class.

use crate::learner::Learner;
use hajipata_core::Method;
use hajipata_core::{Decision, MdaChoice, Split};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::choices::{decision, split};
use crate::classifier::Classifier;
use crate::inputs::Batch;
use crate::moments::Moments;
use crate::runtime::Call;

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct MdaSettings {
    most_components: Option<usize>,
    decision: Decision,
    seed: u64,
}

/// What the search chose, as a dict.
#[derive(FromPyObject, IntoPyObject)]
enum Choice {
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

/// The model, the choice, and rows of components, strength, rounds and error. RDA's row begins 1, 0, 0.
type Fitted = (Py<Classifier>, Choice, Vec<[f64; 4]>);

#[pymethods]
impl MdaSettings {
    #[new]
    fn new(
        most_components: Option<usize>,
        priors: Option<Vec<f64>>,
        costs: Option<PyReadonlyArray2<f64>>,
        seed: u64,
    ) -> PyResult<Self> {
        Ok(Self { most_components, decision: decision(priors, costs)?, seed })
    }

    /// `labels` are the numbers that `classes` have in the batch, and how many such numbers there are.
    fn fit(
        &self,
        batch: &Batch,
        moments: &Moments,
        classes: Bound<PyAny>,
        labels: (Vec<usize>, usize),
        folds: usize,
        groups: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Fitted> {
        let (py, settings) = (classes.py(), self.with_split(split(folds, &groups)?));
        let fitted = batch.with(py, |batch| {
            Call::naming(classes.as_unbound())
                .run(py, |context| settings.fit(batch, &moments.0, &labels.0, labels.1, context))
        })?;
        let rda = fitted.rda.map(|trial| [1.0, 0.0, 0.0, trial.error]);
        let mixtures = fitted
            .trials
            .iter()
            .map(|trial| [trial.most_components as f64, trial.strength, trial.rounds as f64, trial.error]);
        let choice = match fitted.choice {
            MdaChoice::Mixtures { most_components, strength, rounds } => {
                Choice::Mixtures { n_components: most_components, prior_strength: strength, rounds }
            }
            MdaChoice::Rda { pooling, shrinkage } => Choice::Rda { pooling, shrinkage },
        };
        Ok((Classifier::wrap(py, fitted.model)?, choice, rda.into_iter().chain(mixtures).collect()))
    }

    /// Without an earlier `choice`, the search is repeated for each fold, over so many `folds` of its own.
    fn learner(&self, folds: usize, choice: Option<Choice>) -> Learner {
        let choice = choice.map(|choice| match choice {
            Choice::Mixtures { n_components, prior_strength, rounds } => {
                MdaChoice::Mixtures { most_components: n_components, strength: prior_strength, rounds }
            }
            Choice::Rda { pooling, shrinkage } => MdaChoice::Rda { pooling, shrinkage },
        });
        let method = Method::Mda { most_components: self.most_components, folds, seed: self.seed, choice };
        Learner(hajipata_core::Learner { method, decision: self.decision.clone() })
    }
}

impl MdaSettings {
    fn with_split<'a>(&'a self, split: Split<'a>) -> hajipata_core::MdaSettings<'a> {
        hajipata_core::MdaSettings {
            most_components: self.most_components,
            split,
            decision: &self.decision,
            seed: self.seed,
        }
    }
}
