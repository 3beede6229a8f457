//! A value that is made when it is first needed.
//!
//! No thread waits for another here. A lock could be held at a fork, and the child would wait for ever.
//! Two threads may therefore both make the value, and the first to finish wins.

use once_cell::race::OnceBox;

use crate::runtime::error::Result;

pub(crate) struct Cached<T>(OnceBox<T>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(OnceBox::new())
    }
}

impl<T> Cached<T> {
    pub fn get(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(|| Box::new(make()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    /// After an error, the next call tries again.
    pub fn try_get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_try_init(|| make().map(Box::new))
    }
}
