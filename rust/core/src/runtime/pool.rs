//! Helper threads that outlive a call by a moment, so that a run of short calls starts them once.
//!
//! Each calling thread has its own, so there is no shared lock for a forked child to inherit.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError, RwLock, TryLockError};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::runtime::sync::lock;
use crate::tuning::{HELPER_ALERT, HELPER_LINGER, POLL_INTERVAL};

type Work<'a> = &'a (dyn Fn() + Sync);

struct Job {
    /// Helpers hold the read lock while they work. The caller ends the job by taking the work away.
    work: RwLock<Option<Work<'static>>>,
    caller: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

struct Pool {
    process: u32,
    helpers: Vec<Sender<Arc<Job>>>,
}

thread_local! {
    static POOL: Cell<Option<Pool>> = const { Cell::new(None) };
}

impl Pool {
    /// Whether this is a forked child, which has the channels but not their threads.
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// A helper that cannot start, or is just ending, leaves its share to the others.
    fn invite(&mut self, count: usize, job: &Arc<Job>) {
        for position in 0..count {
            if self.helpers.get(position).is_some_and(|helper| helper.send(job.clone()).is_ok()) {
                continue;
            }
            let (sender, jobs) = mpsc::channel();
            _ = sender.send(job.clone());
            _ = thread::Builder::new().spawn(move || help(&jobs));
            match self.helpers.get_mut(position) {
                Some(ended) => *ended = sender,
                None => self.helpers.push(sender),
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.is_inherited() {
            // Closing a channel takes a lock, which a helper may have held at the fork.
            std::mem::forget(std::mem::take(&mut self.helpers));
        }
    }
}

/// What `attempt` gives within [`HELPER_ALERT`], if anything.
fn stay_alert<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < HELPER_ALERT => thread::yield_now(),
            outcome => return outcome,
        }
    }
}

fn help(jobs: &Receiver<Arc<Job>>) {
    while let Some(job) =
        stay_alert(|| jobs.try_recv().ok()).or_else(|| jobs.recv_timeout(HELPER_LINGER).ok())
    {
        if let Ok(Some(work)) = job.work.read().as_deref()
            && let Err(panic) = catch_unwind(AssertUnwindSafe(work))
        {
            *lock(&job.panic) = Some(panic);
        }
        job.caller.unpark();
    }
}

/// Ends a job, even if the caller panics.
struct Ending<'a>(&'a Job);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        *self.0.work.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Runs `own` here, and `work` on as many of `count` helpers as turn up before `own` returns.
///
/// `poll` is called now and then while those helpers finish.
pub(crate) fn with_helpers(count: usize, work: Work, own: impl FnOnce(), poll: impl Fn()) {
    // SAFETY: helpers use `work` only under the read lock, and `ending` removes it under the write lock
    // before this function returns or unwinds.
    let work = unsafe { std::mem::transmute::<Work, Work<'static>>(work) };
    let job = Arc::new(Job { work: RwLock::new(Some(work)), caller: thread::current(), panic: None.into() });
    let ending = Ending(&job);
    // Taken out, so that a call made from a progress callback gets helpers of its own.
    let kept = POOL.try_with(Cell::take).ok().flatten().filter(|pool| !pool.is_inherited());
    let mut pool = kept.unwrap_or_else(|| Pool { process: std::process::id(), helpers: Vec::new() });
    pool.invite(count, &job);
    own();
    let all_done = || (!matches!(job.work.try_write(), Err(TryLockError::WouldBlock))).then_some(());
    while stay_alert(all_done).is_none() {
        thread::park_timeout(POLL_INTERVAL);
        poll();
    }
    drop(ending);
    _ = POOL.try_with(|kept| kept.set(Some(pool)));
    if let Some(panic) = lock(&job.panic).take() {
        resume_unwind(panic);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use std::time::Duration;

    use super::*;

    /// Runs `work` on a helper for certain, asking again if the helper was just ending.
    fn on_a_helper(work: impl Fn() + Sync) {
        let started = AtomicUsize::new(0);
        let counted = || {
            started.fetch_add(1, SeqCst);
            work();
        };
        while started.load(SeqCst) == 0 {
            with_helpers(1, &counted, || thread::sleep(Duration::from_millis(1)), || ());
        }
    }

    #[test]
    fn a_job_waits_for_its_helpers_whether_new_kept_or_replaced() {
        let finished = AtomicUsize::new(0);
        for (round, pause) in [Duration::ZERO, Duration::ZERO, 3 * HELPER_LINGER].into_iter().enumerate() {
            thread::sleep(pause);
            on_a_helper(|| {
                thread::sleep(HELPER_LINGER);
                finished.fetch_add(1, SeqCst);
            });
            assert_eq!(finished.load(SeqCst), round + 1);
        }
    }

    #[test]
    #[should_panic = "from the helper"]
    fn a_helpers_panic_reaches_the_caller() {
        on_a_helper(|| panic!("from the helper"));
    }
}
