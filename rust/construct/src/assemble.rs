//! Writing the stages out as layers.

use exactnet_job::{Progress, Result};
use exactnet_network::{Layer, LayerBuilder};

use crate::compare::Comparators;
use crate::partition::{Condition, Leaf};
use crate::points::Points;
use crate::select::Selector;
use crate::separate::Feature;
use crate::step::{Step, Workshop};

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

    pub fn finish(self) -> Vec<Layer> {
        self.layers
    }

    fn neuron(&mut self, step: Step, sources: &[u32]) -> u32 {
        self.open.push(sources.iter().map(|&source| (source, step.weight)), step.bias)
    }

    fn close_layer(&mut self) {
        let layer = std::mem::take(&mut self.open).finish(self.inputs);
        self.inputs = layer.outputs();
        self.layers.push(layer);
    }

    pub fn constant_zero(&mut self, outputs: usize) {
        for _ in 0..outputs {
            self.open.push([], 0.0);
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
        for feature in used.iter().map(|&index| &features[index as usize]) {
            self.neuron(feature.step, &[feature.axis as u32]);
        }
        self.close_layer();
        for (cut, chain) in cuts.iter().zip(chains) {
            self.neuron(
                chain.first,
                &[used.partition_point(|&feature| feature < cut.feature) as u32],
            );
        }
        self.close_layer();
        for depth in 0..funnels[0].steps.len() {
            for (source, chain) in (0..).zip(chains) {
                self.neuron(funnels[chain.funnel].steps[depth], &[source]);
            }
            self.close_layer();
            progress.advance(1)?;
        }

        let violations_of =
            |leaf: &Leaf| leaf.conditions.clone().into_iter().map(Condition::opposite);
        let mut violations: Vec<Condition> = leaves.iter().flat_map(violations_of).collect();
        violations.sort_unstable();
        violations.dedup();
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

    /// Adds the selectors, which read each leaf's `sources`, and the output layer.
    pub fn select_and_emit(
        &mut self,
        workshop: &Workshop,
        selector: &Selector,
        points: &Points,
        leaves: &[Leaf],
        mut sources: Vec<Vec<u32>>,
    ) -> Result<()> {
        for &step in &selector.steps {
            workshop.progress.check()?;
            for sources in &mut sources {
                *sources = vec![self.neuron(step, sources)];
            }
            self.close_layer();
        }
        let mut outputs = vec![Vec::new(); points.table.targets.columns()];
        // A leaf's last neurons, by level and copy. Its outputs share them.
        let mut lit: Vec<((usize, usize), u32)> = Vec::new();
        for (leaf, sources) in leaves.iter().zip(&sources) {
            workshop.progress.check()?;
            lit.clear();
            let targets = points.target(leaf.point).iter().zip(&mut outputs);
            for (&target, weights) in targets.filter(|&(&target, _)| target != 0.0) {
                let mut options =
                    workshop.landmarks.levels.iter().zip(&selector.landings).enumerate();
                let (level, landing, emission) = options
                    .find_map(|(index, (level, &landing))| {
                        Some((index, landing?, workshop.emit(level.value, target)?))
                    })
                    .expect("the selector has a level for every target");
                for key in (0..emission.copies).map(|copy| (level, copy)) {
                    let known =
                        lit.iter().find(|&&(other, _)| other == key).map(|&(_, neuron)| neuron);
                    let neuron = known.unwrap_or_else(|| self.neuron(landing, sources));
                    lit.extend(known.is_none().then_some((key, neuron)));
                    weights.push((neuron, emission.weight));
                }
            }
        }
        self.close_layer();
        for weights in outputs {
            self.open.push(weights, 0.0);
        }
        self.close_layer();
        Ok(())
    }
}
