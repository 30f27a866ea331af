//! A Python function as the kernel of a sampled activation.

use std::sync::{Arc, Mutex, PoisonError};

use exactnet::{Error, Kernel};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::Vector;

/// A job's threads call the function, one at a time, while the caller waits without the GIL.
pub fn wrap(function: Py<PyAny>) -> Kernel {
    let function = Mutex::new(function);
    Arc::new(move |inputs| {
        let function = function.lock().unwrap_or_else(PoisonError::into_inner);
        // The function may change how this thread treats subnormals.
        let results = exactnet::with_default_environment(|| {
            Python::attach(|py| {
                function
                    .bind(py)
                    .call1((PyArray1::from_slice(py, inputs),))?
                    .extract::<Vector<f64>>()
            })
        });
        results.map(|results| results.0).map_err(|error| Error::Callback(Box::new(error)))
    })
}
