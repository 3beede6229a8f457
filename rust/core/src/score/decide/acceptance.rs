//! Which answers `classify` rejects.

use crate::linalg::distributions::chi_squared_bound;
use crate::runtime::cached::Cached;
use crate::runtime::error::{Result, ensure};

/// When to reject a row: one value for each answered class, or none.
#[derive(Clone, Debug, Default)]
pub struct RejectionThresholds {
    pub min_p_value: Option<Vec<f64>>,
    pub max_distance: Option<Vec<f64>>,
    pub min_probability: Option<Vec<f64>>,
}

/// What a row that is answered with one class must meet.
#[derive(Clone, Copy)]
pub(crate) struct Acceptance {
    largest_distance: f64,
    least_probability: f64,
}

impl Acceptance {
    #[inline(always)]
    pub fn rejects(self, distance: f64, probability: f64) -> bool {
        (distance > self.largest_distance) | (probability < self.least_probability)
    }
}

/// The acceptances of one call. A p-value gives another distance for each number of features.
pub(crate) struct Acceptances<'a> {
    thresholds: &'a RejectionThresholds,
    class_count: usize,
    by_features: Vec<Cached<Vec<Acceptance>>>,
}

impl RejectionThresholds {
    fn given(&self) -> [Option<&Vec<f64>>; 3] {
        [&self.min_p_value, &self.max_distance, &self.min_probability].map(Option::as_ref)
    }

    /// `None` if no threshold is given.
    pub(crate) fn acceptances(
        &self,
        class_count: usize,
        features_in_use: usize,
    ) -> Result<Option<Acceptances<'_>>> {
        ensure!(
            self.given().into_iter().flatten().all(|values| values.len() == class_count),
            "give one threshold for each class"
        );
        Ok(self.given().iter().any(Option::is_some).then(|| Acceptances {
            thresholds: self,
            class_count,
            by_features: (0..=features_in_use).map(|_| Cached::default()).collect(),
        }))
    }
}

impl Acceptances<'_> {
    pub fn features_in_use(&self) -> usize {
        self.by_features.len() - 1
    }

    /// One for each class, for rows that have so many `features`.
    pub fn of(&self, features: usize) -> &[Acceptance] {
        self.by_features[features].get(|| {
            // Inverting χ² is slow, and the classes mostly have one p-value.
            let (mut last_p_value, mut distance_of_p_value) = (0.0, f64::INFINITY);
            let of_class = |class: usize| {
                let [p_value, distance, probability] =
                    self.thresholds.given().map(|values| values.map(|values| values[class]));
                if let Some(p_value) = p_value.filter(|&p_value| p_value != last_p_value) {
                    last_p_value = p_value;
                    distance_of_p_value = chi_squared_bound(p_value, features).sqrt();
                }
                Acceptance {
                    largest_distance: distance_of_p_value.min(distance.unwrap_or(f64::INFINITY)),
                    least_probability: probability.unwrap_or(0.0),
                }
            };
            (0..self.class_count).map(of_class).collect()
        })
    }
}
