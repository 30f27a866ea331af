use std::path::PathBuf;

use pyo3::prelude::*;

use crate::errors::guarded;
use crate::job;

/// Replaces the file at once, or not at all.
#[pyfunction]
pub fn save(py: Python, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    job::run_alone(py, |progress| exactnet::save_bytes(&path, bytes, progress))
}

#[pyfunction]
pub fn read_tensors(bytes: &[u8]) -> PyResult<Vec<exactnet::Tensor>> {
    guarded(|| exactnet::read_tensors(bytes))
}
