//! A fitted classifier.

use std::sync::Arc;

use hajipata_core::{Calibration, Classified, RejectionThresholds, Smoothing};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{AnyArray, Floats, bytes, into_rows, vector};
use crate::choices::FAMILIES;
use crate::components::{Components, HasComponents};
use crate::gaussian::Gaussian;
use crate::inputs::{Batch, Rows};
use crate::results::{Target, filled_floats};
use crate::runtime::{Call, exception, run};
use crate::store::Archive;
use crate::transform::Transform;

#[pyclass(frozen, extends = Components, module = "hajipata_rs._core")]
pub struct Classifier(pub Arc<hajipata_core::Classifier>);

impl HasComponents for hajipata_core::Classifier {
    fn components(&self) -> &hajipata_core::Components {
        self.components()
    }

    fn calibration(&self) -> &Calibration {
        self.calibration()
    }
}

impl Classifier {
    pub fn wrap(py: Python, model: hajipata_core::Classifier) -> PyResult<Py<Self>> {
        let model = Arc::new(model);
        Py::new(py, PyClassInitializer::from(Components(model.clone())).add_subclass(Self(model)))
    }
}

#[pymethods]
impl Classifier {
    /// Each row's entry of `labels`.
    fn predict<'py>(&self, rows: &Rows, labels: AnyArray<'py>) -> PyResult<Target<'py>> {
        let mut result = Target::new(labels.dtype(), &[rows.view.height()])?;
        let (items, target) = (bytes(&labels)?, result.out()?);
        run(labels.py(), |context| self.0.predict(&rows.view, items, target, context))?;
        Ok(result)
    }

    /// Indices, probabilities and distances, each of this `shape`, and posteriors with a further axis. All but the
    /// indices are empty unless `wanted`, which has a flag for the two measures and one for the posteriors. A smoothing
    /// `radius` is for an image.
    fn classify<'py>(
        &self,
        rows: Bound<'py, Rows>,
        shape: Vec<usize>,
        thresholds: [Option<Vec<f64>>; 3],
        radius: Option<usize>,
        wanted: (bool, bool),
        progress: Option<Py<PyAny>>,
    ) -> PyResult<[Target<'py>; 4]> {
        let (py, rows) = (rows.py(), &rows.get().view);
        let [min_p_value, max_distance, min_probability] = thresholds;
        let thresholds = &RejectionThresholds { min_p_value, max_distance, min_probability };
        let smoothing =
            radius.zip(shape.last()).map(|(radius, &image_width)| Smoothing { image_width, radius });
        let (wants_measures, wants_posteriors) = wanted;
        let measured = if wants_measures { &shape[..] } else { &[0] };
        let is_short = self.0.class_count() <= 1 << 15;
        let index = if is_short { Target::of::<i16>(py, &shape) } else { Target::of::<i32>(py, &shape) };
        let with_classes = [&shape[..], &[if wants_posteriors { self.0.class_count() } else { 0 }]].concat();
        let floats = |shape: &[usize]| Target::of::<f32>(py, shape);
        let mut results = [index?, floats(measured)?, floats(measured)?, floats(&with_classes)?];
        let [index, probability, distance, posteriors] = &mut results;
        let (probability, distance, posteriors) =
            (probability.out::<f32>()?, distance.out()?, posteriors.out()?);
        let call = Call {
            progress: progress.as_ref().map(|progress| (progress, hajipata_core::Unit::Rows)),
            classes: None,
        };
        if is_short {
            let out = Classified { index: index.out::<i16>()?, probability, distance, posteriors };
            call.run(py, |context| self.0.classify(rows, thresholds, smoothing, out, context))?;
        } else {
            let out = Classified { index: index.out::<i32>()?, probability, distance, posteriors };
            call.run(py, |context| self.0.classify(rows, thresholds, smoothing, out, context))?;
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
        let own = self.0.components().covariances().family();
        FAMILIES.iter().find(|(_, family)| *family == own).map_or("", |(name, _)| name)
    }

    #[getter]
    fn shrinkage(&self) -> f64 {
        self.0.applied().shrinkage
    }

    #[getter]
    fn temperature(&self) -> f64 {
        self.0.calibration().temperature
    }

    #[getter]
    fn has_ridge(&self) -> bool {
        self.0.applied().has_ridge
    }

    fn counts<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, self.0.counts())
    }

    fn pooling<'py>(&self, py: Python<'py>) -> Floats<'py> {
        vector(py, &self.0.applied().pooling)
    }

    fn gaussian(&self, py: Python, position: usize) -> PyResult<Py<Gaussian>> {
        Gaussian::wrap(py, run(py, |context| self.0.gaussian(position, context))?)
    }

    fn mixture(&self, py: Python, position: usize) -> PyResult<Py<Self>> {
        Self::wrap(py, run(py, |context| self.0.mixture(position, context))?)
    }

    /// The number of components in each class.
    fn class_sizes(&self) -> Vec<usize> {
        (0..self.0.class_count()).map(|class| self.0.components().members(class).len()).collect()
    }

    fn boundary<'py>(
        &self,
        py: Python<'py>,
        a: usize,
        b: usize,
    ) -> PyResult<(Floats<'py>, Floats<'py>, f64, Py<Self>)> {
        let boundary = run(py, |context| self.0.boundary(a, b, context))?;
        Ok((
            into_rows(py, boundary.quadratic)?,
            vector(py, &boundary.linear),
            boundary.constant,
            Self::wrap(py, boundary.pair)?,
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

    fn store(&self, archive: &mut Archive) -> PyResult<()> {
        self.0.store(&mut archive.0).map_err(exception)
    }

    #[staticmethod]
    fn restore(py: Python, archive: &Archive) -> PyResult<Option<Py<Self>>> {
        let model = run(py, |context| hajipata_core::Classifier::restore(&archive.0, context))?;
        model.map(|model| Self::wrap(py, model)).transpose()
    }
}
