//! Turning errors and panics into the exceptions of `exactnet`.

use std::panic::{self, AssertUnwindSafe};

use exactnet::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::{PyErr, PyResult, import_exception};

import_exception!(exactnet, ConflictError);
import_exception!(exactnet, ConstructionError);
import_exception!(exactnet, InputError);
import_exception!(exactnet, InternalError);
import_exception!(exactnet, LimitError);
import_exception!(exactnet, NotANumberError);
import_exception!(exactnet, NotRepresentable);
import_exception!(exactnet, UnexplainedError);

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input(_) | Error::Unrecorded { .. } => InputError::new_err(message),
        Error::NotANumber { .. } => NotANumberError::new_err(message),
        Error::Limit(_) | Error::OverBudget | Error::Timeout => LimitError::new_err(message),
        Error::Unexplained(_) => UnexplainedError::new_err(message),
        Error::Conflict { rows: [first, second], .. } => {
            ConflictError::new_err((message, (first, second)))
        }
        Error::NotRepresentable { pair, .. } => NotRepresentable::new_err((message, pair)),
        Error::Construction { stage, .. } => {
            ConstructionError::new_err((message, stage.to_string()))
        }
        Error::Io { path, source } => {
            let text = format!("{}: {source}", path.display());
            match source.raw_os_error().filter(|_| cfg!(unix)) {
                Some(number) => {
                    let reason = source.to_string().replace(&format!(" (os error {number})"), "");
                    PyOSError::new_err((number, reason, path.into_os_string()))
                }
                None => std::io::Error::new(source.kind(), text).into(),
            }
        }
        Error::Callback(error) => {
            error.downcast().map_or_else(|_| InternalError::new_err(message), |raised| *raised)
        }
        Error::Cancelled => PyKeyboardInterrupt::new_err(message),
    }
}

/// Runs `work` on this thread with IEEE arithmetic. A panic becomes an `InternalError`.
pub fn guarded<T>(work: impl FnOnce() -> exactnet::Result<T>) -> PyResult<T> {
    match panic::catch_unwind(AssertUnwindSafe(|| exactnet::with_default_environment(work))) {
        Ok(result) => result.map_err(exception),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let cause = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            Err(InternalError::new_err(format!("a bug in exactnet: {cause}")))
        }
    }
}

/// Stops a panic from printing, since its `InternalError` carries the message. Setting
/// `RUST_BACKTRACE` brings the usual report back.
pub fn silence_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|_| {}));
    }
}
