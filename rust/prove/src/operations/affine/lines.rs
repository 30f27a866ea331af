//! The lines around the sums of a layer or a convolution.

use exactnet_float::Bound;
use exactnet_graph::{Node, Operation};

use super::convolution::{patch, placed};
use super::weights::{ByInput, Sum, Weights};
use crate::domains::lines::line::Enclosure;
use crate::domains::lines::{Enclosed, Lines, Relaxation, Unsettled};

impl Lines<'_> {
    /// Encloses the node's sums of the values of a stage, after the steps that follow them.
    pub fn add_layer(
        &mut self,
        node: &Node,
        operand: usize,
        unsettled: &Unsettled,
    ) -> Option<usize> {
        let (relaxer, layer) = (self.relaxer, node.operation.as_layer()?);
        let (allowance, weights) = (relaxer.allowance, relaxer.allowance.weights(node)?);
        let x = self.relaxation.values(operand).to_vec();
        let sums_of =
            |neurons, x: &[Bound]| weights.sums(neurons, x, &allowance.roundings, relaxer.share);
        let own = |bias, range, error| Enclosed {
            enclosure: Enclosure::along(1.0, bias, range).widened(error),
            is_straight: true,
        };
        let row = |neuron| {
            layer
                .row(neuron)
                .map(|(input, it)| (input as usize, Weights::shared(it, &allowance.roundings)))
        };
        if let Operation::Convolution(convolution) = &node.operation {
            let at = |(site, group)| {
                sums_of(convolution.neurons(group), &patch(convolution, site, group, &x))
            };
            let sums =
                placed(convolution, &Vec::from_iter(convolution.patches().into_iter().map(at)));
            let enclose = |place, sum: &Sum| {
                let (_, _, neuron) = convolution.at_place(place);
                let (range, error) = sum.rounded(allowance, node, neuron)?;
                Some(own(layer.bias()[neuron], range, error))
            };
            let links = |relaxation: &Relaxation, places: &[usize]| {
                let terms = |place| {
                    let (site, group, neuron) = convolution.at_place(place);
                    let mut sources = Vec::with_capacity(layer.inputs());
                    convolution.sources(site, group).for_each(|it| sources.push(it));
                    row(neuron).filter_map(move |(input, weight)| Some((sources[input]?, weight)))
                };
                vec![relaxation.sparse_link(operand, places.iter().copied().map(terms))]
            };
            return self.add_stage(sums, unsettled, enclose, links);
        }
        let mut bounder = self.term_bounder().filter(|_| allowance.fold(node).is_none());
        let enclose = |neuron: usize, sum: &Sum| {
            let bias = layer.bias()[neuron];
            let (mut range, error) = sum.rounded(allowance, node, neuron)?;
            if let Some(bounder) = &mut bounder {
                let terms = layer.row(neuron).map(|(column, w)| (w, x[column as usize]));
                range = range.refined(bounder.bound(terms, bias));
            }
            Some(own(bias, range, error))
        };
        let links = |relaxation: &Relaxation, neurons: &[usize]| {
            vec![match &weights.by_input {
                ByInput::Full(matrix) => relaxation.dense_link(operand, matrix, neurons),
                ByInput::Sparse(_) => {
                    relaxation.sparse_link(operand, neurons.iter().copied().map(row))
                }
            }]
        };
        self.add_stage(sums_of(0..node.width, &x), unsettled, enclose, links)
    }
}
