//! EM on rows that are in blocks elsewhere, as a Dask collection's are.
//!
//! The core runs the rounds. For each, Python takes a question to every block, and adds up the answers. Both
//! travel as bytes.

use hajipata_core::{
    Archive, Context, Draw, Expectation, Observed, Question, Result, Round, RowSample, Source,
};
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::inputs::Batch;
use crate::runtime::{Callbacks, run};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// The values of some rows, one row after the other, and their weights, classes and groups.
type SampleArrays<'py> = (Vector<'py, f64>, Vector<'py, f64>, Vector<'py, u32>, Vector<'py, u32>);

/// A Python object with the methods `answer(question)` and `sample(draw)`.
struct Blocks<'a> {
    blocks: &'a Py<PyAny>,
    uses_gaps: bool,
    callbacks: &'a Callbacks,
}

/// Calls `work` with the `rows`. They are a batch in memory, or blocks that are elsewhere.
pub fn with_source<R>(rows: &Bound<PyAny>, work: impl FnOnce(&dyn Source) -> PyResult<R>) -> PyResult<R> {
    if let Ok(batch) = rows.cast::<Batch>() {
        return batch.get().with(rows.py(), |batch| work(batch));
    }
    let (callbacks, uses_gaps) = (Callbacks::default(), rows.getattr("uses_gaps")?.extract()?);
    let outcome = work(&Blocks { blocks: rows.as_unbound(), uses_gaps, callbacks: &callbacks });
    callbacks.raise_or(outcome)
}

fn encode(store: impl FnOnce(&mut Archive) -> Result<()>) -> Result<Vec<u8>> {
    let mut archive = Archive::default();
    store(&mut archive)?;
    archive.encode("null")
}

impl Blocks<'_> {
    fn ask(&self, question: Question) -> Result<Archive> {
        let question = encode(|archive| question.store(archive))?;
        let answer: Vec<u8> =
            self.callbacks.call(|py| self.blocks.call_method1(py, "answer", (question,))?.extract(py))?;
        Ok(Archive::decode(&answer)?.0)
    }
}

impl Source for Blocks<'_> {
    fn expect(&self, round: Round, _: &Context) -> Result<Expectation> {
        Expectation::restore(&self.ask(Question::Round(round))?)
    }

    fn observe(&self, class_count: usize, _: &Context) -> Result<Observed> {
        Observed::restore(&self.ask(Question::Observe { class_count })?)
    }

    fn uses_gaps(&self) -> bool {
        self.uses_gaps
    }

    fn sample(&self, Draw { rates, distinct, seed }: &Draw, _: &Context) -> Result<RowSample> {
        self.callbacks.call(|py| {
            let answer = self.blocks.bind(py).call_method1("sample", ((rates, distinct, seed),))?;
            let (values, weights, classes, groups): SampleArrays = answer.extract()?;
            Ok(RowSample::new(values.to_vec()?, weights.to_vec()?, classes.to_vec()?, groups.to_vec()?))
        })
    }
}

#[pyfunction]
pub fn answer_block(py: Python, question: &[u8], batch: &Batch) -> PyResult<Vec<u8>> {
    batch.with(py, |batch| {
        run(py, |context| {
            encode(|answer| Question::answer(&Archive::decode(question)?.0, batch, answer, context))
        })
    })
}

#[pyfunction]
pub fn add_answers(py: Python, first: &[u8], second: &[u8]) -> PyResult<Vec<u8>> {
    run(py, |context| {
        encode(|total| {
            Question::add_answers(&Archive::decode(first)?.0, &Archive::decode(second)?.0, total, context)
        })
    })
}

#[pyfunction]
pub fn sample_block<'py>(
    py: Python<'py>,
    draw: (Vec<f64>, usize, u64),
    batch: &Batch,
) -> PyResult<SampleArrays<'py>> {
    let draw = Draw { rates: draw.0, distinct: draw.1, seed: draw.2 };
    let RowSample { values, weights, classes, groups, .. } =
        batch.with(py, |batch| run(py, |context| RowSample::draw(batch, &draw, context)))?;
    Ok((values.into_pyarray(py), weights.into_pyarray(py), classes.into_pyarray(py), groups.into_pyarray(py)))
}
