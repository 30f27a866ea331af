use std::num::NonZeroUsize;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::guarded;
use crate::format::Format;
use crate::order::Order;
use crate::text::Text;

#[pyclass(frozen, module = "exactnet._native")]
pub struct Engine(exactnet::Engine);

#[pymethods]
impl Engine {
    #[new]
    fn new(block_size: u64, kept_bits: u64, result_bits: u64) -> PyResult<Self> {
        let datapath = guarded(|| exactnet::Datapath::new(block_size, kept_bits, result_bits))?;
        Ok(Self(exactnet::Engine::Custom(datapath)))
    }

    #[staticmethod]
    fn named(name: Text) -> PyResult<Self> {
        guarded(|| name.parse()).map(Self)
    }

    /// The arguments that it was made from, or `None` if it has a name.
    fn widths(&self) -> Option<[u32; 3]> {
        let exactnet::Engine::Custom(it) = self.0 else { return None };
        Some([it.block_size, it.kept_bits, it.result_bits])
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

#[pyclass(frozen, from_py_object, module = "exactnet._native")]
#[derive(Clone)]
pub struct Execution(pub exactnet::Execution);

#[pymethods]
impl Execution {
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        order: &Order,
        fma: bool,
        accumulator: Option<&Format>,
        bias_position: Text,
        flushes: bool,
        rounding: Text,
        operands: Option<&Format>,
        narrow_every: Option<NonZeroUsize>,
        narrowed: Text,
        engine: Option<&Engine>,
    ) -> PyResult<Self> {
        guarded(|| {
            let (order, bias_position) = (order.0.clone(), bias_position.parse()?);
            let accumulator = accumulator.map(|format| format.0);
            Ok(Self(exactnet::Execution {
                order,
                fma,
                accumulator,
                bias_position,
                flush_subnormals: flushes,
                rounding: rounding.parse()?,
                operands: operands.map(|format| format.0),
                narrow_every,
                narrowed: narrowed.parse()?,
                engine: engine.map(|engine| engine.0),
            }))
        })
    }

    /// By the names that Python's `Execution` has for them.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (own, fields) = (&self.0, PyDict::new(py));
        fields.set_item("order", Order(own.order.clone()))?;
        fields.set_item("fma", own.fma)?;
        fields.set_item("accumulator", own.accumulator.map(Format))?;
        fields.set_item("bias_position", own.bias_position.to_string())?;
        fields.set_item("flush_subnormals", own.flush_subnormals)?;
        fields.set_item("rounding", own.rounding.to_string())?;
        fields.set_item("operands", own.operands.map(Format))?;
        fields.set_item("narrow_every", own.narrow_every)?;
        fields.set_item("narrowed", own.narrowed.to_string())?;
        fields.set_item("engine", own.engine.map(Engine))?;
        Ok(fields)
    }
}

#[pyclass(frozen, module = "exactnet._native")]
pub struct Scope(pub exactnet::NetworkScope);

impl Scope {
    /// The scope of a single sum.
    pub fn of_sums(&self) -> &exactnet::Scope {
        self.0.of_neurons()
    }
}

/// A list of executions: one for all layers, or one for each.
pub struct Plan(pub exactnet::Plan);

impl<'a, 'py> FromPyObject<'a, 'py> for Plan {
    type Error = PyErr;

    fn extract(list: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let executions: Vec<Execution> = list.extract()?;
        guarded(|| Ok(Self(exactnet::Plan::new(executions.into_iter().map(|it| it.0).collect()))))
    }
}

pub fn executions(plan: &exactnet::Plan) -> Vec<Execution> {
    plan.executions().iter().cloned().map(Execution).collect()
}

#[pymethods]
impl Scope {
    #[staticmethod]
    fn of_plan(plan: Plan) -> Self {
        Self(plan.0.into())
    }

    #[staticmethod]
    fn every_order(
        kind: &str,
        may_flush: bool,
        accumulator: Option<&Format>,
        bias_in_sum: bool,
    ) -> PyResult<Self> {
        let (kind, accumulator) = (guarded(|| kind.parse())?, accumulator.map(|format| format.0));
        let named = exactnet::NamedScope {
            kind,
            may_flush_subnormals: may_flush,
            accumulator,
            bias_in_sum,
        };
        Ok(Self(exactnet::Scope::from(named).into()))
    }

    #[staticmethod]
    fn deployed(format: &Format) -> Self {
        Self(exactnet::NetworkScope::deployed(&format.0))
    }

    fn is_deployed(&self) -> bool {
        self.0.is_deployed()
    }

    /// The same arithmetic, whatever the tree.
    fn under_every_tree(&self) -> Self {
        Self(self.of_sums().under_every_tree().into())
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
