//! Classifiers and their settings.

use std::sync::Arc;

use hajipata_core::{
    Amount, Classified, Decision, Family, Means, Output, Regularisation, Rules, Target as ShrinkageTarget,
    Thresholds, Trial, out_of_fold_distances, try_amounts,
};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{AnyArray, Floats, bytes, columns_from, into_rows, symmetric_from, vector};
use crate::gaussian::Gaussian;
use crate::inputs::{Batch, Rows};
use crate::moments::Moments;
use crate::results::{Target, filled_floats};
use crate::runtime::{Call, exception, named, run};
use crate::store::Archive;
use crate::transform::Transform;

const FAMILIES: [(&str, Family); 4] = [
    ("quadratic", Family::Quadratic),
    ("linear", Family::Linear),
    ("naive", Family::Naive),
    ("spherical", Family::Spherical),
];

const OUTPUTS: [(&str, Output); 7] = [
    ("probabilities", Output::Probabilities),
    ("log_probabilities", Output::LogProbabilities),
    ("discriminants", Output::Discriminants),
    ("decisions", Output::Decisions),
    ("distances", Output::Distances),
    ("log_odds", Output::LogOdds),
    ("log_density", Output::LogDensity),
];

/// `None`, a number, or `"auto"`.
pub fn amount(value: &Bound<PyAny>) -> Amount {
    if value.is_none() { Amount::Default } else { value.extract().map_or(Amount::Auto, Amount::Fixed) }
}

pub fn rules(as_version_1: bool) -> Rules {
    if as_version_1 { Rules::Version1 } else { Rules::Current }
}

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
            decision: Decision { priors, costs: costs.map(|costs| columns_from(&costs).transpose()) },
        })
    }

    fn fit(
        &self,
        py: Python,
        moments: &Moments,
        classes: Py<PyAny>,
        as_version_1: bool,
    ) -> PyResult<Classifier> {
        let regularisation = Regularisation { rules: rules(as_version_1), ..self.regularisation };
        let fit = |context: &hajipata_core::Context| {
            hajipata_core::Classifier::fit(self.family, &moments.0, &regularisation, &self.decision, context)
        };
        Call::naming(&classes).run(py, fit).map(Classifier::from)
    }

    fn build(
        &self,
        means: PyReadonlyArray2<f64>,
        covariances: Vec<PyReadonlyArray2<f64>>,
        tolerance: f64,
        classes: Py<PyAny>,
    ) -> PyResult<Classifier> {
        let covariances = covariances
            .iter()
            .map(|matrix| symmetric_from(matrix, tolerance, "a covariance"))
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
        model.map(Classifier::from)
    }

    /// Rows of pooling, shrinkage and error, and the best two amounts.
    fn try_amounts(
        &self,
        batch: &Batch,
        classes: Bound<PyAny>,
        folds: usize,
    ) -> PyResult<(Vec<[f64; 3]>, Option<Amounts>)> {
        let (py, class_count) = (classes.py(), classes.len()?);
        let trials = batch.with(py, |batch| {
            Call::naming(classes.as_unbound())
                .run(py, |context| try_amounts(batch, class_count, folds, &self.decision, context))
        })?;
        let best = Trial::best(&trials).map(|best| (best.pooling, best.shrinkage));
        Ok((trials.iter().map(|trial| [trial.pooling, trial.shrinkage, trial.error]).collect(), best))
    }

    fn out_of_fold_distances<'py>(
        &self,
        batch: &Batch,
        classes: Bound<'py, PyAny>,
        folds: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, count) = (classes.py(), classes.len()?);
        let distances = batch.with(py, |batch| {
            Call::naming(classes.as_unbound()).run(py, |context| {
                let fit = |moments: &_| self.fit_moments(moments, context);
                out_of_fold_distances(batch, count, folds, self.family.structure(), fit, context)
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

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Classifier(pub Arc<hajipata_core::Classifier>);

impl From<hajipata_core::Classifier> for Classifier {
    fn from(model: hajipata_core::Classifier) -> Self {
        Self(Arc::new(model))
    }
}

#[pymethods]
impl Classifier {
    /// Each row's entry of `labels`.
    fn predict<'py>(&self, rows: &Rows, labels: AnyArray<'py>) -> PyResult<Target<'py>> {
        let mut result = Target::new(labels.dtype(), &[rows.view.height()])?;
        let (items, target) = (bytes(&labels)?, result.slice()?);
        run(labels.py(), |context| self.0.predict(&rows.view, items, target, context))?;
        Ok(result)
    }

    fn scores<'py>(&self, py: Python<'py>, output: &str, rows: &Rows) -> PyResult<Target<'py>> {
        let output = named(&OUTPUTS, output)?;
        let width = self.0.output_width(output);
        filled_floats!(py, rows, width, |target| run(py, |context| self
            .0
            .scores(output, &rows.view, target, context)))
    }

    fn log_likelihood(&self, py: Python, rows: &Rows) -> PyResult<f64> {
        run(py, |context| self.0.log_likelihood(&rows.view, context))
    }

    /// Indices, probabilities and distances, each of this `shape`.
    fn classify<'py>(
        &self,
        py: Python<'py>,
        rows: &Rows,
        shape: Vec<usize>,
        skip_missing: bool,
        thresholds: [Option<Vec<f64>>; 3],
        progress: Option<Py<PyAny>>,
    ) -> PyResult<[Target<'py>; 3]> {
        let [min_p_value, max_distance, min_probability] = thresholds;
        let thresholds = &Thresholds { min_p_value, max_distance, min_probability };
        let is_short = self.0.class_count() <= 1 << 15;
        let index = if is_short { Target::of::<i16>(py, &shape) } else { Target::of::<i32>(py, &shape) };
        let mut results = [index?, Target::of::<f32>(py, &shape)?, Target::of::<f32>(py, &shape)?];
        let [index, probability, distance] = &mut results;
        let (probability, distance) = (probability.slice::<f32>()?, distance.slice::<f32>()?);
        let (call, rows) = (Call { progress: progress.as_ref(), classes: None }, &rows.view);
        if is_short {
            let target = Classified { index: index.slice::<i16>()?, probability, distance };
            call.run(py, |context| self.0.classify(rows, skip_missing, thresholds, target, context))?;
        } else {
            let target = Classified { index: index.slice::<i32>()?, probability, distance };
            call.run(py, |context| self.0.classify(rows, skip_missing, thresholds, target, context))?;
        }
        Ok(results)
    }

    fn leave_one_out<'py>(
        &self,
        py: Python<'py>,
        batch: &Batch,
        ddof: f64,
        classes: Py<PyAny>,
    ) -> PyResult<Target<'py>> {
        let (call, rows, width) = (Call::naming(&classes), batch.rows.get(), Some(self.0.class_count()));
        batch.with(py, |batch| {
            filled_floats!(py, rows, width, |target| call
                .run(py, |context| self.0.leave_one_out(batch, ddof, target, context)))
        })
    }

    #[getter]
    fn family(&self) -> &'static str {
        FAMILIES[self.0.family() as usize].0
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    #[getter]
    fn shrinkage(&self) -> f64 {
        self.0.shrinkage()
    }

    #[getter]
    fn has_ridge(&self) -> bool {
        self.0.has_ridge()
    }

    fn means<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        into_rows(py, self.0.means().clone())
    }

    /// Each matrix, or each set of variances, one after the other.
    fn covariances<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let parts: Vec<&[f64]> =
            self.0.covariances().iter().map(|covariance| covariance.values().as_slice()).collect();
        PyArray1::from_vec(py, parts.concat())
    }

    fn counts<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.counts())
    }

    fn priors<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.priors())
    }

    fn pooling<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.pooling())
    }

    fn ignored_features(&self) -> Vec<usize> {
        self.0.ignored_features()
    }

    fn gaussian(&self, position: usize) -> PyResult<Gaussian> {
        self.0.gaussian(position).map(Gaussian).map_err(exception)
    }

    fn boundary<'py>(
        &self,
        py: Python<'py>,
        a: usize,
        b: usize,
    ) -> PyResult<(Floats<'py>, Floats<'py>, f64, Self)> {
        let boundary = run(py, |context| self.0.boundary(a, b, context))?;
        Ok((
            into_rows(py, boundary.quadratic)?,
            vector(py, &boundary.linear),
            boundary.constant,
            boundary.pair.into(),
        ))
    }

    fn separability<'py>(&self, py: Python<'py>, classes: Py<PyAny>) -> PyResult<Floats<'py>> {
        into_rows(py, Call::naming(&classes).run(py, |context| self.0.separability(context))?)
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let (weights, intercepts) = run(py, |context| self.0.coefficients(context))?;
        Ok((into_rows(py, weights)?, vector(py, &intercepts)))
    }

    fn fisher_axes(&self, py: Python, most: usize) -> PyResult<Transform> {
        run(py, |context| self.0.fisher_axes(most, context)).map(Transform)
    }

    fn store(&self, archive: &mut Archive) {
        self.0.store(&mut archive.0);
    }

    #[staticmethod]
    fn restore(py: Python, archive: &Archive) -> PyResult<Option<Self>> {
        Ok(run(py, |context| hajipata_core::Classifier::restore(&archive.0, context))?.map(Self::from))
    }
}
