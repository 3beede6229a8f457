//! The names and values by which Python picks among the core's choices.

use hajipata_core::{Amount, Decision, Family, Form, Rules, Split};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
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

pub fn decision(priors: Option<Vec<f64>>, costs: Option<PyReadonlyArray2<f64>>) -> PyResult<Decision> {
    let costs = costs.as_ref().map(columns_from).transpose()?;
    Ok(Decision { priors, costs: costs.map(|costs| costs.transpose()) })
}

pub fn split<'a>(folds: usize, groups: &'a Option<PyReadonlyArray1<u32>>) -> PyResult<Split<'a>> {
    Ok(Split { folds, groups: groups.as_ref().map(PyReadonlyArray1::as_slice).transpose()? })
}
