//! Double-double arithmetic on vectors, for polynomials: sums of powers, and Horner's rule.

use fearless_simd::prelude::*;
use qd::Quad as DoubleDouble;

use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{VECTORS, Vector, lanes, load, splat, store};

/// `high` + `low`, left unnormalised: `low` stays within a few units in the last place of `high`.
#[derive(Clone, Copy)]
struct Wide<V> {
    high: V,
    low: V,
}

/// a + b, exactly (Knuth).
#[inline(always)]
fn exact_sum<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> Wide<V> {
    let high = a + b;
    let b_part = high - a;
    Wide { high, low: (a - (high - b_part)) + (b - b_part) }
}

#[inline(always)]
fn add<S: Simd, V: SimdFloat<S>>(a: Wide<V>, b: Wide<V>) -> Wide<V> {
    let sum = exact_sum(a.high, b.high);
    Wide { high: sum.high, low: a.low + (sum.low + b.low) }
}

#[inline(always)]
fn multiply<S: Simd, V: SimdFloat<S>>(a: Wide<V>, b: Wide<V>) -> Wide<V> {
    let high = a.high * b.high;
    let error = a.high.mul_sub_precise(b.high, high);
    Wide { high, low: a.low.mul_add(b.high, a.high.mul_add(b.low, error)) }
}

#[inline(always)]
fn broadcast<S: Simd>(simd: S, value: DoubleDouble) -> Wide<Vector<S>> {
    Wide { high: splat(simd, value.0), low: splat(simd, value.1) }
}

/// The variable (x − centre) · scale. The scale is a power of two, so the result is exact.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Basis {
    pub centre: f64,
    pub scale: f64,
}

/// Points are handled in whole groups of this many: [`VECTORS`] vectors at the widest level.
const GROUP: usize = 24;

/// A span of values, padded with copies of the first to whole groups.
#[derive(Default)]
pub(crate) struct Points {
    values: Vec<f64>,
    count: usize,
}

impl Points {
    /// Lets `fill` set `count` ≥ 1 values.
    pub fn set(&mut self, count: usize, fill: impl FnOnce(&mut [f64])) {
        self.count = count;
        self.values.resize(count.next_multiple_of(GROUP), 0.0);
        fill(&mut self.values[..count]);
        let first = self.values[0];
        self.values[count..].fill(first);
    }

    pub fn values(&self) -> &[f64] {
        &self.values[..self.count]
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values[..self.count]
    }

    /// Makes the padding 0, as weights need it.
    pub fn clear_padding(&mut self) {
        self.values[self.count..].fill(0.0);
    }
}

impl Basis {
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, points: &Points, at: usize) -> Wide<Vector<S>> {
        let centred = exact_sum(load(simd, &points.values, at), splat(simd, -self.centre));
        Wide { high: centred.high * self.scale, low: centred.low * self.scale }
    }

    /// Replaces each x by the polynomial with these `coefficients`, less its entry of `targets` if given.
    pub fn evaluate(
        self,
        simd: SimdLevel,
        coefficients: &[DoubleDouble],
        x: &mut Points,
        targets: Option<&Points>,
    ) {
        vectorize!(simd, simd => self.horner(simd, coefficients, x, targets));
    }

    #[inline(always)]
    fn horner<S: Simd>(
        self,
        simd: S,
        coefficients: &[DoubleDouble],
        x: &mut Points,
        targets: Option<&Points>,
    ) {
        let Some((&leading, rest)) = coefficients.split_last() else { return };
        let lanes = lanes::<_, f64>(simd);
        for at in (0..x.values.len()).step_by(VECTORS * lanes) {
            let z = [self.of(simd, x, at), self.of(simd, x, at + lanes), self.of(simd, x, at + 2 * lanes)];
            let mut sums = [broadcast(simd, leading); VECTORS];
            for &coefficient in rest.iter().rev() {
                for (sum, &z) in sums.iter_mut().zip(&z) {
                    *sum = add(multiply(*sum, z), broadcast(simd, coefficient));
                }
            }
            for (v, sum) in sums.iter().enumerate() {
                let high = match targets {
                    Some(targets) => sum.high - load(simd, &targets.values, at + v * lanes),
                    None => sum.high,
                };
                store(high + sum.low, &mut x.values, at + v * lanes);
            }
        }
    }
}

/// All that least squares needs of the points (z, u), for every degree up to M at once.
#[derive(Clone)]
pub(crate) struct PowerSums {
    /// Σw·zᵖ for p = 0..=2M.
    pub powers: Vec<DoubleDouble>,
    /// Σw·u·zᵖ for p = 0..=M.
    pub products: Vec<DoubleDouble>,
    /// Σw·u².
    pub squares: DoubleDouble,
}

impl PowerSums {
    pub fn zeros(degree: usize) -> Self {
        Self {
            powers: vec![DoubleDouble::ZERO; 2 * degree + 1],
            products: vec![DoubleDouble::ZERO; degree + 1],
            squares: DoubleDouble::ZERO,
        }
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut DoubleDouble> {
        self.powers.iter_mut().chain(&mut self.products).chain([&mut self.squares])
    }

    pub fn merge(&mut self, mut other: Self) {
        self.all_mut().zip(other.all_mut()).for_each(|(sum, part)| *sum = sum.add_accurate(*part));
    }

    /// Adds one span. It should be short, because the low parts of its sums are plain float64.
    pub fn add_span(&mut self, simd: SimdLevel, x: (Basis, &Points), t: (Basis, &Points), weights: &Points) {
        vectorize!(simd, simd => self.add_vectors(simd, x, t, weights));
    }

    #[inline(always)]
    fn add_vectors<S: Simd>(
        &mut self,
        simd: S,
        (x_basis, x): (Basis, &Points),
        (t_basis, t): (Basis, &Points),
        weights: &Points,
    ) {
        let zero = broadcast(simd, DoubleDouble::ZERO);
        let mut sums = vec![zero; self.powers.len() + self.products.len() + 1];
        let (powers, rest) = sums.split_at_mut(self.powers.len());
        let (products, squares) = rest.split_at_mut(self.products.len());
        for at in (0..x.values.len()).step_by(lanes::<_, f64>(simd)) {
            let (z, u) = (x_basis.of(simd, x, at), t_basis.of(simd, t, at));
            let weight = Wide { high: load(simd, &weights.values, at), low: zero.low };
            let weighted = multiply(weight, u);
            squares[0] = add(squares[0], multiply(weighted, u));
            for (sums, mut term) in [(&mut *powers, weight), (&mut *products, weighted)] {
                for sum in sums {
                    *sum = add(*sum, term);
                    term = multiply(term, z);
                }
            }
        }
        for (total, sum) in self.all_mut().zip(&sums) {
            let normal = exact_sum(sum.high, sum.low);
            for (&high, &low) in normal.high.as_slice().iter().zip(normal.low.as_slice()) {
                *total = total.add_accurate(DoubleDouble(high, low));
            }
        }
    }
}
