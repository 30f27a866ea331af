//! What is left of a network on a set of inputs.

use std::ops::Range;

use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Layer, LayerPlan, Network, Node};
use exactnet_sum::{NeuronBounder, Program};

/// A program for each row of each stage.
pub type Programs = Vec<Vec<Program>>;

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub weight: f64,
    /// Indexes the outputs of the stage before, followed by this stage's constants.
    pub source: u32,
    /// The term's place in the original layer, and so in the summation tree.
    pub column: u32,
}

/// What is left of one layer.
#[derive(Debug)]
pub struct Stage {
    ends: Vec<u32>,
    terms: Vec<Term>,
    pub bias: Vec<f64>,
    /// Inputs that are constant but not zero. Folding them into the bias would change the sum.
    pub constants: Vec<f64>,
}

impl Stage {
    fn of(layer: &Layer) -> Self {
        let term = |(&column, &weight)| Term { weight, source: column, column };
        Self {
            ends: layer.indptr()[1..].to_vec(),
            terms: layer.indices().iter().zip(layer.data()).map(term).collect(),
            bias: layer.bias().to_vec(),
            constants: Vec::new(),
        }
    }

    pub fn programs(&self, plan: &LayerPlan) -> Vec<Program> {
        let columns = |row| self.row(row).iter().map(|term| term.column);
        (0..self.rows()).map(|row| plan.summation.program(columns(row))).collect()
    }

    pub fn rows(&self) -> usize {
        self.bias.len()
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Term] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.terms[start as usize..self.ends[row] as usize]
    }

    pub(crate) fn size(&self) -> usize {
        self.rows() + self.terms.len()
    }

    /// A neuron's pre-activation over every order, given the bounds of each source.
    #[inline(always)]
    pub fn bound(
        &self,
        row: usize,
        source: impl Fn(usize) -> Bound,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        if let [only] = self.row(row) {
            return bounder.affine(only.weight, source(only.source as usize), self.bias[row]);
        }
        let inputs = self.row(row).iter().map(|term| (term.weight, source(term.source as usize)));
        bounder.bound(inputs, self.bias[row])
    }

    pub(crate) fn with_room(rows: usize, terms: usize) -> Self {
        let (ends, bias) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        Self { ends, terms: Vec::with_capacity(terms), bias, constants: Vec::new() }
    }

    #[inline]
    pub(crate) fn push_term(&mut self, term: Term) {
        self.terms.push(term);
    }

    #[inline]
    pub(crate) fn end_row(&mut self, bias: f64) {
        self.ends.push(self.terms.len() as u32);
        self.bias.push(bias);
    }
}

/// What is left of a network on a set of inputs, once the neurons that cannot matter there are
/// dropped.
#[derive(Debug)]
pub struct Subnetwork {
    pub stages: Vec<Stage>,
    /// Whether nothing has been dropped, so that the dense meaning can be applied.
    pub is_whole: bool,
    /// The layer of the network that the first stage comes from.
    pub first_layer: usize,
}

impl Subnetwork {
    pub fn whole(network: &Network) -> Self {
        Self::of_layers(network, 0..network.depth())
    }

    /// Some layers as a network of their own, whose outputs are the last one's pre-activations.
    pub fn of_layers(network: &Network, layers: Range<usize>) -> Self {
        let nodes = network.graph().summing_nodes().take(layers.end).skip(layers.start);
        let stage =
            |node: &Node| node.operation.as_layer().map_or(Stage::with_room(0, 0), Stage::of);
        let stages = nodes.map(stage).collect();
        Self { stages, is_whole: true, first_layer: layers.start }
    }

    pub fn of_layer(layer: &Layer) -> Self {
        Self { stages: vec![Stage::of(layer)], is_whole: true, first_layer: 0 }
    }

    /// `plans` has one for each layer of the network.
    pub fn programs(&self, plans: &[LayerPlan], progress: &Progress) -> Result<Programs> {
        let stages = self.stages.iter().zip(&plans[self.first_layer..]);
        stages.map(|(stage, plan)| progress.check().map(|()| stage.programs(plan))).collect()
    }

    pub(crate) fn size(&self) -> usize {
        self.stages.iter().map(Stage::size).sum()
    }
}
