//! Bounds by exact sets of values, for activations whose range over an interval says too little.

use exactnet_float::Bound;
use exactnet_network::{Layer, Network, Table};
use exactnet_reduction::NeuronBounder;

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

/// `None` if a set is too large, a hidden value is not finite, or a result is missing.
fn outputs(network: &Network, input: &[f64], bounder: &mut NeuronBounder) -> Option<Sets> {
    let (format, members) = (network.format(), network.activation().members());
    let mut sets = Sets { values: input.to_vec(), ends: (1..=input.len()).collect() };
    let (mut sums, mut results) = (Vec::new(), Vec::new());
    for (index, layer) in network.layers().iter().enumerate() {
        let is_finite = |&x: &f64| bounder.roundings().converted(Bound::of(x)).is_finite();
        sets.values.iter().all(is_finite).then_some(())?;
        // A missing result does not end the layer, so that a driver learns of them all at once.
        let (mut next, mut is_known) = (Sets::default(), true);
        for neuron in 0..layer.outputs() {
            pre_activations(layer, neuron, &sets, bounder, &mut sums)?;
            if index + 1 == network.layers().len() {
                next.push(&mut sums);
                continue;
            }
            // Hardware may give either zero.
            sums.extend(sums.contains(&0.0).then(|| format.round(-0.0)));
            for sum in sums.drain(..) {
                let known = members.iter().map(|member| member.known(sum, format));
                results.extend(known.inspect(|result| is_known &= result.is_some()).flatten());
            }
            next.push(&mut results);
        }
        sets = is_known.then_some(next)?;
    }
    Some(sets)
}

fn pre_activations(
    layer: &Layer,
    neuron: usize,
    sources: &Sets,
    bounder: &mut NeuronBounder,
    sums: &mut Vec<f64>,
) -> Option<()> {
    let (roundings, bias) = (*bounder.roundings(), layer.bias()[neuron]);
    let format = roundings.format();
    let mut is_listed = true;
    let mut list = |bound: Bound| {
        let ranks = format.rank(bound.least)..=format.rank(bound.greatest);
        sums.extend(ranks.take(MOST_VALUES + 1).map(|rank| format.at_rank(rank)));
        sums.sort_unstable_by(f64::total_cmp);
        sums.dedup();
        is_listed &= !bound.nan_possible && sums.len() <= MOST_VALUES;
    };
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
