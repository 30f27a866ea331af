use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{Array, Matrix, Vector};
use crate::format::Format;
use crate::job;

#[pyclass(frozen, name = "TargetTable", module = "exactnet._native")]
pub struct Table(pub Arc<exactnet::Table>);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python, x: Matrix, y: Matrix, format: &Format) -> PyResult<Self> {
        job::run_sized(py, x.0.rows(), |_| exactnet::Table::new(x.0, y.0, &format.0).map(Arc::new))
            .map(Self)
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
            exactnet::Table::of_pieces(&breakpoints.0, values.0, ends, &format.0).map(Arc::new)
        })
        .map(Self)
    }

    fn has_pieces(&self) -> bool {
        self.0.has_pieces()
    }

    /// The inputs and the targets, row after row. Of a piece, the first input.
    fn values<'py>(&self, py: Python<'py>) -> (Array<'py, f64>, Array<'py, f64>) {
        let copy = |matrix: &exactnet::Matrix| PyArray1::from_slice(py, matrix.values());
        (copy(&self.0.inputs), copy(&self.0.targets))
    }

    fn __len__(&self) -> usize {
        self.0.inputs.rows()
    }

    fn targets(&self, row: u32) -> Vec<f64> {
        self.0.targets.row(row).to_vec()
    }
}
