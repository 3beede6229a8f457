//! Which rules turn moments into a model.
//!
//! A file of format version 1 can hold the moments of a stream without its model. To give the answers that it
//! gave when it was saved, that model is made by the rules of that version. All that differs is told here.

use crate::estimate::columns::uninformative_columns;
use crate::linalg::cholesky::Tolerance;
use crate::moments::sums::Moments;
use crate::runtime::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rules {
    #[default]
    Current,
    /// Also with amounts of its own (`Amounts::of_version_1`), and no care for noise or fill values.
    Version1,
}

impl Rules {
    /// The columns that are ignored whatever the other columns hold.
    pub(crate) fn ignored_columns(self, moments: &Moments) -> Result<Vec<usize>> {
        let totals = moments.total_variances()?;
        match self {
            Self::Current => uninformative_columns(moments, &totals),
            Self::Version1 => Ok((0..totals.len()).filter(|&j| totals[j] == 0.0).collect()),
        }
    }

    pub(crate) fn tolerance(self, moments: &Moments) -> Tolerance {
        match self {
            Self::Current => Tolerance::after(moments.additions()),
            Self::Version1 => Tolerance::COARSEST,
        }
    }

    /// The size of each class: its distinct rows, of which those of tiny weight do not count.
    pub(crate) fn sizes(self, moments: &Moments) -> Vec<f64> {
        let mut sizes = moments.distinct_rows();
        if self == Self::Current {
            // The 2 leaves the size alone for weights that differ only moderately, as counts of copies do.
            sizes
                .iter_mut()
                .zip(moments.effective_rows())
                .for_each(|(size, rows)| *size = size.min(2.0 * rows));
        }
        sizes
    }
}
