//! A network under construction, whose neurons may be added in any order.

use exactnet_graph::{Layer, LayerBuilder};

use crate::context::Affine;
use crate::distinct;

/// A neuron or, in layer 0, an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub layer: usize,
    index: u32,
}

impl Node {
    pub fn input(axis: usize) -> Self {
        Self { layer: 0, index: axis as u32 }
    }
}

/// A source and its weight.
pub type Term = (Node, f64);

pub struct Circuit {
    inputs: usize,
    /// Layers 1 and up.
    layers: Vec<LayerBuilder>,
}

impl Circuit {
    pub fn new(inputs: usize) -> Self {
        Self { inputs, layers: Vec::new() }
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
        let mut terms: Vec<_> = terms.into_iter().map(place).collect();
        terms.sort_by_key(|&(index, _)| index);
        self.layers.resize_with(self.layers.len().max(layer), LayerBuilder::default);
        Node { layer, index: self.layers[layer - 1].push(terms, bias) }
    }

    /// Adds a neuron that reads all of `sources` with the step's weight.
    pub fn step(&mut self, layer: usize, step: Affine, sources: &[Node]) -> Node {
        self.neuron(layer, sources.iter().map(|&source| (source, step.weight)), step.bias)
    }

    /// Adds one neuron for each step, each reading the one before it. Returns the last.
    pub fn chain(&mut self, source: Node, steps: &[Affine]) -> Node {
        steps.iter().fold(source, |node, &step| self.step(node.layer + 1, step, &[node]))
    }

    pub fn finish(self) -> Vec<Layer> {
        let (mut layers, mut inputs) = (Vec::<Layer>::new(), self.inputs);
        for layer in self.layers {
            layers.push(layer.finish(inputs));
            inputs = layers[layers.len() - 1].outputs();
        }
        layers
    }

    /// The layers up to that of `outputs`, without the neurons that no output depends on.
    pub fn finish_for(mut self, outputs: &[Node]) -> Vec<Layer> {
        self.layers.truncate(outputs[0].layer);
        let mut layers = self.finish();
        let mut kept: Vec<u32> = outputs.iter().map(|node| node.index).collect();
        for (depth, layer) in layers.iter_mut().enumerate().rev() {
            let rows =
                || kept.iter().map(|&row| (layer.row(row as usize), layer.bias()[row as usize]));
            let sources = match depth {
                0 => (0..layer.inputs() as u32).collect(),
                _ => distinct(rows().flat_map(|(terms, _)| terms).map(|(source, _)| source)),
            };
            let place = |source| sources.partition_point(|&other| other < source) as u32;
            let mut pruned = LayerBuilder::default();
            for (terms, bias) in rows() {
                pruned.push(terms.map(|(source, weight)| (place(source), weight)), bias);
            }
            (*layer, kept) = (pruned.finish(sources.len()), sources);
        }
        layers
    }
}

/// The first layer by which all of `nodes` are computed.
pub fn last_layer<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> usize {
    nodes.into_iter().map(|node| node.layer).max().unwrap_or(0)
}
