//! A sample of labelled rows for cross-validation: all the rows of small classes, and a random part of large ones.

use crate::data::batch::Batch;
use crate::fit::sample::{Draw, RowSample};
use crate::fit::source::Source;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::{Result, ensure};
use crate::runtime::limits::require_memory;
use crate::runtime::random::fair_quota;

/// The sample has about so many rows at most, and so many values.
const MOST_ROWS: usize = 60_000;
const MOST_VALUES: usize = 1 << 23;
/// But no class is cut down to fewer rows than this, or to too few for a covariance of its own.
const FEWEST_ROWS_OF_A_CLASS: usize = 100;
const FEWEST_ROWS_PER_FEATURE: usize = 4;

/// What a first pass has found of the classes.
pub(crate) struct ClassSizes {
    pub rows: Vec<u64>,
    pub weights: Vec<f64>,
    pub width: usize,
    /// That of the moments which the sample is for.
    pub structure: Structure,
}

impl ClassSizes {
    pub fn of(moments: &Moments) -> Self {
        let (rows, weights) = (moments.row_counts(), moments.counts());
        Self { rows, weights, width: moments.width(), structure: moments.structure() }
    }

    /// For rows whose moments are not known. It takes a pass over them.
    pub fn observe(
        source: &dyn Source,
        class_count: usize,
        structure: Structure,
        context: &Context,
    ) -> Result<Self> {
        let observed = source.observe(class_count, context)?;
        // Rows are counted feature by feature, so the feature that a class has most often tells its size best.
        let fullest = |class: usize| {
            let features = observed.class(class).iter().map(|own| (own.rows as u64, own.weight));
            features.max_by_key(|&(rows, _)| rows).unwrap_or_default()
        };
        let (rows, weights) = (0..class_count).map(fullest).unzip();
        Ok(Self { rows, weights, width: observed.width, structure })
    }

    pub fn sample(&self, source: &dyn Source, seed: u64, context: &Context) -> Result<RowSample> {
        let for_covariance =
            if self.structure == Structure::Full { FEWEST_ROWS_PER_FEATURE * self.width } else { 0 };
        let quota = fair_quota(&self.rows, MOST_ROWS.min(MOST_VALUES / self.width) as u64)
            .max(FEWEST_ROWS_OF_A_CLASS.max(for_covariance) as u64);
        let kept: u64 = self.rows.iter().map(|&rows| rows.min(quota)).sum();
        require_memory(6.0 * kept as f64 * self.width as f64, || "a sample of the rows".into())?;
        let rate =
            |(&rows, weight): (&u64, &f64)| if rows <= quota { f64::INFINITY } else { quota as f64 / weight };
        let rates = self.rows.iter().zip(&self.weights).map(rate).collect();
        let sample = source.sample(&Draw { rates, distinct: 0, seed }, context)?;
        ensure!(sample.height() > 0, "X has no labelled rows, or has changed during the fit");
        Ok(sample)
    }
}

/// Calls `work` with rows that can be dealt to folds: all of them if they are in memory, or else a sample.
pub(crate) fn with_rows_in_memory<R>(
    source: &dyn Source,
    sizes: impl FnOnce() -> Result<ClassSizes>,
    context: &Context,
    work: impl FnOnce(&Batch) -> Result<R>,
) -> Result<R> {
    match source.batch() {
        Some(batch) => work(batch),
        None => sizes()?.sample(source, 0, context)?.with_batch(work),
    }
}
