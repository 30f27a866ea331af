//! The rules of a layer: a product with constant weights, plus a bias.

mod convolution;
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
use crate::domains::lines::{Lines, Source, Unsettled};
use crate::domains::sets::{Sets, ValueSets};
use crate::domains::values::{Evaluator, Values};

impl Rules for Layer {
    fn values(&self, run: &Evaluator, node: &Node, x: Operands<Values>) -> Result<Values> {
        run.layers[node.layer].groups[0].sums(self, x.only(), run.backend, run.progress)
    }

    fn intervals(
        &self,
        domain: &mut Intervals,
        node: &Node,
        x: Operands<Vec<Bound>>,
    ) -> Result<Vec<Bound>> {
        match domain.allowance.fold(node) {
            Some(_) => Ok(intervals::by_totals(domain.allowance, node, 0..node.width, &x.only())),
            None => domain.by_terms(node, 0..node.width, x.only()),
        }
    }

    fn sets(&self, domain: &mut Sets, _: &Node, x: Operands<ValueSets>) -> Option<ValueSets> {
        sets::sums(self, &x.only(), domain.bounder)
    }

    fn lines<'a>(
        &'a self,
        domain: &mut Lines,
        node: &'a Node,
        x: Operands<Unsettled<'a>>,
    ) -> Option<Unsettled<'a>> {
        let operand = domain.settle(&Unsettled { feeds_a_layer: true, ..x.only() })?;
        Some(Source::Layer(node, operand).into())
    }
}
