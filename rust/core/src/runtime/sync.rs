//! Locks, and how often a waiting thread looks up.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(40);

/// A poisoned lock means that another thread's panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
