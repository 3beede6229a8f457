//! What to fit, and the one call that fits it.

use std::borrow::Cow;

use hajipata_core::{
    Context, Decision, Method, MixtureSettings, Regularisation, Source, Target, TrainingSet, Unit,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::blocks::with_source;
use crate::choices::GivenDecision;
use crate::choices::{FAMILIES, amount, rules};
use crate::classifier::Classifier;
use crate::findings::{Choice, as_dict, warnings};
use crate::moments::Moments;
use crate::parameters::GivenStart;
use crate::runtime::{Call, named};

const TARGETS: [(&str, Target); 2] = [("diagonal", Target::Diagonal), ("identity", Target::Identity)];

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Spec(pub hajipata_core::Spec);

/// The model, the moments of all the rows if some had gaps, the findings, and any warnings.
type Fitted<'py> = (Py<Classifier>, Option<Moments>, Bound<'py, PyDict>, Vec<(String, Vec<usize>)>);

impl Spec {
    fn of(method: Method, decision: Decision) -> Self {
        Self(hajipata_core::Spec { method, decision, indicators: Vec::new() })
    }
}

#[pymethods]
impl Spec {
    /// It follows the rules of this format `version`.
    #[staticmethod]
    fn gaussians(
        family: &str,
        decision: GivenDecision,
        pooling: &Bound<PyAny>,
        shrinkage: &Bound<PyAny>,
        target: &str,
        ddof: f64,
        version: u64,
    ) -> PyResult<Self> {
        let (pooling, shrinkage, target) = (amount(pooling), amount(shrinkage), named(&TARGETS, target)?);
        let regularisation =
            Regularisation { pooling, shrinkage, target, ddof, rules: rules(version), rounding: &[] };
        Ok(Self::of(Method::Gaussians(named(&FAMILIES, family)?, regularisation), decision.read()?))
    }

    #[staticmethod]
    fn rda(decision: GivenDecision, folds: usize) -> PyResult<Self> {
        Ok(Self::of(Method::Rda { folds }, decision.read()?))
    }

    #[staticmethod]
    fn mda(
        decision: GivenDecision,
        most_components: Option<usize>,
        folds: usize,
        seed: u64,
        refines: bool,
        choice: Option<Choice>,
    ) -> PyResult<Self> {
        Ok(Self::of(
            Method::Mda { most_components, folds, seed, refines, choice: choice.map(Into::into) },
            decision.read()?,
        ))
    }

    #[staticmethod]
    fn density(shrinkage: &Bound<PyAny>, ddof: f64) -> Self {
        let regularisation = Regularisation { shrinkage: amount(shrinkage), ddof, ..Default::default() };
        Self::of(Method::Density(regularisation), Decision::default())
    }

    /// `stop` is the tolerance and the most rounds.
    #[staticmethod]
    fn mixture(
        count: Option<usize>,
        family: &str,
        added_variance: Option<f64>,
        stop: (f64, usize),
        starts: usize,
        seed: u64,
        start: GivenStart,
    ) -> PyResult<Self> {
        let (family, (tolerance, most_rounds)) = (named(&FAMILIES, family)?, stop);
        let start = start.read(family)?;
        let settings =
            MixtureSettings { count, family, tolerance, added_variance, most_rounds, starts, seed, start };
        Ok(Self::of(Method::Mixture(settings), Decision::default()))
    }

    /// The same, for rows in which these features stand for a category each.
    fn with_indicators(&self, indicators: Vec<usize>) -> Self {
        Self(hajipata_core::Spec { indicators, ..self.0.clone() })
    }

    #[getter]
    fn needs_rows(&self) -> bool {
        self.0.method.needs_rows()
    }

    /// What `progress` counts up to.
    #[getter]
    fn most_rounds(&self) -> usize {
        self.0.method.most_rounds()
    }

    /// The classes of the `complete` rows have these `positions` among all `classes`.
    ///
    /// `rows` is a batch, or blocks of rows that are elsewhere. `progress` gets the number of rounds done.
    #[pyo3(signature = (complete, classes, positions=None, rows=None, progress=None))]
    fn fit<'py>(
        &self,
        complete: &Moments,
        classes: Bound<'py, PyAny>,
        positions: Option<Vec<usize>>,
        rows: Option<Bound<PyAny>>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Fitted<'py>> {
        let (py, class_count) = (classes.py(), classes.len()?);
        let progress = progress.as_ref().map(|progress| (progress, Unit::Rounds));
        let fit = |source: Option<&dyn Source>| {
            Call { classes: Some(classes.as_unbound()), progress }.run(py, |context: &Context| {
                let mut complete = Cow::Borrowed(&*complete.0);
                if let Some(positions) = &positions {
                    complete.structure().require_memory(complete.width(), class_count, 1.0)?;
                    complete.to_mut().make_room(positions, class_count)?;
                }
                hajipata_core::fit(&self.0, TrainingSet { complete: &complete, source }, context)
            })
        };
        let fitted = rows.map_or_else(|| fit(None), |rows| with_source(&rows, |source| fit(Some(source))))?;
        let (findings, warnings) = (as_dict(py, &fitted.findings)?, warnings(&fitted));
        let completed = fitted.completed.map(|completed| Moments(completed.moments.into()));
        Ok((Classifier::wrap(py, fitted.model)?, completed, findings, warnings))
    }
}
