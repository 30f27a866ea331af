use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use crate::{Error, Result};

/// How far a job has got. Its workers write to it, and another thread may read it or cancel the
/// job. A caller that needs neither passes `&Progress::default()`.
///
/// ```
/// # use exactnet_base::{Error, Progress};
/// let progress = Progress::default();
/// std::thread::scope(|threads| {
///     let job = threads.spawn(|| while progress.check().is_ok() {});
///     progress.cancel();
///     job.join().expect("the job stops at its next check");
/// });
/// assert!(matches!(progress.check(), Err(Error::Cancelled)));
/// ```
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<(&'static str, usize)>,
    done: AtomicUsize,
    cancelled: AtomicBool,
    /// The work that the searches have reported, in units of about a tenth of a microsecond.
    spent: AtomicUsize,
    budget: OnceLock<usize>,
    deadline: OnceLock<Instant>,
}

impl Progress {
    /// Starts a stage of `total` units of work.
    pub fn begin(&self, stage: &'static str, total: usize) {
        *self.stage.lock().expect("nothing panics under this lock") = (stage, total);
        self.done.store(0, Relaxed);
    }

    /// Counts finished work, and fails if the job should stop.
    pub fn advance(&self, units: usize) -> Result<()> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// Fails if the job was cancelled, is past its deadline, or has spent more than its budget.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        if self.deadline.get().is_some_and(|&deadline| Instant::now() >= deadline) {
            return Err(Error::Timeout);
        }
        match self.budget.get() {
            Some(&budget) if self.spent.load(Relaxed) > budget => Err(Error::OverBudget),
            _ => Ok(()),
        }
    }

    /// Limits the work of the whole job. A job has one budget, so only the first call counts.
    pub fn set_budget(&self, work: usize) {
        self.budget.get_or_init(|| work);
    }

    /// Limits the time of the whole job. As with the budget, only the first call counts.
    pub fn set_deadline(&self, deadline: Instant) {
        self.deadline.get_or_init(|| deadline);
    }

    /// Counts work against the budget, if there is one. The total must not depend on how threads
    /// are scheduled, so that a job fits its budget on every machine or on none.
    pub fn spend(&self, work: usize) {
        if self.budget.get().is_some() {
            self.spent.fetch_add(work, Relaxed);
        }
    }

    /// Makes the job fail with [`Error::Cancelled`] at its next check.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The current stage, the units done and the total.
    pub fn snapshot(&self) -> (&'static str, usize, usize) {
        let (stage, total) = *self.stage.lock().expect("nothing panics under this lock");
        (stage, self.done.load(Relaxed).min(total), total)
    }
}
