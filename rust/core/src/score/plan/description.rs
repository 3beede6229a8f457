//! What a model computes for a row, free of any layout or precision.
//!
//! A model describes itself once. The float64 plan and the float32 plan are both compiled from that, so they
//! cannot come to disagree.

use std::ops::Range;

use crate::linalg::map::Map;
use crate::linalg::matrix::Matrix;

/// ‖map(x − mean − residual)‖². The residual is what rounding the mean to float64 lost.
#[derive(Clone, Copy)]
pub(crate) struct Distance<'a> {
    pub map: &'a Map,
    pub mean: &'a [f64],
    pub residual: &'a [f64],
}

impl Distance<'_> {
    /// centre − mean, to full precision.
    pub fn towards(&self, centre: &[f64]) -> Vec<f64> {
        (0..centre.len()).map(|j| (centre[j] - self.mean[j]) - self.residual[j]).collect()
    }

    /// What must be added to map(x − centre) to give map(x − mean).
    pub fn bias_about(&self, centre: &[f64]) -> Vec<f64> {
        self.map.apply(&self.towards(centre))
    }

    /// For each output, the sum of the magnitudes of the terms in that bias. It bounds what can cancel.
    pub fn bias_terms(&self, centre: &[f64]) -> Vec<f64> {
        self.map.sum_terms(&self.towards(centre), |weight, x| (weight * x).abs())
    }
}

pub(crate) struct Description<'a> {
    /// A point among the rows. It is subtracted first, so that a large offset in the data costs no digits.
    pub centre: &'a [f64],
    pub scores: Formula<'a>,
    /// The components of each class, if a class can have several. Otherwise each score is a class's.
    pub members: Option<&'a [Range<usize>]>,
}

/// The scores of a row x.
pub(crate) enum Formula<'a> {
    /// The outputs of map(x − centre) + bias.
    Affine { map: &'a Map, bias: &'a [f64] },
    /// One squared distance for each component.
    Distances(Vec<Distance<'a>>),
    /// ‖map(x − centre) − point‖² for each column of `points`, with the map applied once for all.
    /// If there are `metrics`, each difference is measured by one of those.
    SharedDistances { map: &'a Map, points: &'a Matrix, metrics: Vec<Metric<'a>> },
}

/// The squared length ‖scales(z)‖² − ‖correction(z)‖².
pub(crate) struct Metric<'a> {
    pub scales: &'a Map,
    pub correction: Option<&'a Map>,
}

impl<'a> Description<'a> {
    pub fn affine(map: &'a Map, centre: &'a [f64], bias: &'a [f64]) -> Self {
        Self { centre, scores: Formula::Affine { map, bias }, members: None }
    }

    pub fn distances(components: Vec<Distance<'a>>, centre: &'a [f64]) -> Self {
        Self { centre, scores: Formula::Distances(components), members: None }
    }
}
