//! Arrays for the core to fill. NumPy allocates them, so they own their memory as any other array does.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use hajipata_core::Out;
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE, npy_intp};
use numpy::prelude::*;
use numpy::{Element, PY_ARRAY_API, PyArrayDescr, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{AnyArray, plain_bytes};
use crate::runtime::exception;

/// An array that only this call uses: a new one, or one that the Python layer has just made for it.
#[derive(IntoPyObject)]
pub struct Target<'py>(AnyArray<'py>);

impl<'py> FromPyObject<'_, 'py> for Target<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(object.cast::<PyUntypedArray>()?.to_owned()))
    }
}

impl<'py> Target<'py> {
    /// Memory is only promised here, so what cannot be had is refused now.
    pub fn new(dtype: Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Self> {
        let (py, items) = (dtype.py(), shape.iter().map(|&length| length as f64).product::<f64>());
        let what = || format!("a result of shape {shape:?}");
        hajipata_core::require_memory(items * dtype.itemsize() as f64 / 8.0, what).map_err(exception)?;
        let (axes, lengths) = (shape.len() as c_int, shape.as_ptr().cast::<npy_intp>().cast_mut());
        // SAFETY: NumPy only reads the lengths, and refuses negative ones. It takes over the reference to the
        // dtype, and returns a new array or an error.
        unsafe {
            let array = PY_ARRAY_API.PyArray_Empty(py, axes, lengths, dtype.into_dtype_ptr(), 0);
            Ok(Self(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()))
        }
    }

    pub fn of<T: Element>(py: Python<'py>, shape: &[usize]) -> PyResult<Self> {
        Self::new(T::get_dtype(py), shape)
    }

    /// `width` values for each row, or one.
    pub fn per_row<T: Element>(py: Python<'py>, height: usize, width: Option<usize>) -> PyResult<Self> {
        match width {
            Some(width) => Self::of::<T>(py, &[height, width]),
            None => Self::of::<T>(py, &[height]),
        }
    }

    /// The memory, for the core to fill.
    pub fn out<T: Element + Copy>(&mut self) -> PyResult<Out<'_, T>> {
        let (start, length) = plain_bytes(&self.0)?;
        // SAFETY: the pointer is that of a live array object.
        let is_writable =
            unsafe { (*_PyArray_GET_ITEM_DATA(self.0.as_array_ptr())).flags } & NPY_ARRAY_WRITEABLE != 0;
        if !is_writable || !start.cast::<T>().is_aligned() {
            return Err(PyTypeError::new_err("expected a writable, aligned array"));
        }
        // SAFETY: the memory is contiguous, aligned and writable, and nothing else uses a target during the call.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<T>>(), length / size_of::<T>()) }
            .into())
    }
}

/// [`Target::per_row`] once `$fill` has set its `$values`: float32 for float32 rows, and otherwise float64.
macro_rules! filled_floats {
    (@of $type:ty, $py:expr, $rows:expr, $width:expr, |$values:ident| $fill:expr) => {{
        let mut target = Target::per_row::<$type>($py, $rows.view.height(), $width)?;
        let $values = target.out::<$type>()?;
        $fill.map(|()| target)
    }};
    ($py:expr, $rows:expr, $width:expr, |$values:ident| $fill:expr) => {
        if $rows.view.is_float32() {
            filled_floats!(@of f32, $py, $rows, $width, |$values| $fill)
        } else {
            filled_floats!(@of f64, $py, $rows, $width, |$values| $fill)
        }
    };
}
pub(crate) use filled_floats;

/// Float64 rows for a result that is filled some rows at a time.
#[pyfunction]
pub fn empty_rows(py: Python<'_>, height: usize, width: usize) -> PyResult<Target<'_>> {
    Target::of::<f64>(py, &[height, width])
}
