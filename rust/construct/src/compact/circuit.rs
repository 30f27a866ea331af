//! A network under construction, whose neurons may be added in any order.

use exactnet_graph::{Layer, LayerBuilder};

use crate::context::Step;
use crate::distinct;

/// A neuron or, in layer 0, an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub layer: usize,
    index: usize,
}

/// A source and its weight.
pub type Term = (Node, f64);

struct Neuron {
    terms: Vec<(usize, f64)>,
    bias: f64,
}

pub struct Circuit {
    inputs: usize,
    /// The neurons of layers 1 and up.
    layers: Vec<Vec<Neuron>>,
}

impl Circuit {
    pub fn new(inputs: usize) -> Self {
        Self { inputs, layers: Vec::new() }
    }

    pub fn input(&self, axis: usize) -> Node {
        Node { layer: 0, index: axis }
    }

    /// Adds a neuron whose sources all lie in the layer before its own.
    pub fn neuron(
        &mut self,
        layer: usize,
        terms: impl IntoIterator<Item = Term>,
        bias: f64,
    ) -> Node {
        let place = |(source, weight): Term| {
            assert_eq!(source.layer + 1, layer, "a neuron reads the layer before its own");
            (source.index, weight)
        };
        let mut terms: Vec<_> = terms.into_iter().filter(|term| term.1 != 0.0).map(place).collect();
        terms.sort_by_key(|&(index, _)| index);
        self.layers.resize_with(self.layers.len().max(layer), Vec::new);
        self.layers[layer - 1].push(Neuron { terms, bias });
        Node { layer, index: self.layers[layer - 1].len() - 1 }
    }

    /// Adds a neuron that reads all of `sources` with the step's weight.
    pub fn step(&mut self, layer: usize, step: Step, sources: &[Node]) -> Node {
        self.neuron(layer, sources.iter().map(|&source| (source, step.weight)), step.bias)
    }

    /// Adds one neuron for each step, each reading the one before it. Returns the last.
    pub fn chain(&mut self, source: Node, steps: &[Step]) -> Node {
        steps.iter().fold(source, |node, &step| self.step(node.layer + 1, step, &[node]))
    }

    /// The layers up to that of `last`, without the neurons that `last` does not depend on. Also
    /// returns where each of `last` lies in the final layer.
    pub fn finish(mut self, last: &[Node]) -> (Vec<Layer>, Vec<u32>) {
        self.layers.truncate(last[0].layer);
        let mut kept = vec![distinct(last.iter().map(|node| node.index))];
        for neurons in self.layers[1..].iter().rev() {
            let readers = kept[kept.len() - 1].iter().map(|&index| &neurons[index]);
            kept.push(distinct(readers.flat_map(|neuron| &neuron.terms).map(|term| term.0)));
        }
        kept.push((0..self.inputs).collect());
        kept.reverse();

        let place =
            |layer: usize, index| kept[layer].partition_point(|&other| other < index) as u32;
        let write = |(before, neurons): (usize, &Vec<Neuron>)| {
            let mut layer = LayerBuilder::default();
            for Neuron { terms, bias } in kept[before + 1].iter().map(|&index| &neurons[index]) {
                layer.push(terms.iter().map(|&(index, w)| (place(before, index), w)), *bias);
            }
            layer.finish(kept[before].len())
        };
        let layers = self.layers.iter().enumerate().map(write).collect();
        (layers, last.iter().map(|node| place(node.layer, node.index)).collect())
    }
}
