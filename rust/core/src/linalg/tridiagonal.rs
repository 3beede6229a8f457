//! The eigenproblem of a symmetric tridiagonal matrix, by divide and conquer (Cuppen, 1981).
//!
//! The matrix is two such matrices plus one of rank one. With the eigenvectors of the halves as a basis, it becomes the
//! problem of `secular`. faer has this method too, but without vector code in its root finder, and on one thread.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd_scratch, tridiagonal_self_adjoint_evd};
use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, MatMut, Par};

use crate::linalg::matrix::{Matrix, column, columns_mut, dot, view, view_mut};
use crate::linalg::secular::{Root, SecularEquation};
use crate::runtime::context::{Context, cut};
use crate::runtime::error::{Error, Result};
use crate::simd::dispatch::vectorize;
use crate::tuning::{EIGENVECTOR_TASK_COLUMNS, LARGEST_UNDIVIDED_EIGENPROBLEM};

/// Eigenvalues in no order, with their unit eigenvectors in columns.
pub(super) struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Matrix,
}

pub(super) fn not_converged() -> Error {
    Error::Invalid("the eigen solver did not converge".into())
}

/// Columns in a task, such that `count` of them make an even number of equal tasks. A few columns make one.
pub(super) fn task_columns(count: usize) -> usize {
    if 2 * count <= EIGENVECTOR_TASK_COLUMNS {
        return count.max(1);
    }
    count.div_ceil(count.div_ceil(EIGENVECTOR_TASK_COLUMNS).next_multiple_of(2))
}

/// `beside` holds the entries next to the `diagonal`, which is overwritten.
///
/// The matrix must be scaled to a norm not far from 1, so that the root finder's squares stay within float64.
pub(super) fn tridiagonal_eigen(diagonal: &mut [f64], beside: &[f64], context: &Context) -> Result<Eigen> {
    let (size, half) = (diagonal.len(), diagonal.len() / 2);
    if size <= LARGEST_UNDIVIDED_EIGENPROBLEM {
        return undivided(diagonal, beside);
    }
    // The part of rank one holds the link, and adds its size to the two diagonal entries beside it.
    let link = beside[half - 1];
    diagonal[half - 1..=half].iter_mut().for_each(|entry| *entry -= link.abs());
    let (upper, lower) = diagonal.split_at_mut(half);
    let halves = [(upper, &beside[..half - 1]), (lower, &beside[half..])];
    let cycles = size as f64 * (3000.0 + (size * size) as f64 / 64.0);
    let solved = context.map(cycles, halves.into_iter(), |(diagonal, beside), context| {
        tridiagonal_eigen(diagonal, beside, context)
    })?;
    Joining::new(&solved[0], &solved[1], link).solve(context)
}

fn undivided(diagonal: &[f64], beside: &[f64]) -> Result<Eigen> {
    let size = diagonal.len();
    let (mut values, mut vectors) = (vec![0.0; size], Matrix::zeros(size, size));
    let scratch =
        self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    tridiagonal_self_adjoint_evd(
        ColRef::from_slice(diagonal).as_diagonal(),
        ColRef::from_slice(beside).as_diagonal(),
        ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
        Some(view_mut(&mut vectors)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| not_converged())?;
    Ok(Eigen { values, vectors })
}

/// The halves in whose rows a vector of the basis is not 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    Upper,
    Both,
    Lower,
}

/// The matrix as D + ρzzᵀ, in a basis that starts as the eigenvectors of its halves.
struct Joining {
    half: usize,
    basis: Matrix,
    supports: Vec<Support>,
    diagonal: Vec<f64>,
    z: Vec<f64>,
    rho: f64,
}

impl Joining {
    /// `link` is the entry that joins the halves. z has length 1, and comes from the two rows that it joins.
    fn new(upper: &Eigen, lower: &Eigen, link: f64) -> Self {
        let (half, size) = (upper.values.len(), upper.values.len() + lower.values.len());
        let mut basis = Matrix::zeros(size, size);
        view_mut(&mut basis).submatrix_mut(0, 0, half, half).copy_from(view(&upper.vectors));
        view_mut(&mut basis)
            .submatrix_mut(half, half, size - half, size - half)
            .copy_from(view(&lower.vectors));
        let z = (0..size).map(|j| {
            (basis[(half - 1, j)] + link.signum() * basis[(half, j)]) * std::f64::consts::FRAC_1_SQRT_2
        });
        Self {
            half,
            z: z.collect(),
            basis,
            supports: (0..size).map(|j| if j < half { Support::Upper } else { Support::Lower }).collect(),
            diagonal: [&upper.values[..], &lower.values].concat(),
            rho: 2.0 * link.abs(),
        }
    }

    /// Sets aside the vectors of the basis that are eigenvectors already, or that a rotation makes so.
    ///
    /// Returns the numbers of the *open* vectors, which are left, by rising value, and those of the *settled* ones.
    fn deflate(&mut self) -> (Vec<usize>, Vec<usize>) {
        // The floor keeps the squares in the root finder within float64.
        let largest =
            self.diagonal.iter().fold(self.rho.max(1e-60), |largest, value| largest.max(value.abs()));
        let (tolerance, mut order) = (4.0 * f64::EPSILON * largest, Vec::from_iter(0..self.z.len()));
        order.sort_by(|&a, &b| self.diagonal[a].total_cmp(&self.diagonal[b]));
        let (mut open, mut settled) = (Vec::<usize>::with_capacity(order.len()), Vec::new());
        for j in order {
            if self.rho * self.z[j].abs() <= tolerance {
                settled.push(j);
                continue;
            }
            if let Some(&i) = open.last() {
                let (square, gap) =
                    (self.z[i].powi(2) + self.z[j].powi(2), self.diagonal[j] - self.diagonal[i]);
                if (gap * self.z[i] * self.z[j]).abs() <= tolerance * square {
                    self.move_weight(i, j, square.sqrt());
                    settled.extend(open.pop());
                }
            }
            open.push(j);
        }
        (open, settled)
    }

    /// Rotates two vectors of nearly one value, so that `j` has the whole `length` of their entries of z.
    fn move_weight(&mut self, i: usize, j: usize, length: f64) {
        let (cosine, sine) = (self.z[j] / length, self.z[i] / length);
        let (mut ours, mut theirs) = self.basis.columns_range_pair_mut(i, j);
        for (a, b) in ours.as_mut_slice().iter_mut().zip(theirs.as_mut_slice()) {
            (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
        }
        let shift = sine * sine * (self.diagonal[j] - self.diagonal[i]);
        (self.diagonal[i], self.diagonal[j], self.z[j]) =
            (self.diagonal[i] + shift, self.diagonal[j] - shift, length);
        if self.supports[i] != self.supports[j] {
            self.supports[j] = Support::Both;
        }
    }

    /// Each root of the secular equation gives a combination of the open vectors. The settled ones follow unchanged.
    fn solve(mut self, context: &Context) -> Result<Eigen> {
        let (open, settled) = self.deflate();
        let (size, count, pick) = (self.z.len(), open.len(), |all: &[f64], some: &[usize]| {
            Vec::from_iter(some.iter().map(|&j| all[j]))
        });
        let equation = SecularEquation::new(pick(&self.diagonal, &open), pick(&self.z, &open), self.rho);
        let find = |numbers: std::ops::Range<usize>, context: &Context| {
            Ok(Vec::from_iter(numbers.map(|number| equation.root(context.simd, number))))
        };
        let roots = context
            .map((count * (600 + 5 * count)) as f64, cut(0..count, task_columns(count)), find)?
            .concat();
        open.iter().zip(equation.exact_z(context.simd, &roots)).for_each(|(&j, exact)| self.z[j] = exact);

        // In this order, each half's rows are a product of neighbouring columns, which skips the zeros.
        let mut order = open;
        order.sort_by_key(|&j| self.supports[j]);
        let [both, lower] =
            [Support::Both, Support::Lower].map(|kind| order.partition_point(|&j| self.supports[j] < kind));
        let (poles, z) = (pick(&self.diagonal, &order), pick(&self.z, &order));
        let blocks = [(0..self.half, 0..lower), (self.half..size, both..count)].map(|(rows, used)| {
            let columns = order[used.clone()].iter().map(|&j| &column(&self.basis, j)[rows.clone()]);
            (
                Matrix::from_vec(rows.len(), used.len(), Vec::from_iter(columns).concat()),
                rows.start,
                used.start,
            )
        });
        let kept = Vec::from_iter(settled.iter().map(|&j| column(&self.basis, j))).concat();
        let mut vectors = self.basis;
        let (found, rest) = vectors.as_mut_slice().split_at_mut(count * size);
        rest.copy_from_slice(&kept);
        let tasks = found.chunks_mut(task_columns(count) * size).zip(roots.chunks(task_columns(count)));
        context.map((size * count * count / 16) as f64, tasks, |(target, roots), context| {
            let weights = vectorize!(context.simd, _simd => eigenvectors_in_basis(&poles, &z, roots));
            let mut target = MatMut::from_column_major_slice_mut(target, size, roots.len());
            for (block, first_row, first_weight) in &blocks {
                let (target, weights) = (
                    target.as_mut().subrows_mut(*first_row, block.nrows()),
                    view(&weights).subrows(*first_weight, block.ncols()),
                );
                matmul(target, Accum::Replace, view(block), weights, 1.0, Par::Seq);
            }
            Ok(())
        })?;
        let values = roots.iter().map(|root| root.pole + root.offset).chain(pick(&self.diagonal, &settled));
        Ok(Eigen { values: values.collect(), vectors })
    }
}

#[inline(always)]
fn eigenvectors_in_basis(poles: &[f64], z: &[f64], roots: &[Root]) -> Matrix {
    let mut vectors = Matrix::zeros(poles.len(), roots.len());
    for (vector, root) in columns_mut(&mut vectors).zip(roots) {
        for ((entry, &pole), z) in vector.iter_mut().zip(poles).zip(z) {
            *entry = z / root.below(pole);
        }
        let scale = dot(vector, vector).sqrt().recip();
        vector.iter_mut().for_each(|entry| *entry *= scale);
    }
    vectors
}
