//! A column of categories, read as *indicators*: features that are 1 in the rows of one category, and 0 in the others.
//!
//! The caller keeps one byte for each row. The indicators are written out a few rows at a time, never all at once.

use std::ops::Range;

use crate::data::element::{Dtype, Kind};
use crate::data::piece::Piece;
use crate::runtime::context::cut;
use crate::tuning::EXPANDED_ROWS;

#[derive(Clone, Debug)]
pub struct Indicators<'a> {
    /// For each row, the indicator that is 1 while the others are 0. A number past the last means the `average`.
    pub numbers: &'a [u8],
    /// The value of each indicator in a row whose category is not known, and so counts as the average one.
    pub average: &'a [f64],
}

/// Room for the values of some rows. They are floats only if one of the rows is the average.
#[derive(Default)]
pub(crate) struct Copies {
    flags: Vec<u8>,
    floats: Vec<f64>,
}

impl Indicators<'_> {
    pub(crate) fn width(&self) -> usize {
        self.average.len()
    }

    /// Visits copies that together cover `rows`.
    pub(crate) fn pieces(
        &self,
        rows: Range<usize>,
        first_column: usize,
        copies: &mut Copies,
        visit: &mut dyn FnMut(Piece),
    ) {
        for few in cut(rows.clone(), EXPANDED_ROWS) {
            let numbers = &self.numbers[few.clone()];
            let has_average =
                usize::from(numbers.iter().fold(0, |most, &number| number.max(most))) >= self.width();
            let piece = if has_average {
                self.expand(numbers, &mut copies.floats, Kind::Float, |number, indicator| {
                    let own = f64::from(number == indicator);
                    if usize::from(number) < self.width() {
                        own
                    } else {
                        self.average[usize::from(indicator)]
                    }
                })
            } else {
                self.expand(numbers, &mut copies.flags, Kind::Unsigned, |number, indicator| {
                    u8::from(number == indicator)
                })
            };
            visit(piece.placed_at(few.start - rows.start, first_column));
        }
    }

    /// Writes the `value` of each indicator for each of `numbers`, column by column.
    #[inline(always)]
    fn expand<'b, T>(
        &self,
        numbers: &[u8],
        copy: &'b mut Vec<T>,
        kind: Kind,
        value: impl Fn(u8, u8) -> T,
    ) -> Piece<'b> {
        let (height, size) = (numbers.len(), size_of::<T>());
        copy.clear();
        copy.reserve(height * self.width());
        for indicator in 0..self.width() {
            copy.extend(numbers.iter().map(|&number| value(number, indicator as u8)));
        }
        let (rows, columns) = ((height, size as isize), (self.width(), (height * size) as isize));
        // SAFETY: the axes cover exactly the copy, which stays borrowed.
        unsafe { Piece::new(copy.as_ptr().cast(), Dtype { kind, size, swapped: false }, rows, columns) }
    }
}
