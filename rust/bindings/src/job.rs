//! Running work without the GIL, while the calling thread watches for Ctrl-C and shows progress.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use exactnet::Progress;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::errors::guarded;
use crate::settings;

const POLL: Duration = Duration::from_millis(50);
/// Work on fewer values than this is not worth starting a thread for each core.
const SMALL: usize = 2048;

/// Each job has a pool of its own: a shared one would hang in a forked child, and would make a
/// short job wait for another thread's long one.
pub fn run<T: Send>(
    py: Python,
    work: impl FnOnce(&Progress) -> exactnet::Result<T> + Send,
) -> PyResult<T> {
    run_on(py, ThreadPoolBuilder::new(), work)
}

/// For work that is proportional to `size`. A small job gets one thread.
pub fn run_sized<T: Send>(
    py: Python,
    size: usize,
    work: impl FnOnce(&Progress) -> exactnet::Result<T> + Send,
) -> PyResult<T> {
    // Zero threads means rayon's default.
    run_on(py, ThreadPoolBuilder::new().num_threads(usize::from(size < SMALL)), work)
}

/// For work that one thread does.
pub fn run_alone<T: Send>(
    py: Python,
    work: impl FnOnce(&Progress) -> exactnet::Result<T> + Send,
) -> PyResult<T> {
    run_sized(py, 0, work)
}

fn run_on<T: Send>(
    py: Python,
    pool: ThreadPoolBuilder,
    work: impl FnOnce(&Progress) -> exactnet::Result<T> + Send,
) -> PyResult<T> {
    settings::backend()?.make_current();
    let pool = pool.start_handler(|_| exactnet::reset_environment()).build();
    let pool =
        pool.map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
    let progress = &Progress::default();
    let mut meter = None;
    let result = py.detach(|| {
        let (sender, receiver) = channel();
        // The scope ends only when the work has, cancelled or not.
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(guarded(|| work(progress)))));
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Disconnected) => unreachable!("the worker always sends"),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| watch(py, &mut meter, progress))
                            .inspect_err(|_| progress.cancel())?;
                    }
                }
            }
        })
    });
    if let Some(meter) = meter {
        meter.call_method0(py, "clear")?;
    }
    result
}

fn watch(py: Python, meter: &mut Option<Py<PyAny>>, progress: &Progress) -> PyResult<()> {
    py.check_signals()?;
    let meter = match meter {
        Some(meter) => meter,
        None => meter.insert(py.import("exactnet._progress")?.call_method0("Meter")?.unbind()),
    };
    meter.call_method1(py, "show", progress.snapshot()).map(drop)
}
