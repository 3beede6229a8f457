//! The exponential that posteriors need.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use crate::simd::vector::{Vector, splat};

/// Adding this leaves a number's nearest integer, biased as an exponent is, in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0 + 1023.0;
/// ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0x1f_ffff);
const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
/// Here the exponent reaches −1023, whose bits are those of zero.
const UNDERFLOW: f64 = -709.0;

/// 1/n!. On |r| ≤ ln 2 / 2 the next term is below 2e-16.
const TAYLOR: [f64; 13] = {
    let (mut terms, mut n) = ([1.0; 13], 1);
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// eˣ for x ≤ 0, within three units in the last place. It is exactly 1 at 0, and 0 below 1.6e-308.
#[inline(always)]
pub(crate) fn exp_of_negative<S: Simd, const N: usize>(simd: S, mut x: [Vector<S>; N]) -> [Vector<S>; N] {
    let mut scale = x;
    for (x, scale) in x.iter_mut().zip(&mut scale) {
        *x = x.max(UNDERFLOW);
        let rounded = x.mul_add(LOG2_E, ROUNDER);
        let exponent = rounded - ROUNDER;
        *x = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, *x));
        *scale = SimdFloat::from_bits(rounded.to_bits() << 52);
    }
    // The vectors advance together, so that their chains of multiply-adds overlap.
    let mut sums = [splat(simd, TAYLOR[12]); N];
    for &term in TAYLOR[..12].iter().rev() {
        for (sum, &x) in sums.iter_mut().zip(&x) {
            *sum = sum.mul_add(x, term);
        }
    }
    for (sum, &scale) in sums.iter_mut().zip(&scale) {
        *sum *= scale;
    }
    sums
}

/// eˣ for −80 ≤ x ≤ 0, with a relative error under [`ROUGH_EXP_ERROR`].
#[inline(always)]
pub(crate) fn rough_exp<S: Simd>(simd: S, x: Vector<S, f32>) -> Vector<S, f32> {
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-std::f32::consts::LN_2, x);
    let mut sum = splat(simd, TAYLOR[4] as f32);
    for &term in TAYLOR[..4].iter().rev() {
        sum = sum.mul_add(rest, term as f32);
    }
    sum * <Vector<S, f32> as SimdFloat<S>>::from_bits(rounded.to_bits() << 23)
}

pub(crate) const ROUGH_EXP_ERROR: f32 = 1e-4;
