//! Every way in which a call can fail.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{argument} has {value} at row {row}{column}{way_out}")]
    BadValue { argument: &'static str, value: String, row: usize, column: String, way_out: &'static str },
    #[error("X at row {row} is too far from the model to be scored in float64")]
    TooFar { row: usize },
    #[error("the result at row {row} is too large for float32: is that row far from the training data?")]
    Overflow { row: usize },
    #[error("the spread of column {column} is outside 1e-140 to 1e140: rescale it")]
    Spread { column: usize },
    /// The caller knows the label behind `class`, and may word the message with it.
    #[error("class {class} {problem}")]
    Class { class: usize, problem: String },
    #[error("{what} would need {:.1} GB of memory, more than this process can have", .bytes / 1e9)]
    Memory { what: String, bytes: f64 },
    #[error("this call needs more memory than this process can have")]
    OutOfMemory,
    #[error("interrupted")]
    Interrupted,
    #[error("{0}")]
    Invalid(String),
    #[error("hajipata_rs has met a bug of its own: {0}")]
    Panicked(String),
}

impl Error {
    /// The same error, for classes that were picked from all and have these `numbers` there.
    pub(crate) fn among(self, numbers: &[usize]) -> Self {
        match self {
            Self::Class { class, problem } => match numbers.get(class) {
                Some(&class) => Self::Class { class, problem },
                None => Self::Invalid(format!("a class {problem}")),
            },
            other => other,
        }
    }
}

/// Turns a panic in `work` into an error, so that no thread is left waiting for the one that panicked.
pub fn catching_panics<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().map(|text| text.to_string());
        Err(Error::Panicked(text.or_else(|| panic.downcast_ref::<String>().cloned()).unwrap_or_default()))
    })
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::runtime::error::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
