//! The helper threads of the process. All calls share them, so their number never passes the setting.
//!
//! A caller posts a job with some seats, and works on it itself. Helpers take the seats as they become free. They
//! outlive a job by a moment, so that a run of short calls starts them once.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock, TryLockError};
use std::thread::{self, JoinHandle, Thread};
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

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<State>,
    seat_posted: Condvar,
    /// The length of `seats`, which alert helpers watch without the lock.
    open_seats: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// A job stands here once for each helper that it could use.
    seats: VecDeque<Arc<Job>>,
    /// A place for each helper that has been started, and whether it has left.
    helpers: Vec<(Option<JoinHandle<()>>, bool)>,
    /// The most helpers that the latest call allows.
    budget: usize,
    alert: usize,
    asleep: usize,
}

impl Pool {
    /// A forked child has its parent's pool without the threads, and perhaps with the lock taken. It makes a new one.
    fn of_this_process() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
        let (process, known) = (std::process::id(), POOL.load(Ordering::Acquire));
        // SAFETY: the pointer is null or that of a leaked pool, which is never freed.
        if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
            return pool;
        }
        let new = Box::leak(Box::new(Self { process, ..Self::default() }));
        // If another thread has been faster, its pool stands.
        _ = POOL.compare_exchange(known, new, Ordering::AcqRel, Ordering::Acquire);
        Self::of_this_process()
    }

    /// Wakes or starts up to two helpers for the open seats. Each of them does the same, which spreads the cost.
    fn recruit(&'static self, state: &mut State) {
        self.open_seats.store(state.seats.len(), Ordering::Relaxed);
        let wanted = state.seats.len().saturating_sub(state.alert).min(2);
        (0..wanted.min(state.asleep)).for_each(|_| self.seat_posted.notify_one());
        for _ in state.asleep..wanted {
            let place =
                state.helpers.iter().position(|&(_, has_left)| has_left).unwrap_or(state.helpers.len());
            if place >= state.budget {
                break;
            }
            state.helpers.resize_with(state.helpers.len().max(place + 1), Default::default);
            // The helper that left must be gone first, or there would be one too many for a moment.
            _ = state.helpers[place].0.take().map(JoinHandle::join);
            // A helper that cannot start leaves its share to the others.
            let started = thread::Builder::new().name("hajipata".into()).spawn(move || self.help(place)).ok();
            state.alert += usize::from(started.is_some());
            let has_failed = started.is_none();
            state.helpers[place] = (started, has_failed);
        }
    }

    /// A helper counts as alert from its start, and again after each job.
    fn help(&'static self, place: usize) {
        while let Some(job) = self.take_seat(place) {
            if let Ok(Some(work)) = job.work.read().as_deref()
                && let Err(panic) = catch_unwind(AssertUnwindSafe(work))
            {
                *lock(&job.panic) = Some(panic);
            }
            lock(&self.state).alert += 1;
            job.caller.unpark();
        }
    }

    /// `None` when the helper is to leave: it has had no work for a while, or the budget has shrunk.
    fn take_seat(&'static self, place: usize) -> Option<Arc<Job>> {
        stay_alert(|| self.open_seats.load(Ordering::Relaxed) > 0);
        let mut state = lock(&self.state);
        state.alert -= 1;
        state.asleep += 1;
        let has_nothing_to_do = |state: &mut State| state.seats.is_empty() && place < state.budget;
        let waited = self.seat_posted.wait_timeout_while(state, HELPER_LINGER, has_nothing_to_do);
        let mut state: MutexGuard<State> = waited.unwrap_or_else(PoisonError::into_inner).0;
        state.asleep -= 1;
        let job = if place < state.budget { state.seats.pop_front() } else { None };
        self.recruit(&mut state);
        state.helpers[place].1 = job.is_none();
        job
    }
}

/// Whether `is_ready` comes true within [`HELPER_ALERT`].
fn stay_alert(mut is_ready: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_ready() {
        if start.elapsed() >= HELPER_ALERT {
            return false;
        }
        thread::yield_now();
    }
    true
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
/// The process has no more helpers than `budget`. `poll` is called now and then while those of this job finish.
pub(crate) fn with_helpers(count: usize, budget: usize, work: Work, own: impl FnOnce(), poll: impl Fn()) {
    // SAFETY: helpers use `work` only under the read lock, and `ending` removes it under the write lock
    // before this function returns or unwinds.
    let work = unsafe { std::mem::transmute::<Work, Work<'static>>(work) };
    let job = Arc::new(Job { work: RwLock::new(Some(work)), caller: thread::current(), panic: None.into() });
    let (ending, pool) = (Ending(&job), Pool::of_this_process());
    let mut state = lock(&pool.state);
    state.budget = budget;
    state.seats.extend(std::iter::repeat_n(job.clone(), count));
    pool.recruit(&mut state);
    drop(state);
    own();
    // `own` may have forked, in a callback. The child must then keep away from the old pool's lock.
    let pool = Pool::of_this_process();
    let mut state = lock(&pool.state);
    state.seats.retain(|seat| !Arc::ptr_eq(seat, &job));
    pool.open_seats.store(state.seats.len(), Ordering::Relaxed);
    drop(state);
    while !stay_alert(|| !matches!(job.work.try_write(), Err(TryLockError::WouldBlock))) {
        thread::park_timeout(POLL_INTERVAL);
        poll();
    }
    drop(ending);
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
            with_helpers(1, 8, &counted, || thread::sleep(Duration::from_millis(1)), || ());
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
