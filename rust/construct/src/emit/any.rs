//! Neurons that are on where any of several leaves is, for an activation without a zero.
//!
//! A long sum of neurons that are off is not exact, so each is a tree of short ones.

use exactnet_base::{Error, Result};

use crate::circuit::{Circuit, Node};
use crate::context::Context;
use crate::select::{Selector, pad, select};

/// The inputs of a node of the tree. The first for which neurons are found is taken.
const FAN_INS: [usize; 3] = [16, 4, 2];

/// Adds a neuron for each set, all in one layer. It has the level where one of the set has it.
pub fn any_of_each(
    circuit: &mut Circuit,
    context: &Context,
    level: usize,
    mut sets: Vec<Vec<Node>>,
) -> Result<Vec<Node>> {
    if sets.iter().all(|set| set.len() == 1) {
        return Ok(sets.concat());
    }
    let gate = |fan_in| NoneOn::find(context, level, fan_in);
    let mut none = gate(FAN_INS[0]);
    for fan_in in &FAN_INS[1..] {
        if let Err(Error::Construction { .. }) = none {
            none = gate(*fan_in);
        }
    }
    let (none, not) = (none?, gate(1)?);
    while sets.iter().any(|set| set.len() > 1) {
        let parts = sets.iter().flat_map(|set| set.chunks(none.fan_in)).map(Vec::from).collect();
        let negated = none.add(circuit, context, parts).into_iter().map(|it| vec![it]).collect();
        let mut nodes = not.add(circuit, context, negated).into_iter();
        for set in &mut sets {
            *set = nodes.by_ref().take(set.len().div_ceil(none.fan_in)).collect();
        }
    }
    Ok(sets.concat())
}

/// A selector whose result has the same level as its sources.
struct NoneOn {
    selector: Selector,
    level: usize,
    fan_in: usize,
}

impl NoneOn {
    fn find(context: &Context, level: usize, fan_in: usize) -> Result<Self> {
        let on = context.landmarks.levels[level].value();
        Ok(Self { selector: select(context, on, &[1 << level], fan_in)?, level, fan_in })
    }

    fn add(
        &self,
        circuit: &mut Circuit,
        context: &Context,
        mut parts: Vec<Vec<Node>>,
    ) -> Vec<Node> {
        pad(context, circuit, &mut parts, self.fan_in);
        let (count, selected) = (parts.len(), self.selector.clone().add(circuit, parts));
        (0..count).map(|part| (selected.light)(circuit, part, self.level)).collect()
    }
}
