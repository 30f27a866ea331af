use pyo3::prelude::*;

use crate::errors::guarded;
use crate::format::Format;
use crate::order::Order;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Execution(pub exactnet::Execution);

#[pymethods]
impl Execution {
    #[new]
    fn new(
        order: &Order,
        fma: bool,
        accumulator: Option<&Format>,
        bias_position: &str,
        flush_subnormals: bool,
    ) -> PyResult<Self> {
        guarded(|| {
            let (order, bias_position) = (order.0.clone(), bias_position.parse()?);
            let accumulator = accumulator.map(|format| format.0);
            Ok(Self(exactnet::Execution {
                order,
                fma,
                accumulator,
                bias_position,
                flush_subnormals,
            }))
        })
    }

    /// The constructor's arguments.
    fn fields(&self) -> (Order, bool, Option<Format>, String, bool) {
        let exactnet::Execution { order, fma, accumulator, bias_position, flush_subnormals } =
            &self.0;
        (
            Order(order.clone()),
            *fma,
            accumulator.map(Format),
            bias_position.to_string(),
            *flush_subnormals,
        )
    }
}

#[pyclass(frozen, module = "exactnet._native")]
pub struct Scope(pub exactnet::Scope);

#[pymethods]
impl Scope {
    #[staticmethod]
    fn one(execution: &Execution) -> Self {
        Self(exactnet::Scope::One(execution.0.clone()))
    }

    #[staticmethod]
    fn every_order(portable: bool, may_flush: bool) -> Self {
        Self(if portable {
            exactnet::Scope::Portable { may_flush }
        } else {
            exactnet::Scope::AnyOrder { may_flush }
        })
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
