//! Views of the caller's rows and labels. Each keeps its arrays alive.

use hajipata_core::{Chunks, Classes, Column, Group, Indicators, Missing, Nodata};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyTuple};

use crate::arrays::{AnyArray, data, view};
use crate::results::Target;
use crate::runtime::{exception, named, run};

#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Rows {
    pub view: hajipata_core::Rows<'static>,
    _arrays: Vec<Py<PyUntypedArray>>,
}

/// With `has_lists`, an array of two dimensions has several values in each row.
fn chunks(
    arrays: &[AnyArray],
    has_lists: bool,
    owners: &mut Vec<Py<PyUntypedArray>>,
) -> PyResult<Chunks<'static>> {
    owners.extend(arrays.iter().map(|array| array.clone().unbind()));
    // SAFETY: the caller stores the views beside `owners`.
    let views = arrays.iter().map(|array| unsafe { view(array, !has_lists || array.ndim() < 2) });
    Chunks::of_one_width(views.collect::<PyResult<_>>()?).map_err(exception)
}

/// A table's column is a list of chunks of numbers, or a tuple of the fields of [`Indicators`].
fn group(column: &Bound<PyAny>, owners: &mut Vec<Py<PyUntypedArray>>) -> PyResult<Group<'static>> {
    if !column.is_instance_of::<PyTuple>() {
        return chunks(&column.extract::<Vec<AnyArray>>()?, true, owners).map(Group::Numbers);
    }
    let (numbers, average): (PyReadonlyArray1<u8>, PyReadonlyArray1<f64>) = column.extract()?;
    owners.extend([numbers.as_untyped(), average.as_untyped()].map(|array| array.clone().unbind()));
    let (numbers, average) =
        (std::ptr::from_ref(numbers.as_slice()?), std::ptr::from_ref(average.as_slice()?));
    // SAFETY: the slices are the memory of arrays in `owners`, beside which the caller stores them.
    Ok(Group::Indicators(unsafe { Indicators { numbers: &*numbers, average: &*average } }))
}

fn to_columns(columns: Vec<(usize, String)>) -> Vec<Column> {
    columns.into_iter().map(|(position, title)| Column { position, title }).collect()
}

fn to_nodata(value: Option<Bound<PyAny>>) -> PyResult<Option<Nodata>> {
    let convert =
        |value: Bound<PyAny>| match value.cast::<PyInt>().ok().and_then(|value| value.extract().ok()) {
            Some(integer) => Ok(Nodata::Integer(integer)),
            None => value.extract().map(Nodata::Float),
        };
    value.map(convert).transpose()
}

#[pymethods]
impl Rows {
    /// `column` names an argument that has one value for each row; without it the array is X.
    #[new]
    #[pyo3(signature = (array, mask=None, nodata=None, column=None, titles=None))]
    fn new(
        array: AnyArray,
        mask: Option<AnyArray>,
        nodata: Option<Bound<PyAny>>,
        column: Option<&str>,
        titles: Option<Vec<(usize, String)>>,
    ) -> PyResult<Self> {
        let name = ["x", "t", "sample_weight"].into_iter().find(|&name| Some(name) == column).unwrap_or("X");
        // SAFETY: both arrays are stored beside the view.
        let (values, flags) = unsafe {
            (
                view(&array, column.is_some())?,
                mask.as_ref().map(|mask| view(mask, column.is_some())).transpose()?,
            )
        };
        let mut view = hajipata_core::Rows::new(name, vec![Chunks::new([values])]).map_err(exception)?;
        if let Some(flags) = flags {
            view = view.with_mask(flags).map_err(exception)?;
        }
        let view = view.with_nodata(to_nodata(nodata)?).with_columns(to_columns(titles.unwrap_or_default()));
        Ok(Self { view, _arrays: [array].into_iter().chain(mask).map(Bound::unbind).collect() })
    }

    #[staticmethod]
    fn from_columns(
        columns: Vec<Bound<PyAny>>,
        nodata: Option<Bound<PyAny>>,
        titles: Vec<(usize, String)>,
    ) -> PyResult<Self> {
        let mut owners = Vec::new();
        let groups: Vec<_> =
            columns.iter().map(|column| group(column, &mut owners)).collect::<PyResult<_>>()?;
        let view = hajipata_core::Rows::of_groups("X", groups).map_err(exception)?;
        Ok(Self {
            view: view.with_nodata(to_nodata(nodata)?).with_columns(to_columns(titles)),
            _arrays: owners,
        })
    }

    /// The same rows, under another rule for their missing values.
    fn with_missing(&self, py: Python, missing: &str) -> PyResult<Self> {
        let rules = [("raise", Missing::Raise), ("skip", Missing::Skip), ("use", Missing::Use)];
        Ok(Self {
            view: self.view.clone().with_missing(named(&rules, missing)?),
            _arrays: self._arrays.iter().map(|array| array.clone_ref(py)).collect(),
        })
    }

    /// For each row, whether it would count in a fit with these labels and weights.
    fn counted<'py>(
        this: Bound<'py, Self>,
        labels: Option<Py<Labels>>,
        weights: Option<Py<Rows>>,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let py = this.py();
        let batch = Batch::new(this.unbind(), labels, weights, None);
        Ok(batch.with(py, |batch| run(py, |context| batch.counted(context)))?.into_pyarray(py))
    }

    /// Some rows as float64.
    fn take<'py>(&self, py: Python<'py>, rows: Vec<usize>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let values = run(py, |context| self.view.take(&rows, context))?;
        values.into_pyarray(py).reshape([rows.len(), self.view.width()])
    }

    #[getter]
    fn height(&self) -> usize {
        self.view.height()
    }

    #[getter]
    fn width(&self) -> usize {
        self.view.width()
    }
}

#[pyclass(module = "hajipata_rs._core")]
pub struct Labels {
    view: hajipata_core::Labels<'static>,
    _arrays: Vec<Py<PyUntypedArray>>,
}

#[pymethods]
impl Labels {
    #[new]
    fn new(py: Python, arrays: Vec<AnyArray>) -> PyResult<Self> {
        let mut owners = Vec::new();
        let items = chunks(&arrays, false, &mut owners)?;
        Ok(Self { view: run(py, |context| hajipata_core::Labels::scan(items, context))?, _arrays: owners })
    }

    fn first_rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<isize>> {
        PyArray1::from_iter(py, self.view.first_rows().into_iter().map(|row| row as isize))
    }

    fn assign(&mut self, classes: Vec<u32>) {
        self.view.assign(&classes);
    }

    /// Each row's class number.
    fn numbers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(run(py, |_| self.view.numbers())?.into_pyarray(py))
    }

    fn count_pairs<'py>(
        &self,
        py: Python<'py>,
        other: &Self,
        shape: (usize, usize),
    ) -> PyResult<Bound<'py, PyArray1<u64>>> {
        Ok(run(py, |context| self.view.count_pairs(&other.view, shape, context))?.into_pyarray(py))
    }
}

/// Training rows with their labels and weights.
#[pyclass(frozen, module = "hajipata_rs._core")]
pub struct Batch {
    pub rows: Py<Rows>,
    labels: Option<Py<Labels>>,
    weights: Option<Py<Rows>>,
    /// The number of each row's group, for a fit that deals the rows to folds.
    groups: Option<Py<PyArray1<u32>>>,
}

#[pymethods]
impl Batch {
    #[new]
    #[pyo3(signature = (rows, labels, weights, groups=None))]
    fn new(
        rows: Py<Rows>,
        labels: Option<Py<Labels>>,
        weights: Option<Py<Rows>>,
        groups: Option<Py<PyArray1<u32>>>,
    ) -> Self {
        Self { rows, labels, weights, groups }
    }
}

impl Batch {
    pub fn with<R>(
        &self,
        py: Python,
        work: impl FnOnce(&hajipata_core::Batch) -> PyResult<R>,
    ) -> PyResult<R> {
        let groups = self.groups.as_ref().map(|groups| groups.bind(py).try_readonly()).transpose()?;
        let labels = self.labels.as_ref().map(|labels| labels.try_borrow(py)).transpose()?;
        let batch = hajipata_core::Batch {
            rows: &self.rows.get().view,
            classes: labels.as_ref().map_or(Classes::One, |labels| Classes::Labels(&labels.view)),
            weights: self.weights.as_ref().map(|weights| &weights.get().view),
            groups: groups.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
        };
        work(&batch)
    }
}

/// Gives equal objects of a contiguous array equal numbers.
#[pyfunction]
pub fn number_objects<'py>(py: Python<'py>, array: AnyArray<'py>) -> PyResult<Bound<'py, PyArray1<u32>>> {
    if !array.is_c_contiguous() || !array.is_aligned() || array.dtype().kind() != b'O' {
        return Err(PyTypeError::new_err("expected a contiguous array of objects"));
    }
    let (items, known) = (data(&array).cast::<*mut pyo3::ffi::PyObject>(), PyDict::new(py));
    // Labels are mostly the same few objects, which their addresses identify without hashing.
    let mut recent = vec![(usize::MAX, 0); 1021];
    hajipata_core::require_memory(array.len() as f64 / 2.0, || "numbering the labels".into())
        .map_err(exception)?;
    let mut numbers = Vec::with_capacity(array.len());
    for row in 0..array.len() {
        if row % (1 << 18) == 0 {
            py.check_signals()?;
        }
        // SAFETY: the array holds this many pointers.
        let address = unsafe { items.add(row).read() };
        let slot = &mut recent[address.addr() % 1021];
        if slot.0 != address.addr() {
            // SAFETY: each pointer is null, which NumPy reads as None, or to an object that the array owns.
            let label = unsafe { Bound::from_borrowed_ptr_or_opt(py, address) };
            let number = known.get_item(&label)?.map_or(Ok(known.len() as u32), |number| number.extract())?;
            if number as usize == known.len() {
                known.set_item(label, number)?;
            }
            *slot = (address.addr(), number);
        }
        numbers.push(slot.1);
    }
    Ok(numbers.into_pyarray(py))
}

/// Gives equal strings of an Arrow column equal keys.
#[pyfunction]
pub fn text_keys(offsets: &Bound<PyAny>, bytes: PyReadonlyArray1<u8>, mut keys: Target) -> PyResult<()> {
    let (py, bytes, keys) = (offsets.py(), bytes.as_slice()?, keys.out()?);
    if let Ok(offsets) = offsets.extract::<PyReadonlyArray1<i32>>() {
        let offsets = offsets.as_slice()?;
        return run(py, |context| hajipata_core::text_keys(offsets, bytes, keys, context));
    }
    let offsets = offsets.extract::<PyReadonlyArray1<i64>>()?;
    let offsets = offsets.as_slice()?;
    run(py, |context| hajipata_core::text_keys(offsets, bytes, keys, context))
}
