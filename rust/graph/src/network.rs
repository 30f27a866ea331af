use std::any::Any;
use std::sync::{Arc, Mutex};

use exactnet_activation::Activation;
use exactnet_base::{Error, Result, reject};
use exactnet_float::{Format, Operator};

use crate::matrix::Rule;
use crate::operation::MOST_VALUES;
use crate::{Activate, Elementwise, Graph, Layer, Matrix, Node, Operation, Origin, Table};

/// A graph whose parameters are finite values of one format, with the activations that it applies.
///
/// Most networks are a *chain* of layers and *steps*, which are the operations on single values before,
/// between and after the layers. Usually the only step is one activation between each two layers.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_base::Progress;
/// # use exactnet_float::{Format, Operator};
/// # use exactnet_graph::{Layer, Network, Operation};
/// let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &Progress::default())?;
/// let before = vec![Operation::elementwise(Operator::Divide, vec![255.0])];
/// let layers = vec![Layer::dense(1, &[2.0], &[-1.0])?];
/// let network = Network::with_steps(layers, vec![relu], vec![before, vec![Operation::activate(0)]])?;
/// assert_eq!(network.graph().nodes().len(), 3);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    graph: Arc<Graph>,
    /// There is at least one, which determines the format, even if no node uses it.
    activations: Vec<Activation>,
    is_uniform: bool,
    input_shape: Option<Vec<usize>>,
    flat_output: bool,
    origin: Origin,
    cache: Arc<Cache>,
}

/// A place for the evaluator to keep what it has compiled from the graph.
type Cache = Mutex<Option<Arc<dyn Any + Send + Sync>>>;

/// The first activation between the layers, and nothing else.
pub(crate) fn uniform_steps(depth: usize) -> Vec<Vec<Operation>> {
    let after =
        |layers| Vec::from_iter((1..depth).contains(&layers).then(|| Operation::activate(0)));
    (0..=depth).map(after).collect()
}

fn one_format(activations: &[Activation]) -> Result<Format> {
    let Some(&format) = activations.first().map(Activation::format) else {
        reject!("a network needs an activation, which may be the identity")
    };
    match activations.iter().find(|other| *other.format() != format) {
        Some(other) => {
            reject!("a network has one format, not both {format} and {}", other.format())
        }
        None => Ok(format),
    }
}

impl Network {
    /// Layers with the activation between them, and none after the last.
    pub fn new(layers: Vec<Layer>, activation: Activation) -> Result<Self> {
        let steps = uniform_steps(layers.len());
        Self::with_steps(layers, vec![activation], steps)
    }

    /// `steps` has a list for the inputs, and then one for each layer's results.
    pub fn with_steps(
        layers: Vec<Layer>,
        activations: Vec<Activation>,
        steps: Vec<Vec<Operation>>,
    ) -> Result<Self> {
        if layers.is_empty() {
            reject!("a network needs at least one layer");
        }
        for (index, pair) in layers.windows(2).enumerate() {
            let (outputs, inputs) = (pair[0].outputs(), pair[1].inputs());
            if outputs != inputs {
                reject!(
                    "layer {index} has {outputs} outputs but layer {} has {inputs} inputs; \
                     weights are shaped (outputs, inputs)",
                    index + 1
                );
            }
        }
        let format = one_format(&activations)?;
        if steps.len() != layers.len() + 1 {
            reject!(
                "{} layers need one more list of steps than that, not {}",
                layers.len(),
                steps.len()
            );
        }
        let inputs = layers[0].inputs();
        let widths = [inputs].into_iter().chain(layers.iter().map(Layer::outputs));
        for (index, (steps, width)) in steps.iter().zip(widths).enumerate() {
            let place = match index {
                0 => "before layer 0, ".to_owned(),
                _ => format!("after layer {}, ", index - 1),
            };
            let require = |step: &Operation| match step {
                Operation::Elementwise(Elementwise { operator, constants, .. })
                    if constants.len() != width =>
                {
                    reject!(
                        "{operator} has {} values, but there are {width} columns",
                        constants.len()
                    )
                }
                _ if step.is_step() => step.require(&[width], &format),
                _ => reject!("only an operation on single values is a step"),
            };
            steps.iter().try_for_each(require).map_err(|error| error.within(place))?;
        }
        let layers = [None].into_iter().chain(layers.into_iter().map(Operation::Affine).map(Some));
        let operations =
            layers.zip(steps).flat_map(|(layer, steps)| layer.into_iter().chain(steps));
        Self::of_graph(Graph::chain(inputs, operations), activations)
    }

    /// Fails unless each operation suits its operands and the activations' format.
    pub fn of_graph(graph: Graph, activations: Vec<Activation>) -> Result<Self> {
        let format = one_format(&activations)?;
        if graph.nodes().is_empty() || !(1..=MOST_VALUES).contains(&graph.inputs()) {
            reject!("a network needs an operation, and 1 to {MOST_VALUES} inputs");
        }
        for Node { operation, operands, number, layer, .. } in graph.nodes() {
            if let Operation::Activate(Activate(index)) = operation
                && *index >= activations.len()
            {
                reject!("there is no activation {index}");
            }
            operation.as_layer().map_or(Ok(()), |it| it.require(*layer, &format))?;
            let widths = Vec::from_iter(operands.iter().map(|&operand| graph.width(operand)));
            let place = |error: Error| error.within(format!("in node {}, ", number - 1));
            operation.require(&widths, &format).map_err(place)?;
        }
        let alternates = |node: &Node| match node.operation {
            Operation::Affine(_) => node.number % 2 == 1,
            Operation::Activate(_) => {
                node.number.is_multiple_of(2) && node.number < graph.nodes().len()
            }
            _ => false,
        };
        Ok(Self {
            is_uniform: activations.len() == 1 && graph.nodes().iter().all(alternates),
            graph: Arc::new(graph),
            activations,
            input_shape: None,
            flat_output: false,
            origin: Origin::default(),
            cache: Arc::default(),
        })
    }

    /// Records the shape that one point has in the model which this network came from.
    pub fn with_input_shape(self, input_shape: Option<Vec<usize>>) -> Result<Self> {
        let size = |shape: &[usize]| shape.iter().fold(1, |size: usize, &n| size.saturating_mul(n));
        if let Some(shape) = input_shape.as_ref().filter(|shape| size(shape) != self.inputs()) {
            reject!(
                "the network has {} inputs, which does not match the shape {shape:?}",
                self.inputs()
            );
        }
        Ok(Self { input_shape, ..self })
    }

    /// Records that the single output is to be shaped `(n,)` rather than `(n, 1)`.
    pub fn with_flat_output(self, flat_output: bool) -> Result<Self> {
        if flat_output && self.outputs() != 1 {
            reject!("a flat output needs one output, not {}", self.outputs());
        }
        Ok(Self { flat_output, ..self })
    }

    /// The same network with others of the format in place of its [`Self::activations`].
    pub fn with_activations(&self, activations: Vec<Activation>) -> Self {
        assert_eq!(activations.len(), self.activations.len(), "each activation is replaced");
        assert!(activations.iter().all(|it| it.format() == self.format()), "the format stays");
        Self { activations, ..self.clone() }
    }

    /// Runs a job that may need results that an activation lacks; see [`Activation::drive`].
    pub fn drive<T>(&self, job: impl Fn(&Self) -> Result<T>) -> Result<T> {
        self.drive_from(0, &job)
    }

    fn drive_from<T>(&self, first: usize, job: &dyn Fn(&Self) -> Result<T>) -> Result<T> {
        let mut later = first..self.activations.len();
        let Some(index) = later.find(|&index| self.activations[index].needs_driver()) else {
            return job(self);
        };
        self.activations[index].drive(|driven| {
            let mut activations = self.activations.clone();
            activations[index] = driven.clone();
            self.with_activations(activations).drive_from(index + 1, job)
        })?
    }

    /// Fails unless the claim's table and the limits on the inputs suit the network.
    pub fn with_origin(self, origin: Origin) -> Result<Self> {
        if let Some(claim) = &origin.claim {
            self.require_shape_of(&claim.table)?;
        }
        let network = Self { origin, ..self };
        if network.origin.has_input_limits && network.input_limits().is_none() {
            reject!("a network with limits on its inputs must begin by clamping them");
        }
        Ok(network)
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The least and the greatest inputs that the model's file allows, if it states them.
    pub fn input_limits(&self) -> Option<[&[f64]; 2]> {
        let constants = |place: usize, wanted| match &self.graph.nodes().get(place)?.operation {
            Operation::Elementwise(Elementwise { operator, constants, .. })
                if *operator == wanted && constants.len() == self.inputs() =>
            {
                Some(&constants[..])
            }
            _ => None,
        };
        let limits = [constants(0, Operator::Maximum)?, constants(1, Operator::Minimum)?];
        self.origin.has_input_limits.then_some(limits)
    }

    pub fn flat_output(&self) -> bool {
        self.flat_output
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn layers(&self) -> impl Iterator<Item = &Layer> + Clone {
        self.graph.layers()
    }

    /// The number of layers, which are the nodes that have sums.
    pub fn depth(&self) -> usize {
        self.graph.summing_nodes().count()
    }

    /// The first activation, which is the only one of a network from [`Self::new`].
    pub fn activation(&self) -> &Activation {
        &self.activations[0]
    }

    pub fn activations(&self) -> &[Activation] {
        &self.activations
    }

    /// The activation, if the network is as [`Self::new`] makes it. Only such a one is specialised.
    pub fn uniform_activation(&self) -> Option<&Activation> {
        self.is_uniform.then(|| self.activation())
    }

    /// A chain's steps before the first layer, and then those after each.
    pub fn steps(&self) -> impl Iterator<Item = impl Iterator<Item = &Operation>> {
        let stretches = self.graph.nodes().split(|node| node.operation.as_layer().is_some());
        stretches.map(|nodes| nodes.iter().map(|node| &node.operation))
    }

    /// The most members that the band of an activation has.
    pub fn members(&self) -> usize {
        self.activations.iter().map(|it| it.members().len()).fold(1, usize::max)
    }

    /// Whether some activation is known only where it has been run.
    pub fn is_sampled(&self) -> bool {
        self.activations.iter().any(Activation::is_sampled)
    }

    pub fn input_shape(&self) -> Option<&[usize]> {
        self.input_shape.as_deref()
    }

    pub fn format(&self) -> &Format {
        self.activation().format()
    }

    /// The number of inputs, and then each layer's number of outputs.
    pub fn widths(&self) -> impl Iterator<Item = usize> {
        [self.inputs()].into_iter().chain(self.graph.summing_nodes().map(|node| node.width))
    }

    /// About the number of products in one run.
    pub fn work(&self) -> usize {
        let of_node = |node: &Node| match &node.operation {
            Operation::Affine(layer) => layer.data().len(),
            other => other.terms().unwrap_or(1).saturating_mul(node.width),
        };
        self.graph.summing_nodes().map(of_node).fold(0, usize::saturating_add)
    }

    pub fn inputs(&self) -> usize {
        self.graph.inputs()
    }

    pub fn outputs(&self) -> usize {
        self.graph.outputs()
    }

    /// The number of weights and biases, zeros included.
    pub fn parameter_count(&self) -> u64 {
        self.layers().map(|layer| (layer.inputs() as u64 + 1) * layer.outputs() as u64).sum()
    }

    /// The number of non-zero weights.
    pub fn weight_count(&self) -> usize {
        self.layers().map(|layer| layer.data().len()).sum()
    }

    /// Fails unless the rows are inputs of this network. They may be infinite.
    pub fn require_evaluable(&self, inputs: &Matrix) -> Result<()> {
        self.require_inputs(inputs)?;
        inputs.require(
            "x",
            self.format(),
            Rule { allows: |x| !x.is_nan(), reason: "inputs must be numbers" },
        )
    }

    fn require_inputs(&self, inputs: &Matrix) -> Result<()> {
        let (given, needed) = (inputs.columns(), self.inputs());
        if given != needed {
            reject!(
                "the network has {needed} inputs but x has {given} per row; shape x as (n, {needed})"
            );
        }
        Ok(())
    }

    /// Fails unless the table has the network's inputs and outputs.
    pub fn require_shape_of(&self, table: &Table) -> Result<()> {
        let (given, needed) = (table.targets.columns(), self.outputs());
        if given != needed {
            reject!(
                "the network has {needed} outputs but y has {given} per row; shape y as (n, {needed})"
            );
        }
        self.require_inputs(&table.inputs)
    }
}
