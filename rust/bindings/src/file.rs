use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::guarded;
use crate::job;

/// If writing fails, a file that was there stays whole.
#[pyfunction]
pub fn save(py: Python, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    job::run_alone(py, |progress| exactnet::save_bytes(&path, bytes, progress))
}

/// One array of a safetensors file. `dtype` is that format's name for it, such as `BF16`.
#[pyclass(frozen, get_all, module = "exactnet._native")]
pub struct Tensor {
    name: String,
    dtype: String,
    shape: Vec<usize>,
    data: Py<PyBytes>,
}

#[pyfunction]
pub fn read_tensors(py: Python, bytes: &[u8]) -> PyResult<Vec<Tensor>> {
    let tensor = |(name, dtype, shape, data): exactnet::Tensor| Tensor {
        name,
        dtype,
        shape,
        data: PyBytes::new(py, &data).unbind(),
    };
    Ok(guarded(|| exactnet::read_tensors(bytes))?.into_iter().map(tensor).collect())
}
