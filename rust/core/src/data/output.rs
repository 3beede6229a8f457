//! The places of a call's results, which threads split among them by rows.

use std::mem::MaybeUninit;

use bytemuck::Pod;

use crate::runtime::error::{Error, Result, ensure};
use crate::simd::vector::Real;

/// Results with a place for each row.
pub(crate) trait PerRow: Send {
    /// Splits off the places of the next `rows` rows.
    fn take(&mut self, rows: usize) -> Self;
}

/// Memory for results, which need not be initialised. It can be written, and then read.
pub struct Out<'a, T> {
    slots: &'a mut [MaybeUninit<T>],
    /// Values for each row.
    width: usize,
}

impl<'a, T> From<&'a mut [MaybeUninit<T>]> for Out<'a, T> {
    fn from(slots: &'a mut [MaybeUninit<T>]) -> Self {
        Self { slots, width: 1 }
    }
}

impl<'a, T: Copy + Default> Out<'a, T> {
    pub fn over(values: &'a mut [T]) -> Self {
        // SAFETY: the layouts are the same, and an `Out` writes nothing but values, so these stay initialised.
        unsafe { &mut *(std::ptr::from_mut(values) as *mut [MaybeUninit<T>]) }.into()
    }

    /// The same memory, as `width` values for each of so many `rows`.
    pub(crate) fn shaped(self, rows: usize, width: usize) -> Result<Self> {
        ensure!(Some(self.len()) == rows.checked_mul(width), "the result must hold {rows} × {width} values");
        Ok(Self { width, ..self })
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    /// Writes one of `values` to each place.
    #[inline(always)]
    pub(crate) fn fill(self, values: impl Iterator<Item = T>) -> &'a mut [T] {
        let written = self.slots.iter_mut().zip(values).fold(0, |written, (slot, value)| {
            slot.write(value);
            written + 1
        });
        assert_eq!(written, self.len());
        // SAFETY: every place was just written.
        unsafe { self.written() }
    }

    /// Writes one of `groups` to each `SIZE` places.
    #[inline(always)]
    pub(crate) fn fill_groups<const SIZE: usize>(self, groups: impl ExactSizeIterator<Item = [T; SIZE]>) {
        assert_eq!(groups.len() * SIZE, self.len());
        let slots = self.slots.as_chunks_mut::<SIZE>().0;
        slots.iter_mut().zip(groups).for_each(|(slots, group)| *slots = group.map(MaybeUninit::new));
    }

    /// For results that are not written in order.
    pub(crate) fn zeroed(self) -> &'a mut [T] {
        let count = self.len();
        self.fill((0..count).map(|_| T::default()))
    }

    /// # Safety
    /// `write` must write a value to every place from the address that it gets, and nothing else.
    #[inline(always)]
    pub(crate) unsafe fn write_with(self, write: impl FnOnce(*mut T)) -> &'a mut [T] {
        write(self.slots.as_mut_ptr().cast());
        // SAFETY: the caller's promise.
        unsafe { self.written() }
    }

    /// The slice's own `assume_init_mut` needs Rust 1.93.
    ///
    /// # Safety
    /// Every place must hold a value.
    #[inline(always)]
    unsafe fn written(self) -> &'a mut [T] {
        // SAFETY: the layouts are the same, and the caller promises the values.
        unsafe { &mut *(std::ptr::from_mut(self.slots) as *mut [T]) }
    }
}

impl<'a, T: Pod> Out<'a, T> {
    pub(crate) fn into_bytes(self) -> Out<'a, u8> {
        let (start, length) = (self.slots.as_mut_ptr().cast(), size_of_val(self.slots));
        // SAFETY: it is the same memory, for the same lifetime, and any bytes make a value of a `Pod` type.
        unsafe { std::slice::from_raw_parts_mut(start, length) }.into()
    }
}

impl<T: Send> PerRow for Out<'_, T> {
    fn take(&mut self, rows: usize) -> Self {
        let (front, rest) = std::mem::take(&mut self.slots).split_at_mut(rows * self.width);
        self.slots = rest;
        Self { slots: front, width: self.width }
    }
}

/// For a sweep that only adds up.
impl PerRow for () {
    fn take(&mut self, _: usize) {}
}

impl<A: PerRow, B: PerRow> PerRow for (A, B) {
    fn take(&mut self, rows: usize) -> Self {
        (self.0.take(rows), self.1.take(rows))
    }
}

/// Fails if rounding to float32 has made one of `values` infinite. They are `width` for each row from `first_row`.
///
/// `may_be_infinite` exempts the columns whose exact result is infinite.
pub(crate) fn refuse_overflow<O: Real>(
    values: &[O],
    first_row: usize,
    width: usize,
    may_be_infinite: impl Fn(usize) -> bool,
) -> Result<()> {
    let is_infinite = |value: &O| value.is_infinite();
    if size_of::<O>() == size_of::<f64>() || !values.iter().fold(false, |any, value| any | is_infinite(value))
    {
        return Ok(());
    }
    let overflow = (0..values.len()).find(|&at| is_infinite(&values[at]) && !may_be_infinite(at % width));
    overflow.map_or(Ok(()), |at| Err(Error::Overflow { row: first_row + at / width }))
}
