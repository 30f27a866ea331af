//! The rules of a layer: a product with constant weights, plus a bias.

mod intervals;
mod lines;
mod sets;
pub mod values;
pub mod weights;

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Layer, Node, Operands};

use super::Rules;
use crate::domains::intervals::Intervals;
use crate::domains::lines::{Lines, Unsettled};
use crate::domains::sets::{Sets, ValueSets};
use crate::domains::values::{Evaluator, Values};

impl Rules for Layer {
    fn values(&self, run: &Evaluator, node: &Node, x: Operands<Values>) -> Result<Values> {
        run.layers[node.layer].sums(self, x.only(), run.backend, run.progress)
    }

    fn intervals(
        &self,
        domain: &mut Intervals,
        node: &Node,
        x: Operands<Vec<Bound>>,
    ) -> Result<Vec<Bound>> {
        let mut sums = Vec::with_capacity(node.width);
        let is_bounded = domain.sums(node.layer, &mut x.only(), &mut sums)?;
        assert!(is_bounded, "a whole layer is bounded at any input");
        Ok(sums)
    }

    fn sets(&self, domain: &mut Sets, _: &Node, x: Operands<ValueSets>) -> Option<ValueSets> {
        sets::sums(self, &x.only(), domain.bounder)
    }

    fn lines<'a>(
        &'a self,
        domain: &mut Lines,
        node: &Node,
        x: Operands<Unsettled<'a>>,
    ) -> Option<Unsettled<'a>> {
        domain.settle(&Unsettled { feeds_a_layer: true, ..x.only() })?;
        Some(Unsettled { layer: Some((node.layer, self)), ..Unsettled::default() })
    }
}
