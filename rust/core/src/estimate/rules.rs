//! Which rules turn moments into a model.
//!
//! A file can hold the moments of a stream without its model. To give the answers that it gave when it was saved,
//! that model is made by the rules of its format version.

use crate::estimate::columns::uninformative_columns;
use crate::linalg::cholesky::Tolerance;
use crate::moments::sums::Moments;
use crate::runtime::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rules {
    #[default]
    Current,
    /// Any table of repeated rows is taken for one of flags, and a dependent column is forgotten.
    Version2,
    /// Also with amounts of its own (`Amounts::of_version_1`), and no care for noise or fill values.
    Version1,
}

impl Rules {
    /// The columns that are ignored whatever the other columns hold.
    pub(crate) fn ignored_columns(self, moments: &Moments) -> Result<Vec<usize>> {
        let totals = moments.total_variances()?;
        match self {
            Self::Version1 => Ok((0..totals.len()).filter(|&j| totals[j] == 0.0).collect()),
            _ => uninformative_columns(moments, &totals),
        }
    }

    pub(crate) fn tolerance(self, moments: &Moments) -> Tolerance {
        match self {
            Self::Version1 => Tolerance::COARSEST,
            _ => Tolerance::after(moments.additions()),
        }
    }

    /// The size of each class: its distinct rows, of which those of tiny weight do not count.
    ///
    /// Whole weights count copies, so they give the size that those copies would.
    pub(crate) fn sizes(self, moments: &Moments) -> Vec<f64> {
        let (mut sizes, telling) = (moments.distinct_rows(), moments.telling_rows());
        for ((size, telling), class) in sizes.iter_mut().zip(telling).zip(&moments.classes) {
            if class.has_fractional_weights && self != Self::Version1 {
                *size = telling;
            }
        }
        sizes
    }
}
