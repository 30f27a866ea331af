use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// Shared between a job's workers and the thread that watches it.
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<(&'static str, usize)>,
    done: AtomicUsize,
    cancelled: AtomicBool,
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

    /// Fails if the job should stop.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The current stage, the units done and the total.
    pub fn snapshot(&self) -> (&'static str, usize, usize) {
        let (stage, total) = *self.stage.lock().expect("nothing panics under this lock");
        (stage, self.done.load(Relaxed).min(total), total)
    }
}
