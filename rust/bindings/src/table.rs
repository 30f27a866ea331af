use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector};
use crate::format::Format;
use crate::job;

#[pyclass(frozen, name = "TargetTable", module = "exactnet._native")]
pub struct Table(pub exactnet::Table);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python, x: Matrix, y: Matrix, format: &Format) -> PyResult<Self> {
        job::run_sized(py, x.0.rows(), |_| exactnet::Table::new(x.0, y.0, &format.0)).map(Self)
    }

    #[staticmethod]
    fn of_pieces(
        py: Python,
        breakpoints: Vector<f64>,
        values: Matrix,
        ends: (f64, f64),
        format: &Format,
    ) -> PyResult<Self> {
        job::run_alone(py, |_| {
            exactnet::Table::of_pieces(&breakpoints.0, values.0, ends, &format.0)
        })
        .map(Self)
    }

    fn targets(&self, row: u32) -> Vec<f64> {
        self.0.targets.row(row).to_vec()
    }
}
