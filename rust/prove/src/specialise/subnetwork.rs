//! What is left of a network on a set of inputs.

use std::ops::Range;

use exactnet_base::{Progress, Result};
use exactnet_float::Bound;
use exactnet_graph::{Layer, LayerPlan, Network};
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
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    /// Where each row starts in `terms`, and where the last one ends.
    starts: &'a [usize],
    terms: &'a [Term],
    pub bias: &'a [f64],
    /// Inputs that are constant but not zero. Folding them into the bias would change the sum.
    pub constants: &'a [f64],
}

impl<'a> Stage<'a> {
    pub fn programs(self, plan: &LayerPlan) -> Vec<Program> {
        let columns = |row| self.row(row).iter().map(|term| term.column);
        (0..self.rows()).map(|row| plan.summation.program(columns(row))).collect()
    }

    pub fn rows(self) -> usize {
        self.bias.len()
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [Term] {
        &self.terms[self.starts[row]..self.starts[row + 1]]
    }

    pub(crate) fn size(self) -> usize {
        self.rows() + self.starts[self.rows()] - self.starts[0]
    }

    /// A neuron's pre-activation over every order, given the bounds of each source.
    #[inline(always)]
    pub fn bound(
        self,
        row: usize,
        source: impl Fn(usize) -> Bound,
        bounder: &mut NeuronBounder,
    ) -> Bound {
        if let [only] = self.row(row) {
            return bounder.affine(only.weight, source(only.source as usize), self.bias[row]);
        }
        let inputs = self.row(row).iter().map(|term| (term.weight, source(term.source as usize)));
        bounder.bound(inputs, self.bias[row]).in_registers()
    }
}

/// What is left of a network on a set of inputs, once the neurons that cannot matter there are
/// dropped. Its stages share their vectors, since a proof makes a great many small subnetworks.
#[derive(Debug)]
pub struct Subnetwork {
    /// Each stage's first row and first constant, and where those of the last stage end.
    stages: Vec<[usize; 2]>,
    starts: Vec<usize>,
    terms: Vec<Term>,
    bias: Vec<f64>,
    constants: Vec<f64>,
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
        let stages: Vec<_> = nodes.map(|node| node.operation.as_layer()).collect();
        Self { first_layer: layers.start, ..Self::of(&stages) }
    }

    pub fn of_layer(layer: &Layer) -> Self {
        Self::of(&[Some(layer)])
    }

    /// A node without weights has an empty stage.
    fn of(layers: &[Option<&Layer>]) -> Self {
        let count = |of: fn(&Layer) -> usize| layers.iter().flatten().map(|it| of(it)).sum();
        let (rows, terms) = (count(Layer::outputs), count(|layer| layer.data().len()));
        let mut whole = Self { is_whole: true, ..Self::with_room(layers.len(), rows, terms) };
        for layer in layers {
            for (layer, row) in layer.iter().flat_map(|it| (0..it.outputs()).map(move |i| (it, i)))
            {
                let term = |(column, weight)| Term { weight, source: column, column };
                whole.terms.extend(layer.row(row).map(term));
                whole.end_row(layer.bias()[row]);
            }
            whole.end_stage();
        }
        whole
    }

    pub fn depth(&self) -> usize {
        self.stages.len() - 1
    }

    #[inline(always)]
    pub fn stage(&self, index: usize) -> Stage<'_> {
        let ([row, constant], [end, constants_end]) = (self.stages[index], self.stages[index + 1]);
        Stage {
            starts: &self.starts[row..=end],
            terms: &self.terms,
            bias: &self.bias[row..end],
            constants: &self.constants[constant..constants_end],
        }
    }

    pub fn stages(&self) -> impl DoubleEndedIterator<Item = Stage<'_>> + ExactSizeIterator + Clone {
        (0..self.depth()).map(|index| self.stage(index))
    }

    pub fn outputs(&self) -> usize {
        self.stage(self.depth() - 1).rows()
    }

    /// `plans` has one for each layer of the network.
    pub fn programs(&self, plans: &[LayerPlan], progress: &Progress) -> Result<Programs> {
        let stages = self.stages().zip(&plans[self.first_layer..]);
        stages.map(|(stage, plan)| progress.check().map(|()| stage.programs(plan))).collect()
    }

    pub(crate) fn neurons(&self) -> usize {
        self.bias.len()
    }

    pub(crate) fn size(&self) -> usize {
        self.neurons() + self.terms.len()
    }

    /// An empty subnetwork, to be filled term by term.
    pub(crate) fn with_room(stages: usize, rows: usize, terms: usize) -> Self {
        let mut empty = Self {
            stages: Vec::with_capacity(stages + 1),
            starts: Vec::with_capacity(rows + 1),
            terms: Vec::with_capacity(terms),
            bias: Vec::with_capacity(rows),
            constants: Vec::new(),
            is_whole: false,
            first_layer: 0,
        };
        empty.starts.push(0);
        empty.end_stage();
        empty
    }

    #[inline]
    pub(crate) fn push_term(&mut self, term: Term) {
        self.terms.push(term);
    }

    /// Adds a constant to a stage after the first, and returns its place among the sources.
    #[inline]
    pub(crate) fn push_constant(&mut self, constant: f64) -> u32 {
        let &[.., [row_before, _], [row, first]] = &self.stages[..] else {
            unreachable!("the first stage has no constants")
        };
        self.constants.push(constant);
        (row - row_before + self.constants.len() - 1 - first) as u32
    }

    /// Returns the row's place in its stage.
    #[inline]
    pub(crate) fn end_row(&mut self, bias: f64) -> u32 {
        self.starts.push(self.terms.len());
        self.bias.push(bias);
        (self.bias.len() - 1 - self.stages[self.depth()][0]) as u32
    }

    pub(crate) fn end_stage(&mut self) {
        self.stages.push([self.bias.len(), self.constants.len()]);
    }
}
