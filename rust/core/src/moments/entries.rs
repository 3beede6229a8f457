//! Changing single entries of the moments, for values that were never seen and can only be expected.

use crate::linalg::matrix::add_to;
use crate::moments::panel::scatter_stride;
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;

impl Moments {
    /// The places of entry (i, j), with j ≤ i, among the scatters that one class adds to.
    fn entries(&mut self, class: usize, i: usize, j: usize) -> impl Iterator<Item = &mut f64> {
        let (at, own) = (i * scatter_stride(self.width) + j, &mut self.classes[class].scatter);
        let own = if self.structure == Structure::Full {
            own.get_mut(at)
        } else {
            own.get_mut(i).filter(|_| i == j)
        };
        own.into_iter().chain(self.pooled.get_mut(at))
    }

    /// Gives a class a scatter to add to, though it may have no rows.
    pub(crate) fn allocate_class(&mut self, class: usize) {
        if self.classes[class].scatter.is_empty() {
            self.classes[class].allocate(self.structure, self.width);
        }
    }

    pub(crate) fn add_to_entry(&mut self, class: usize, i: usize, j: usize, amount: f64) {
        self.entries(class, i, j).for_each(|entry| *entry += amount);
    }

    /// Adds the scatters of `other`, and nothing else.
    pub(crate) fn add_scatters(&mut self, other: &Self) {
        add_to(&mut self.pooled, &other.pooled);
        self.classes
            .iter_mut()
            .zip(&other.classes)
            .for_each(|(ours, theirs)| add_to(&mut ours.scatter, &theirs.scatter));
    }

    /// Replaces the mean of one feature in a class by `origin` + `offset`.
    pub(crate) fn set_mean(&mut self, class: usize, feature: usize, origin: f64, offset: f64) {
        let own = &mut self.classes[class];
        (own.origin[feature], own.offset[feature], own.is_settled) = (origin, offset, false);
    }

    /// Replaces the `covariances` of one feature with every feature: in a class, or else in the pooled scatter.
    pub(crate) fn set_covariances(&mut self, class: Option<usize>, feature: usize, covariances: &[f64]) {
        let (weight, scatter) = match class {
            Some(class) => (self.classes[class].weight, &mut self.classes[class].scatter),
            None => (self.counts().iter().sum(), &mut self.pooled),
        };
        if class.is_some() && self.structure != Structure::Full {
            return scatter[feature] = weight * covariances[feature];
        }
        for (other, covariance) in covariances.iter().enumerate() {
            scatter[feature.max(other) * scatter_stride(self.width) + feature.min(other)] =
                weight * covariance;
        }
    }
}
