//! An affine map, laid out in the order in which the kernel reads it.

use crate::linalg::map::{Map, Shape};
use crate::simd::kernel::BLOCK;
use crate::simd::memory::Aligned;
use crate::simd::vector::Real;

/// First the outputs that are computed one at a time, each as its bias and its weights. Then blocks,
/// each as [`BLOCK`] biases and, for each input that it reads, [`BLOCK`] weights.
pub(crate) struct Weights<T> {
    pub(super) shape: Shape,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    /// All outputs of a diagonal map, and the short ones that leave whole blocks of a triangular map.
    pub(super) unblocked: usize,
    pub(super) values: Aligned<T>,
    /// Where each block starts in `values`.
    pub(super) blocks: Vec<usize>,
}

impl<T: Real> Weights<T> {
    pub fn new(map: &Map, bias: &[f64], round: impl Fn(f64) -> T) -> Self {
        let (shape, inputs, outputs) = (map.shape, map.inputs(), map.outputs());
        let unblocked = match shape {
            Shape::Dense => 0,
            Shape::Triangular => outputs % BLOCK,
            Shape::Diagonal => outputs,
        };
        let terms =
            |output: usize| [&bias[output]].into_iter().chain(map.terms(output).1).map(|&value| round(value));
        let length = |output: usize| 1 + map.terms(output.min(outputs - 1)).1.len();
        // Blocks start on a whole group of weights, which a lone row loads as one vector.
        let (mut blocks, mut end) =
            (Vec::new(), (0..unblocked).map(length).sum::<usize>().next_multiple_of(BLOCK));
        for first in (unblocked..outputs).step_by(BLOCK) {
            blocks.push(end);
            end += BLOCK * length(first + BLOCK - 1);
        }
        let mut values = Aligned::zeros(end);
        values.iter_mut().zip((0..unblocked).flat_map(terms)).for_each(|(slot, value)| *slot = value);
        for (position, output) in (unblocked..outputs).enumerate() {
            let slots = values[blocks[position / BLOCK] + position % BLOCK..].iter_mut().step_by(BLOCK);
            slots.zip(terms(output)).for_each(|(slot, value)| *slot = value);
        }
        Self { shape, inputs, outputs, unblocked, values, blocks }
    }

    /// A triangular map of only so many `outputs`, which must end a block.
    pub fn first_outputs(&self, outputs: usize) -> Self {
        assert!(self.shape == Shape::Triangular && outputs % BLOCK == self.unblocked);
        let end = self.blocks.get(outputs / BLOCK).copied().unwrap_or(self.values.len());
        let mut values = Aligned::zeros(end);
        values.copy_from_slice(&self.values[..end]);
        Self { inputs: outputs, outputs, values, blocks: self.blocks[..outputs / BLOCK].to_vec(), ..*self }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Kernel steps that one strip takes, not counting the short ones in the corners of triangular blocks.
    pub fn steps(&self) -> usize {
        let last_depth = self.common_depth(self.blocks.len().saturating_sub(1));
        self.unblocked + self.blocks.len() * (self.common_depth(0) + last_depth) / 2
    }

    /// Inputs that every output of `block` reads.
    #[inline(always)]
    pub fn common_depth(&self, block: usize) -> usize {
        if self.shape == Shape::Dense { self.inputs } else { self.unblocked + BLOCK * block + 1 }
    }
}
