//! What the values that are present can tell of each feature in each class.

use crate::estimate::columns::is_rounding_noise;
use crate::moments::observed::{Observed, ObservedFeature};
use crate::moments::structure::Structure;
use crate::moments::sums::Moments;

/// A mean of fewer values differs from the other classes' by chance as much as by right.
const FEWEST_VALUES: f64 = 10.0;
/// But a small class is not held to that for a feature that it has in this share of its rows.
const USUAL_SHARE: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Coverage {
    /// EM estimates it.
    Estimated,
    /// All its values are this one, so its gaps are too. EM would only ever approach a variance of 0.
    Constant(f64),
    /// The class has it too seldom, and borrows it from the others.
    Borrowed,
    /// No class has it often enough, so it becomes this constant, which every model ignores.
    Ignored(f64),
}

/// The coverage of each feature, class by class.
pub(crate) fn coverages(observed: &Observed, structure: Structure) -> Vec<Vec<Coverage>> {
    // With no more rows than features, a full covariance can explain them exactly.
    let enough = match structure {
        Structure::Full => FEWEST_VALUES.max(observed.width as f64 + 1.0),
        Structure::Pooled | Structure::Diagonal => FEWEST_VALUES,
    };
    let classes: Vec<&[ObservedFeature]> = observed.classes().collect();
    let sizes: Vec<f64> =
        classes.iter().map(|class| class.iter().map(|own| own.rows).fold(0.0, f64::max)).collect();
    let mut coverages = vec![Vec::new(); classes.len()];
    for (j, total) in observed.totals().into_iter().enumerate() {
        let own = || classes.iter().map(|class| class[j]).zip(&sizes);
        let is_rare = |rows: f64, size: f64, fewest: f64| rows < fewest.min(USUAL_SHARE * size);
        let is_told = own().any(|(own, &size)| own.rows > 1.0 && !is_rare(own.rows, size, FEWEST_VALUES));
        let is_ignored = classes.len() > 1 && !is_told && 2.0 * total.rows <= sizes.iter().sum();
        let most = own().map(|(own, _)| own.rows).fold(0.0, f64::max);
        let fewest = [enough, FEWEST_VALUES].into_iter().find(|&fewest| most >= fewest).unwrap_or(1.0);
        for (coverages, (own, &size)) in coverages.iter_mut().zip(own()) {
            coverages.push(if is_ignored || most == 0.0 {
                Coverage::Ignored(total.mean)
            } else if is_rare(own.rows, size, fewest) {
                Coverage::Borrowed
            } else if is_rounding_noise(own.variance(), own.mean) {
                Coverage::Constant(own.mean)
            } else {
                Coverage::Estimated
            });
        }
    }
    coverages
}

/// A feature that the rounds hold still in one class, without any correlation.
pub(crate) struct HeldFeature {
    pub class: usize,
    pub feature: usize,
    pub mean: f64,
    pub variance: f64,
}

impl Moments {
    /// Sets the `held` features. Those among `flat` vary within no class.
    pub(crate) fn hold(&mut self, held: &[HeldFeature], flat: &[usize]) {
        let mut covariances = vec![0.0; self.width()];
        for &HeldFeature { class, feature, mean, variance } in held {
            self.set_mean(class, feature, mean, 0.0);
            covariances[feature] = variance;
            self.set_covariances(Some(class), feature, &covariances);
            covariances[feature] = 0.0;
        }
        for &feature in flat {
            self.varies[feature] = false;
            if self.structure() == Structure::Pooled {
                self.set_covariances(None, feature, &covariances);
            }
        }
    }
}
