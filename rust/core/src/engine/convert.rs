//! Loading elements of any dtype, four at a time: along a line, or transposed.

use fearless_simd::f64x4;

use super::simd::*;
use crate::rows::Element;

/// Four neighbouring elements.
///
/// # Safety
/// They must be readable.
#[inline(always)]
pub(super) unsafe fn load_quad<S: Simd, E: Element>(simd: S, at: *const u8) -> f64x4<S> {
    // SAFETY: the caller's promise.
    let [a, b, c, d] = unsafe { at.cast::<[E; 4]>().read_unaligned() };
    [a.to_f64(), b.to_f64(), c.to_f64(), d.to_f64()].simd_into(simd)
}

/// Starts of groups of four that cover `count` ≥ 4 positions. The last may overlap the one before.
#[inline(always)]
pub(super) fn quads(count: usize) -> impl Iterator<Item = usize> {
    (0..count.div_ceil(4)).map(move |quad| (4 * quad).min(count - 4))
}

/// Writes item i of the four `lines` to `target[i * target_stride..]`. `load` reads four items from item i on.
///
/// # Safety
/// `items` must be at least 4, and the target must have room.
#[inline(always)]
pub(super) unsafe fn transpose<S: Simd, T: Real>(
    lines: [*const u8; 4],
    items: usize,
    load: impl Fn(*const u8, usize) -> T::Quad<S>,
    target: *mut T,
    target_stride: usize,
) {
    macro_rules! block {
        ($item:expr) => {{
            let [a, b, c, d] =
                [load(lines[0], $item), load(lines[1], $item), load(lines[2], $item), load(lines[3], $item)];
            let (even, odd) = (a.interleave(c), b.interleave(d));
            let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            for (i, &quad) in [low.0, low.1, high.0, high.1].iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { store_raw(quad, target.add(($item + i) * target_stride)) };
            }
        }};
    }
    for quad in 0..items / 4 {
        block!(4 * quad);
    }
    if !items.is_multiple_of(4) {
        block!(items - 4);
    }
}

/// Fills `target` from elements `stride` bytes apart, times `scale` plus `shift`.
///
/// # Safety
/// The elements must be readable.
#[inline(always)]
pub(super) unsafe fn copy_line<S: Simd, E: Element, T: Real>(
    simd: S,
    (start, stride): (*const u8, isize),
    (scale, shift): (f64, f64),
    target: &mut [T],
) {
    // SAFETY: the caller's promise; `quads` stays inside the line and the target.
    unsafe {
        if stride == size_of::<E>() as isize && target.len() >= 4 {
            for item in quads(target.len()) {
                let values = load_quad::<S, E>(simd, start.add(item * size_of::<E>()));
                store_raw(T::from_quad(values.mul_add(scale, shift)), target.as_mut_ptr().add(item));
            }
        } else {
            for (item, value) in target.iter_mut().enumerate() {
                *value = T::from_f64(E::read(start.offset(item as isize * stride)).to_f64() * scale + shift);
            }
        }
    }
}
