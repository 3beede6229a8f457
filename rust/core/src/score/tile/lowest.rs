//! The lowest score of each row in a strip, its line, and the other scores measured from it.

use fearless_simd::prelude::*;

use crate::simd::exp::exp_of_negative;
use crate::simd::vector::{Line, Real, VECTORS, Vector, lanes, line, splat};

/// The lowest score in each lane, and its line. A tie goes to the earlier line.
pub(crate) struct Lowest<S: Simd, T: Real> {
    pub score: Line<S, T>,
    pub line: Line<S, T>,
}

/// Finds the lowest scores of a strip. `watch` sees each score beside the lowest before it.
#[inline(always)]
pub(crate) fn lowest<S: Simd, T: Real>(
    simd: S,
    strip: &[T],
    mut watch: impl FnMut(usize, Vector<S, T>, Vector<S, T>),
) -> Lowest<S, T> {
    let strip_rows = VECTORS * lanes::<S, T>(simd);
    let mut number = splat(simd, T::default());
    let mut lowest = Lowest::<S, T> { score: line(simd, strip), line: [number; VECTORS] };
    for scores in strip[strip_rows..].chunks_exact(strip_rows) {
        number += T::from_f64(1.0);
        for (v, &score) in line::<S, T>(simd, scores).iter().enumerate() {
            watch(v, score, lowest.score[v]);
            lowest.line[v] = score.simd_lt(lowest.score[v]).select(number, lowest.line[v]);
            lowest.score[v] = score.min(lowest.score[v]);
        }
    }
    lowest
}

/// exp((best − g)·`rate`) for a line of discriminants g.
#[inline(always)]
pub(crate) fn relative_densities<S: Simd>(
    simd: S,
    best: &Line<S>,
    mut scores: Line<S>,
    rate: f64,
) -> Line<S> {
    for (score, &best) in scores.iter_mut().zip(best) {
        *score = (best - *score) * rate;
    }
    exp_of_negative(simd, scores)
}

/// Turns whole numbers below 2²² into integers by adding them to a number whose last bit is worth 1.
#[inline(always)]
pub(crate) fn small_integer(value: f32) -> u32 {
    (value + 8_388_608.0).to_bits() & 0x7f_ffff
}

/// Writes a line of small whole `numbers` as integers.
#[inline(always)]
pub(crate) fn write_numbers<S: Simd>(numbers: &Line<S>, integers: &mut [u32]) {
    for (integers, numbers) in integers[..VECTORS * numbers[0].as_slice().len()]
        .chunks_exact_mut(numbers[0].as_slice().len())
        .zip(numbers)
    {
        integers
            .iter_mut()
            .zip(numbers.as_slice())
            .for_each(|(integer, &number)| *integer = small_integer(number as f32));
    }
}
