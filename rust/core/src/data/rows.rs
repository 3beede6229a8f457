//! A typed view of the caller's numbers: one array, or columns in chunks. Nothing is copied.

use std::ops::Range;

use crate::data::array::{Array, Chunks};
use crate::data::element::{Dtype, Kind, Nodata};
use crate::data::piece::Piece;
use crate::runtime::error::{Column, Result, ensure};
use crate::runtime::limits::MAX_FEATURES;

/// What becomes of a row in which a value is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Raise,
    /// A fit leaves it out, `classify` marks it as no data, and its numbers are NaN.
    Skip,
    /// It counts with the values that it has. Only a row without any is skipped.
    Use,
}

#[derive(Clone, Debug)]
pub struct Rows<'a> {
    /// What error messages call these rows.
    pub(super) name: &'static str,
    /// Side by side, of equal height.
    groups: Vec<Chunks<'a>>,
    height: usize,
    width: usize,
    pub(super) mask: Option<Chunks<'a>>,
    pub(super) nodata: Option<Nodata>,
    pub(super) columns: Vec<Column>,
    missing: Missing,
}

impl<'a> Rows<'a> {
    pub fn new(name: &'static str, groups: Vec<Chunks<'a>>) -> Result<Self> {
        let height = groups.first().map_or(0, Chunks::height);
        let width = groups.iter().map(Chunks::width).sum();
        ensure!(
            groups.iter().all(|group| group.height() == height),
            "{name} has columns of different lengths"
        );
        ensure!(
            groups.iter().flat_map(Chunks::dtypes).all(Dtype::is_number),
            "{name} must hold real numbers"
        );
        ensure!(
            (1..=MAX_FEATURES).contains(&width),
            "{name} has {width} features, but it must have 1 to {MAX_FEATURES}"
        );
        Ok(Self {
            name,
            groups,
            height,
            width,
            mask: None,
            nodata: None,
            columns: Vec::new(),
            missing: Missing::Raise,
        })
    }

    /// Row-major float64 values.
    pub fn from_slice(values: &'a [f64], width: usize) -> Result<Self> {
        Self::new("X", vec![Chunks::new([Array::from_slice(values, width)])])
    }

    /// Values are missing where `mask`, an array of flags of the same shape, is true.
    pub fn with_mask(mut self, mask: Array<'a>) -> Result<Self> {
        let fits = (mask.height(), mask.width(), mask.dtype().size) == (self.height, self.width, 1);
        ensure!(fits, "the mask of {} must be booleans of the same shape", self.name);
        self.mask = Some(Chunks::new([mask]));
        Ok(self)
    }

    pub fn with_nodata(self, nodata: Option<Nodata>) -> Self {
        Self { nodata, ..self }
    }

    /// The caller's column behind each feature, for errors to name.
    pub fn with_columns(self, columns: Vec<Column>) -> Self {
        Self { columns, ..self }
    }

    pub fn with_missing(self, missing: Missing) -> Self {
        Self { missing, ..self }
    }

    pub fn missing(&self) -> Missing {
        self.missing
    }

    pub(crate) fn uses_gaps(&self) -> bool {
        self.missing == Missing::Use
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether every column is float32, which makes per-row results float32.
    pub fn is_float32(&self) -> bool {
        let is_float32 = |dtype: Dtype| (dtype.kind, dtype.size) == (Kind::Float, 4);
        self.groups.iter().flat_map(Chunks::dtypes).all(is_float32)
    }

    pub(crate) fn is_float16(&self, column: usize) -> bool {
        self.piece_at(0, column)
            .is_some_and(|piece| (piece.dtype().kind, piece.dtype().size) == (Kind::Float, 2))
    }

    pub(crate) fn require_width(&self, expected: usize) -> Result<()> {
        ensure!(
            self.width == expected,
            "{} has {} features, but {expected} are expected",
            self.name,
            self.width
        );
        Ok(())
    }

    /// Fails unless these rows are one value for each row of `other`.
    pub(crate) fn require_column_for(&self, other: &Rows) -> Result<()> {
        ensure!(
            (self.height, self.width) == (other.height, 1),
            "{} has {} values, but {} has {} rows",
            self.name,
            self.height * self.width,
            other.name,
            other.height
        );
        Ok(())
    }

    /// Visits rectangles that together cover `rows`, with their bytes in this machine's order.
    #[inline(always)]
    pub(crate) fn pieces(&self, rows: Range<usize>, mut visit: impl FnMut(Piece)) {
        self.stored_pieces(rows, |piece| piece.in_native_order(&mut visit));
    }

    /// Visits those rectangles as they lie in the caller's memory.
    #[inline(always)]
    pub(crate) fn stored_pieces(&self, rows: Range<usize>, mut visit: impl FnMut(Piece<'a>)) {
        let mut first_column = 0;
        for group in &self.groups {
            group.pieces(rows.clone(), first_column, &mut visit);
            first_column += group.width();
        }
    }

    /// The piece of one row that holds `column`, if there is such a row.
    pub(crate) fn piece_at(&self, row: usize, column: usize) -> Option<Piece<'a>> {
        let (mut found, mut first_column) = (None, 0);
        for group in &self.groups {
            if column < first_column + group.width() {
                group.pieces(row..self.height.min(row + 1), first_column, |piece| found = Some(piece));
                break;
            }
            first_column += group.width();
        }
        found
    }

    /// `rows` as one piece, if they are one, each row is contiguous, and the bytes need no swapping.
    pub(crate) fn dense(&self, rows: Range<usize>) -> Option<Piece<'a>> {
        let [group] = &self.groups[..] else { return None };
        let mut whole = None;
        group.pieces(rows.clone(), 0, |piece| whole = Some(piece));
        whole.filter(|piece| piece.height() == rows.len() && piece.has_dense_rows() && !piece.dtype().swapped)
    }
}
