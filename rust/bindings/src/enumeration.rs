use num_bigint::BigUint;
use pyo3::prelude::*;

use crate::arrays::Vector;
use crate::errors::guarded;
use crate::format::Format;
use crate::job;
use crate::order::{Order, pairs};

#[pyclass(frozen, module = "exactnet._native")]
pub struct Enumeration(exactnet::Enumeration);

#[pymethods]
impl Enumeration {
    #[new]
    fn new(n: usize, is_paper: bool) -> PyResult<Self> {
        let make = if is_paper {
            exactnet::Enumeration::paper_orders
        } else {
            exactnet::Enumeration::trees
        };
        guarded(|| make(n)).map(Self)
    }

    fn count(&self) -> BigUint {
        self.0.count()
    }

    fn tree_at(&self, rank: BigUint) -> PyResult<Order> {
        guarded(|| self.0.tree_at(&rank)).map(Order::of)
    }

    fn steps_at(&self, rank: BigUint) -> PyResult<Vec<(u32, u32)>> {
        guarded(|| self.0.steps_at(&rank))
    }

    fn rank_of_tree(&self, order: &Order) -> PyResult<BigUint> {
        guarded(|| self.0.rank_of_tree(order.single()))
    }

    fn rank_of_steps(&self, steps: Vector<u32>) -> PyResult<BigUint> {
        guarded(|| self.0.rank_of_steps(&pairs(&steps.0)))
    }

    fn tally(&self, py: Python, terms: Vector<f64>, format: &Format) -> PyResult<Vec<(f64, u64)>> {
        job::run(py, |progress| self.0.tally(&terms.0, format.0, progress))
    }
}
