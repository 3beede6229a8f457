//! The eigenproblem of D + ρzzᵀ, where D is diagonal with rising entries, ρ > 0 and no entry of z is 0.
//!
//! Its eigenvalues are the roots of the *secular equation* 1/ρ + Σ zᵢ²/(dᵢ − λ) = 0. One lies above each *pole* dᵢ,
//! and below the next. The iteration is that of Li (1993), and the eigenvectors follow Gu and Eisenstat (1994).

use fearless_simd::prelude::*;

use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::vector::{lanes, load, splat};

/// A multiple of the lanes of a vector at every level.
const PADDING: usize = 8;
/// Enough for halving alone to reach any root. The iteration takes about four steps.
const MOST_STEPS: usize = 300;

pub(super) struct SecularEquation {
    count: usize,
    /// Both go on past `count`, with terms that add nothing.
    poles: Vec<f64>,
    z: Vec<f64>,
    rho: f64,
}

/// A root is kept as its `offset` from the nearest `pole`, so that its distance from each has all its digits.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub pole: f64,
    pub offset: f64,
}

impl Root {
    /// d − λ.
    #[inline(always)]
    pub fn below(self, pole: f64) -> f64 {
        (pole - self.pole) - self.offset
    }
}

/// The equation's left side at one point.
struct Evaluation {
    value: f64,
    /// What rounding can have added to that.
    error: f64,
    /// The slopes of the terms whose poles lie below the point, and of those above.
    slopes: [f64; 2],
}

impl SecularEquation {
    pub fn new(mut poles: Vec<f64>, mut z: Vec<f64>, rho: f64) -> Self {
        let count = poles.len();
        poles.resize(count.next_multiple_of(PADDING), f64::INFINITY);
        z.resize(poles.len(), 0.0);
        Self { count, poles, z, rho }
    }

    /// The root above the pole of this `number`.
    pub fn root(&self, simd: SimdLevel, number: usize) -> Root {
        vectorize!(simd, simd => self.find_root(simd, number))
    }

    #[inline(always)]
    fn find_root<S: Simd>(&self, simd: S, number: usize) -> Root {
        let (lower, is_last) = (self.poles[number], number + 1 == self.count);
        // The last root lies at most ρ‖z‖² above its pole. Twice that keeps it strictly inside the bracket.
        let room = match is_last {
            true => 2.0 * self.rho * self.z.iter().map(|z| z * z).sum::<f64>(),
            false => self.poles[number + 1] - lower,
        };
        let mut root = Root { pole: lower, offset: room / 2.0 };
        let (mut now, mut bracket, mut nearest) = (self.evaluate(simd, root), [0.0, room], 0);
        // The left side rises from pole to pole, so its sign in the middle says which pole is nearer the root.
        if now.value < 0.0 && !is_last {
            (root, bracket, nearest) =
                (Root { pole: self.poles[number + 1], offset: -room / 2.0 }, [-room, 0.0], 1);
        }
        let mut keeps_weight = true;
        for _ in 0..MOST_STEPS {
            if now.value.abs() <= now.error {
                break;
            }
            bracket[usize::from(now.value > 0.0)] = root.offset;
            // The step solves the equation with just the two poles around the root, fitted to the value and the slope.
            // The nearer pole keeps its true weight for as long as that converges fast.
            let (value, slope) = (now.value, now.slopes[0] + now.slopes[1]);
            let gaps = [root.below(lower), if is_last { 0.0 } else { root.below(self.poles[number + 1]) }];
            let mut slopes = now.slopes;
            if keeps_weight && !is_last {
                slopes[nearest] = (self.z[number + nearest] / gaps[nearest]).powi(2);
                slopes[1 - nearest] = slope - slopes[nearest];
            }
            let c = value - gaps[0] * slopes[0] - gaps[1] * slopes[1];
            let (a, b) = ((gaps[0] + gaps[1]) * value - gaps[0] * gaps[1] * slope, gaps[0] * gaps[1] * value);
            let radical = (a * a - 4.0 * b * c).abs().sqrt();
            let step = match (is_last, a <= 0.0) {
                (true, _) => a / c,
                (false, true) => (a - radical) / (2.0 * c),
                (false, false) => 2.0 * b / (a + radical),
            };
            let next = root.offset + step;
            root.offset =
                if bracket[0] < next && next < bracket[1] { next } else { bracket[0].midpoint(bracket[1]) };
            now = self.evaluate(simd, root);
            // A step that leaves over a tenth of the value, on the same side, was slow. The next uses the other fit.
            keeps_weight ^= now.value / value > 0.1;
        }
        root
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, root: Root) -> Evaluation {
        let zero = splat(simd, 0.0f64);
        let (mut sum, mut size, mut below, mut above) = (zero, zero, zero, zero);
        for at in (0..self.poles.len()).step_by(lanes::<S, f64>(simd)) {
            let (gap, z) = (
                (load::<S, f64>(simd, &self.poles, at) - root.pole) - root.offset,
                load::<S, f64>(simd, &self.z, at),
            );
            let (ratio, is_below) = (z / gap, gap.simd_lt(zero));
            (sum, size) = (sum + z * ratio, size + (z * ratio).abs());
            below += is_below.select(ratio * ratio, zero);
            above += is_below.select(zero, ratio * ratio);
        }
        let (sum, size): (f64, f64) = (sum.as_slice().iter().sum(), size.as_slice().iter().sum());
        let slopes = [below.as_slice().iter().sum::<f64>(), above.as_slice().iter().sum()];
        let error =
            f64::EPSILON * (4.0 * size + self.rho.recip() + root.offset.abs() * (slopes[0] + slopes[1]));
        Evaluation { value: self.rho.recip() + sum, error, slopes }
    }

    /// A multiple of the z for which the `roots` are exact. Only eigenvectors that are made from it are orthogonal.
    pub fn exact_z(&self, simd: SimdLevel, roots: &[Root]) -> Vec<f64> {
        let (poles, mut squares) = (&self.poles[..self.count], vec![1.0; self.count]);
        vectorize!(simd, _simd => {
            for (root, &own) in roots.iter().zip(poles) {
                for (square, &pole) in squares.iter_mut().zip(poles) {
                    // Each root is paired with its own pole, so that the product neither overflows nor underflows.
                    *square *= root.below(pole) / if pole == own { self.rho } else { pole - own };
                }
            }
        });
        squares.iter().zip(&self.z).map(|(square, z)| square.abs().sqrt().copysign(*z)).collect()
    }
}
