//! Finding values that are missing or not finite.

use std::ops::Range;

use crate::data::element::{Element, Nodata, with_element};
use crate::data::piece::Piece;
use crate::data::rows::{Missing, Rows};
use crate::runtime::error::{Column, Error, Result};
use crate::runtime::level::SimdLevel;
use crate::simd::dispatch::vectorize;

const ADVICE: &str =
    "Drop or fill it, or let a classifier, mixture or Gaussian work around it with missing=\"use\"";

/// Bits of a row's state.
const MISSING: u8 = 1;
const INFINITE: u8 = 2;

impl Rows<'_> {
    /// Whether a finite value can be missing, which arithmetic alone would not notice.
    pub(crate) fn hides_missing(&self) -> bool {
        self.mask.is_some() || self.nodata.is_some()
    }

    /// Refuses the missing values that would pass through the arithmetic unnoticed.
    pub(crate) fn require_complete(&self, simd: SimdLevel, rows: Range<usize>) -> Result<()> {
        if self.hides_missing() && self.missing() == Missing::Raise {
            self.find_missing(simd, rows, |_| true, &mut Vec::new())
        } else {
            Ok(())
        }
    }

    /// Why `row` has no finite score.
    pub(crate) fn unscorable(&self, row: usize) -> Error {
        self.fault(row, f64::MAX).unwrap_or(Error::TooFar { row })
    }

    /// Sets `missing[i]` non-zero when row `rows.start + i` has a missing value.
    ///
    /// Fails on the first row that is `wanted` and holds infinity, or a missing value that is not allowed.
    pub(crate) fn find_missing(
        &self,
        simd: SimdLevel,
        rows: Range<usize>,
        wanted: impl Fn(usize) -> bool,
        missing: &mut Vec<u8>,
    ) -> Result<()> {
        missing.clear();
        missing.resize(rows.len(), 0);
        self.mark_rows(simd, rows.clone(), missing);
        let faulty = if self.missing() == Missing::Raise { INFINITE | MISSING } else { INFINITE };
        if missing.iter().fold(0, |any, state| any | state) & faulty == 0 {
            return Ok(());
        }
        let mut suspects = (0..rows.len()).filter(|&i| missing[i] & faulty != 0 && wanted(i));
        suspects.find_map(|i| self.fault(rows.start + i, f64::MAX)).map_or(Ok(()), Err)
    }

    /// 1 for each of `rows` in which every value is NaN or `nodata`, or every value is masked, and otherwise 0.
    pub(crate) fn find_empty(&self, simd: SimdLevel, rows: Range<usize>) -> Vec<u8> {
        // With the bit flipped, a row's state tells whether any value is present. An indicator always is.
        let mut present = vec![if self.has_indicators() { MISSING } else { 0 }; rows.len()];
        let mut unmasked = vec![if self.mask.is_some() { 0 } else { MISSING }; rows.len()];
        self.mark_values(simd, rows.clone(), MISSING, &mut present);
        self.mark_masked(simd, rows, MISSING, &mut unmasked);
        present.iter().zip(unmasked).map(|(present, unmasked)| !(present & unmasked) & MISSING).collect()
    }

    pub(super) fn mark_rows(&self, simd: SimdLevel, rows: Range<usize>, states: &mut [u8]) {
        self.mark_values(simd, rows.clone(), 0, states);
        self.mark_masked(simd, rows, 0, states);
    }

    /// ORs the state of each value into its row's, with some bits `flipped`.
    fn mark_values(&self, simd: SimdLevel, rows: Range<usize>, flipped: u8, states: &mut [u8]) {
        self.number_pieces(
            rows,
            |piece| with_element!(piece.dtype(), E => self.mark_piece::<E>(simd, &piece, flipped, states)),
        );
    }

    fn mark_piece<E: Element>(&self, simd: SimdLevel, piece: &Piece, flipped: u8, states: &mut [u8]) {
        // Comparing with a value that does not count keeps the loop free of branches.
        let nodata = self.nodata.and_then(E::from_nodata);
        let Some(compared) = nodata.or(E::from_nodata(Nodata::Integer(0))) else { return };
        let has_nodata = nodata.is_some();
        vectorize!(simd, _simd => mark(piece, states, #[inline(always)] |value: E| state_of(value, has_nodata, compared) ^ flipped));
    }

    fn mark_masked(&self, simd: SimdLevel, rows: Range<usize>, flipped: u8, states: &mut [u8]) {
        if let Some(mask) = &self.mask {
            mask.pieces(rows, 0, |piece| {
                vectorize!(simd, _simd => mark(&piece, states, #[inline(always)] |flag: u8| flag.min(MISSING) ^ flipped));
            });
        }
    }

    /// Which values are missing, row-major, in the rows at these ascending `positions` in `range`.
    pub(crate) fn missing_cells(&self, range: Range<usize>, positions: &[usize]) -> Vec<bool> {
        let mut cells = vec![false; positions.len() * self.width()];
        let mut note = |piece: &Piece, is_missing: &dyn Fn(usize, usize) -> bool| {
            let place =
                |row: usize| positions.partition_point(|&position| position < piece.first_row() + row);
            for i in place(0)..place(piece.height()) {
                for j in 0..piece.width() {
                    cells[i * self.width() + piece.first_column() + j] |=
                        is_missing(positions[i] - piece.first_row(), j);
                }
            }
        };
        self.number_pieces(range.clone(), |piece| {
            with_element!(piece.dtype(), E => {
                let nodata = self.nodata.and_then(E::from_nodata);
                let is_missing = |value: E| Element::to_f64(value).is_nan() || nodata == Some(value);
                note(&piece, &|row, column| is_missing(piece.get(row, column)));
            })
        });
        if let Some(mask) = &self.mask {
            mask.pieces(range, 0, |piece| note(&piece, &|row, column| piece.get::<u8>(row, column) != 0));
        }
        cells
    }

    /// The error for the first value of `row` that is beyond `limit`, or missing where that is not allowed.
    pub(crate) fn fault(&self, row: usize, limit: f64) -> Option<Error> {
        let mut masked = vec![false; self.width()];
        if let Some(mask) = &self.mask {
            mask.pieces(row..row + 1, 0, |piece| {
                masked = (0..piece.width()).map(|j| piece.get::<u8>(0, j) != 0).collect();
            });
        }
        let mut fault = None;
        self.number_pieces(row..row + 1, |piece| {
            for j in 0..piece.width() {
                let (value, is_nodata) = with_element!(piece.dtype(), E => {
                    let value: E = piece.get(0, j);
                    (Element::to_f64(value), self.nodata.and_then(E::from_nodata) == Some(value))
                });
                let column = piece.first_column() + j;
                let (problem, is_missing) = match value {
                    _ if masked[column] => ("a missing (masked) value".into(), true),
                    _ if is_nodata => (format!("a missing value (nodata, {value:?})"), true),
                    _ if value.is_nan() => ("NaN".into(), true),
                    _ if value.is_infinite() => ("infinity".into(), false),
                    _ if value.abs() > limit => (format!("a value beyond ±{limit:e} ({value:e})"), false),
                    _ => continue,
                };
                if fault.is_none() && (self.missing() == Missing::Raise || !is_missing) {
                    let advice = (is_missing && self.name == "X").then_some(ADVICE);
                    fault = Some(self.bad_value(problem, row, column, advice));
                }
            }
        });
        fault
    }

    pub(crate) fn bad_value(
        &self,
        value: String,
        row: usize,
        feature: usize,
        advice: Option<&'static str>,
    ) -> Error {
        let column = self.column_of(feature).cloned().or((self.name == "X").then(|| Column::at(feature)));
        Error::BadValue { argument: self.name, value, row, column, advice }
    }
}

#[inline(always)]
fn state_of<E: Element>(value: E, has_nodata: bool, nodata: E) -> u8 {
    #[allow(clippy::eq_op, reason = "the generic test for NaN")]
    let is_missing = (value != value) | (has_nodata & (value == nodata));
    u8::from(is_missing) | (u8::from(!is_missing & !value.is_finite()) * INFINITE)
}

/// ORs the `state` of each value of `piece` into its row's.
#[inline(always)]
fn mark<E: Element>(piece: &Piece, states: &mut [u8], state: impl Fn(E) -> u8) {
    let states = &mut states[piece.first_row()..][..piece.height()];
    assert!(piece.holds::<E>());
    let size = size_of::<E>();
    // SAFETY: every address given to this closure below lies inside the piece.
    let state_at = |address: *const u8| state(unsafe { E::read(address) });
    let run =
        |start: *const u8, count| (0..count).fold(0, |any, i| any | state_at(start.wrapping_add(i * size)));
    if piece.row_stride() == size as isize {
        for column in 0..piece.width() {
            let start = piece.at(0, column);
            for (row, state) in states.iter_mut().enumerate() {
                *state |= state_at(start.wrapping_add(row * size));
            }
        }
    } else if piece.has_dense_rows() {
        let contiguous = piece.row_stride() == (piece.width() * size) as isize;
        if !contiguous || run(piece.at(0, 0), piece.height() * piece.width()) != 0 {
            for (row, state) in states.iter_mut().enumerate() {
                *state |= run(piece.at(row, 0), piece.width());
            }
        }
    } else {
        for (row, state) in states.iter_mut().enumerate() {
            *state |= (0..piece.width()).fold(0, |any, column| any | state_at(piece.at(row, column)));
        }
    }
}
