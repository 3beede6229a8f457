//! Transposing 4 × 4 values in registers.
//!
//! The portable shuffles cross the halves of a vector, which on x86 costs twice as much as staying inside them.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused_variables, reason = "only x86 needs the token"))]

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f64x4};

#[inline(always)]
fn portable<S: Simd, V: SimdFloat<S>>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let (even, odd) = (a.interleave(c), b.interleave(d));
    let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
    [low.0, low.1, high.0, high.1]
}

#[inline(always)]
pub(crate) fn transpose_float64<S: Simd>(simd: S, [a, b, c, d]: [f64x4<S>; 4]) -> [f64x4<S>; 4] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let [a, b, c, d] = x86::float64(avx2, [a.into(), b.into(), c.into(), d.into()]);
        return [a.simd_into(simd), b.simd_into(simd), c.simd_into(simd), d.simd_into(simd)];
    }
    portable([a, b, c, d])
}

/// Two transposes side by side.
#[inline(always)]
pub(crate) fn transpose_float32<S: Simd>(
    simd: S,
    left: [f32x4<S>; 4],
    right: [f32x4<S>; 4],
) -> [f32x8<S>; 4] {
    let joined = |left: [f32x4<S>; 4], right: [f32x4<S>; 4]| {
        [
            left[0].combine(right[0]),
            left[1].combine(right[1]),
            left[2].combine(right[2]),
            left[3].combine(right[3]),
        ]
    };
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let [a, b, c, d] = joined(left, right);
        let [a, b, c, d] = x86::float32(avx2, [a.into(), b.into(), c.into(), d.into()]);
        return [a.simd_into(simd), b.simd_into(simd), c.simd_into(simd), d.simd_into(simd)];
    }
    joined(portable(left), portable(right))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn float64(_avx2: Avx2, rows: [__m256d; 4]) -> [__m256d; 4] {
            let [a, b, c, d] = rows;
            let (low, high) = (_mm256_permute2f128_pd::<0x20>, _mm256_permute2f128_pd::<0x31>);
            let (even, odd) = (_mm256_unpacklo_pd, _mm256_unpackhi_pd);
            let (ab, cd) = ([even(a, b), odd(a, b)], [even(c, d), odd(c, d)]);
            [low(ab[0], cd[0]), low(ab[1], cd[1]), high(ab[0], cd[0]), high(ab[1], cd[1])]
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn float32(_avx2: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
            let [a, b, c, d] = rows;
            let (low, high) = (_mm256_unpacklo_ps, _mm256_unpackhi_ps);
            let (ac, bd) = ([low(a, c), high(a, c)], [low(b, d), high(b, d)]);
            [low(ac[0], bd[0]), high(ac[0], bd[0]), low(ac[1], bd[1]), high(ac[1], bd[1])]
        }
    );
}
