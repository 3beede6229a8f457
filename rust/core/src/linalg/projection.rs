//! Leaving some features out of a Gaussian, without factoring its covariance again.
//!
//! Let W whiten all the features, and let A be its columns for the absent ones. Whatever values stand in for
//! those, they move the whitened row only within the span of A. What is left when that span is projected out has
//! the length of the row under the marginal Gaussian. The values that would give this shortest length are the
//! conditional means.
//!
//! Modified Gram–Schmidt gives A = QR, where Q has orthogonal columns and R has a unit diagonal. Forming AᵀA
//! instead would square the condition number. The conditional covariance is (RᵀQᵀQR)⁻¹.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::linalg::map::{Map, Shape};
use crate::linalg::matrix::{Matrix, add_multiple, column, columns_mut, dot, log_product, product, view};
use crate::runtime::context::Context;
use crate::runtime::error::Result;
use crate::simd::memory::Aligned;

/// Vectors are padded with zeros to whole groups of so many values.
const GROUP: usize = 8;

/// A whitening map, kept by its inputs.
pub(crate) enum Columns {
    /// Column j holds the weights of feature j in all the outputs, padded.
    Triangular(Matrix),
    Diagonal(Map),
}

impl Columns {
    pub fn new(whitening: &Map) -> Self {
        match whitening.shape {
            Shape::Diagonal => Self::Diagonal(whitening.clone()),
            _ => Self::Triangular(
                whitening
                    .matrix
                    .transpose()
                    .resize_vertically(whitening.outputs().next_multiple_of(GROUP), 0.0),
            ),
        }
    }

    /// The map of each column of `points`, padded.
    pub fn whiten(&self, points: &Matrix, context: &Context) -> Result<Matrix> {
        match self {
            Self::Triangular(columns) => product(view(columns), view(points), context),
            Self::Diagonal(map) => Ok(map
                .apply_to_columns(points, context)?
                .resize_vertically(points.nrows().next_multiple_of(GROUP), 0.0)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Projection {
    absent: Vec<usize>,
    /// The columns of Q and of R. A diagonal map needs neither.
    basis: Aligned<f64>,
    triangle: Vec<f64>,
    is_diagonal: bool,
    /// The reciprocal of the squared length of each column of Q. For a diagonal map, that of each weight.
    reciprocals: Vec<f64>,
    /// How much of each column of Q the last row had.
    parts: Vec<f64>,
}

impl Projection {
    /// Prepares to leave out the `absent` features, which must be in use. Returns what that adds to ln|Σ|.
    #[inline(always)]
    pub fn reset<S: Simd>(&mut self, simd: S, whitening: &Columns, absent: &[usize]) -> f64 {
        let count = absent.len();
        self.absent.clear();
        self.absent.extend(absent.iter().copied());
        self.parts.resize(count, 0.0);
        self.reciprocals.resize(count, 0.0);
        self.is_diagonal = matches!(whitening, Columns::Diagonal(_));
        let columns = match whitening {
            Columns::Triangular(columns) => columns,
            Columns::Diagonal(map) => {
                self.reciprocals
                    .iter_mut()
                    .zip(absent)
                    .for_each(|(reciprocal, &j)| *reciprocal = map.matrix[j].recip());
                return -2.0 * log_product(self.reciprocals.iter().copied());
            }
        };
        let padded = columns.nrows();
        if self.basis.len() < count * padded || self.triangle.len() < count * count {
            (self.basis, self.triangle) = (Aligned::zeros(count * padded), vec![0.0; count * count]);
        }
        for (j, &feature) in absent.iter().enumerate() {
            let (earlier, own) = self.basis[..(j + 1) * padded].split_at_mut(j * padded);
            subtract(simd, column(columns, feature), &[], own);
            project_out(simd, earlier, &self.reciprocals, own, &mut self.triangle[j * count..][..j]);
            self.reciprocals[j] = vector_dot(simd, own, own).recip();
        }
        -log_product(self.reciprocals.iter().copied())
    }

    /// Takes the absent features out of a `whitened` row, and returns the squared length that is left.
    #[inline(always)]
    pub fn remove_from<S: Simd>(&mut self, simd: S, whitened: &mut [f64]) -> f64 {
        if self.is_diagonal {
            for ((part, reciprocal), &feature) in
                self.parts.iter_mut().zip(&self.reciprocals).zip(&self.absent)
            {
                *part = std::mem::take(&mut whitened[feature]) * reciprocal;
            }
        } else {
            project_out(simd, &self.basis, &self.reciprocals, whitened, &mut self.parts);
        }
        vector_dot(simd, whitened, whitened)
    }

    /// After [`Self::remove_from`]: each absent feature, and what must be taken from its stand-in to give its
    /// conditional mean.
    pub fn excesses(&mut self) -> impl Iterator<Item = (usize, f64)> {
        if !self.is_diagonal {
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
                .zip(&self.reciprocals)
                .for_each(|(&j, spread)| visit(j, j, spread * spread));
        }
        let mut factor = Matrix::zeros(count, count);
        for (j, column) in columns_mut(&mut factor).enumerate() {
            column[j] = self.reciprocals[j].sqrt();
            back_substitute(&self.triangle, column);
        }
        let by_feature = factor.transpose();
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

/// Sets `target` to `values` less `point`, all padded. An empty `point` stands for 0.
#[inline(always)]
pub(crate) fn subtract<S: Simd>(simd: S, values: &[f64], point: &[f64], target: &mut [f64]) {
    for (group, (target, values)) in
        target.chunks_exact_mut(GROUP).zip(values.chunks_exact(GROUP)).enumerate()
    {
        let point = point.get(group * GROUP..(group + 1) * GROUP).unwrap_or(&[0.0; GROUP]);
        (f64x8::from_slice(simd, values) - f64x8::from_slice(simd, point)).store_slice(target);
    }
}

/// Replaces `values` by R⁻¹ times them.
fn back_substitute(triangle: &[f64], values: &mut [f64]) {
    let count = values.len();
    for j in (0..count).rev() {
        let (earlier, own) = values.split_at_mut(j);
        add_multiple(earlier, -own[0], &triangle[j * count..]);
    }
}

/// Takes each column of `basis` out of `vector` in turn, and notes how much of it there was.
#[inline(always)]
fn project_out<S: Simd>(simd: S, basis: &[f64], reciprocals: &[f64], vector: &mut [f64], parts: &mut [f64]) {
    for (number, (part, reciprocal)) in parts.iter_mut().zip(reciprocals).enumerate() {
        let direction = &basis[number * vector.len()..][..vector.len()];
        *part = vector_dot(simd, direction, vector) * reciprocal;
        for (values, direction) in vector.chunks_exact_mut(GROUP).zip(direction.chunks_exact(GROUP)) {
            f64x8::from_slice(simd, direction)
                .mul_add(-*part, f64x8::from_slice(simd, values))
                .store_slice(values);
        }
    }
}

/// The dot product of vectors of one length.
#[inline(always)]
pub(crate) fn vector_dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(GROUP).zip(b.chunks_exact(GROUP)) {
        sums = f64x8::from_slice(simd, a).mul_add(f64x8::from_slice(simd, b), sums);
    }
    let rest = a.as_chunks::<GROUP>().1.iter().zip(b.as_chunks::<GROUP>().1);
    rest.fold(sums.reduce_sum(), |sum, (a, b)| sum + a * b)
}
