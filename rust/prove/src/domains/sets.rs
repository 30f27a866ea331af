//! Exact sets of values, for activations whose range over an interval says too little.

use exactnet_activation::Activation;
use exactnet_float::{Bound, Format};
use exactnet_graph::Network;
use exactnet_sum::NeuronBounder;

use crate::operations::rules;

/// A neuron with more possible values gets no bound.
const MOST_VALUES: usize = 256;
/// Additions to spend on a neuron.
pub const BUDGET: usize = 10_000;

pub struct Sets<'a> {
    pub activations: &'a [Activation],
    pub bounder: &'a mut NeuronBounder,
}

/// The hull of each output's set at one input, or no bound at all where a rule has no set.
pub fn set_bounds(network: &Network, input: &[f64], bounder: &mut NeuronBounder) -> Vec<Bound> {
    let domain = &mut Sets { activations: network.activations(), bounder };
    let input = ValueSets { values: input.to_vec(), ends: (1..=input.len()).collect() };
    let outputs =
        network.graph().walk(input, |node, x| rules(node).sets(domain, node, x).ok_or(()));
    let bound = |output| outputs.as_ref().map_or(Bound::ANYTHING, |sets| sets.hull(output));
    (0..network.outputs()).map(bound).collect()
}

/// The possible values in each column of a node's result.
#[derive(Clone)]
pub struct ValueSets {
    pub values: Vec<f64>,
    ends: Vec<usize>,
}

impl ValueSets {
    pub fn with_room(columns: usize) -> Self {
        Self { values: Vec::with_capacity(columns), ends: Vec::with_capacity(columns) }
    }

    pub fn of(&self, column: usize) -> &[f64] {
        &self.values[column.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[column]]
    }

    pub fn hull(&self, column: usize) -> Bound {
        self.of(column).iter().copied().map(Bound::of).collect()
    }

    /// Moves the values into the next column.
    pub fn push(&mut self, values: &mut Vec<f64>) {
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        self.values.append(values);
        self.ends.push(self.values.len());
    }
}

/// Adds the members of `bound` to the values. False if one is NaN, or there are then too many.
pub fn list(bound: Bound, format: &Format, values: &mut Vec<f64>) -> bool {
    let ranks = format.rank(bound.least)..=format.rank(bound.greatest);
    values.extend(ranks.take(MOST_VALUES + 1).map(|rank| format.at_rank(rank)));
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    !bound.nan_possible && values.len() <= MOST_VALUES
}
