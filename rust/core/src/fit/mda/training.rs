//! The training rows of the mixtures: a sample in memory for the search, and all of them for the last rounds.

use crate::fit::class_sample::ClassSizes;
use crate::fit::gaps::borrowing::{AbsentFeatures, PooledRegression};
use crate::fit::gaps::coverage::coverages;
use crate::fit::mda::refine::Refiner;
use crate::fit::sample::RowSample;
use crate::fit::source::Source;
use crate::linalg::matrix::dot;
use crate::models::classifier::decision::{Decision, weights_for_priors};
use crate::models::classifier::require_two_classes;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::score::em::contrast::Contrast;

pub(super) struct Training<'a> {
    pub source: &'a dyn Source,
    pub moments: &'a Moments,
    /// How many rows each class is worth, which copies and tiny weights do not raise.
    pub sizes: Vec<f64>,
    pub sample: RowSample,
    /// For each class, the share of its rows that are in the sample.
    pub shares: Vec<f64>,
    /// For each class, the features that it never has.
    pub borrowed: Vec<Option<PooledRegression>>,
    /// For each class, whether it has any such. Its own rows could not hold those in place, so it is not refined.
    borrows: Vec<bool>,
    pub decision: &'a Decision,
    pub priors: Vec<f64>,
    /// For each class, what makes the share of its rows equal to its prior.
    pub prior_weights: Vec<f64>,
}

impl<'a> Training<'a> {
    /// `moments` are the full ones of `source`, whose labels are the numbers of their classes.
    pub fn new(
        source: &'a dyn Source,
        moments: &'a Moments,
        decision: &'a Decision,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let class_count = moments.class_count();
        require_two_classes(class_count)?;
        let priors = decision.checked_priors(&moments.counts())?;
        let sample = ClassSizes::of(moments).sample(source, seed, context)?;
        let mut shares = vec![0.0; class_count];
        sample.classes.iter().for_each(|&class| shares[class as usize] += 1.0);
        shares.iter_mut().zip(moments.row_counts()).for_each(|(share, rows)| *share /= rows as f64);
        let mut borrowed = vec![None; class_count];
        if sample.uses_gaps() {
            let absent =
                AbsentFeatures::new(&coverages(&sample.observe(class_count, context)?, Structure::Full));
            borrowed = absent.regressions(moments, context)?;
        }
        let borrows = borrowed.iter().map(Option::is_some).collect();
        Ok(Self {
            source,
            moments,
            sizes: moments.telling_rows(),
            sample,
            shares,
            borrowed,
            borrows,
            decision,
            prior_weights: weights_for_priors(&priors, &moments.counts()),
            priors,
        })
    }

    pub fn is_sampled(&self) -> bool {
        self.shares.iter().any(|&share| share < 1.0)
    }

    /// What the weights of a class are multiplied by, so that they sum to its size.
    pub fn rows_per_weight(&self, class: usize) -> f64 {
        self.sizes[class] / self.moments.classes[class].weight
    }

    /// How many rows the sample is worth.
    pub fn sampled_size(&self) -> f64 {
        dot(&self.sizes, &self.shares)
    }

    /// How refining weighs rows that are worth so many `rows` together. Each class counts as its prior says.
    pub fn contrast(&self, temperature: f64, rows: f64) -> Contrast {
        let rows_per_weight = rows / self.moments.counts().iter().sum::<f64>();
        Contrast {
            temperature,
            class_weights: self.prior_weights.iter().map(|weight| rows_per_weight * weight).collect(),
        }
    }

    pub fn refiner<'b>(
        &'b self,
        rows: &'b dyn Source,
        contrast: &'b Contrast,
        rounding: &'b [f64],
    ) -> Refiner<'b> {
        Refiner { rows, contrast, rounding, is_frozen: &self.borrows }
    }

    /// The sampled rows of each class that `is_kept`, with weights that count rows.
    pub fn by_class(&self, is_kept: impl Fn(usize) -> bool) -> Vec<RowSample> {
        let mut classes: Vec<RowSample> = self.borrowed.iter().cloned().map(RowSample::borrowing).collect();
        let rows = self.sample.values.chunks(self.moments.width()).enumerate();
        for (number, row) in rows.filter(|(number, _)| is_kept(*number)) {
            let class = self.sample.classes[number] as usize;
            classes[class]
                .push(row, self.sample.weights[number] * self.shares[class] * self.rows_per_weight(class));
        }
        classes
    }
}
