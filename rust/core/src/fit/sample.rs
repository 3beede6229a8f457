//! Some weighted rows in memory that stand for all of them.

use foldhash::HashSet;

use crate::data::batch::{Batch, Classes};
use crate::data::gaps::has_gap;
use crate::data::labels::NO_CLASS;
use crate::data::rows::{Missing, Rows};
use crate::fit::gaps::borrowing::PooledRegression;
use crate::linalg::matrix::{dot, inverse_spreads};
use crate::moments::observed::ObservedFeature;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::random::uniform;

/// The weight of a row that is in a sample only because it differs from the others, as a share of its own.
const TOKEN_SHARE: f64 = 1e-9;
/// So many rows tell the centre of a sample.
const CENTRE_ROWS: usize = 256;

#[derive(Clone, Default)]
pub struct RowSample {
    /// Row-major.
    pub values: Vec<f64>,
    /// A row's weight includes that of the rows which it stands for.
    pub weights: Vec<f64>,
    /// The number of each row's class, and of its group. Each is empty if the rows have none.
    pub classes: Vec<u32>,
    pub groups: Vec<u32>,
    /// Whether any value is NaN.
    has_gaps: bool,
    /// The features that these rows of one class never have.
    pub(crate) borrowed: Option<PooledRegression>,
}

/// Which rows to draw.
#[derive(Clone)]
pub struct Draw {
    /// For each class, the probability that a row is drawn, for each unit of its weight. Infinity draws all.
    pub rates: Vec<f64>,
    /// The sample has at least so many distinct rows, if the data has.
    pub distinct: usize,
    pub seed: u64,
}

/// The weight with which a `row` is in a sample of this `rate`, if it is drawn.
fn drawn_weight(rate: f64, seed: u64, row: usize, weight: f64) -> Option<f64> {
    let probability = rate * weight;
    if probability >= 1.0 {
        return Some(weight);
    }
    (uniform(seed, row as u64) < probability).then(|| rate.recip())
}

impl RowSample {
    pub fn new(values: Vec<f64>, weights: Vec<f64>, classes: Vec<u32>, groups: Vec<u32>) -> Self {
        Self { has_gaps: has_gap(&values), values, weights, classes, groups, borrowed: None }
    }

    pub(crate) fn borrowing(borrowed: Option<PooledRegression>) -> Self {
        Self { borrowed, ..Self::default() }
    }

    pub fn draw(batch: &Batch, draw: &Draw, context: &Context) -> Result<Self> {
        let (width, mut sample, mut seen) = (batch.rows.width(), Self::default(), HashSet::default());
        batch.check_shapes(draw.rates.len())?;
        batch.read_checked(context, |span, selection, values| {
            for (i, class, weight) in selection.counted() {
                let row = &values[i * width..][..width];
                // Adding 0 makes −0 the same as 0.
                let is_needed = seen.len() < draw.distinct
                    && seen.insert(Vec::from_iter(row.iter().map(|x| (x + 0.0).to_bits())));
                if let Some(weight) = drawn_weight(draw.rates[class], draw.seed, span.start + i, weight)
                    .or(is_needed.then_some(TOKEN_SHARE * weight))
                {
                    sample.push(row, weight);
                    sample.classes.extend((draw.rates.len() > 1).then_some(class as u32));
                    sample.groups.extend(batch.groups.map(|groups| groups[span.start + i]));
                }
            }
        })?;
        Ok(sample)
    }

    /// About so many of the `rows`. Far ones are likelier to be kept, so that a small, distant cluster is not lost.
    ///
    /// `variances` are the units of distance (Bachem, Lucic and Krause, 2018).
    pub(crate) fn thinned(&self, rows: usize, variances: &[f64], seed: u64) -> Self {
        let (scales, width) = (inverse_spreads(variances), self.width());
        let mut centre = vec![ObservedFeature::default(); width];
        for (row, &weight) in
            self.values.chunks(width).zip(&self.weights).step_by(self.height().div_ceil(CENTRE_ROWS))
        {
            let present = centre.iter_mut().zip(row).filter(|(_, value)| !value.is_nan());
            present.for_each(|(centre, &mean)| {
                centre.add(&ObservedFeature { rows: 1.0, weight, mean, scatter: 0.0 })
            });
        }
        let square = |row: &[f64]| -> f64 {
            // `max` turns the NaN of a gap into 0.
            row.iter()
                .zip(&centre)
                .zip(&scales)
                .map(|((x, centre), scale)| ((x - centre.mean) * scale).powi(2).max(0.0))
                .sum()
        };
        let squares: Vec<f64> = self.values.chunks(width).map(square).collect();
        let (weight, all_squares) = (self.weights.iter().sum::<f64>(), dot(&squares, &self.weights));
        let mut thinned = Self::default();
        for (number, (row, square)) in self.values.chunks(width).zip(squares).enumerate() {
            let rate = rows as f64 / 2.0 * (weight.recip() + (square / all_squares).max(0.0));
            if let Some(weight) = drawn_weight(rate, seed, number, self.weights[number]) {
                thinned.push(row, weight);
            }
        }
        thinned
    }

    /// The rows whose numbers are kept, without their groups.
    pub(crate) fn select(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let mut kept = Self::default();
        for (number, row) in
            self.values.chunks(self.width()).enumerate().filter(|(number, _)| is_kept(*number))
        {
            kept.push(row, self.weights[number]);
            kept.classes.extend(self.classes.get(number));
        }
        kept
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.values.extend(later.values);
        self.weights.extend(later.weights);
        self.classes.extend(later.classes);
        self.groups.extend(later.groups);
        self.has_gaps |= later.has_gaps;
    }

    pub(crate) fn push(&mut self, row: &[f64], weight: f64) {
        self.values.extend_from_slice(row);
        self.weights.push(weight);
        self.has_gaps |= has_gap(row);
    }

    /// One row, with each gap filled by the nearest row after it that has the feature, or by 0 if none has.
    pub(crate) fn row_without_gaps(&self, number: usize) -> Vec<f64> {
        let (height, width) = (self.height(), self.width());
        let first_value = |j: usize| {
            (number..height).chain(0..number).map(|row| self.values[row * width + j]).find(|x| !x.is_nan())
        };
        (0..width).map(|j| first_value(j).unwrap_or(0.0)).collect()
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
        let rows = rows.with_missing(if self.has_gaps { Missing::Use } else { Missing::Raise });
        let classes = match self.classes[..] {
            [] => Classes::One,
            _ => Classes::Numbers(&self.classes, 0..NO_CLASS as usize),
        };
        let groups = (!self.groups.is_empty()).then_some(&self.groups[..]);
        work(&Batch { rows: &rows, classes, weights: Some(&weights), groups })
    }
}
