//! The sets of a layer's sums.

use exactnet_float::Bound;
use exactnet_graph::Layer;
use exactnet_sum::NeuronBounder;

use crate::domains::sets::{ValueSets, list};

pub fn sums(layer: &Layer, x: &ValueSets, bounder: &mut NeuronBounder) -> Option<ValueSets> {
    let roundings = *bounder.roundings();
    x.values.iter().all(|&x| roundings.converted(Bound::of(x)).is_finite()).then_some(())?;
    let (mut sets, mut sums) = (ValueSets::with_room(layer.outputs()), Vec::new());
    for neuron in 0..layer.outputs() {
        pre_activations(layer, neuron, x, bounder, &mut sums)?;
        sets.push(&mut sums);
    }
    Some(sets)
}

fn pre_activations(
    layer: &Layer,
    neuron: usize,
    sources: &ValueSets,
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
