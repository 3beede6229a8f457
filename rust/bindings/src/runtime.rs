//! Running core calls: the process-wide settings, the GIL, Ctrl-C and exceptions.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use hajipata_core::{Context, Error, Phrase, RouteLog, SimdLevel, Unit, Watch, catching_panics};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

static LEVELS: LazyLock<Vec<SimdLevel>> = LazyLock::new(SimdLevel::available);
static LEVEL: AtomicUsize = AtomicUsize::new(0);
static THREADS: LazyLock<AtomicUsize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).into());

#[pyfunction]
pub fn get_threads() -> usize {
    THREADS.load(Relaxed)
}

#[pyfunction]
pub fn set_threads(count: usize) {
    THREADS.store(count, Relaxed);
}

thread_local! {
    static ROUTE_LOG: RefCell<Option<Arc<RouteLog>>> = const { RefCell::new(None) };
}

/// For the tests: calls `work`, and returns its result and the route of each call that it had scored. Those that
/// can take the `forced` route do so, and the others take float64.
#[pyfunction]
#[pyo3(signature = (work, forced=None))]
pub fn routes_taken(work: Bound<PyAny>, forced: Option<String>) -> PyResult<(Py<PyAny>, Vec<&'static str>)> {
    let log = Arc::new(RouteLog::new(forced));
    let outer = ROUTE_LOG.replace(Some(log.clone()));
    let outcome = work.call0();
    ROUTE_LOG.set(outer);
    Ok((outcome?.unbind(), log.taken()))
}

/// For the benchmarks: calls `work` with every task on this thread, and returns their times.
#[cfg(feature = "rehearsal")]
#[pyfunction]
pub fn rehearse(work: Bound<PyAny>) -> PyResult<hajipata_core::Timings> {
    let (outcome, timings) = hajipata_core::rehearse(|| work.call0());
    outcome.map(|_| timings)
}

#[pyfunction]
pub fn simd() -> &'static str {
    LEVELS[LEVEL.load(Relaxed)].name()
}

#[pyfunction]
pub fn simd_available() -> Vec<&'static str> {
    LEVELS.iter().map(|level| level.name()).collect()
}

#[pyfunction]
pub fn set_simd(name: &str) -> PyResult<()> {
    let known = || {
        PyValueError::new_err(format!(
            "HAJIPATA_SIMD is {name:?}, but this machine has {:?}",
            simd_available()
        ))
    };
    LEVEL.store(LEVELS.iter().position(|level| level.name() == name).ok_or_else(known)?, Relaxed);
    Ok(())
}

#[pyfunction]
pub fn require_memory(floats: f64, what: String) -> PyResult<()> {
    hajipata_core::require_memory(floats, || what).map_err(exception)
}

/// For work that keeps the GIL, and so cannot see to signals.
pub fn unwatched_context() -> Context<'static> {
    Context::new(LEVELS[LEVEL.load(Relaxed)], get_threads(), None)
}

pub fn exception(error: Error) -> PyErr {
    exception_naming(error, None)
}

/// `classes` is the array of labels by which the error names a class.
fn exception_naming(error: Error, classes: Option<&Py<PyAny>>) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::Memory { .. } | Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        Error::NoThread(_) => PyOSError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Panicked(_) => PyRuntimeError::new_err(error.to_string()),
        _ => Python::attach(|py| {
            data_error(py, &error, classes).map_or_else(|failure| failure, PyErr::from_value)
        }),
    }
}

fn data_error<'py>(
    py: Python<'py>,
    error: &Error,
    classes: Option<&Py<PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let errors = py.import("hajipata_rs._base.errors")?;
    let (mut phrases, keywords) = (Vec::new(), PyDict::new(py));
    for phrase in error.phrases() {
        let mut title = phrase.to_string();
        match phrase {
            Phrase::Row(row) => phrases.push(errors.call_method1("Row", (row,))?),
            Phrase::Column(column) => phrases.push(errors.call_method1("Column", (column.position, title))?),
            Phrase::Advice(advice) => keywords.set_item("advice", advice)?,
            Phrase::Text(_) | Phrase::Class(_) => {
                if let (Phrase::Class(class), Some(classes)) = (phrase, classes) {
                    let label = classes.bind(py).call_method1("item", (class,))?;
                    title = format!("class {}", label.repr()?);
                    keywords.set_item("label", label)?;
                }
                phrases.push(title.into_pyobject(py)?.into_any());
            }
        }
    }
    errors.call_method("DataError", PyTuple::new(py, phrases)?, Some(&keywords))
}

/// The choice that the Python layer means by `name`.
pub fn named<T: Copy>(choices: &[(&str, T)], name: &str) -> PyResult<T> {
    let found = choices.iter().find(|(known, _)| *known == name);
    found.map(|(_, choice)| *choice).ok_or_else(|| PyValueError::new_err(format!("unknown choice {name:?}")))
}

/// Calls back into Python from work that runs without the GIL. An exception stops the work, and waits here.
#[derive(Default)]
pub struct Callbacks(OnceLock<PyErr>);

impl Callbacks {
    pub fn call<R>(&self, callback: impl FnOnce(Python) -> PyResult<R>) -> hajipata_core::Result<R> {
        Python::attach(callback).map_err(|error| {
            self.0.get_or_init(|| error);
            Error::Interrupted
        })
    }

    pub fn raise_or<R>(self, result: PyResult<R>) -> PyResult<R> {
        self.0.into_inner().map_or(result, Err)
    }
}

/// Optional company for a call.
#[derive(Clone, Copy, Default)]
pub struct Call<'a> {
    /// The array of labels by which errors name a class.
    pub classes: Option<&'a Py<PyAny>>,
    /// Gets the number of these units that are done.
    pub progress: Option<(&'a Py<PyAny>, Unit)>,
}

impl<'a> Call<'a> {
    pub fn naming(classes: &'a Py<PyAny>) -> Self {
        Self { classes: Some(classes), progress: None }
    }

    /// Runs `work` without the GIL, taking it now and then to see to signals and progress.
    pub fn run<R: Send>(
        self,
        py: Python,
        work: impl FnOnce(&Context) -> hajipata_core::Result<R> + Send,
    ) -> PyResult<R> {
        #[cfg(target_os = "linux")]
        crate::allocator::keep_reserve();
        let callbacks = Callbacks::default();
        let told = AtomicUsize::new(0);
        let keep_going = |done: usize| {
            let poll = |py: Python| {
                py.check_signals()?;
                let progress = self.progress.filter(|_| told.swap(done, Relaxed) != done);
                progress.map_or(Ok(()), |(progress, _)| progress.call1(py, (done,)).map(drop))
            };
            callbacks.call(poll).is_ok()
        };
        let watch = Watch::new(&keep_going, self.progress.map(|(_, unit)| unit));
        let context = Context::new(LEVELS[LEVEL.load(Relaxed)], get_threads(), Some(&watch));
        let route_log = ROUTE_LOG.with_borrow(Clone::clone);
        let context = context.with_route_log(route_log.as_deref());
        let result = py.detach(|| catching_panics(|| work(&context)));
        callbacks.raise_or(Ok(()))?;
        result.map_err(|error| exception_naming(error, self.classes))
    }
}

pub fn run<R: Send>(
    py: Python,
    work: impl FnOnce(&Context) -> hajipata_core::Result<R> + Send,
) -> PyResult<R> {
    Call::default().run(py, work)
}
