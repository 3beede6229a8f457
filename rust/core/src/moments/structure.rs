//! Which second moments are kept, and how much room they take.

use crate::moments::panel::scatter_stride;
use crate::runtime::error::Result;
use crate::runtime::limits::require_memory;

/// Which second moments are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// A matrix for each class.
    Full,
    /// One matrix, summed over the classes.
    Pooled,
    /// Variances for each class.
    Diagonal,
}

impl Structure {
    /// Whether a scatter has entries off its diagonal.
    pub(crate) fn has_matrix(self, width: usize) -> bool {
        self == Self::Pooled || (self == Self::Full && width > 1)
    }

    /// What each class keeps for itself.
    pub(crate) fn of_one_class(self) -> Self {
        if self == Self::Pooled { Self::Diagonal } else { self }
    }

    /// Values in one scatter.
    pub(crate) fn length(self, width: usize) -> usize {
        scatter_stride(width) * if self == Self::Diagonal { 1 } else { width.next_multiple_of(4) }
    }

    /// Values in the moments of `classes` classes.
    pub(crate) fn floats(self, width: usize, classes: usize) -> f64 {
        let pooled = if self == Self::Pooled { self.length(width) } else { 0 };
        let per_class = self.of_one_class().length(width) + 2 * scatter_stride(width) + 16;
        pooled as f64 + per_class as f64 * classes as f64
    }

    /// Fails unless `copies` of the moments of so many classes fit in memory.
    pub fn require_memory(self, width: usize, classes: usize, copies: f64) -> Result<()> {
        require_memory(copies * self.floats(width, classes), || {
            format!("the covariances of {width} features in {classes} class(es)")
        })
    }
}
