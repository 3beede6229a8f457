//! The places of a call's results, which threads split among them by rows.

use crate::runtime::error::{Error, Result, ensure};
use crate::simd::vector::Real;

/// Results with a place for each row.
pub(crate) trait PerRow: Send {
    /// Splits off the places of the next `rows` rows.
    fn take(&mut self, rows: usize) -> Self;
}

/// `width` values for each row.
pub(crate) struct Out<'a, T> {
    pub values: &'a mut [T],
    width: usize,
}

impl<'a, T> Out<'a, T> {
    pub fn new(values: &'a mut [T], rows: usize, width: usize) -> Result<Self> {
        ensure!(
            Some(values.len()) == rows.checked_mul(width),
            "the result must hold {rows} × {width} values"
        );
        Ok(Self { values, width })
    }
}

impl<T: Send> PerRow for Out<'_, T> {
    fn take(&mut self, rows: usize) -> Self {
        let (front, rest) = std::mem::take(&mut self.values).split_at_mut(rows * self.width);
        self.values = rest;
        Self { values: front, width: self.width }
    }
}

impl<A: PerRow, B: PerRow> PerRow for (A, B) {
    fn take(&mut self, rows: usize) -> Self {
        (self.0.take(rows), self.1.take(rows))
    }
}

impl<A: PerRow, B: PerRow, C: PerRow> PerRow for (A, B, C) {
    fn take(&mut self, rows: usize) -> Self {
        (self.0.take(rows), self.1.take(rows), self.2.take(rows))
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
