//! Vectors of `f32` and `f64`, as wide as the instruction set allows, and lines of them.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f64x4};

use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;
use crate::simd::transpose::{transpose_float32, transpose_float64};

/// Vectors that the kernel holds side by side. With a block's four outputs that makes
/// twelve accumulators: enough to hide FMA latency, and few enough for sixteen registers.
pub(crate) const VECTORS: usize = 3;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Into<f64> + Send + Sync + 'static {
    #[doc(hidden)]
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    #[doc(hidden)]
    type Quad<S: Simd>: SimdFloat<S, Element = Self>;
    /// 32 bytes: one value from each of the rows that are transposed together.
    #[doc(hidden)]
    type Across<S: Simd>: SimdFloat<S, Element = Self>;
    /// Half the distance from 1 to the next number.
    const ROUNDOFF: f64;

    fn from_f64(value: f64) -> Self;
    fn is_infinite(self) -> bool;
    #[doc(hidden)]
    fn from_quad<S: Simd>(quad: f64x4<S>) -> Self::Quad<S>;
    #[doc(hidden)]
    fn from_float32_quad<S: Simd>(simd: S, quad: f32x4<S>) -> Self::Quad<S>;
    #[doc(hidden)]
    fn convert<S: Simd, O: Real>(simd: S, quad: Self::Quad<S>) -> O::Quad<S>;
    /// Vector i holds item i of each row's `quad`.
    #[doc(hidden)]
    fn transposed<S: Simd>(simd: S, quad: impl Fn(usize) -> Self::Quad<S>) -> [Self::Across<S>; 4];
}

impl Real for f64 {
    type Vector<S: Simd> = S::f64s;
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
    fn from_float32_quad<S: Simd>(simd: S, quad: f32x4<S>) -> f64x4<S> {
        f64x4::from_fn(simd, |i| quad[i].into())
    }
    #[inline(always)]
    fn convert<S: Simd, O: Real>(_: S, quad: f64x4<S>) -> O::Quad<S> {
        O::from_quad(quad)
    }
    #[inline(always)]
    fn transposed<S: Simd>(simd: S, quad: impl Fn(usize) -> f64x4<S>) -> [f64x4<S>; 4] {
        transpose_float64(simd, [quad(0), quad(1), quad(2), quad(3)])
    }
}

impl Real for f32 {
    type Vector<S: Simd> = S::f32s;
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
    fn from_float32_quad<S: Simd>(_: S, quad: f32x4<S>) -> f32x4<S> {
        quad
    }
    #[inline(always)]
    fn convert<S: Simd, O: Real>(simd: S, quad: f32x4<S>) -> O::Quad<S> {
        O::from_float32_quad(simd, quad)
    }
    #[inline(always)]
    fn transposed<S: Simd>(simd: S, quad: impl Fn(usize) -> f32x4<S>) -> [f32x8<S>; 4] {
        transpose_float32(simd, [quad(0), quad(1), quad(2), quad(3)], [quad(4), quad(5), quad(6), quad(7)])
    }
}

pub(crate) type Vector<S, T = f64> = <T as Real>::Vector<S>;

#[inline(always)]
pub(crate) fn lanes<S: Simd, T: Real>(_: S) -> usize {
    Vector::<S, T>::LEN
}

#[inline(always)]
pub(crate) fn splat<S: Simd, T: Real>(simd: S, value: T) -> Vector<S, T> {
    Vector::<S, T>::splat(simd, value)
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub(crate) fn load<S: Simd, T: Real>(simd: S, values: &[T], at: usize) -> Vector<S, T> {
    Vector::<S, T>::from_slice(simd, &values[at..at + Vector::<S, T>::LEN])
}

#[inline(always)]
pub(crate) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}

/// The vectors across one strip.
pub(crate) type Line<S, T = f64> = [Vector<S, T>; VECTORS];

#[inline(always)]
pub(crate) fn line<S: Simd, T: Real>(simd: S, values: &[T]) -> Line<S, T> {
    let lanes = lanes::<S, T>(simd);
    [load(simd, values, 0), load(simd, values, lanes), load(simd, values, 2 * lanes)]
}

#[inline(always)]
pub(crate) fn set_line<S: Simd, V: SimdBase<S>>(line: [V; VECTORS], values: &mut [V::Element]) {
    for (v, &vector) in line.iter().enumerate() {
        store(vector, values, v * V::LEN);
    }
}

/// # Safety
/// `at` must be aligned for the element and valid for reading one vector.
#[inline(always)]
pub(crate) unsafe fn load_raw<S: Simd, V: SimdBase<S>>(simd: S, at: *const V::Element) -> V {
    // `from_slice` would do, but in some builds it leaves a test for null in every step of the kernel.
    // SAFETY: the caller's promise. The array holds the elements of one vector.
    V::load_array(simd, unsafe { at.cast::<V::Array>().read() })
}

/// # Safety
/// `at` must be aligned for the element and valid for writing one vector.
#[inline(always)]
pub(crate) unsafe fn store_raw<S: Simd, V: SimdBase<S>>(vector: V, at: *mut V::Element) {
    // SAFETY: the caller's promise. No reference is made to the target, which may be uninitialised.
    unsafe { at.copy_from_nonoverlapping(vector.as_slice().as_ptr(), V::LEN) };
}

impl SimdLevel {
    /// Rows in one strip of a tile.
    pub(crate) fn strip_rows<T: Real>(self) -> usize {
        vectorize!(self, simd => VECTORS * lanes::<_, T>(simd))
    }
}
