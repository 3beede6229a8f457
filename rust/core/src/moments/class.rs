//! The sums of one class.
//!
//! Rows are measured from an origin that lies among them, so a large offset in the data costs no digits.
//! The mean is that origin plus a small offset.

use qd::Quad as DoubleDouble;

use crate::linalg::matrix::add_to;
use crate::moments::panel::scatter_stride;
use crate::moments::structure::Structure;

/// A row that weighs this many times the origin's row takes its place. A row of negligible weight can lie
/// so far from the others that their differences would be rounded away.
const WEIGHT_RATIO_FOR_NEW_ORIGIN: f64 = 1000.0;

/// Vectors are padded to [`scatter_stride`], and empty until the class has a row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Class {
    pub rows: u64,
    /// Σw.
    pub weight: f64,
    /// Σw²/Σw, which unlike Σw² neither overflows nor underflows.
    pub typical_weight: f64,
    /// The part of the weight that comes from rows whose gaps were filled.
    pub incomplete_weight: f64,
    /// Otherwise each weight is a number of copies.
    pub has_fractional_weights: bool,
    /// How many sums in a row have gone into the scatter. Its rounding error grows with their root.
    pub additions: u64,
    pub origin: Vec<f64>,
    pub offset: Vec<f64>,
    /// The weight of the row, or of the mean, that is the origin.
    pub origin_weight: f64,
    /// Whether the origin is the mean, rounded.
    pub is_settled: bool,
    /// A matrix for [`Structure::Full`]. Otherwise only its diagonal.
    pub scatter: Vec<f64>,
}

impl Class {
    pub fn allocate(&mut self, structure: Structure, width: usize) {
        self.origin = vec![0.0; scatter_stride(width)];
        self.offset = self.origin.clone();
        self.scatter = vec![0.0; structure.of_one_class().length(width)];
    }

    pub fn prefers_origin_of(&self, weight: f64) -> bool {
        weight > WEIGHT_RATIO_FOR_NEW_ORIGIN * self.origin_weight
    }

    /// Measures the same mean from another origin.
    pub fn move_origin(&mut self, origin: &[f64], weight: f64) {
        for ((ours, offset), theirs) in self.origin.iter_mut().zip(&mut self.offset).zip(origin) {
            *offset += *ours - theirs;
            *ours = *theirs;
        }
        self.origin_weight = weight;
    }

    /// Counts rows of this total `weight`, before it is added to the class's.
    pub fn count(&mut self, rows: u64, weight: f64, typical_weight: f64) {
        let total = self.weight + weight;
        self.typical_weight = self.typical_weight * (self.weight / total) + typical_weight * (weight / total);
        self.rows = self.rows.saturating_add(rows);
        self.additions = self.additions.saturating_add(1);
        self.is_settled = false;
    }

    /// The mean of one feature: rounded to float64, and what that rounding lost.
    pub fn mean(&self, feature: usize) -> DoubleDouble {
        DoubleDouble::from_f64(self.origin[feature])
            .add_accurate(DoubleDouble::from_f64(self.offset[feature]))
    }

    /// Makes the mean the origin. No training row then stays behind, in memory or in a file.
    pub fn settle(&mut self) {
        if !self.is_settled {
            for feature in 0..self.origin.len() {
                DoubleDouble(self.origin[feature], self.offset[feature]) = self.mean(feature);
            }
            self.origin_weight = self.weight;
            self.is_settled = true;
        }
    }

    /// Adds the count, mean and scatter of `other`, but not the scatter between the two means.
    ///
    /// That is the outer product of what `separation` is set to (Chan, Golub and LeVeque).
    pub fn absorb(&mut self, other: &Self, separation: &mut [f64]) {
        let total = self.weight + other.weight;
        let root = (self.weight * (other.weight / total)).sqrt();
        if self.prefers_origin_of(other.origin_weight) {
            self.move_origin(&other.origin, other.origin_weight);
        }
        for (j, separation) in separation.iter_mut().enumerate() {
            let between_origins = other.origin[j] - self.origin[j];
            let difference = between_origins + (other.offset[j] - self.offset[j]);
            // The step is taken from the heavier mean, whose digits count.
            if other.weight <= self.weight {
                self.offset[j] += difference * (other.weight / total);
            } else {
                self.offset[j] = between_origins + other.offset[j] - difference * (self.weight / total);
            }
            *separation = difference * root;
        }
        self.incomplete_weight += other.incomplete_weight;
        self.has_fractional_weights |= other.has_fractional_weights;
        self.additions = self.additions.max(other.additions);
        self.count(other.rows, other.weight, other.typical_weight);
        self.weight = total;
        add_to(&mut self.scatter, &other.scatter);
    }
}
