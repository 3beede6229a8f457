//! A linear map that knows which of its weights are zero.

use std::ops::Range;

use crate::linalg::matrix::{Matrix, column, columns_mut, product, view};
use crate::runtime::context::Context;
use crate::runtime::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Dense,
    /// Output o reads inputs 0 to o.
    Triangular,
    /// Output o reads input o.
    Diagonal,
}

/// A linear map. Column o of `matrix` holds the weights of output o; a diagonal map has a single row.
#[derive(Clone, Debug)]
pub(crate) struct Map {
    pub shape: Shape,
    pub matrix: Matrix,
}

impl Map {
    pub fn diagonal(weights: Vec<f64>) -> Self {
        Self { shape: Shape::Diagonal, matrix: Matrix::from_vec(1, weights.len(), weights) }
    }

    pub fn inputs(&self) -> usize {
        if self.shape == Shape::Diagonal { self.outputs() } else { self.matrix.nrows() }
    }

    pub fn outputs(&self) -> usize {
        self.matrix.ncols()
    }

    /// The inputs that `output` reads, and their weights.
    pub fn terms(&self, output: usize) -> (Range<usize>, &[f64]) {
        let column = column(&self.matrix, output);
        match self.shape {
            Shape::Dense => (0..column.len(), column),
            Shape::Triangular => (0..output + 1, &column[..=output]),
            Shape::Diagonal => (output..output + 1, column),
        }
    }

    /// Σ `term`(weight, x) for each output.
    pub fn sum_terms(&self, x: &[f64], term: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let sum = |(inputs, weights): (Range<usize>, &[f64])| {
            weights.iter().zip(&x[inputs]).map(|(&weight, &x)| term(weight, x)).sum()
        };
        (0..self.outputs()).map(|output| sum(self.terms(output))).collect()
    }

    pub fn apply(&self, x: &[f64]) -> Vec<f64> {
        self.sum_terms(x, |weight, x| weight * x)
    }

    /// The map of each column of `points`.
    pub fn apply_to_columns(&self, points: &Matrix, context: &Context) -> Result<Matrix> {
        if self.shape != Shape::Diagonal {
            return product(view(&self.matrix).transpose(), view(points), context);
        }
        let mut mapped = points.clone();
        for point in columns_mut(&mut mapped) {
            point.iter_mut().zip(self.matrix.as_slice()).for_each(|(value, weight)| *value *= weight);
        }
        Ok(mapped)
    }

    /// The same map, for inputs that were multiplied by `scale`. Inputs of scale 0 must have no weight.
    pub(crate) fn for_scaled_inputs(&self, scale: &[f64]) -> Self {
        let inverse: Vec<f64> =
            scale.iter().map(|&scale| if scale == 0.0 { 0.0 } else { 1.0 / scale }).collect();
        let mut map = self.clone();
        for (output, column) in columns_mut(&mut map.matrix).enumerate() {
            column
                .iter_mut()
                .zip(&inverse[self.terms(output).0])
                .for_each(|(weight, inverse)| *weight *= inverse);
        }
        map
    }
}
