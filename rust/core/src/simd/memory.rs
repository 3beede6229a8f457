//! Cache lines: fetching them early, and buffers that start on one.

use std::ops::{Deref, DerefMut};

use crate::simd::vector::Real;

/// A hint that `address`, which need not be valid, will be read soon.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

pub(crate) const CACHE_LINE: usize = 64;

/// Zeroed values that start on a cache line, so that no vector straddles two.
#[derive(Default)]
pub(crate) struct Aligned<T> {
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
