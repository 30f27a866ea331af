use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use exactnet::Tree;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{Array, Vector};
use crate::errors::guarded;
use crate::text::Text;

#[pyclass(frozen, module = "exactnet._native")]
#[derive(Clone)]
pub struct Order(pub exactnet::Order);

impl Order {
    pub fn of(tree: Tree) -> Self {
        Self(tree.into())
    }

    /// Panics for a family of trees. Python checks that an order is a single tree before it asks.
    pub fn single(&self) -> &Tree {
        match &self.0 {
            exactnet::Order::Tree(tree) => tree,
            family => panic!("{family} is not a single tree"),
        }
    }
}

/// Pairs, from a flat array.
pub fn pairs(flat: &[u32]) -> Vec<(u32, u32)> {
    flat.as_chunks().0.iter().map(|&[a, b]| (a, b)).collect()
}

fn flat(py: Python<'_>, pairs: Vec<(u32, u32)>) -> Array<'_, u32> {
    pairs.into_iter().flat_map(|(a, b)| [a, b]).collect::<Vec<_>>().into_pyarray(py)
}

#[pymethods]
impl Order {
    #[new]
    fn new(text: Text) -> PyResult<Self> {
        guarded(|| text.parse()).map(Self)
    }

    #[staticmethod]
    fn from_postfix(tokens: Vec<Option<u32>>) -> PyResult<Self> {
        guarded(|| Tree::from_postfix(&tokens)).map(Self::of)
    }

    #[staticmethod]
    fn from_paper(steps: Vector<u32>) -> PyResult<Self> {
        guarded(|| Tree::from_paper(&pairs(&steps.0))).map(Self::of)
    }

    #[staticmethod]
    fn by_length(orders: BTreeMap<NonZeroUsize, PyRef<Self>>) -> Self {
        Self(exactnet::Order::ByLength(
            orders.iter().map(|(n, order)| (n.get(), order.0.clone())).collect(),
        ))
    }

    fn tree(&self, py: Python, n: usize) -> PyResult<Self> {
        py.detach(|| guarded(|| self.0.tree(n))).map(|tree| Self(exactnet::Order::Tree(tree)))
    }

    /// `None` for a family.
    fn term_count(&self) -> Option<usize> {
        matches!(self.0, exactnet::Order::Tree(_)).then(|| self.single().term_count())
    }

    /// Text from which `new` makes the same order.
    fn text(&self) -> String {
        self.0.text()
    }

    fn canonical(&self) -> PyResult<Self> {
        guarded(|| Ok(self.single().canonical())).map(Self::of)
    }

    fn additions<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(flat(py, guarded(|| Ok(self.single().additions()))?))
    }

    fn to_paper<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, u32>> {
        Ok(flat(py, guarded(|| Ok(self.single().to_paper()))?))
    }

    fn in_words(&self, py: Python) -> PyResult<String> {
        py.detach(|| guarded(|| Ok(self.single().in_words())))
    }

    fn draw(&self) -> PyResult<String> {
        guarded(|| self.single().draw())
    }
}
