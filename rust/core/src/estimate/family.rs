//! What a model assumes of the covariances of its classes.

use crate::moments::structure::Structure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A matrix for each class: QDA.
    Quadratic,
    /// One matrix for all: LDA.
    Linear,
    /// Variances for each class: naive Bayes.
    Naive,
    /// σ²I for all: the nearest mean.
    Spherical,
}

impl Family {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Linear | Self::Spherical)
    }

    /// The least that its moments must keep.
    pub fn structure(self) -> Structure {
        match self {
            Self::Quadratic => Structure::Full,
            Self::Linear => Structure::Pooled,
            Self::Naive | Self::Spherical => Structure::Diagonal,
        }
    }

    pub fn is_diagonal(self) -> bool {
        matches!(self, Self::Naive | Self::Spherical)
    }
}
