use pyo3::prelude::*;

use crate::arrays::Matrix;
use crate::errors::guarded;
use crate::format::Format;
use crate::job;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Domain(pub exactnet::Domain);

#[pymethods]
impl Domain {
    #[staticmethod]
    fn interval(low: f64, high: f64, format: &Format) -> PyResult<Self> {
        guarded(|| exactnet::Domain::interval(low, high, &format.0)).map(Self)
    }

    #[staticmethod]
    fn points(py: Python, points: Matrix, format: &Format) -> PyResult<Self> {
        job::run_alone(py, |_| exactnet::Domain::points(points.0, &format.0)).map(Self)
    }

    fn dimension(&self) -> usize {
        self.0.dimension()
    }
}
