//! Nothing in a file is trusted, and nothing is allocated on the header's word alone.

use exactnet_activation::{Activation, Formula, Function, RealFunction, TABLE_WIDTH};
use exactnet_base::{Error, Progress, Result, reject};
use exactnet_float::Format;
use safetensors::{Dtype, SafeTensors};

use super::claim::ClaimFields;
use super::description::{Description, MemberFields, StepFields};
use super::nodes::{self, Kind, NodeArrays, NodeFields};
use super::{CHECKSUM, KEY, checksum, member_name, node_name, pattern_type, step_name};
use crate::network::uniform_steps;
use crate::{Graph, Layer, Network, Operation, Origin};

impl Network {
    /// Reads the contents of a network's file, and fails if they are damaged.
    pub fn from_bytes(bytes: &[u8], progress: &Progress) -> Result<Self> {
        let Parts { activations, layers, steps, graph, description, file } = read(bytes, progress)?;
        let network = match graph {
            Some(graph) => Self::of_graph(graph, activations),
            None if layers.is_empty() => {
                reject!("it contains an activation, not a network; read it with Activation.load")
            }
            None => Self::with_steps(layers, activations, steps),
        };
        let network = network?
            .with_input_shape(description.input_shape)?
            .with_flat_output(description.flat_output)?;
        let claim = description.claim.map(|it| it.claim(&network, |name| file.values(name)));
        // A conflict within the table is damage to the file, like any other fault in it.
        let damaged = |error| Error::Input(format!("its claim is damaged: {error}"));
        network.with_origin(Origin {
            claim: claim.transpose().map_err(damaged)?,
            built_for: description.built_for,
            is_imported: description.imported,
            lacks_argmax: description.argmax,
            has_input_limits: description.input_limits,
            changed_by_compiling: description.changed_by_compiling,
        })
    }
}

/// The contents of a file. An activation's file has no layers.
struct Parts<'a> {
    activations: Vec<Activation>,
    layers: Vec<Layer>,
    steps: Vec<Vec<Operation>>,
    /// In place of the layers and steps.
    graph: Option<Graph>,
    description: Description,
    file: Reader<'a>,
}

/// A tensor's name, type, shape and bytes.
pub type Tensor = (String, String, Vec<usize>, Vec<u8>);

/// The tensors of any safetensors file, by name.
pub fn read_tensors(bytes: &[u8]) -> Result<Vec<Tensor>> {
    let file = SafeTensors::deserialize(bytes).map_err(|error| Error::Input(error.to_string()))?;
    let tensors = file.tensors().into_iter();
    let mut tensors: Vec<Tensor> = tensors
        .map(|(name, view)| {
            (name, view.dtype().to_string(), view.shape().into(), view.data().into())
        })
        .collect();
    tensors.sort();
    Ok(tensors)
}

/// Reads the contents of an activation's file. For a network's file, returns its first activation.
pub fn activation_from_bytes(bytes: &[u8], progress: &Progress) -> Result<Activation> {
    Ok(read(bytes, progress)?.activations.swap_remove(0))
}

fn read<'a>(bytes: &'a [u8], progress: &Progress) -> Result<Parts<'a>> {
    let damaged = |error| {
        Error::Input(format!("it is truncated, damaged or not a safetensors file ({error})"))
    };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let Some(text) = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY)) else {
        reject!("it is a safetensors file, but not a network: its metadata has no {KEY:?} entry");
    };
    let description = Description::parse(text)?;
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let sum = checksum(text, tensors.iter().map(|(name, view)| (name, view.data())));
    let file = Reader { tensors, format: description.format.format()? };
    if file.bytes(CHECKSUM, Dtype::U32)? != sum {
        reject!("it is damaged: its contents do not match their checksum");
    }

    let bands = || [&description.activation].into_iter().chain(&description.other_activations);
    let activations = bands().enumerate().map(|(index, band)| {
        let members = band.iter().enumerate();
        let members =
            members.map(|(place, it)| file.member(member_name(index, place), it, progress));
        Activation::any_of(&members.collect::<Result<Vec<_>>>()?)
    });
    let activations = activations.collect::<Result<_>>()?;
    let layers = description.widths.windows(2).enumerate().map(|(index, widths)| {
        progress.check()?;
        file.layer(index, widths[0], widths[1])
    });
    let layers: Vec<Layer> = layers.collect::<Result<_>>()?;
    let tensors_of = |fields: &MemberFields| match fields {
        MemberFields::Sampled => 2,
        _ => usize::from(file.format.width() <= TABLE_WIDTH),
    };
    let steps = match &description.steps {
        Some(fields) => file.steps(fields)?,
        None => uniform_steps(layers.len()),
    };
    let constants =
        steps.iter().flatten().filter(|it| matches!(it, Operation::Elementwise(..))).count();
    let results: usize = bands().flatten().map(tensors_of).sum();
    let table = description.claim.as_ref().map_or(0, ClaimFields::tensor_count);
    let graph = match (&description.nodes, &description.widths[..], &description.steps) {
        (None, _, _) => None,
        (Some(fields), &[inputs], None) => Some(file.graph(inputs, fields, progress)?),
        _ => reject!("its description is damaged (it has both nodes and a chain)"),
    };
    let arrays = description.nodes.iter().flatten().flat_map(NodeFields::has_arrays);
    let all_layers = layers.len() + graph.iter().flat_map(Graph::layers).count();
    let used = 1 + results + constants + table + 4 * all_layers + arrays.filter(|&it| it).count();
    if file.tensors.len() > used {
        reject!("its description has no place for {} of its tensors", file.tensors.len() - used);
    }
    Ok(Parts { activations, layers, steps, graph, description, file })
}

struct Reader<'a> {
    tensors: SafeTensors<'a>,
    format: Format,
}

impl Reader<'_> {
    fn bytes(&self, name: &str, dtype: Dtype) -> Result<&[u8]> {
        let Ok(view) = self.tensors.tensor(name) else { reject!("it has no tensor {name:?}") };
        if view.dtype() != dtype || view.shape().len() != 1 {
            let (found, shape) = (view.dtype(), view.shape());
            reject!("its tensor {name:?} is {found} with shape {shape:?}, not a vector of {dtype}");
        }
        Ok(view.data())
    }

    fn integers(&self, name: &str, dtype: Dtype) -> Result<impl Iterator<Item = u64> + use<'_>> {
        let little_endian =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte));
        Ok(self.bytes(name, dtype)?.chunks(dtype.bitsize() / 8).map(little_endian))
    }

    fn value(&self, name: &str, bits: u64) -> Result<f64> {
        if !self.format.is_pattern(bits) {
            reject!("its {name:?} contains {bits:#x}, which is not a {} bit pattern", self.format);
        }
        Ok(self.format.from_bits(bits))
    }

    fn values(&self, name: &str) -> Result<Vec<f64>> {
        self.integers(name, pattern_type(&self.format))?
            .map(|bits| self.value(name, bits))
            .collect()
    }

    fn steps(&self, fields: &[Vec<StepFields>]) -> Result<Vec<Vec<Operation>>> {
        let step = |layers, place, fields: &StepFields| match fields {
            StepFields::Activation(index) => Ok(Operation::activate(*index)),
            StepFields::Elementwise(operator) => Ok(Operation::elementwise(
                operator.parse()?,
                self.values(&step_name(layers, place))?,
            )),
        };
        let after = |(layers, fields): (usize, &Vec<_>)| {
            fields.iter().enumerate().map(|(place, it)| step(layers, place, it)).collect()
        };
        fields.iter().enumerate().map(after).collect()
    }

    fn graph(&self, inputs: usize, fields: &[NodeFields], progress: &Progress) -> Result<Graph> {
        let (mut all, mut layers) = (Vec::new(), 0);
        for (index, node) in fields.iter().enumerate() {
            progress.check()?;
            let (mut arrays, [has_constants, has_sources]) =
                (NodeArrays::default(), node.has_arrays());
            if let Kind::Layer { inputs, outputs, .. } = node.0 {
                arrays.layer = Some(self.layer(layers, inputs, outputs)?);
                layers += 1;
            }
            if has_constants {
                let patterns = self.integers(&node_name(index, "constants"), Dtype::F64)?;
                arrays.constants = patterns.map(f64::from_bits).collect();
            }
            if has_sources {
                let sources = self.integers(&node_name(index, "sources"), Dtype::U32)?;
                arrays.sources = sources.map(|source| source as u32).collect();
            }
            all.push(arrays);
        }
        nodes::graph(inputs, fields, all)
    }

    fn member(
        &self,
        name: String,
        fields: &MemberFields,
        progress: &Progress,
    ) -> Result<Activation> {
        let stored =
            || Ok::<Vec<u64>, Error>(self.integers(&name, pattern_type(&self.format))?.collect());
        let (function, at_infinity): (RealFunction, _) = match fields {
            MemberFields::CorrectlyRounded { function, at_infinity } => {
                (function.parse::<Function>()?.into(), at_infinity)
            }
            MemberFields::Formula { formula, at_infinity } => {
                (formula.parse::<Formula>()?.into(), at_infinity)
            }
            MemberFields::Table => return Activation::from_table(&stored()?, self.format),
            MemberFields::Edge => return Activation::from_edge(&stored()?, self.format),
            MemberFields::Sampled => {
                let (inputs, results) =
                    (self.values(&format!("{name}.inputs"))?, self.values(&name)?);
                if inputs.len() != results.len()
                    || !inputs.is_sorted_by(|a, b| a.total_cmp(b).is_lt())
                {
                    reject!(
                        "the inputs of its {name:?} must ascend, and match its results in number"
                    );
                }
                return Ok(Activation::of_samples(
                    inputs.into_iter().zip(results),
                    self.format,
                    None,
                ));
            }
        };
        let stored = (self.format.width() <= TABLE_WIDTH).then(stored).transpose()?;
        let mut activation =
            Activation::correctly_rounded(function.clone(), self.format, progress)?;
        if let Some([low, high]) = *at_infinity {
            let value = |bits| self.value("at_infinity", bits);
            let own = activation.members()[0].at_infinity(&self.format);
            let are_limits = matches!(fields, MemberFields::Formula { .. })
                && own.map(|ends| ends.map(|y| self.format.to_bits(y))) == Some([low, high]);
            if !are_limits {
                activation = activation.with_infinities([value(low)?, value(high)?])?;
            }
        }
        let table = activation.members()[0].table();
        if table.map(|table| table.iter().map(|&x| self.format.to_bits(x)).collect()) != stored {
            reject!(
                "its tensor {name:?} is not the correctly rounded {function} that it claims to be"
            );
        }
        Ok(activation)
    }

    fn layer(&self, index: usize, inputs: usize, outputs: usize) -> Result<Layer> {
        let name = |part| format!("layers.{index}.{part}");
        let indices = |part| {
            Ok::<Vec<u32>, Error>(
                self.integers(&name(part), Dtype::U32)?.map(|n| n as u32).collect(),
            )
        };
        let (data, bias) = (self.values(&name("data"))?, self.values(&name("bias"))?);
        if bias.len() != outputs {
            reject!("layer {index} has {} biases, but a width of {outputs}", bias.len());
        }
        Layer::sparse(inputs, &indices("indptr")?, &indices("indices")?, &data, &bias)
            .map_err(|error| error.within(format!("in layer {index}, ")))
    }
}
