use exactnet_activation::Activation;
use exactnet_float::Format;
use exactnet_job::{Result, reject};

use crate::evaluate::DenseCache;
use crate::matrix::Rule;
use crate::{Layer, Matrix, Table};

/// Layers with the activation between them, and none after the last.
#[derive(Clone, Debug)]
pub struct Network {
    layers: Vec<Layer>,
    activation: Activation,
    flat_output: bool,
    built_for: Option<String>,
    dense: DenseCache,
}

impl Network {
    pub fn new(layers: Vec<Layer>, activation: Activation) -> Result<Self> {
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
        for (index, layer) in layers.iter().enumerate() {
            layer.require(index, activation.format())?;
        }
        Ok(Self {
            layers,
            activation,
            flat_output: false,
            built_for: None,
            dense: DenseCache::default(),
        })
    }

    /// Records that the single output is to be shaped `(n,)` rather than `(n, 1)`.
    pub fn with_flat_output(self, flat_output: bool) -> Result<Self> {
        if flat_output && self.outputs() != 1 {
            reject!("a flat output needs one output, not {}", self.outputs());
        }
        Ok(Self { flat_output, ..self })
    }

    /// The same layers with another activation of the format.
    pub fn with_activation(&self, activation: Activation) -> Result<Self> {
        Self::new(self.layers.clone(), activation)?.with_flat_output(self.flat_output)
    }

    /// Runs a job that may need results that the activation lacks; see [`Activation::drive`].
    pub fn drive<T>(&self, job: impl Fn(&Self) -> Result<T>) -> Result<T> {
        if !self.activation.needs_driver() {
            return job(self);
        }
        self.activation.drive(|activation| job(&self.with_activation(activation.clone())?))?
    }

    /// Notes the kind of scope that it was built for. That guides warnings, and proves nothing.
    pub fn with_built_for(self, built_for: Option<String>) -> Self {
        Self { built_for, ..self }
    }

    pub fn built_for(&self) -> Option<&str> {
        self.built_for.as_deref()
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

    pub fn activation(&self) -> &Activation {
        &self.activation
    }

    pub fn format(&self) -> &Format {
        self.activation.format()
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
