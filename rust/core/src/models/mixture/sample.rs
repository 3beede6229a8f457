//! Some weighted rows in memory that stand for all of them.

use foldhash::HashSet;

use crate::data::batch::Batch;
use crate::data::labels::NO_CLASS;
use crate::data::rows::Rows;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::random::uniform;

/// The weight of a row that is in a sample only because it differs from the others, as a share of its own.
const TOKEN_SHARE: f64 = 1e-9;

#[derive(Clone, Default)]
pub struct RowSample {
    /// Row-major.
    pub values: Vec<f64>,
    /// A row's weight includes that of the rows which it stands for.
    pub weights: Vec<f64>,
}

/// Which rows to draw.
#[derive(Clone, Copy)]
pub struct Draw {
    /// A row is drawn with this probability for each unit of its weight. Infinity draws all.
    pub rate: f64,
    /// The sample has at least so many distinct rows, if the data has.
    pub distinct: usize,
    pub seed: u64,
}

impl Draw {
    /// The weight with which a row is in the sample, if it is drawn.
    pub(crate) fn weight_of(&self, row: usize, weight: f64) -> Option<f64> {
        let probability = self.rate * weight;
        if probability >= 1.0 {
            return Some(weight);
        }
        (uniform(self.seed, row as u64) < probability).then(|| self.rate.recip())
    }
}

impl RowSample {
    pub fn draw(batch: &Batch, draw: Draw, context: &Context) -> Result<Self> {
        let (width, mut sample, mut seen) = (batch.rows.width(), Self::default(), HashSet::default());
        batch.check_shapes(1)?;
        batch.read_checked(context, |span, selection, values| {
            for (i, row) in
                values.chunks(width).enumerate().filter(|(i, _)| selection.classes[*i] != NO_CLASS)
            {
                let weight = selection.weights.get(i).copied().unwrap_or(1.0);
                // Adding 0 makes −0 the same as 0.
                let is_needed = seen.len() < draw.distinct
                    && seen.insert(Vec::from_iter(row.iter().map(|x| (x + 0.0).to_bits())));
                if let Some(weight) =
                    draw.weight_of(span.start + i, weight).or(is_needed.then_some(TOKEN_SHARE * weight))
                {
                    sample.push(row, weight);
                }
            }
        })?;
        Ok(sample)
    }

    pub(crate) fn push(&mut self, row: &[f64], weight: f64) {
        self.values.extend_from_slice(row);
        self.weights.push(weight);
    }

    pub(crate) fn height(&self) -> usize {
        self.weights.len()
    }

    /// It must have rows.
    pub(crate) fn width(&self) -> usize {
        self.values.len() / self.height()
    }

    pub(crate) fn with_batch<R>(&self, work: impl FnOnce(&Batch) -> Result<R>) -> Result<R> {
        let (rows, weights) =
            (Rows::from_slice(&self.values, self.width())?, Rows::from_slice(&self.weights, 1)?);
        work(&Batch { weights: Some(&weights), ..Batch::unlabelled(&rows) })
    }
}
