//! Bounds by exact sets of values, for activations whose range over an interval says too little.

use exactnet_float::{Bound, Format};
use exactnet_graph::{Layer, Network, NetworkStep, Table};
use exactnet_sum::{NeuronBounder, Roundings};

use crate::Doubt;
use crate::claim::first_open;

/// A neuron with more possible pre-activations leaves its row open.
const MOST_VALUES: usize = 256;
/// Additions to spend on a neuron.
pub const BUDGET: usize = 10_000;

/// `None` if each output can only be its target.
pub fn doubt(
    network: &Network,
    table: &Table,
    row: u32,
    bounder: &mut NeuronBounder,
) -> Option<Doubt> {
    let input = table.inputs.row(row);
    let outputs = outputs(network, input, bounder);
    let bound = |output| outputs.as_ref().map_or(Bound::ANYTHING, |sets| sets.hull(output));
    let bounds: Vec<Bound> = (0..network.outputs()).map(bound).collect();
    let output = first_open(table, row, &bounds)?;
    Some(Doubt { row, input: input.to_vec(), output, bound: bounds[output] })
}

/// The possible values of each neuron of a layer.
#[derive(Default)]
struct Sets {
    values: Vec<f64>,
    ends: Vec<usize>,
}

impl Sets {
    fn of(&self, neuron: usize) -> &[f64] {
        &self.values[neuron.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[neuron]]
    }

    fn hull(&self, neuron: usize) -> Bound {
        self.of(neuron).iter().copied().map(Bound::of).collect()
    }

    fn push(&mut self, values: &mut Vec<f64>) {
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        self.values.append(values);
        self.ends.push(self.values.len());
    }
}

/// `None` if a set is too large, a hidden value is not finite, an output may be NaN, or a result is missing.
fn outputs(network: &Network, input: &[f64], bounder: &mut NeuronBounder) -> Option<Sets> {
    let roundings = *bounder.roundings();
    let (mut sets, mut values) = (Sets::default(), Vec::new());
    for (layers, width) in network.widths().enumerate() {
        let is_finite = |&x: &f64| roundings.converted(Bound::of(x)).is_finite();
        sets.values.iter().all(is_finite).then_some(())?;
        // A missing result does not end the layer, so that a driver learns of them all at once.
        let (mut next, mut is_known) = (Sets::default(), true);
        for column in 0..width {
            match layers.checked_sub(1).map(|index| &network.layers()[index]) {
                Some(layer) => pre_activations(layer, column, &sets, bounder, &mut values)?,
                None => values.extend(input.get(column)),
            }
            for step in network.steps_after(layers) {
                is_known &= take_step(network, step, column, &roundings, &mut values);
            }
            next.push(&mut values);
        }
        sets = is_known.then_some(next)?;
    }
    Some(sets)
}

/// Replaces the values with all that the step can make of them. False if that is not known.
fn take_step(
    network: &Network,
    step: &NetworkStep,
    column: usize,
    roundings: &Roundings,
    values: &mut Vec<f64>,
) -> bool {
    let (format, mut inputs, mut is_known) = (network.format(), std::mem::take(values), true);
    match step {
        NetworkStep::Activate(index) => {
            // Hardware may give either zero.
            if inputs.contains(&0.0) {
                inputs.retain(|&x| x != 0.0);
                inputs.extend([0.0, format.round(-0.0)]);
            }
            for x in inputs {
                let known =
                    network.activations()[*index].members().iter().map(|it| it.known(x, format));
                let known = known.map(|result| result.filter(|y| !y.is_nan()));
                values.extend(known.inspect(|result| is_known &= result.is_some()).flatten());
            }
        }
        NetworkStep::Elementwise(operator, constants) => {
            for x in inputs {
                let results = roundings.elementwise(*operator, Bound::of(x), constants[column]);
                is_known &= list(results, format, values);
            }
        }
    }
    is_known
}

/// Adds the members of `bound` to the values. False if one is NaN, or there are then too many.
fn list(bound: Bound, format: &Format, values: &mut Vec<f64>) -> bool {
    let ranks = format.rank(bound.least)..=format.rank(bound.greatest);
    values.extend(ranks.take(MOST_VALUES + 1).map(|rank| format.at_rank(rank)));
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    !bound.nan_possible && values.len() <= MOST_VALUES
}

fn pre_activations(
    layer: &Layer,
    neuron: usize,
    sources: &Sets,
    bounder: &mut NeuronBounder,
    sums: &mut Vec<f64>,
) -> Option<()> {
    let (roundings, bias) = (*bounder.roundings(), layer.bias()[neuron]);
    let mut is_listed = true;
    let mut list = |bound: Bound| is_listed &= list(bound, roundings.format(), sums);
    let terms = || layer.row(neuron).map(|(column, weight)| (weight, column as usize));
    let mut live = terms().filter(|&(_, source)| sources.of(source) != [0.0]);
    match (live.next(), live.next()) {
        (Some((weight, source)), None) => {
            sources
                .of(source)
                .iter()
                .for_each(|&x| roundings.affine_parts(weight, x, bias, &mut list));
        }
        _ => list(
            bounder.bound(terms().map(|(weight, source)| (weight, sources.hull(source))), bias),
        ),
    }
    is_listed.then_some(())
}
