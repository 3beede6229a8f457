//! EM on rows that are in blocks elsewhere, as a Dask collection's are.
//!
//! The core runs the rounds. For each, Python takes a question to every block, and adds up the answers. Both
//! travel as bytes.

use hajipata_core::{
    Archive, Context, Draw, Expectation, Result, Round, RowSample, RowSource, SampledSource,
};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::inputs::Batch;
use crate::runtime::{Callbacks, run};

/// A Python object with the methods `expect(round)` and `sample(draw)`.
pub struct Blocks<'a> {
    pub blocks: &'a Py<PyAny>,
    pub callbacks: &'a Callbacks,
}

fn encode(store: impl FnOnce(&mut Archive)) -> Result<Vec<u8>> {
    let mut archive = Archive::default();
    store(&mut archive);
    archive.encode("null")
}

fn decode_expectation(contents: &[u8]) -> Result<Expectation> {
    Expectation::restore(&Archive::decode(contents)?.0)
}

impl RowSource for Blocks<'_> {
    fn expect(&self, round: Round, _: &Context) -> Result<Expectation> {
        let question = encode(|archive| round.store(archive))?;
        let answer: Vec<u8> =
            self.callbacks.call(|py| self.blocks.call_method1(py, "expect", (question,))?.extract(py))?;
        decode_expectation(&answer)
    }
}

impl SampledSource for Blocks<'_> {
    fn sample(&self, Draw { rate, distinct, seed }: Draw, _: &Context) -> Result<RowSample> {
        self.callbacks.call(|py| {
            let answer = self.blocks.bind(py).call_method1("sample", ((rate, distinct, seed),))?;
            let (values, weights): (PyReadonlyArray1<f64>, PyReadonlyArray1<f64>) = answer.extract()?;
            Ok(RowSample { values: values.as_slice()?.to_vec(), weights: weights.as_slice()?.to_vec() })
        })
    }
}

#[pyfunction]
pub fn expect_block(py: Python, round: &[u8], batch: &Batch) -> PyResult<Vec<u8>> {
    batch.with(py, |batch| {
        run(py, |context| {
            let expectation = Round::run_stored(&Archive::decode(round)?.0, batch, context)?;
            encode(|archive| expectation.store(archive))
        })
    })
}

#[pyfunction]
pub fn add_expectations(py: Python, first: &[u8], second: &[u8]) -> PyResult<Vec<u8>> {
    run(py, |context| {
        let mut total = decode_expectation(first)?;
        total.add(&decode_expectation(second)?, context)?;
        encode(|archive| total.store(archive))
    })
}

/// The values of the drawn rows, one row after the other, and their weights.
#[pyfunction]
pub fn sample_block<'py>(
    py: Python<'py>,
    draw: (f64, usize, u64),
    batch: &Batch,
) -> PyResult<[Bound<'py, PyArray1<f64>>; 2]> {
    let draw = Draw { rate: draw.0, distinct: draw.1, seed: draw.2 };
    let sample = batch.with(py, |batch| run(py, |context| RowSample::draw(batch, draw, context)))?;
    Ok([sample.values, sample.weights].map(|values| PyArray1::from_vec(py, values)))
}
