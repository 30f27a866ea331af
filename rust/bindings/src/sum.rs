use exactnet::{Error, Found};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{Array, Vector, ends};
use crate::errors::guarded;
use crate::execution::{Execution, Scope};
use crate::format::Format;
use crate::job;
use crate::order::Order;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Sum(exactnet::Sum);

/// The outer bounds, and the lowest and highest result that were found, each with its order.
type Estimate = ((f64, f64, bool), (f64, Order), (f64, Order));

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

    fn bounds(&self, py: Python, scope: &Scope) -> PyResult<(f64, f64, bool)> {
        job::run(py, |progress| self.0.bounds(&scope.0, progress).map(ends))
    }

    fn reachable<'py>(&self, py: Python<'py>, scope: &Scope) -> PyResult<Array<'py, f64>> {
        Ok(job::run(py, |progress| self.0.reachable(&scope.0, progress))?.into_pyarray(py))
    }

    fn find_order(&self, py: Python, result: f64, scope: &Scope) -> PyResult<Option<Order>> {
        Ok(job::run(py, |progress| self.0.find_order(result, &scope.0, progress))?.map(Order::of))
    }

    fn estimate(&self, py: Python, scope: &Scope) -> PyResult<Estimate> {
        let found = |found: Found| (found.result, Order(found.order));
        job::run(py, |progress| {
            let estimate = self.0.estimate(&scope.0, progress)?;
            Ok((ends(estimate.outer), found(estimate.lowest), found(estimate.highest)))
        })
    }
}

/// The execution, whether it explains rounded products too, and the number of calls.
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
    let revealed = guarded(|| exactnet::reveal_order(&mut call, n, format.0, is_dot))?;
    Ok((Execution(revealed.execution), revealed.explains_products, revealed.calls))
}
