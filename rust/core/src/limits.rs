//! What is refused at once, before any work or allocation.

use sysinfo::System;

use crate::{Error, Result};

pub const MAX_FEATURES: usize = 1_000_000;
pub const MAX_CLASSES: usize = 1_000_000;
pub const MAX_DEGREE: usize = 30;
/// Squares of larger values leave float64.
pub const MAX_MAGNITUDE: f64 = 1e150;

/// Smaller requests are not worth asking the operating system about.
const UNCHECKED_BYTES: f64 = 32e6;

/// Fails unless `floats` float64 values fit in memory: a failed allocation would abort the process.
pub fn require_memory(floats: f64, what: impl FnOnce() -> String) -> Result<()> {
    let bytes = floats * 8.0;
    if bytes < UNCHECKED_BYTES || (bytes <= available_bytes() && fits_address_space(bytes as usize)) {
        return Ok(());
    }
    Err(Error::Memory { what: what(), bytes })
}

fn available_bytes() -> f64 {
    let mut system = System::new();
    system.refresh_memory();
    let in_machine = system.available_memory() + system.free_swap();
    let in_cgroup = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    in_machine.min(in_cgroup.unwrap_or(u64::MAX)) as f64
}

/// Notices a cap such as `ulimit -v`. No page is touched.
fn fits_address_space(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let fits = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    fits
}
