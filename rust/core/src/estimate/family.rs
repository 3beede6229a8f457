//! What a model assumes of the covariances of its classes or components.

use crate::moments::structure::Structure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Full,
    /// A variance for each feature, and no correlations.
    Diagonal,
    /// One variance for all features.
    Spherical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family {
    pub form: Form,
    /// Whether all have the same covariance.
    pub is_shared: bool,
}

impl Family {
    pub const fn separate(form: Form) -> Self {
        Self { form, is_shared: false }
    }

    pub const fn shared(form: Form) -> Self {
        Self { form, is_shared: true }
    }

    pub fn is_diagonal(self) -> bool {
        self.form != Form::Full
    }

    /// The least that its moments must keep.
    pub fn structure(self) -> Structure {
        match self.form {
            Form::Full if self.is_shared => Structure::Pooled,
            Form::Full => Structure::Full,
            Form::Diagonal | Form::Spherical => Structure::Diagonal,
        }
    }

    /// The free parameters of a mixture of `count` components in `d` features.
    pub fn parameters(self, count: usize, d: usize) -> f64 {
        let (count, d) = (count as f64, d as f64);
        let in_a_covariance = match self.form {
            Form::Full => d * (d + 1.0) / 2.0,
            Form::Diagonal => d,
            Form::Spherical => 1.0,
        };
        in_a_covariance * if self.is_shared { 1.0 } else { count } + count * d + count - 1.0
    }
}
