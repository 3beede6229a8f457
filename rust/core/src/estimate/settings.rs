//! What the caller can ask of regularisation.

use crate::estimate::rules::Rules;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Amount {
    /// The automatic amount while rows are few, fading to 0 as they grow.
    #[default]
    Default,
    Auto,
    Fixed(f64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Diagonal,
    Identity,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Regularisation<'a> {
    pub pooling: Amount,
    pub shrinkage: Amount,
    pub target: Target,
    pub ddof: f64,
    pub rules: Rules,
    /// What each feature's variance gains first, because a rounded value stands for an interval. Empty for nothing.
    pub rounding: &'a [f64],
}

/// The variance of a value that is spread evenly over one `step` of rounding.
pub(crate) fn rounding_variance(step: f64) -> f64 {
    step * step / 12.0
}

impl Regularisation<'_> {
    pub fn fixed(pooling: f64, shrinkage: f64) -> Self {
        Self { pooling: Amount::Fixed(pooling), shrinkage: Amount::Fixed(shrinkage), ..Self::default() }
    }
}
