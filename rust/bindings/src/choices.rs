//! The names and values by which Python picks among the core's choices.

use hajipata_core::{Amount, Decision, Family, Form, Rules};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::columns_from;

pub const FAMILIES: [(&str, Family); 5] = [
    ("full", Family::separate(Form::Full)),
    ("tied", Family::shared(Form::Full)),
    ("diag", Family::separate(Form::Diagonal)),
    ("spherical", Family::separate(Form::Spherical)),
    ("tied_spherical", Family::shared(Form::Spherical)),
];

/// `None`, a number, or `"auto"`.
pub fn amount(value: &Bound<PyAny>) -> Amount {
    if value.is_none() { Amount::Default } else { value.extract().map_or(Amount::Auto, Amount::Fixed) }
}

/// The rules that went with a format `version` of the model files.
pub fn rules(version: u64) -> Rules {
    match version {
        1 => Rules::Version1,
        2 => Rules::Version2,
        _ => Rules::Current,
    }
}

/// Priors and costs.
#[derive(FromPyObject)]
pub struct GivenDecision<'py>(Option<Vec<f64>>, Option<PyReadonlyArray2<'py, f64>>);

impl GivenDecision<'_> {
    pub fn read(self) -> PyResult<Decision> {
        let costs = self.1.as_ref().map(columns_from).transpose()?;
        Ok(Decision { priors: self.0, costs: costs.map(|costs| costs.transpose()) })
    }
}
