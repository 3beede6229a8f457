//! A typed view of the caller's numbers: one array, or columns in chunks. Nothing is copied.

use std::ops::Range;

use crate::data::array::{Array, Chunks};
use crate::data::element::{Dtype, Kind, Nodata};
use crate::data::indicators::{Copies, Indicators};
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

/// Some neighbouring features.
pub enum Group<'a> {
    Numbers(Chunks<'a>),
    Indicators(Indicators<'a>),
}

#[derive(Clone, Debug)]
pub struct Rows<'a> {
    /// What error messages call these rows.
    pub(super) name: &'static str,
    /// Each group with its first column. They are of equal height, and together they cover the columns.
    numbers: Vec<(usize, Chunks<'a>)>,
    indicators: Vec<(usize, Indicators<'a>)>,
    height: usize,
    width: usize,
    pub(super) mask: Option<Chunks<'a>>,
    pub(super) nodata: Option<Nodata>,
    columns: Vec<Column>,
    missing: Missing,
}

impl<'a> Rows<'a> {
    pub fn new(name: &'static str, groups: Vec<Chunks<'a>>) -> Result<Self> {
        Self::of_groups(name, groups.into_iter().map(Group::Numbers))
    }

    /// The `groups` side by side.
    pub fn of_groups(name: &'static str, groups: impl IntoIterator<Item = Group<'a>>) -> Result<Self> {
        let (mut numbers, mut indicators, mut height, mut width) = (Vec::new(), Vec::new(), None, 0);
        for group in groups {
            let first_column = width;
            let length = match group {
                Group::Numbers(chunks) => {
                    ensure!(chunks.dtypes().all(Dtype::is_number), "{name} must hold real numbers");
                    let length = chunks.height();
                    width += chunks.width();
                    numbers.push((first_column, chunks));
                    length
                }
                Group::Indicators(column) => {
                    ensure!((1..256).contains(&column.width()), "a column needs 1 to 255 indicators");
                    let length = column.numbers.len();
                    width += column.width();
                    indicators.push((first_column, column));
                    length
                }
            };
            ensure!(*height.get_or_insert(length) == length, "{name} has columns of different lengths");
        }
        ensure!(
            (1..=MAX_FEATURES).contains(&width),
            "{name} has {width} features, but it must have 1 to {MAX_FEATURES}"
        );
        Ok(Self {
            name,
            numbers,
            indicators,
            height: height.unwrap_or(0),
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

    /// The caller's column behind each feature, for errors to name. Indicators are never at fault, so have none.
    pub fn with_columns(self, columns: Vec<Column>) -> Self {
        Self { columns, ..self }
    }

    pub(super) fn column_of(&self, feature: usize) -> Option<&Column> {
        let earlier = self.indicators.iter().filter(|(first_column, _)| *first_column < feature);
        self.columns.get(feature.checked_sub(earlier.map(|(_, column)| column.width()).sum())?)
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
        !self.has_indicators() && self.numbers.iter().flat_map(|(_, chunks)| chunks.dtypes()).all(is_float32)
    }

    pub(super) fn has_indicators(&self) -> bool {
        !self.indicators.is_empty()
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
        self.number_pieces(rows.clone(), &mut visit);
        self.indicator_pieces(rows, &mut visit);
    }

    /// Visits those that hold the caller's numbers. No other value can be missing.
    #[inline(always)]
    pub(super) fn number_pieces(&self, rows: Range<usize>, mut visit: impl FnMut(Piece)) {
        self.stored_pieces(rows, |piece| piece.in_native_order(&mut visit));
    }

    /// Visits those that hold indicators. Each is a copy, which lasts only for its visit.
    #[inline(always)]
    pub(super) fn indicator_pieces(&self, rows: Range<usize>, visit: &mut dyn FnMut(Piece)) {
        let mut copies = Copies::default();
        for (first_column, column) in &self.indicators {
            column.pieces(rows.clone(), *first_column, &mut copies, visit);
        }
    }

    /// Visits the rectangles of numbers as they lie in the caller's memory.
    #[inline(always)]
    pub(crate) fn stored_pieces(&self, rows: Range<usize>, mut visit: impl FnMut(Piece<'a>)) {
        for (first_column, chunks) in &self.numbers {
            chunks.pieces(rows.clone(), *first_column, &mut visit);
        }
    }

    /// The piece of one row that holds `column`, if there is such a row and the column is no indicator.
    pub(crate) fn piece_at(&self, row: usize, column: usize) -> Option<Piece<'a>> {
        let (first_column, chunks) =
            self.numbers.iter().find(|(first, chunks)| (*first..first + chunks.width()).contains(&column))?;
        let mut found = None;
        chunks.pieces(row..self.height.min(row + 1), *first_column, |piece| found = Some(piece));
        found
    }

    /// `rows` as one piece, if they are one, each row is contiguous, and the bytes need no swapping.
    pub(crate) fn dense(&self, rows: Range<usize>) -> Option<Piece<'a>> {
        let ([(_, group)], []) = (&self.numbers[..], &self.indicators[..]) else { return None };
        let mut whole = None;
        group.pieces(rows.clone(), 0, |piece| whole = Some(piece));
        whole.filter(|piece| piece.height() == rows.len() && piece.has_dense_rows() && !piece.dtype().swapped)
    }
}
