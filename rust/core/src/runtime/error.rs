//! Every way in which a call can fail.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// A column of the caller's table or array.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub position: usize,
    /// What a message says after "column".
    pub title: String,
}

impl Column {
    pub(crate) fn at(position: usize) -> Self {
        Self { position, title: position.to_string() }
    }
}

/// A part of a message. What it mentions stays a value, because the caller may know that by a better name.
#[derive(Debug, Clone, PartialEq)]
pub enum Phrase {
    Text(String),
    Row(usize),
    Column(Column),
    Class(usize),
    /// What to do about a missing value. It ends the message.
    Advice(&'static str),
}

impl fmt::Display for Phrase {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => write!(out, "{text}"),
            Self::Row(row) => write!(out, "row {row}"),
            Self::Column(column) => write!(out, "column {}", column.title),
            Self::Class(class) => write!(out, "class {class}"),
            Self::Advice(advice) => write!(out, ". {advice}"),
        }
    }
}

/// A [`Phrase::Text`] with a formatted message.
macro_rules! text {
    ($($message:tt)+) => {
        $crate::runtime::error::Phrase::Text(format!($($message)+))
    };
}
pub(crate) use text;

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    BadValue {
        argument: &'static str,
        value: String,
        row: usize,
        column: Option<Column>,
        advice: Option<&'static str>,
    },
    TooFar {
        row: usize,
    },
    Overflow {
        row: usize,
    },
    Class {
        class: usize,
        problem: String,
    },
    /// Any other fault of a row, a column or a class.
    Data(Vec<Phrase>),
    /// Arguments that allow no result, for a cause that has no place in the data.
    Invalid(String),
    Memory {
        what: String,
        bytes: f64,
    },
    OutOfMemory,
    /// The operating system's reason for refusing a thread.
    NoThread(String),
    Interrupted,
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
            Self::Data(phrases) => {
                let renumbered = |phrase| match phrase {
                    Phrase::Class(class) => {
                        numbers.get(class).map_or(text!("a class"), |&k| Phrase::Class(k))
                    }
                    other => other,
                };
                Self::Data(phrases.into_iter().map(renumbered).collect())
            }
            other => other,
        }
    }

    /// The message, in parts.
    pub fn phrases(&self) -> Vec<Phrase> {
        match self.clone() {
            Self::BadValue { argument, value, row, column, advice } => {
                let mut phrases = vec![text!("{argument} has {value} at "), Phrase::Row(row)];
                phrases.extend(column.into_iter().flat_map(|column| [text!(", "), Phrase::Column(column)]));
                phrases.extend(advice.map(Phrase::Advice));
                phrases
            }
            Self::TooFar { row } => {
                vec![
                    text!("X at "),
                    Phrase::Row(row),
                    text!(" is too far from the model to be scored in float64"),
                ]
            }
            Self::Overflow { row } => vec![
                text!("the result at "),
                Phrase::Row(row),
                text!(" is too large for float32: is that row far from the training data?"),
            ],
            Self::Class { class, problem } => vec![Phrase::Class(class), text!(" {problem}")],
            Self::Data(phrases) => phrases,
            Self::Invalid(message) => vec![Phrase::Text(message)],
            Self::Memory { what, bytes } => {
                vec![text!(
                    "{what} would need {:.1} GB of memory, more than this process can have",
                    bytes / 1e9
                )]
            }
            Self::OutOfMemory => vec![text!("this call needs more memory than this process can have")],
            Self::NoThread(cause) => vec![text!("cannot start a thread: {cause}")],
            Self::Interrupted => vec![text!("interrupted")],
            Self::Panicked(cause) => vec![text!("hajipata_rs has met a bug of its own: {cause}")],
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.phrases().iter().try_for_each(|phrase| phrase.fmt(out))
    }
}

impl std::error::Error for Error {}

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
