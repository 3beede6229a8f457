//! Taking a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A poisoned lock means that another thread's panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
