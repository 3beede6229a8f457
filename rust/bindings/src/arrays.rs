//! NumPy arrays as the core's views and matrices, and back.

use hajipata_core::linalg::{Matrix, symmetrised};
use hajipata_core::rows::{Array, Dtype, Kind};
use numpy::ndarray::{ArrayViewD, IxDyn};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn, PyReadonlyArray2, PyUntypedArray};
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

fn plain_bytes(array: &AnyArray) -> PyResult<(*mut u8, usize)> {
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

/// The memory of a result that the Python layer has just allocated for this call.
pub struct Target<'py>(AnyArray<'py>);

impl<'py> FromPyObject<'_, 'py> for Target<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(object.cast::<PyUntypedArray>()?.to_owned()))
    }
}

impl Target<'_> {
    pub fn item_size(&self) -> usize {
        self.0.dtype().itemsize()
    }

    /// The memory as numbers of a type for which every bit pattern is valid.
    pub fn slice<T: Element + Copy>(&mut self) -> PyResult<&mut [T]> {
        let (start, length) = plain_bytes(&self.0)?;
        // SAFETY: the pointer is that of a live array object.
        let is_writable =
            unsafe { (*_PyArray_GET_ITEM_DATA(self.0.as_array_ptr())).flags } & NPY_ARRAY_WRITEABLE != 0;
        if !is_writable || !start.cast::<T>().is_aligned() {
            return Err(PyTypeError::new_err("expected a writable, aligned array"));
        }
        // SAFETY: the memory is contiguous, aligned and writable, and no one else knows of it yet.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.cast(), length / size_of::<T>()) })
    }
}

/// Evaluates `$body` with `$values` as the float32 or float64 memory of `$target`.
macro_rules! with_floats {
    ($target:ident, $values:ident => $body:expr) => {
        if $target.item_size() == 4 {
            let $values = $target.slice::<f32>()?;
            $body
        } else {
            let $values = $target.slice::<f64>()?;
            $body
        }
    };
}
pub(crate) use with_floats;

/// The array's rows become the matrix's columns. The Python layer passes aligned arrays.
pub fn columns_from(array: &PyReadonlyArray2<f64>) -> Matrix {
    let (array, [rows, columns]) = (array.as_array(), [array.shape()[1], array.shape()[0]]);
    Matrix::from_vec(
        rows,
        columns,
        array.to_slice().map_or_else(|| array.iter().copied().collect(), <[f64]>::to_vec),
    )
}

pub fn symmetric_from(array: &PyReadonlyArray2<f64>, tolerance: f64, name: &str) -> PyResult<Matrix> {
    symmetrised(columns_from(array), tolerance, name).map_err(exception)
}

pub fn vector<'py>(py: Python<'py>, values: &[f64]) -> Floats<'py> {
    PyArray1::from_slice(py, values).to_dyn().clone()
}

/// The matrix's columns become the array's rows.
pub fn rows_from<'py>(py: Python<'py>, matrix: &Matrix) -> PyResult<Floats<'py>> {
    let shape = IxDyn(&[matrix.ncols(), matrix.nrows()]);
    Ok(ArrayViewD::from_shape(shape, matrix.as_slice())
        .map_err(|cause| PyValueError::new_err(cause.to_string()))?
        .to_pyarray(py))
}
