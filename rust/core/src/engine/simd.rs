//! The vector types, and the choice of instruction set at run time.

use std::ops::{Deref, DerefMut};

pub(super) use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x4, f32x8, f64x4};

use super::transpose;

/// Vectors that the kernel holds side by side. With [`super::weights::BLOCK`] outputs that makes
/// twelve accumulators: enough to hide FMA latency, and few enough for sixteen registers.
pub(super) const VECTORS: usize = 3;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum SimdLevel {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

impl SimdLevel {
    /// From the fastest to the portable level.
    pub fn available() -> Vec<Self> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            Level::new().as_neon().map(Self::Neon),
            Some(Self::Portable),
        ];
        levels.into_iter().flatten().collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }

    /// Rows in one strip of a tile.
    pub(super) fn strip_rows<T: Real>(self) -> usize {
        vectorize!(self, simd => VECTORS * lanes::<_, T>(simd))
    }
}

/// Evaluates `$body` compiled for `$level`, with `$simd` as its token. What it calls must be inlined.
macro_rules! vectorize {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            $crate::SimdLevel::Portable => {
                let $simd = fearless_simd::Fallback::new();
                fearless_simd::Simd::vectorize(
                    $simd,
                    #[inline(never)]
                    || $body,
                )
            }
            #[cfg(target_arch = "x86_64")]
            $crate::SimdLevel::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::SimdLevel::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::SimdLevel::Neon($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
        }
    };
}
pub(crate) use vectorize;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Into<f64> + Send + Sync + 'static {
    #[doc(hidden)]
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    #[doc(hidden)]
    type Quad<S: Simd>: SimdFloat<S, Element = Self>;
    /// 32 bytes: one value from each of the lines that are transposed together.
    #[doc(hidden)]
    type Across<S: Simd>: SimdFloat<S, Element = Self>;
    /// Half the distance from 1 to the next number.
    const ROUNDOFF: f64;

    fn from_f64(value: f64) -> Self;
    fn is_infinite(self) -> bool;
    #[doc(hidden)]
    fn from_quad<S: Simd>(quad: f64x4<S>) -> Self::Quad<S>;
    /// Vector i holds item i of each line's `quad`.
    #[doc(hidden)]
    fn transposed<S: Simd>(simd: S, quad: impl Fn(usize) -> Self::Quad<S>) -> [Self::Across<S>; 4];
}

impl Real for f64 {
    #[cfg(not(feature = "wide-lanes"))]
    type Vector<S: Simd> = S::f64s;
    #[cfg(feature = "wide-lanes")]
    type Vector<S: Simd> = fearless_simd::f64x8<S>;
    type Quad<S: Simd> = f64x4<S>;
    type Across<S: Simd> = f64x4<S>;
    const ROUNDOFF: f64 = f64::EPSILON / 2.0;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn is_infinite(self) -> bool {
        f64::is_infinite(self)
    }
    #[inline(always)]
    fn from_quad<S: Simd>(quad: f64x4<S>) -> f64x4<S> {
        quad
    }
    #[inline(always)]
    fn transposed<S: Simd>(simd: S, quad: impl Fn(usize) -> f64x4<S>) -> [f64x4<S>; 4] {
        transpose::doubles(simd, [quad(0), quad(1), quad(2), quad(3)])
    }
}

impl Real for f32 {
    #[cfg(not(feature = "wide-lanes"))]
    type Vector<S: Simd> = S::f32s;
    #[cfg(feature = "wide-lanes")]
    type Vector<S: Simd> = fearless_simd::f32x16<S>;
    type Quad<S: Simd> = f32x4<S>;
    type Across<S: Simd> = f32x8<S>;
    const ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
    #[inline(always)]
    fn is_infinite(self) -> bool {
        f32::is_infinite(self)
    }
    #[inline(always)]
    fn from_quad<S: Simd>(quad: f64x4<S>) -> f32x4<S> {
        quad.narrow(quad).split().0
    }
    #[inline(always)]
    fn transposed<S: Simd>(simd: S, quad: impl Fn(usize) -> f32x4<S>) -> [f32x8<S>; 4] {
        transpose::singles(simd, [quad(0), quad(1), quad(2), quad(3)], [quad(4), quad(5), quad(6), quad(7)])
    }
}

pub(super) type Vector<S, T = f64> = <T as Real>::Vector<S>;

#[inline(always)]
pub(super) fn lanes<S: Simd, T: Real>(_: S) -> usize {
    Vector::<S, T>::LEN
}

#[inline(always)]
pub(super) fn splat<S: Simd, T: Real>(simd: S, value: T) -> Vector<S, T> {
    Vector::<S, T>::splat(simd, value)
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub(super) fn load<S: Simd, T: Real>(simd: S, values: &[T], at: usize) -> Vector<S, T> {
    Vector::<S, T>::from_slice(simd, &values[at..at + Vector::<S, T>::LEN])
}

#[inline(always)]
pub(super) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}

/// The vectors across one strip.
pub(super) type Line<S, T = f64> = [Vector<S, T>; VECTORS];

#[inline(always)]
pub(super) fn line<S: Simd, T: Real>(simd: S, values: &[T]) -> Line<S, T> {
    let lanes = lanes::<S, T>(simd);
    [load(simd, values, 0), load(simd, values, lanes), load(simd, values, 2 * lanes)]
}

#[inline(always)]
pub(super) fn set_line<S: Simd, V: SimdBase<S>>(line: [V; VECTORS], values: &mut [V::Element]) {
    for (v, &vector) in line.iter().enumerate() {
        store(vector, values, v * V::LEN);
    }
}

/// # Safety
/// `at` must be aligned for the element and valid for reading one vector.
#[inline(always)]
pub(super) unsafe fn load_raw<S: Simd, V: SimdBase<S>>(simd: S, at: *const V::Element) -> V {
    // SAFETY: the caller's promise.
    V::from_slice(simd, unsafe { std::slice::from_raw_parts(at, V::LEN) })
}

/// # Safety
/// `at` must be aligned for the element and valid for writing one vector.
#[inline(always)]
pub(super) unsafe fn store_raw<S: Simd, V: SimdBase<S>>(vector: V, at: *mut V::Element) {
    // SAFETY: the caller's promise.
    vector.store_slice(unsafe { std::slice::from_raw_parts_mut(at, V::LEN) });
}

/// A hint that `address`, which need not be valid, will be read soon.
#[inline(always)]
pub(super) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

pub(super) const CACHE_LINE: usize = 64;

/// Zeroed values that start on a cache line, so that no vector straddles two.
pub(super) struct Aligned<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Real> Aligned<T> {
    pub fn zeros(length: usize) -> Self {
        if length == 0 {
            return Self { values: Vec::new(), start: 0 };
        }
        let mut values = vec![T::default(); length + CACHE_LINE / size_of::<T>()];
        let start = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        values.truncate(start + length);
        Self { values, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];
    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}
