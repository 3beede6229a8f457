//! The logarithm that calibrated posteriors and sums of components need.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::prelude::*;

use crate::simd::vector::{Vector, splat};

const MANTISSA_BITS: u64 = (1 << 52) - 1;
/// A whole number in the low bits of 2⁵² is that much more than 2⁵².
const TWO_TO_52: f64 = (1u64 << 52) as f64;
/// Terms of 2·atanh(z) = 2z(1 + z²/3 + z⁴/5 + …). For |z| < 0.172 the next is below 3e-17.
const TERMS: usize = 10;

/// ln x for x ≥ 1, within a few units in the last place. Infinity and NaN stay as they are.
#[inline(always)]
pub(crate) fn ln_from_one<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    // x = 2ᵏ·m, with m between √½ and √2.
    let shifted = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let biased: Vector<S> = SimdFloat::from_bits((shifted >> 52) | TWO_TO_52.to_bits());
    let m: Vector<S> = SimdFloat::from_bits((shifted & MANTISSA_BITS) + FRAC_1_SQRT_2.to_bits());
    let z = (m - 1.0) / (m + 1.0);
    let (square, mut sum) = (z * z, splat(simd, 0.0f64));
    for term in (0..TERMS).rev() {
        sum = sum.mul_add(square, 2.0 / (2 * term + 1) as f64);
    }
    x.simd_lt(f64::INFINITY).select((biased - (TWO_TO_52 + 1023.0)).mul_add(LN_2, sum * z), x)
}
