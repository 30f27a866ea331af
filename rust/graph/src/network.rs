use exactnet_activation::Activation;
use exactnet_base::{Result, reject};
use exactnet_float::{Format, Operator};

use crate::evaluate::DenseCache;
use crate::matrix::Rule;
use crate::{Layer, Matrix, NetworkStep, Origin, Table};

/// A fully connected network: affine layers, with [`NetworkStep`]s before, between and after them.
/// Usually the only step is one activation between each two layers.
///
/// A network does not say in which order it adds. Each run names an execution.
///
/// ```
/// # use exactnet_activation::{Activation, Function};
/// # use exactnet_float::{Format, Operator};
/// # use exactnet_float::simd::Backend;
/// # use exactnet_base::Progress;
/// # use exactnet_graph::{Layer, Matrix, Network};
/// # use exactnet_sum::{Execution, Order};
/// let progress = Progress::default();
/// let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT16, &progress)?;
/// let network = Network::new(vec![Layer::dense(3, &[1.0; 3], &[0.0])?], relu)?;
///
/// let x = Matrix::new(vec![2048.0, 1.0, 1.0], 3)?;
/// let run = |order| network.evaluate(&x, &Execution::paper(order), 0, Backend::Soft, &progress);
/// assert_eq!(run(Order::LeftToRight)?.values(), [2048.0]);
/// assert_eq!(run(Order::RightToLeft)?.values(), [2050.0]);
/// # Ok::<(), exactnet_base::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    layers: Vec<Layer>,
    /// There is at least one, which gives the format, even if no step uses it.
    activations: Vec<Activation>,
    /// The steps before the first layer, and then those after each.
    steps: Vec<Vec<NetworkStep>>,
    input_shape: Option<Vec<usize>>,
    flat_output: bool,
    origin: Origin,
    dense: DenseCache,
}

/// The first activation between the layers, and nothing else.
pub(crate) fn uniform_steps(depth: usize) -> Vec<Vec<NetworkStep>> {
    let after =
        |layers| Vec::from_iter((1..depth).contains(&layers).then_some(NetworkStep::Activate(0)));
    (0..=depth).map(after).collect()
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
        steps: Vec<Vec<NetworkStep>>,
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
        let Some(&format) = activations.first().map(Activation::format) else {
            reject!("a network needs an activation, which may be the identity")
        };
        if let Some(other) = activations.iter().find(|other| *other.format() != format) {
            reject!("a network has one format, not both {format} and {}", other.format());
        }
        for (index, layer) in layers.iter().enumerate() {
            layer.require(index, &format)?;
        }
        if steps.len() != layers.len() + 1 {
            reject!(
                "{} layers need one more list of steps than that, not {}",
                layers.len(),
                steps.len()
            );
        }
        let network = Self {
            layers,
            activations,
            steps,
            input_shape: None,
            flat_output: false,
            origin: Origin::default(),
            dense: DenseCache::default(),
        };
        for (index, (steps, width)) in network.steps.iter().zip(network.widths()).enumerate() {
            let place = match index {
                0 => "before layer 0, ".to_owned(),
                _ => format!("after layer {}, ", index - 1),
            };
            let require =
                |step: &NetworkStep| step.require(width, &format, network.activations.len());
            steps.iter().try_for_each(require).map_err(|error| error.within(place))?;
        }
        Ok(network)
    }

    /// Records the shape that one point has in the model which this network came from.
    pub fn with_input_shape(self, input_shape: Option<Vec<usize>>) -> Result<Self> {
        let size = |shape: &[usize]| shape.iter().fold(1, |size: usize, &n| size.saturating_mul(n));
        if let Some(shape) = input_shape.as_ref().filter(|shape| size(shape) != self.inputs()) {
            reject!(
                "the network has {} inputs, which the shape {shape:?} does not hold",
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
        use NetworkStep::Elementwise;
        match self.steps_after(0) {
            [
                Elementwise(Operator::Maximum, least),
                Elementwise(Operator::Minimum, greatest),
                ..,
            ] => self.origin.has_input_limits.then_some([least, greatest]),
            _ => None,
        }
    }

    pub fn flat_output(&self) -> bool {
        self.flat_output
    }

    pub(crate) fn dense_cache(&self) -> &DenseCache {
        &self.dense
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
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
        let [only] = self.activations() else { return None };
        (self.steps == uniform_steps(self.layers.len())).then_some(only)
    }

    /// The steps that follow so many layers.
    #[inline]
    pub fn steps_after(&self, layers: usize) -> &[NetworkStep] {
        &self.steps[layers]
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
        [self.inputs()].into_iter().chain(self.layers.iter().map(Layer::outputs))
    }

    pub fn inputs(&self) -> usize {
        self.layers[0].inputs()
    }

    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].outputs()
    }

    /// The number of weights and biases, zeros included.
    pub fn parameter_count(&self) -> u64 {
        self.layers.iter().map(|layer| (layer.inputs() as u64 + 1) * layer.outputs() as u64).sum()
    }

    /// The number of non-zero weights.
    pub fn weight_count(&self) -> usize {
        self.layers.iter().map(|layer| layer.data().len()).sum()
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
                "the network has {needed} inputs but x has {given} a row; shape x as (n, {needed})"
            );
        }
        Ok(())
    }

    /// Fails unless the table has the network's inputs and outputs.
    pub fn require_shape_of(&self, table: &Table) -> Result<()> {
        let (given, needed) = (table.targets.columns(), self.outputs());
        if given != needed {
            reject!(
                "the network has {needed} outputs but y has {given} a row; shape y as (n, {needed})"
            );
        }
        self.require_inputs(&table.inputs)
    }
}
