//! An affine map, laid out in the order in which the kernel reads it.

use std::ops::Range;

use super::simd::{Aligned, Real};
use crate::linalg::Matrix;

/// Outputs that the kernel computes at once.
pub(super) const BLOCK: usize = 4;
/// Blocks whose weights, over one stretch of inputs, stay in the second-level cache.
pub(super) const STAGE_BLOCKS: usize = 16;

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
        let column = crate::linalg::column(&self.matrix, output);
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

    /// The same map, for inputs that were multiplied by `scale`. Inputs of scale 0 must have no weight.
    pub(super) fn for_scaled_inputs(&self, scale: &[f64]) -> Self {
        let inverse: Vec<f64> =
            scale.iter().map(|&scale| if scale == 0.0 { 0.0 } else { 1.0 / scale }).collect();
        let mut map = self.clone();
        for (output, column) in crate::linalg::columns_mut(&mut map.matrix).enumerate() {
            column
                .iter_mut()
                .zip(&inverse[self.terms(output).0])
                .for_each(|(weight, inverse)| *weight *= inverse);
        }
        map
    }
}

/// First the outputs that are computed one at a time, each as its bias and its weights. Then blocks,
/// each as [`BLOCK`] biases and, for each input that it reads, [`BLOCK`] weights.
pub(super) struct Weights<T> {
    pub shape: Shape,
    pub inputs: usize,
    pub outputs: usize,
    /// All outputs of a diagonal map, and the short ones that leave whole blocks of a triangular map.
    pub singles: usize,
    pub values: Aligned<T>,
    /// Where each block starts in `values`.
    pub blocks: Vec<usize>,
}

impl<T: Real> Weights<T> {
    pub fn new(map: &Map, bias: &[f64], round: impl Fn(f64) -> T) -> Self {
        let (shape, inputs, outputs) = (map.shape, map.inputs(), map.outputs());
        let singles = match shape {
            Shape::Dense => 0,
            Shape::Triangular => outputs % BLOCK,
            Shape::Diagonal => outputs,
        };
        let terms =
            |output: usize| [&bias[output]].into_iter().chain(map.terms(output).1).map(|&value| round(value));
        let length = |output: usize| 1 + map.terms(output.min(outputs - 1)).1.len();
        // Blocks start on a whole group of weights, which a lone row loads as one vector.
        let (mut blocks, mut end) =
            (Vec::new(), (0..singles).map(length).sum::<usize>().next_multiple_of(BLOCK));
        for first in (singles..outputs).step_by(BLOCK) {
            blocks.push(end);
            end += BLOCK * length(first + BLOCK - 1);
        }
        let mut values = Aligned::zeros(end);
        values.iter_mut().zip((0..singles).flat_map(terms)).for_each(|(slot, value)| *slot = value);
        for (position, output) in (singles..outputs).enumerate() {
            let slots = values[blocks[position / BLOCK] + position % BLOCK..].iter_mut().step_by(BLOCK);
            slots.zip(terms(output)).for_each(|(slot, value)| *slot = value);
        }
        Self { shape, inputs, outputs, singles, values, blocks }
    }

    /// Inputs that every output of `block` reads.
    #[inline(always)]
    pub fn common_depth(&self, block: usize) -> usize {
        if self.shape == Shape::Dense { self.inputs } else { self.singles + BLOCK * block + 1 }
    }
}
