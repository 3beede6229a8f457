//! The register block in which scoring and fitting spend their time.
//!
//! Arrays of vectors are iterated by reference in all vector code: by value, they can end up in memory.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::simd::lookahead::Lookahead;
use crate::simd::vector::{Line, Real, VECTORS, Vector, lanes, load_raw, splat, store_raw};

/// Outputs that the kernel computes at once.
pub(crate) const BLOCK: usize = 4;

pub(crate) type Block<S, T, const N: usize> = [[Vector<S, T>; N]; BLOCK];

/// # Safety
/// `at` must be valid for reading `N` vectors.
#[inline(always)]
pub(crate) unsafe fn load_line<S: Simd, T: Real, const N: usize>(simd: S, at: *const T) -> [Vector<S, T>; N] {
    let mut line = [splat(simd, T::default()); N];
    for (v, vector) in line.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *vector = unsafe { load_raw(simd, at.add(v * lanes::<S, T>(simd))) };
    }
    line
}

/// # Safety
/// `at` must be valid for writing `N` vectors.
#[inline(always)]
pub(crate) unsafe fn store_line<S: Simd, T: Real, const N: usize>(line: [Vector<S, T>; N], at: *mut T) {
    for (v, &vector) in line.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { store_raw(vector, at.add(v * Vector::<S, T>::LEN)) };
    }
}

/// sums[o] += scalars[o] · vectors, for the outputs from `first` on.
///
/// # Safety
/// `scalars` must be valid for [`BLOCK`] values and `vectors` for `N` vectors.
#[inline(always)]
unsafe fn step<S: Simd, T: Real, const N: usize>(
    simd: S,
    sums: &mut Block<S, T, N>,
    first: usize,
    scalars: *const T,
    vectors: *const T,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let line = load_line::<S, T, N>(simd, vectors);
        for (output, sums) in sums.iter_mut().enumerate().skip(first) {
            let weight = splat(simd, *scalars.add(output));
            for (sum, x) in sums.iter_mut().zip(&line) {
                *sum = x.mul_add(weight, *sum);
            }
        }
    }
}

/// Takes `depth` steps, each operand moving on by its stride.
///
/// # Safety
/// Both operands must be valid for [`step`] at each of the positions.
#[inline(always)]
pub(crate) unsafe fn multiply<S: Simd, T: Real, const N: usize>(
    simd: S,
    sums: &mut Block<S, T, N>,
    depth: usize,
    (mut scalars, scalar_stride): (*const T, usize),
    (mut vectors, vector_stride): (*const T, usize),
    ahead: &mut Lookahead,
) {
    let end = scalars.wrapping_add(depth * scalar_stride);
    macro_rules! advance {
        () => {
            ahead.advance();
            // SAFETY: the caller's promise.
            unsafe { step::<S, T, N>(simd, sums, 0, scalars, vectors) };
            (scalars, vectors) = (scalars.wrapping_add(scalar_stride), vectors.wrapping_add(vector_stride));
        };
    }
    // Four steps to a branch: on short sums, the loop's own cost shows.
    if depth & 1 != 0 {
        advance!();
    }
    if depth & 2 != 0 {
        advance!();
        advance!();
    }
    while scalars != end {
        advance!();
        advance!();
        advance!();
        advance!();
    }
}

/// [`multiply`] for a block with too few sums to hide their latency: even and odd steps each get their own.
///
/// # Safety
/// As there.
#[inline(always)]
pub(crate) unsafe fn multiply_narrow<S: Simd, const N: usize>(
    simd: S,
    sums: &mut Block<S, f64, N>,
    depth: usize,
    (scalars, scalar_stride): (*const f64, usize),
    (vectors, vector_stride): (*const f64, usize),
    ahead: &mut Lookahead,
) {
    let mut odd_sums = [[splat(simd, 0.0f64); N]; BLOCK];
    macro_rules! advance {
        ($sums:expr, $number:expr) => {
            ahead.advance();
            // SAFETY: the caller's promise.
            unsafe {
                step::<S, f64, N>(
                    simd,
                    $sums,
                    0,
                    scalars.add($number * scalar_stride),
                    vectors.add($number * vector_stride),
                )
            };
        };
    }
    for pair in 0..depth / 2 {
        advance!(sums, 2 * pair);
        advance!(&mut odd_sums, 2 * pair + 1);
    }
    if depth & 1 != 0 {
        advance!(sums, depth - 1);
    }
    for (sums, odd_sums) in sums.iter_mut().zip(&odd_sums) {
        sums.iter_mut().zip(odd_sums).for_each(|(sum, &odd)| *sum += odd);
    }
}

#[inline(always)]
pub(crate) fn add_squared<S: Simd, V: SimdFloat<S>, const N: usize>(squares: &mut [V; N], values: [V; N]) {
    for (square, &value) in squares.iter_mut().zip(&values) {
        *square = value.mul_add(value, *square);
    }
}

/// Whether a sum that takes several passes starts each from 0, and adds the earlier ones last. Its rounding error
/// then grows more slowly with its length, which only float32 needs.
#[inline(always)]
pub(crate) const fn sums_passes_apart<T>() -> bool {
    size_of::<T>() == size_of::<f32>()
}

/// One block of outputs over `inputs` of a strip: from its biases if those start at 0, and otherwise from `carry`.
/// `with_corner` adds the three inputs that only the later outputs of a triangular block read.
///
/// # Safety
/// `block` must hold the biases and all those weights, and `strip` those lines. Unless the inputs start at 0, `carry`
/// must hold a line for each output.
#[inline(always)]
pub(crate) unsafe fn sum_block<S: Simd, T: Real, const N: usize>(
    simd: S,
    block: *const T,
    strip: *const T,
    carry: *const T,
    inputs: Range<usize>,
    with_corner: bool,
    ahead: &mut Lookahead,
) -> Block<S, T, N> {
    let strip_rows = VECTORS * lanes::<S, T>(simd);
    let mut sums = [[splat(simd, T::default()); N]; BLOCK];
    // SAFETY: the caller's promise.
    unsafe {
        for (output, sums) in sums.iter_mut().enumerate() {
            *sums = match inputs.start {
                0 => [splat(simd, *block.add(output)); N],
                _ if sums_passes_apart::<T>() => *sums,
                _ => load_line::<S, T, N>(simd, carry.add(output * strip_rows)),
            };
        }
        let (weights, line) =
            (|input: usize| block.add(BLOCK * (input + 1)), |input: usize| strip.add(input * strip_rows));
        let Range { start, end } = inputs;
        multiply::<S, T, N>(
            simd,
            &mut sums,
            end - start,
            (weights(start), BLOCK),
            (line(start), strip_rows),
            ahead,
        );
        if with_corner {
            step::<S, T, N>(simd, &mut sums, 1, weights(end), line(end));
            step::<S, T, N>(simd, &mut sums, 2, weights(end + 1), line(end + 1));
            step::<S, T, N>(simd, &mut sums, 3, weights(end + 2), line(end + 2));
        }
        if sums_passes_apart::<T>() && start > 0 {
            for (output, sums) in sums.iter_mut().enumerate() {
                let earlier = load_line::<S, T, N>(simd, carry.add(output * strip_rows));
                sums.iter_mut().zip(&earlier).for_each(|(sum, &earlier)| *sum += earlier);
            }
        }
    }
    sums
}

/// One output over `inputs` of a strip. `values` moves past its bias and weights.
///
/// # Safety
/// `values` must hold those, and `strip` those lines.
#[inline(always)]
pub(crate) unsafe fn sum_unblocked<S: Simd, T: Real>(
    simd: S,
    values: &mut *const T,
    strip: *const T,
    inputs: Range<usize>,
) -> Line<S, T> {
    // SAFETY: the caller's promise.
    unsafe {
        let mut sums = [splat(simd, **values); VECTORS];
        for input in inputs {
            *values = values.add(1);
            let line = load_line::<S, T, VECTORS>(simd, strip.add(input * VECTORS * lanes::<S, T>(simd)));
            for (sum, x) in sums.iter_mut().zip(&line) {
                *sum = x.mul_add(splat(simd, **values), *sum);
            }
        }
        *values = values.add(1);
        sums
    }
}

/// # Safety
/// `target` must be valid for reading and writing `N` vectors.
#[inline(always)]
pub(crate) unsafe fn add_block_squared<S: Simd, T: Real, const N: usize>(
    simd: S,
    sums: &Block<S, T, N>,
    target: *mut T,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut squares = load_line::<S, T, N>(simd, target);
        for &sums in sums {
            add_squared(&mut squares, sums);
        }
        store_line::<S, T, N>(squares, target);
    }
}
