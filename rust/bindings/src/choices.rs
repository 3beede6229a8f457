//! The names and values by which Python picks among the core's choices.

use hajipata_core::{Amount, Family, Rules};
use pyo3::prelude::*;

pub const FAMILIES: [(&str, Family); 4] = [
    ("quadratic", Family::Quadratic),
    ("linear", Family::Linear),
    ("naive", Family::Naive),
    ("spherical", Family::Spherical),
];

/// `None`, a number, or `"auto"`.
pub fn amount(value: &Bound<PyAny>) -> Amount {
    if value.is_none() { Amount::Default } else { value.extract().map_or(Amount::Auto, Amount::Fixed) }
}

pub fn rules(as_version_1: bool) -> Rules {
    if as_version_1 { Rules::Version1 } else { Rules::Current }
}
