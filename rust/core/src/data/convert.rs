//! Loading elements of any dtype, four at a time: along a *run* (a row or a column of the input), or
//! transposed.

use std::any::TypeId;

use fearless_simd::prelude::*;

use fearless_simd::{f64x4, u8x32};

use crate::data::element::Element;
use crate::simd::vector::{Real, store_raw};

/// Four neighbouring elements.
///
/// # Safety
/// They must be readable.
#[inline(always)]
pub(crate) unsafe fn load_quad<S: Simd, E: Element>(simd: S, at: *const u8) -> f64x4<S> {
    if TypeId::of::<E>() == TypeId::of::<f64>() {
        // SAFETY: the caller's promise. Value by value, the compiler may load them one at a time.
        return f64x4::from_bytes(u8x32::from_slice(simd, unsafe { std::slice::from_raw_parts(at, 32) }));
    }
    // SAFETY: the caller's promise.
    let [a, b, c, d] = unsafe { at.cast::<[E; 4]>().read_unaligned() };
    [a.to_f64(), b.to_f64(), c.to_f64(), d.to_f64()].simd_into(simd)
}

/// Visits the starts of groups of four that cover `count` ≥ 4 positions. The last may overlap another.
#[inline(always)]
pub(crate) fn for_quads(count: usize, mut visit: impl FnMut(usize)) {
    for quad in 0..count / 4 {
        visit(4 * quad);
    }
    if !count.is_multiple_of(4) {
        visit(count - 4);
    }
}

/// Writes item i of the four `runs` to `target[i * target_stride..]`.
///
/// # Safety
/// Each run must have `items` ≥ 4 readable neighbours, and the target must have room.
#[inline(always)]
pub(crate) unsafe fn transpose<S: Simd, E: Element, T: Real>(
    simd: S,
    runs: [*const u8; 4],
    items: usize,
    target: *mut T,
    target_stride: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        for_quads(
            items,
            #[inline(always)]
            |item| {
                let quads = f64::transposed(
                    simd,
                    #[inline(always)]
                    |run| load_quad::<S, E>(simd, runs[run].add(item * size_of::<E>())),
                );
                for (i, &quad) in quads.iter().enumerate() {
                    store_raw(T::from_quad(quad), target.add((item + i) * target_stride));
                }
            },
        );
    }
}

/// Writes `count` values to `target` from elements `stride` bytes apart, times `scale` plus `shift`.
///
/// # Safety
/// The elements must be readable, and the target must have room.
#[inline(always)]
pub(crate) unsafe fn copy_run<S: Simd, E: Element, T: Real>(
    simd: S,
    (start, stride): (*const u8, isize),
    (scale, shift): (f64, f64),
    (target, count): (*mut T, usize),
) {
    // SAFETY: the caller's promise; `for_quads` stays inside the run and the target.
    unsafe {
        if stride == size_of::<E>() as isize && count >= 4 {
            for_quads(
                count,
                #[inline(always)]
                |item| {
                    let values = load_quad::<S, E>(simd, start.add(item * size_of::<E>()));
                    store_raw(T::from_quad(values.mul_add(scale, shift)), target.add(item));
                },
            );
        } else {
            for item in 0..count {
                let value = E::read(start.offset(item as isize * stride)).to_f64();
                target.add(item).write(T::from_f64(value * scale + shift));
            }
        }
    }
}

/// A slice as the target of [`copy_run`].
#[inline(always)]
pub(crate) fn raw_parts<T>(values: &mut [T]) -> (*mut T, usize) {
    (values.as_mut_ptr(), values.len())
}
