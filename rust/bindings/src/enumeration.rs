use num_bigint::BigUint;
use pyo3::prelude::*;

use crate::arrays::Vector;
use crate::errors::guarded;
use crate::format::Format;
use crate::job;
use crate::order::{Order, pairs};

/// Ranks and counts cross as little-endian bytes.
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

    fn count(&self) -> Vec<u8> {
        self.0.count().to_bytes_le()
    }

    fn tree_at(&self, rank: &[u8]) -> PyResult<Order> {
        guarded(|| self.0.tree_at(&BigUint::from_bytes_le(rank))).map(Order::of)
    }

    fn steps_at(&self, rank: &[u8]) -> PyResult<Vec<(u32, u32)>> {
        guarded(|| self.0.steps_at(&BigUint::from_bytes_le(rank)))
    }

    fn rank_of_tree(&self, order: &Order) -> PyResult<Vec<u8>> {
        guarded(|| Ok(self.0.rank_of_tree(order.single())?.to_bytes_le()))
    }

    fn rank_of_steps(&self, steps: Vector<u32>) -> PyResult<Vec<u8>> {
        guarded(|| Ok(self.0.rank_of_steps(&pairs(&steps.0))?.to_bytes_le()))
    }

    fn tally(&self, py: Python, terms: Vector<f64>, format: &Format) -> PyResult<Vec<(f64, u64)>> {
        job::run(py, |progress| self.0.tally(&terms.0, format.0, progress))
    }
}
