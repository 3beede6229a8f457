//! The training rows of the mixtures: a sample in memory for the search, and all of a class's for the last rounds.

use crate::data::batch::{Batch, Classes};
use crate::fit::gaps::borrowing::{AbsentFeatures, PooledRegression};
use crate::fit::gaps::coverage::coverages;
use crate::fit::sample::{Draw, RowSample};
use crate::fit::source::{Round, Source};
use crate::models::classifier::require_two_classes;
use crate::moments::observed::Observed;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;
use crate::runtime::random::fair_quota;
use crate::score::em::expectation::Expectation;
use crate::tuning::HELD_OUT_VALUES;

/// The sample has about so many rows at most, and so many values.
const MOST_SAMPLED_ROWS: usize = 60_000;
const MOST_SAMPLED_VALUES: usize = 1 << 23;
/// Fewer rows at a time would not pay for setting up the scoring of a class.
const ROWS_GATHERED_FOR_A_CLASS: usize = 100;

/// The caller's rows, and what their moments say of each class.
pub(crate) struct Training<'a> {
    pub batch: &'a Batch<'a>,

    pub moments: &'a Moments,
    /// How many rows each class is worth, which copies and tiny weights do not raise.
    pub sizes: Vec<f64>,
}

/// All the rows of small classes, and a random part of those of large ones.
#[derive(Default)]
pub(crate) struct LabelledSample {
    pub rows: RowSample,
    pub classes: Vec<u32>,
    pub groups: Vec<u32>,
    /// For each class, the share of its rows that are here.
    pub shares: Vec<f64>,
    /// For each class, the features that it never has.
    pub borrowed: Vec<Option<PooledRegression>>,
}

impl LabelledSample {
    pub fn with_batch<R>(&self, work: impl FnOnce(&Batch) -> Result<R>) -> Result<R> {
        let classes = Classes::Numbers(&self.classes, 0..self.shares.len());
        self.rows.with_batch(|unlabelled| work(&Batch { classes, ..unlabelled.clone() }))
    }
}

impl<'a> Training<'a> {
    pub fn new(batch: &'a Batch, moments: &'a Moments) -> Result<Self> {
        require_two_classes(moments.class_count())?;
        batch.check_shapes(moments.class_count())?;
        Ok(Self { batch, moments, sizes: moments.telling_rows() })
    }

    /// Visits each row that counts, with its number, its class and its weight.
    fn for_each_row(
        &self,
        context: &Context,
        mut visit: impl FnMut(usize, usize, f64, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let width = self.batch.rows.width();
        self.batch.read_part(0..self.batch.rows.height(), context, |span, selection, values| {
            selection.counted().try_for_each(|(i, class, weight)| {
                visit(span.start + i, class, weight, &values[i * width..][..width])
            })
        })
    }

    pub fn sample(&self, groups: Option<&[u32]>, seed: u64, context: &Context) -> Result<LabelledSample> {
        let (rows, weights) = (self.moments.row_counts(), self.moments.counts());
        let most_rows = MOST_SAMPLED_ROWS.min(MOST_SAMPLED_VALUES / self.moments.width());
        let quota = fair_quota(&rows, most_rows as u64).max(100) as f64;
        let draws: Vec<Draw> = (rows.iter().zip(weights))
            .map(|(&rows, weight)| Draw {
                rate: if rows as f64 <= quota { f64::INFINITY } else { quota / weight },
                distinct: 0,
                seed,
            })
            .collect();
        let kept: f64 = rows.iter().map(|&rows| quota.min(rows as f64)).sum();
        require_memory(kept * 6.0 * self.moments.width() as f64, || "the rows for the search".into())?;
        let mut sample = LabelledSample { shares: vec![0.0; rows.len()], ..Default::default() };
        self.for_each_row(context, |number, class, weight, row| {
            if let Some(weight) = draws[class].weight_of(number, weight) {
                sample.rows.push(row, weight);
                sample.classes.push(class as u32);
                sample.groups.extend(groups.map(|groups| groups[number]));
                sample.shares[class] += 1.0;
            }
            Ok(())
        })?;
        sample.shares.iter_mut().zip(rows).for_each(|(share, rows)| *share /= rows as f64);
        sample.borrowed = vec![None; self.sizes.len()];
        if self.batch.rows.uses_gaps() {
            let observed = sample.with_batch(|batch| Observed::of(batch, self.sizes.len(), context))?;
            let absent = AbsentFeatures::new(&coverages(&observed, Structure::Full));
            sample.borrowed = absent.regressions(self.moments, context)?;
        }
        Ok(sample)
    }

    /// What the weights of a class are multiplied by, so that they sum to its size.
    fn rows_per_weight(&self, class: usize) -> f64 {
        self.sizes[class] / self.moments.classes[class].weight
    }

    /// The sampled rows of each class that `is_kept`, with weights that count rows.
    pub fn by_class(&self, sample: &LabelledSample, is_kept: impl Fn(usize) -> bool) -> Vec<RowSample> {
        let mut classes: Vec<RowSample> = sample.borrowed.iter().cloned().map(RowSample::borrowing).collect();
        for (number, row) in
            sample.rows.values.chunks(self.moments.width()).enumerate().filter(|(number, _)| is_kept(*number))
        {
            let class = sample.classes[number] as usize;
            classes[class]
                .push(row, sample.rows.weights[number] * sample.shares[class] * self.rows_per_weight(class));
        }
        classes
    }
}

impl Training<'_> {
    /// One round for the mixture of each class that has one, in one pass over all the rows.
    pub fn expect(
        &self,
        rounds: &[Option<Round>],
        sample: &LabelledSample,
        context: &Context,
    ) -> Result<Vec<Option<Moments>>> {
        let blank = |round: &Round| {
            Expectation::of_no_rows(round.structure, self.moments.width(), round.components.count())
        };
        let mut totals: Vec<Option<Expectation>> =
            rounds.iter().map(|round| round.as_ref().map(blank).transpose()).collect::<Result<_>>()?;
        // Rows are gathered by class, so that each is scored by its own mixture alone.
        let mut add = |gathered: Vec<RowSample>| {
            let classes = gathered.into_iter().zip(rounds).zip(&mut totals);
            context.map(f64::MAX, classes, |((rows, round), total), context| match (round, total) {
                (Some(round), Some(total)) if rows.height() > 0 => {
                    total.add(&rows.expect(*round, context)?, context)
                }
                _ => Ok(()),
            })
        };
        let none = || vec![RowSample::default(); rounds.len()];
        let (mut gathered, mut values) = (none(), 0);
        let most_values =
            HELD_OUT_VALUES.max(ROWS_GATHERED_FOR_A_CLASS * rounds.len() * self.moments.width());
        require_memory(4.0 * most_values as f64, || "the rows of a round".into())?;
        self.for_each_row(context, |_, class, weight, row| {
            if rounds[class].is_some() {
                gathered[class].push(row, weight * self.rows_per_weight(class));
                values += row.len();
            }
            if values >= most_values {
                add(std::mem::replace(&mut gathered, none()))?;
                values = 0;
            }
            Ok(())
        })?;
        add(gathered)?;
        let supplied =
            |(total, borrowed): (Option<Expectation>, &Option<PooledRegression>)| match (total, borrowed) {
                (Some(Expectation { mut moments, .. }), Some(borrowed)) => {
                    borrowed.supply_all(&mut moments, context).map(|()| Some(moments))
                }
                (total, _) => Ok(total.map(|total| total.moments)),
            };
        totals.into_iter().zip(&sample.borrowed).map(supplied).collect()
    }
}
