//! What is refused at once, before any work or allocation.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sysinfo::System;

use crate::runtime::cgroup;
use crate::runtime::error::{Error, Result};

pub const MAX_FEATURES: usize = 1_000_000;
pub const MAX_CLASSES: usize = 1_000_000;
pub const MAX_DEGREE: usize = 30;
/// Squares of larger values leave float64.
pub const MAX_MAGNITUDE: f64 = 1e150;

/// Smaller requests are not worth asking the operating system about.
const UNCHECKED_BYTES: f64 = 32e6;

static IS_SHORT_OF_MEMORY: AtomicBool = AtomicBool::new(false);

/// For an allocator that has had to use its reserve. Running calls then end at their next check.
pub fn note_memory_shortage(is_short: bool) {
    IS_SHORT_OF_MEMORY.store(is_short, Relaxed);
}

pub(crate) fn check_memory() -> Result<()> {
    if IS_SHORT_OF_MEMORY.load(Relaxed) { Err(Error::OutOfMemory) } else { Ok(()) }
}

/// Fails unless `floats` float64 values fit in memory: a failed allocation would abort the process.
pub fn require_memory(floats: f64, what: impl FnOnce() -> String) -> Result<()> {
    let bytes = floats * 8.0;
    if bytes < UNCHECKED_BYTES
        || (available_bytes().is_none_or(|free| bytes <= free as f64) && fits_address_space(bytes as usize))
    {
        return Ok(());
    }
    Err(Error::Memory { what: what(), bytes })
}

/// `None` on a system that does not say.
fn available_bytes() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let in_machine = (system.total_memory() > 0).then(|| system.available_memory() + system.free_swap());
    in_machine.into_iter().chain(cgroup::bytes_left()).min()
}

/// Notices a cap such as `ulimit -v`. No page is touched.
fn fits_address_space(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let fits = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    fits
}
