//! NumPy arrays as the core's views and matrices, and back.

use hajipata_core::{Array, Dtype, Kind, Matrix, symmetrised};
use numpy::ndarray::{ArrayD, IxDyn};
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray2, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::runtime::exception;

pub type AnyArray<'py> = Bound<'py, PyUntypedArray>;
pub type Floats<'py> = Bound<'py, PyArrayDyn<f64>>;

pub fn data(array: &AnyArray) -> *mut u8 {
    // SAFETY: the pointer is that of a live array object.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() }
}

/// The features are on the last axis or, for a `column`, there is one and every axis counts rows.
///
/// # Safety
/// The view must not outlive a reference to `array`.
pub unsafe fn view(array: &AnyArray, is_column: bool) -> PyResult<Array<'static>> {
    let description = array.dtype();
    let kind = match description.kind() {
        b'f' => Kind::Float,
        b'i' => Kind::Signed,
        b'u' => Kind::Unsigned,
        b'b' => Kind::Bool,
        _ => Kind::Opaque,
    };
    let dtype = Dtype {
        kind,
        size: description.itemsize(),
        swapped: description.is_native_byteorder() == Some(false),
    };
    let mut axes = array.shape().iter().copied().zip(array.strides().iter().copied());
    let columns = if is_column { Some((1, dtype.size as isize)) } else { axes.next_back() };
    let columns = columns.ok_or_else(|| PyValueError::new_err("a scalar has no features"))?;
    // SAFETY: NumPy's shape and byte strides reach only the array's items, and the caller keeps it alive.
    Ok(unsafe { Array::new(data(array), dtype, axes, columns) })
}

pub fn plain_bytes(array: &AnyArray) -> PyResult<(*mut u8, usize)> {
    if !array.is_c_contiguous() || array.dtype().has_object() {
        return Err(PyTypeError::new_err("expected a contiguous array of plain items"));
    }
    Ok((data(array), array.len() * array.dtype().itemsize()))
}

pub fn bytes<'a>(array: &'a AnyArray) -> PyResult<&'a [u8]> {
    let (start, length) = plain_bytes(array)?;
    // SAFETY: a contiguous array has this many bytes, and lives as long as the reference.
    Ok(unsafe { std::slice::from_raw_parts(start, length) })
}

/// The array's rows become the matrix's columns. The Python layer passes aligned arrays.
pub fn columns_from(array: &PyReadonlyArray2<f64>) -> PyResult<Matrix> {
    let (array, [rows, columns]) = (array.as_array(), [array.shape()[1], array.shape()[0]]);
    let what = || format!("a copy of a {columns} × {rows} matrix");
    hajipata_core::require_memory(2.0 * array.len() as f64, what).map_err(exception)?;
    let values = array.to_slice().map_or_else(|| array.iter().copied().collect(), <[f64]>::to_vec);
    Ok(Matrix::from_vec(rows, columns, values))
}

pub fn symmetric_from(array: &PyReadonlyArray2<f64>, tolerance: f64, name: &str) -> PyResult<Matrix> {
    symmetrised(columns_from(array)?, tolerance, name).map_err(exception)
}

pub fn vector<'py>(py: Python<'py>, values: &[f64]) -> Floats<'py> {
    PyArray1::from_vec(py, values.to_vec()).to_dyn().clone()
}

/// The matrix's columns become the array's rows, in the same memory.
pub fn into_rows(py: Python<'_>, matrix: Matrix) -> PyResult<Floats<'_>> {
    let (shape, values) = (IxDyn(&[matrix.ncols(), matrix.nrows()]), Vec::from(matrix.data));
    let array =
        ArrayD::from_shape_vec(shape, values).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    Ok(array.into_pyarray(py))
}
