//! The neurons of one layer that carry an input, each on some of its values.

use std::ops::Range;

use exactnet_base::Result;
use exactnet_float::Bound;

use super::carry::PLAIN;
use super::logic::Logic;
use crate::circuit::Node;
use crate::context::Context;
use crate::{distinct, failure};

/// For each value of the input, the one neuron that may be non-zero there, and its value.
pub struct Carriers {
    pub nodes: Vec<Node>,
    pub values: Vec<Bound>,
}

impl Carriers {
    pub fn new(carriers: impl Iterator<Item = (Node, Bound)>) -> Self {
        let (nodes, values) = carriers.unzip();
        Self { nodes, values }
    }

    pub fn layer(&self) -> usize {
        self.nodes[0].layer
    }

    /// Continues up to `layer` as one chain of plain neurons, the first of which sums the carriers.
    /// The values within each of `parts` must stay apart.
    pub fn prolong(
        &mut self,
        logic: &mut Logic,
        layer: usize,
        parts: &[Range<usize>],
    ) -> Result<()> {
        let steps = layer - self.layer();
        if steps == 0 {
            return Ok(());
        }
        for part in parts {
            let values = after_plain_steps(logic.context, &self.values[part.clone()], steps)
                .ok_or_else(|| failure!(Carry, "found that the activation joins two inputs"))?;
            self.values[part.clone()].copy_from_slice(&values);
        }
        let sum =
            logic.circuit.step(self.layer() + 1, PLAIN, &distinct(self.nodes.iter().copied()));
        self.nodes.fill(logic.circuit.chain(sum, &vec![PLAIN; steps - 1]));
        Ok(())
    }
}

/// What plain neurons make of these values, if they stay finite, apart and in order.
pub fn after_plain_steps(context: &Context, values: &[Bound], steps: usize) -> Option<Vec<Bound>> {
    let result = |&value| (0..steps).try_fold(value, |value, _| context.apply(PLAIN, value));
    let values: Vec<Bound> = values.iter().map(result).collect::<Option<_>>()?;
    let ascends = values.is_sorted_by(|a, b| a.greatest < b.least);
    (ascends || values.is_sorted_by(|a, b| a.least > b.greatest)).then_some(values)
}
