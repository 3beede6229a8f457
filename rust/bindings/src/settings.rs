//! A classifier's settings, and the ways of fitting one.

use hajipata_core::{
    Decision, Family, Means, RawCovariance, Regularisation, Rules, Target as ShrinkageTarget, Trial,
    out_of_fold_distances, try_amounts,
};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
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
            decision: decision(priors, costs),
        })
    }

    fn fit(
        &self,
        py: Python,
        moments: &Moments,
        classes: Py<PyAny>,
        as_version_1: bool,
    ) -> PyResult<Py<Classifier>> {
        let regularisation = Regularisation { rules: rules(as_version_1), ..self.regularisation };
        let fit = |context: &hajipata_core::Context| {
            hajipata_core::Classifier::fit(self.family, &moments.0, &regularisation, &self.decision, context)
        };
        Classifier::wrap(py, Call::naming(&classes).run(py, fit)?)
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
        let (py, means) = (means.py(), Means::exact(columns_from(&means)));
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

    fn out_of_fold_distances<'py>(
        &self,
        batch: &Batch,
        classes: Bound<'py, PyAny>,
        folds: usize,
        groups: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, count, split) = (classes.py(), classes.len()?, split(folds, &groups)?);
        let distances = batch.with(py, |batch| {
            Call::naming(classes.as_unbound()).run(py, |context| {
                let fit = |_: &hajipata_core::Batch, moments: &_| self.fit_moments(moments, context);
                out_of_fold_distances(batch, count, split, self.family.structure(), fit, context)
            })
        })?;
        Ok(PyArray1::from_vec(py, distances))
    }
}

impl Settings {
    fn fit_moments(
        &self,
        moments: &hajipata_core::Moments,
        context: &hajipata_core::Context,
    ) -> hajipata_core::Result<hajipata_core::Classifier> {
        hajipata_core::Classifier::fit(self.family, moments, &self.regularisation, &self.decision, context)
    }
}
