//! How Python code on this thread treats subnormals.

use pyo3::prelude::*;

/// Calls `function` with subnormals honoured, whatever another library has set on this thread.
#[pyfunction]
pub fn with_ieee_arithmetic<'py>(function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    exactnet::with_default_environment(|| function.call0())
}

#[pyfunction]
pub fn with_flushing<'py>(
    flushes: bool,
    function: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    exactnet::with_flushing(flushes, || function.call0())
}
