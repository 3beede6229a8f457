//! The mean and the variance of each feature in each class, over the rows that have that feature.

use crate::data::batch::Batch;
use crate::moments::sums::Moments;
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;

/// The sums of one feature in one class.
#[derive(Clone, Copy, Default)]
pub(crate) struct ObservedFeature {
    pub rows: f64,
    pub weight: f64,
    pub mean: f64,
    pub scatter: f64,
}

impl ObservedFeature {
    pub fn add(&mut self, other: &Self) {
        if other.rows > 0.0 {
            let (difference, share) = (other.mean - self.mean, other.weight / (self.weight + other.weight));
            self.mean += share * difference;
            self.scatter += other.scatter + self.weight * share * difference * difference;
            self.rows += other.rows;
            self.weight += other.weight;
        }
    }

    /// It is 0 without rows.
    pub fn variance(&self) -> f64 {
        if self.rows > 0.0 { self.scatter / self.weight } else { 0.0 }
    }
}

pub struct Observed {
    pub(crate) width: usize,
    /// Class by class.
    pub(crate) features: Vec<ObservedFeature>,
}

impl Observed {
    pub(crate) fn of(batch: &Batch, class_count: usize, context: &Context) -> Result<Self> {
        batch.check_shapes(class_count)?;
        let width = batch.rows.width();
        require_memory(4.0 * (width * class_count) as f64, || "the means of the classes".into())?;
        let mut features = vec![ObservedFeature::default(); width * class_count];
        batch.read_checked(context, |_, selection, values| {
            for (row, class, weight) in selection.counted() {
                for (feature, &value) in
                    features[class * width..].iter_mut().zip(&values[row * width..][..width])
                {
                    if !value.is_nan() {
                        feature.add(&ObservedFeature { rows: 1.0, weight, mean: value, scatter: 0.0 });
                    }
                }
            }
        })?;
        Ok(Self { width, features })
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.features.iter_mut().zip(&other.features).for_each(|(ours, theirs)| ours.add(theirs));
    }

    /// Adds to a `class` the features that are present in the rows of one class of some `moments`.
    pub(crate) fn add_moments(
        &mut self,
        class: usize,
        moments: &Moments,
        theirs: usize,
        is_present: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let own = &moments.classes[theirs];
        if own.rows == 0 {
            return Ok(());
        }
        for (j, variance) in
            moments.variances(Some(theirs), 0.0)?.into_iter().enumerate().filter(|(j, _)| is_present(*j))
        {
            let (rows, weight) = (own.rows as f64, own.weight);
            let added = ObservedFeature { rows, weight, mean: own.mean(j).0, scatter: weight * variance };
            self.features[class * self.width + j].add(&added);
        }
        Ok(())
    }

    pub(crate) fn class(&self, class: usize) -> &[ObservedFeature] {
        &self.features[class * self.width..][..self.width]
    }

    pub(crate) fn classes(&self) -> std::slice::Chunks<'_, ObservedFeature> {
        self.features.chunks(self.width)
    }

    /// All the classes together.
    pub(crate) fn totals(&self) -> Vec<ObservedFeature> {
        let mut totals = vec![ObservedFeature::default(); self.width];
        self.classes().for_each(|class| totals.iter_mut().zip(class).for_each(|(total, own)| total.add(own)));
        totals
    }
}
