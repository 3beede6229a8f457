//! For `benches/bench_cores.py`: work is cut as for many threads, but runs on one, and each task is timed.

use std::sync::Mutex;
use std::time::Instant;

use crate::runtime::error::Result;
use crate::runtime::sync::lock;

/// For each job that threads would share: how many of them, and the seconds of each task in order.
pub type Timings = Vec<(usize, Vec<f64>)>;

/// `None` outside a rehearsal.
static TIMINGS: Mutex<Option<Timings>> = Mutex::new(None);

/// Rehearses every job of this process for as long as `work` runs.
pub fn rehearse<R>(work: impl FnOnce() -> R) -> (R, Timings) {
    *lock(&TIMINGS) = Some(Vec::new());
    let result = work();
    (result, lock(&TIMINGS).take().unwrap_or_default())
}

pub(crate) fn is_rehearsing() -> bool {
    lock(&TIMINGS).is_some()
}

/// Runs the tasks of a job for so many `threads` one after another.
pub(crate) fn time_tasks<I, R>(
    threads: usize,
    items: impl Iterator<Item = I>,
    mut task: impl FnMut(I) -> Result<R>,
) -> Result<Vec<R>> {
    let mut seconds = Vec::new();
    let timed = |item| {
        let start = Instant::now();
        task(item).inspect(|_| seconds.push(start.elapsed().as_secs_f64()))
    };
    let results = items.map(timed).collect();
    if let Some(timings) = lock(&TIMINGS).as_mut() {
        timings.push((threads, seconds));
    }
    results
}
