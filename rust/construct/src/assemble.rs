//! Writing the stages out as layers.

use exactnet_base::{Progress, Result};
use exactnet_graph::{Layer, LayerBuilder};

use crate::compare::Comparators;
use crate::context::Step;
use crate::distinct;
use crate::partition::{Condition, Leaf};
use crate::separate::Feature;

pub struct Assembly {
    layers: Vec<Layer>,
    open: LayerBuilder,
    /// The number of inputs of the open layer.
    inputs: usize,
}

impl Assembly {
    pub fn new(inputs: usize) -> Self {
        Self { layers: Vec::new(), open: LayerBuilder::default(), inputs }
    }

    /// Continues a network that has at least one layer.
    pub fn after(layers: Vec<Layer>) -> Self {
        Self { inputs: layers[layers.len() - 1].outputs(), layers, open: LayerBuilder::default() }
    }

    pub fn finish(self) -> Vec<Layer> {
        self.layers
    }

    pub fn neuron(&mut self, step: Step, sources: &[u32]) -> u32 {
        self.open.push(sources.iter().map(|&source| (source, step.weight)), step.bias)
    }

    pub fn close_layer(&mut self) {
        let layer = std::mem::take(&mut self.open).finish(self.inputs);
        self.inputs = layer.outputs();
        self.layers.push(layer);
    }

    /// A layer of neurons with one source each.
    pub fn layer(&mut self, neurons: impl Iterator<Item = (Step, u32)>) {
        for (step, source) in neurons {
            self.neuron(step, &[source]);
        }
        self.close_layer();
    }

    /// The last layer, from each output's sources and weights.
    pub fn outputs(&mut self, outputs: Vec<Vec<(u32, f64)>>) {
        for weights in outputs {
            self.open.push(weights, 0.0);
        }
        self.close_layer();
    }

    /// Adds features and comparators. Returns, for each leaf, the neurons that are on outside it.
    pub fn compare(
        &mut self,
        features: &[Feature],
        comparators: &Comparators,
        leaves: &[Leaf],
        progress: &Progress,
    ) -> Result<Vec<Vec<u32>>> {
        let Comparators { cuts, chains, funnels } = comparators;
        if chains.is_empty() {
            return Ok(vec![Vec::new(); leaves.len()]);
        }
        progress.begin("assembling", funnels[0].steps.len() + 1);
        let mut used: Vec<u32> = cuts.iter().map(|cut| cut.feature).collect();
        used.dedup();
        let used_features = used.iter().map(|&index| &features[index as usize]);
        self.layer(used_features.map(|feature| (feature.step, feature.axis as u32)));
        let sources =
            cuts.iter().map(|cut| used.partition_point(|&other| other < cut.feature) as u32);
        self.layer(chains.iter().map(|chain| chain.first).zip(sources));
        for depth in 0..funnels[0].steps.len() {
            self.layer(chains.iter().map(|chain| funnels[chain.funnel].steps[depth]).zip(0..));
            progress.advance(1)?;
        }

        let violations_of =
            |leaf: &Leaf| leaf.conditions.clone().into_iter().map(Condition::opposite);
        let violations = distinct(leaves.iter().flat_map(violations_of));
        for violation in &violations {
            let source = cuts.partition_point(|&cut| cut < violation.cut);
            let chain = &chains[source];
            self.neuron(funnels[chain.funnel].fork[chain.below ^ violation.side], &[source as u32]);
        }
        self.close_layer();
        let neurons_of = |leaf| {
            let place = |violation| violations.partition_point(|&other| other < violation) as u32;
            let mut neurons: Vec<u32> = violations_of(leaf).map(place).collect();
            neurons.sort_unstable();
            neurons
        };
        Ok(leaves.iter().map(neurons_of).collect())
    }
}
