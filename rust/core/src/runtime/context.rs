//! Sharing work among threads, and interrupting it.
//!
//! Every long call takes a [`Context`]. It hands tasks to threads and returns their results in order, so a result
//! never depends on which thread was faster.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use crate::runtime::error::{Error, Result, catching_panics};
use crate::runtime::level::SimdLevel;
use crate::runtime::limits::check_memory;
use crate::runtime::pool::with_helpers;
#[cfg(feature = "rehearsal")]
use crate::runtime::rehearsal;
use crate::runtime::route_log::RouteLog;
use crate::runtime::sync::lock;
use crate::tuning::{CYCLES_PER_THREAD, CYCLES_WORTH_ABANDONING, POLL_INTERVAL};

/// What the caller of a long call wants counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Rows,
    Rounds,
}

/// Lets the caller follow and stop a long call.
pub struct Watch<'a> {
    keep_going: &'a (dyn Fn(usize) -> bool + Sync),
    unit: Option<Unit>,
    last_poll: Mutex<Option<Instant>>,
    stopped: AtomicBool,
    done: AtomicUsize,
}

impl<'a> Watch<'a> {
    /// `keep_going` gets the count so far, now and then and after each counted round, on the calling thread only.
    pub fn new(keep_going: &'a (dyn Fn(usize) -> bool + Sync), unit: Option<Unit>) -> Self {
        Self { keep_going, unit, last_poll: Mutex::new(None), stopped: false.into(), done: 0.into() }
    }

    fn tell(&self) {
        if !(self.keep_going)(self.done.load(Relaxed)) {
            self.stopped.store(true, Relaxed);
        }
    }

    fn poll(&self) {
        let mut last_poll = lock(&self.last_poll);
        if last_poll.get_or_insert_with(Instant::now).elapsed() >= POLL_INTERVAL {
            self.tell();
            *last_poll = Some(Instant::now());
        }
    }
}

/// What a call may use. Results depend on the SIMD level, never on the thread count.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) simd: SimdLevel,
    threads: usize,
    watch: Option<&'a Watch<'a>>,
    on_calling_thread: bool,
    route_log: Option<&'a RouteLog>,
}

impl<'a> Context<'a> {
    pub fn new(simd: SimdLevel, threads: usize, watch: Option<&'a Watch<'a>>) -> Self {
        Self { simd, threads: threads.max(1), watch, on_calling_thread: true, route_log: None }
    }

    pub fn with_route_log(self, route_log: Option<&'a RouteLog>) -> Self {
        Self { route_log, ..self }
    }

    pub(crate) fn forced_route(&self) -> Option<&str> {
        self.route_log?.forced.as_deref()
    }

    pub(crate) fn note_route(&self, route: &'static str) {
        if let Some(log) = self.route_log {
            log.note(route);
        }
    }

    /// For a short change in place, which must not be left half done.
    pub(crate) fn uninterrupted(&self) -> Self {
        Self { watch: None, ..*self }
    }

    /// Fails once the caller has asked to stop, or memory has run out.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(watch) = self.watch else { return Ok(()) };
        check_memory()?;
        if self.on_calling_thread && !watch.stopped.load(Relaxed) {
            watch.poll();
        }
        if watch.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn count_rows(&self, rows: usize) {
        if let Some(watch) = self.watch.filter(|watch| watch.unit == Some(Unit::Rows)) {
            watch.done.fetch_add(rows, Relaxed);
        }
    }

    pub(crate) fn report_rounds(&self, done: usize) -> Result<()> {
        if let Some(watch) =
            self.watch.filter(|watch| watch.unit == Some(Unit::Rounds) && self.on_calling_thread)
        {
            watch.done.store(done, Relaxed);
            watch.tell();
        }
        self.check()
    }

    /// How many threads a job of so many `cycles` deserves: each adds its cost, and all divide the work.
    pub(crate) fn threads_for(&self, cycles: f64) -> usize {
        ((cycles / CYCLES_PER_THREAD).sqrt() as usize).clamp(1, self.threads)
    }

    /// Runs `task` on every item and returns the results in order, or the earliest item's error.
    pub(crate) fn map<I: Send, R: Send>(
        &self,
        cycles: f64,
        items: impl ExactSizeIterator<Item = I> + Send,
        task: impl Fn(I, &Context) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_with(cycles, items, || (), |(), item, context| task(item, context))
    }

    /// As [`Self::map`], with scratch space that each thread makes once.
    pub(crate) fn map_with<I: Send, S, R: Send>(
        &self,
        cycles: f64,
        items: impl ExactSizeIterator<Item = I> + Send,
        scratch: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, I, &Context) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let threads = self.threads_for(cycles).min(items.len());
        if threads <= 1 {
            let mut scratch = scratch();
            return items.map(|item| self.check().and_then(|()| task(&mut scratch, item, self))).collect();
        }
        #[cfg(feature = "rehearsal")]
        if rehearsal::is_rehearsing() {
            let (mut scratch, context) = (scratch(), Context { threads: 1, ..*self });
            return rehearsal::time_tasks(threads, items, |item| task(&mut scratch, item, &context));
        }
        let queue = Mutex::new(items.enumerate());
        let (failed, results) = (AtomicBool::new(false), Mutex::new(Vec::new()));
        let drain = |on_calling_thread| {
            let (context, mut own_scratch) = (Context { threads: 1, on_calling_thread, ..*self }, None);
            while !failed.load(Relaxed) {
                let Some((position, item)) = lock(&queue).next() else { break };
                let result =
                    catching_panics(|| task(own_scratch.get_or_insert_with(&scratch), item, &context))
                        .and_then(|result| context.check().map(|()| result));
                failed.fetch_or(result.is_err(), Relaxed);
                lock(&results).push((position, result));
            }
        };
        let poll = || _ = self.check();
        with_helpers(threads - 1, self.threads - 1, &|| drain(false), || drain(self.on_calling_thread), poll);
        let mut results = std::mem::take(&mut *lock(&results));
        self.check()?;
        results.sort_unstable_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Makes `count` parts in parallel, and returns their total. `add` adds a later total to an earlier one.
    ///
    /// The parts are the leaves of a binary tree. Whichever thread finishes the second half of a branch adds the two,
    /// so the adding is shared too, its order is fixed, and only a few totals exist at a time.
    pub(crate) fn reduce<S, R: Send>(
        &self,
        cycles: f64,
        count: usize,
        scratch: impl Fn() -> S + Sync,
        make: impl Fn(&mut S, usize, &Context) -> Result<R> + Sync,
        add: impl Fn(&mut R, R, &Context) -> Result<()> + Sync,
    ) -> Result<Option<R>> {
        // Totals by their first part and their number of parts. Each waits for the other half of its branch.
        let waiting = Mutex::new(BTreeMap::new());
        self.map_with(cycles, 0..count, scratch, |scratch, mut first, context| {
            let (mut total, mut size) = (make(scratch, first, context)?, 1);
            while size < count {
                if first ^ size < count {
                    let mut waiting = lock(&waiting);
                    let Some(mut other) = waiting.remove(&(first ^ size, size)) else {
                        waiting.insert((first, size), total);
                        return Ok(None);
                    };
                    drop(waiting);
                    if first & size != 0 {
                        std::mem::swap(&mut total, &mut other);
                    }
                    add(&mut total, other, context)?;
                }
                (first, size) = (first & !size, 2 * size);
            }
            Ok(Some(total))
        })
        .map(|totals| totals.into_iter().flatten().next())
    }

    /// Runs work that cannot poll on a thread of its own, which an interruption leaves behind.
    pub(crate) fn abandonable<R: Send + 'static>(
        &self,
        cycles: f64,
        work: impl FnOnce() -> R + Send + 'static,
    ) -> Result<R> {
        if cycles < CYCLES_WORTH_ABANDONING || self.watch.is_none() {
            return Ok(work());
        }
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new()
            .spawn(move || _ = sender.send(catching_panics(|| Ok(work()))))
            .map_err(|cause| Error::NoThread(cause.to_string()))?;
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::Panicked("a thread vanished".into()));
                }
                Ok(result) => return result,
            }
        }
    }
}

/// Cuts `range` into ranges of `size`, the last one shorter.
pub(crate) fn cut(
    range: std::ops::Range<usize>,
    size: usize,
) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> + Send {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_any_worker_is_an_error() {
        let watch = Watch::new(&|_| true, None);
        let context = Context::new(SimdLevel::Portable, 4, Some(&watch));
        let expected = Err(Error::Panicked("part 3".into()));
        let make = |part: usize| if part == 3 { panic!("part {part}") } else { Ok(()) };
        assert_eq!(context.map(1e12, 0..99, |part, _| make(part)).map(drop), expected);
        assert_eq!(
            context.reduce(1e12, 99, || (), |(), part, _| make(part), |(), (), _| Ok(())).map(drop),
            expected
        );
        assert_eq!(context.abandonable(1e12, move || make(3)).map(drop), expected);
    }
}
