//! A classifier's settings, and the ways of fitting one.

use crate::blocks::with_source;
use crate::learner::Learner;
use hajipata_core::Method;
use hajipata_core::{
    Completed, Completion, Decision, Family, Means, RawCovariance, Regularisation, Rules,
    Target as ShrinkageTarget, Trial, try_amounts,
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{columns_from, symmetric_from};
use crate::choices::{FAMILIES, amount, decision, rules, split};
use crate::classifier::Classifier;
use crate::inputs::Batch;
use crate::moments::Moments;
use crate::runtime::{Call, named};

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Settings {
    family: Family,
    regularisation: Regularisation,
    decision: Decision,
}

type Amounts = (f64, f64);

#[pymethods]
impl Settings {
    #[new]
    fn new(
        family: &str,
        priors: Option<Vec<f64>>,
        costs: Option<PyReadonlyArray2<f64>>,
        pooling: &Bound<PyAny>,
        shrinkage: &Bound<PyAny>,
        target: &str,
        ddof: f64,
    ) -> PyResult<Self> {
        let target = named(
            &[("diagonal", ShrinkageTarget::Diagonal), ("identity", ShrinkageTarget::Identity)],
            target,
        )?;
        Ok(Self {
            family: named(&FAMILIES, family)?,
            regularisation: Regularisation {
                pooling: amount(pooling),
                shrinkage: amount(shrinkage),
                target,
                ddof,
                rules: Rules::Current,
            },
            decision: decision(priors, costs)?,
        })
    }

    fn fit(
        &self,
        py: Python,
        moments: &Moments,
        classes: Py<PyAny>,
        version: u64,
    ) -> PyResult<Py<Classifier>> {
        let regularisation = Regularisation { rules: rules(version), ..self.regularisation };
        let fit = |context: &hajipata_core::Context| {
            hajipata_core::Classifier::fit(self.family, &moments.0, &regularisation, &self.decision, context)
        };
        Classifier::wrap(py, Call::naming(&classes).run(py, fit)?)
    }

    /// The moments that `rows` are expected to have, given those of the `complete` ones, and whether they converged.
    ///
    /// `rows` is a batch, or blocks of rows that are elsewhere. `positions` are those of the complete rows' classes.
    fn complete(
        &self,
        rows: Bound<PyAny>,
        complete: &Moments,
        positions: Vec<usize>,
        classes: Bound<PyAny>,
    ) -> PyResult<(Moments, bool)> {
        let (py, count, completion) = (rows.py(), classes.len()?, self.completion());
        let Completed { moments, has_converged } = with_source(&rows, |rows| {
            Call::naming(classes.as_unbound())
                .run(py, |context| completion.run_from(rows, &complete.0, &positions, count, context))
        })?;
        Ok((Moments(moments.into()), has_converged))
    }

    fn build(
        &self,
        means: PyReadonlyArray2<f64>,
        covariances: Vec<PyReadonlyArray2<f64>>,
        tolerance: f64,
        classes: Py<PyAny>,
    ) -> PyResult<Py<Classifier>> {
        let covariances = covariances
            .iter()
            .map(|matrix| symmetric_from(matrix, tolerance, "a covariance").map(RawCovariance::Matrix))
            .collect::<PyResult<_>>()?;
        let (py, means) = (means.py(), Means::exact(columns_from(&means)?));
        let model = Call::naming(&classes).run(py, |context| {
            hajipata_core::Classifier::from_parameters(
                self.family,
                means,
                covariances,
                &self.decision,
                context,
            )
        });
        Classifier::wrap(py, model?)
    }

    /// Rows of pooling, shrinkage and error, and the best two amounts.
    fn try_amounts(
        &self,
        batch: &Batch,
        label_count: usize,
        classes: Bound<PyAny>,
        folds: usize,
        groups: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<(Vec<[f64; 3]>, Option<Amounts>)> {
        let (py, split) = (classes.py(), split(folds, &groups)?);
        let trials = batch.with(py, |batch| {
            Call::naming(classes.as_unbound())
                .run(py, |context| try_amounts(batch, label_count, split, &self.decision, context))
        })?;
        let best = Trial::best(&trials).map(|best| (best.pooling, best.shrinkage));
        Ok((trials.iter().map(|trial| [trial.pooling, trial.shrinkage, trial.error]).collect(), best))
    }

    /// RDA has `search_folds`. Unless its amounts are given, they are chosen again for each fold.
    fn learner(&self, search_folds: Option<usize>) -> Learner {
        let choice =
            Some(self.regularisation).filter(|given| given.pooling != hajipata_core::Amount::Default);
        let method =
            search_folds.map_or(Method::Gaussians(self.completion()), |folds| Method::Rda { folds, choice });
        Learner(hajipata_core::Learner { method, decision: self.decision.clone() })
    }
}

impl Settings {
    fn completion(&self) -> Completion {
        Completion { family: self.family, regularisation: self.regularisation }
    }
}
