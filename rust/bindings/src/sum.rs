use exactnet::{Error, Estimate, Reach};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{Array, Bounds, Vector};
use crate::errors::guarded;
use crate::execution::{Execution, Scope};
use crate::format::Format;
use crate::job;
use crate::order::Order;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Sum(exactnet::Sum);

type Status = (&'static str, Option<Order>);

#[pymethods]
impl Sum {
    #[new]
    fn new(
        terms: Vector<f64>,
        weights: Option<Vector<f64>>,
        bias: Option<f64>,
        format: &Format,
    ) -> PyResult<Self> {
        let weights = weights.as_ref().map(|weights| &weights.0[..]);
        guarded(|| exactnet::Sum::new(&terms.0, weights, bias, format.0)).map(Self)
    }

    fn exact_decimal(&self, py: Python) -> PyResult<String> {
        py.detach(|| guarded(|| Ok(self.0.exact_decimal())))
    }

    fn evaluate(&self, py: Python, execution: &Execution) -> PyResult<f64> {
        py.detach(|| guarded(|| self.0.evaluate(&execution.0)))
    }

    fn bounds(&self, py: Python, scope: &Scope) -> PyResult<Bounds> {
        job::run(py, |progress| self.0.bounds(scope.of_sums(), progress).map(Bounds::from))
    }

    fn reachable<'py>(&self, py: Python<'py>, scope: &Scope) -> PyResult<Array<'py, f64>> {
        Ok(job::run(py, |progress| self.0.reachable(scope.of_sums(), progress))?.into_pyarray(py))
    }

    fn only_arithmetic(&self, py: Python, scope: &Scope) -> PyResult<Execution> {
        py.detach(|| guarded(|| self.0.only_arithmetic(scope.of_sums()))).map(Execution)
    }

    fn find_order(&self, py: Python, result: f64, scope: &Scope) -> PyResult<Option<Order>> {
        Ok(job::run(py, |progress| self.0.find_order(result, scope.of_sums(), progress))?
            .map(Order))
    }

    /// The status and order for the scope itself, and then for each other arithmetic, by name.
    fn explain(
        &self,
        py: Python,
        result: f64,
        scope: &Scope,
    ) -> PyResult<(Status, Vec<(String, Status)>)> {
        let (own, others) =
            job::run(py, |progress| self.0.explain(result, scope.of_sums(), progress))?;
        let status = |reach| match reach {
            Reach::Reachable(order) => ("reachable", order.map(Order)),
            Reach::Unreachable => ("unreachable", None),
            Reach::Unknown => ("unknown", None),
        };
        Ok((status(own), others.into_iter().map(|(name, reach)| (name, status(reach))).collect()))
    }

    /// The outer bounds, and the lowest and highest result that a search found, with their orders.
    fn estimate(&self, py: Python, scope: &Scope) -> PyResult<(Bounds, [f64; 2], [Order; 2])> {
        let Estimate { outer, lowest, highest } =
            job::run(py, |progress| self.0.estimate(scope.of_sums(), progress))?;
        let results = [lowest.result, highest.result];
        Ok((outer.into(), results, [lowest.order, highest.order].map(Order)))
    }
}

/// Returns the fields of [`exactnet::Revealed`].
///
/// The black box runs on this thread, so Ctrl-C reaches it as it does any Python code.
#[pyfunction]
pub fn reveal_order(
    black_box: &Bound<PyAny>,
    n: usize,
    format: &Format,
    is_dot: bool,
) -> PyResult<(Execution, bool, usize)> {
    let mut call = |terms: &[f64], weights: &[f64]| {
        let array = |values| PyArray1::from_slice(black_box.py(), values);
        let result = black_box.call1((array(terms), is_dot.then(|| array(weights))));
        result.and_then(|result| result.extract()).map_err(|error| Error::Callback(Box::new(error)))
    };
    let exactnet::Revealed { execution, explains_products, calls } =
        guarded(|| exactnet::reveal_order(&mut call, n, format.0, is_dot))?;
    Ok((Execution(execution), explains_products, calls))
}
