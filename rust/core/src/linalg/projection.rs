//! Leaving some features out of a Gaussian, without factoring its covariance again.
//!
//! Let W whiten all the features, and let A be its columns for the absent ones. Whatever values stand in for
//! those, they move the whitened row only within the span of A. What is left when that span is projected out has
//! the length of the row under the marginal Gaussian. The values that would give this shortest length are the
//! conditional means.
//!
//! With A = QR, the conditional covariance is (RᵀR)⁻¹. R comes from modified Gram–Schmidt, because forming AᵀA
//! would square the condition number.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, add_multiple, column, columns_mut, dot};

/// Vectors are padded with zeros to whole groups of so many values.
const GROUP: usize = 8;

#[derive(Default)]
pub(crate) struct Projection {
    absent: Vec<usize>,
    is_diagonal: bool,
    /// The columns of Q, padded. A diagonal map needs none.
    basis: Vec<f64>,
    /// The columns of R, or only its diagonal for a diagonal map.
    triangle: Vec<f64>,
    /// The last whitened row, less what was projected out of it, and the size of that along each column of Q.
    rest: Vec<f64>,
    parts: Vec<f64>,
    /// What leaving the features out adds to ln|Σ|.
    pub log_determinant_change: f64,
}

impl Projection {
    /// Prepares to leave the `absent` features, which must be in use, out of a triangular or diagonal `whitening`.
    #[inline(always)]
    pub fn reset<S: Simd>(&mut self, simd: S, whitening: &Map, absent: &[usize]) {
        let (width, count) = (whitening.inputs(), absent.len());
        let padded = width.next_multiple_of(GROUP);
        absent.clone_into(&mut self.absent);
        self.is_diagonal = whitening.shape == Shape::Diagonal;
        self.rest.resize(padded, 0.0);
        self.parts.resize(count, 0.0);
        self.triangle.clear();
        let weights = whitening.matrix.as_slice();
        if self.is_diagonal {
            self.triangle.extend(absent.iter().map(|&feature| weights[feature]));
            self.log_determinant_change = self.triangle.iter().map(|weight| 2.0 * weight.ln()).sum();
            return;
        }
        self.triangle.resize(count * count, 0.0);
        self.basis.clear();
        self.basis.resize(count * padded, 0.0);
        self.log_determinant_change = 0.0;
        for (j, &feature) in absent.iter().enumerate() {
            let (earlier, own) = self.basis[..(j + 1) * padded].split_at_mut(j * padded);
            for output in feature..width {
                own[output] = weights[output * width + feature];
            }
            project_out(simd, earlier, own, &mut self.triangle[j * count..][..j]);
            let square = padded_dot(simd, own, own);
            self.log_determinant_change += square.ln();
            self.triangle[j * count + j] = square.sqrt();
            let scale = square.sqrt().recip();
            own.iter_mut().for_each(|value| *value *= scale);
        }
    }

    /// The squared distance, over the features that are present, between a `whitened` row and mean.
    /// An empty `mean` stands for 0.
    #[inline(always)]
    pub fn squared_distance<S: Simd>(&mut self, simd: S, whitened: &[f64], mean: &[f64]) -> f64 {
        self.rest[..whitened.len()].copy_from_slice(whitened);
        add_multiple(&mut self.rest, -1.0, mean);
        if self.is_diagonal {
            for (part, &feature) in self.parts.iter_mut().zip(&self.absent) {
                *part = std::mem::take(&mut self.rest[feature]);
            }
        } else {
            project_out(simd, &self.basis, &mut self.rest, &mut self.parts);
        }
        padded_dot(simd, &self.rest, &self.rest)
    }

    /// After [`Self::squared_distance`]: each absent feature, and what must be taken from its stand-in to give
    /// its conditional mean.
    pub fn excesses(&mut self) -> impl Iterator<Item = (usize, f64)> {
        if self.is_diagonal {
            self.parts.iter_mut().zip(&self.triangle).for_each(|(part, weight)| *part /= weight);
        } else {
            back_substitute(&self.triangle, &mut self.parts);
        }
        self.absent.iter().copied().zip(self.parts.iter().copied())
    }

    /// Visits the conditional covariance of each pair of absent features i ≥ j, unless that is known to be 0.
    pub fn visit_covariances(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let count = self.absent.len();
        if self.is_diagonal {
            return self
                .absent
                .iter()
                .zip(&self.triangle)
                .for_each(|(&j, weight)| visit(j, j, weight.powi(-2)));
        }
        let mut inverse = Matrix::identity(count, count);
        columns_mut(&mut inverse).for_each(|column| back_substitute(&self.triangle, column));
        let by_feature = inverse.transpose();
        for i in 0..count {
            for j in 0..=i {
                visit(
                    self.absent[i],
                    self.absent[j],
                    dot(&column(&by_feature, i)[i..], &column(&by_feature, j)[i..]),
                );
            }
        }
    }
}

/// Replaces `values` by R⁻¹ times them.
fn back_substitute(triangle: &[f64], values: &mut [f64]) {
    let count = values.len();
    for j in (0..count).rev() {
        values[j] /= triangle[j * count + j];
        let (earlier, own) = values.split_at_mut(j);
        add_multiple(earlier, -own[0], &triangle[j * count..]);
    }
}

/// Takes each column of `basis` out of `vector` in turn, and notes how much of it there was.
#[inline(always)]
fn project_out<S: Simd>(simd: S, basis: &[f64], vector: &mut [f64], parts: &mut [f64]) {
    for (direction, part) in basis.chunks_exact(vector.len()).zip(parts) {
        *part = padded_dot(simd, direction, vector);
        for (values, direction) in vector.chunks_exact_mut(GROUP).zip(direction.chunks_exact(GROUP)) {
            f64x8::from_slice(simd, direction)
                .mul_add(-*part, f64x8::from_slice(simd, values))
                .store_slice(values);
        }
    }
}

#[inline(always)]
fn padded_dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(GROUP).zip(b.chunks_exact(GROUP)) {
        sums = f64x8::from_slice(simd, a).mul_add(f64x8::from_slice(simd, b), sums);
    }
    sums.reduce_sum()
}
