use exactnet_activation::{Activation, Member, RealFunction};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::claim::{self, ClaimFields};
use super::description::{Description, FormatFields, MemberFields, StepFields};
use super::nodes::{self, NodeFields};
use super::{CHECKSUM, KEY, checksum, member_name, node_name, pattern_type, step_name};
use crate::{Network, Node, Operation};

impl Network {
    /// The contents of the network's file. Equal networks have equal bytes.
    ///
    /// ```
    /// # use exactnet_activation::{Activation, Function};
    /// # use exactnet_float::Format;
    /// # use exactnet_base::Progress;
    /// # use exactnet_graph::{Layer, Network};
    /// let progress = Progress::default();
    /// let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &progress)?;
    /// let network = Network::new(vec![Layer::dense(2, &[1.0, -1.0], &[0.5])?], relu)?;
    /// let copy = Network::from_bytes(&network.to_bytes(), &progress)?;
    /// assert!(copy.layers().eq(network.layers()));
    /// # Ok::<(), exactnet_base::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        Contents { activations: self.activations(), network: Some(self) }.to_bytes()
    }
}

/// The contents of a file that stores just an activation.
pub fn activation_to_bytes(activation: &Activation) -> Vec<u8> {
    Contents { activations: std::slice::from_ref(activation), network: None }.to_bytes()
}

struct Contents<'a> {
    activations: &'a [Activation],
    network: Option<&'a Network>,
}

/// Whether it is a chain that every version of the format describes in the same way.
fn is_plain_chain(network: &Network) -> bool {
    let is_plain = |node: &Node| match &node.operation {
        Operation::Elementwise(it) => it.constants.len() == node.width && !it.in_float32,
        _ => true,
    };
    network.graph().is_chain() && network.graph().nodes().iter().all(is_plain)
}

fn step_fields(network: &Network) -> Vec<Vec<StepFields>> {
    let fields = |step: &Operation| match step {
        Operation::Activate(index) => StepFields::Activation(index.0),
        Operation::Elementwise(step) => StepFields::Elementwise(step.operator.to_string()),
        _ => unreachable!("a chain has no other steps"),
    };
    network.steps().map(|steps| steps.map(fields).collect()).collect()
}

impl Contents<'_> {
    fn to_bytes(&self) -> Vec<u8> {
        let description = serde_json::to_string(&self.description()).expect("plain fields");
        let mut tensors = self.tensors();
        let sum =
            checksum(&description, tensors.iter().map(|(name, _, bytes)| (&name[..], &bytes[..])));
        tensors.push((CHECKSUM.to_owned(), Dtype::U32, sum.to_vec()));
        let views = tensors.iter().map(|(name, dtype, bytes)| {
            let shape = vec![8 * bytes.len() / dtype.bitsize()];
            (name, TensorView::new(*dtype, shape, bytes).expect("the shape fits the bytes"))
        });
        let metadata = [(KEY.to_owned(), description)].into_iter().collect();
        safetensors::serialize(views, Some(metadata)).expect("the tensors are well formed")
    }

    fn member_fields(&self, member: &Member) -> MemberFields {
        let format = self.activations[0].format();
        let Some(source) = member.rounded() else {
            return match member {
                Member::Sampled(_) => MemberFields::Sampled,
                Member::Edge(_) => MemberFields::Edge,
                _ => MemberFields::Table,
            };
        };
        let patterns = |ends: Option<[f64; 2]>| ends.map(|ends| ends.map(|y| format.to_bits(y)));
        match &source.function {
            RealFunction::BuiltIn(function) => MemberFields::CorrectlyRounded {
                function: function.to_string(),
                at_infinity: patterns(source.at_infinity),
            },
            RealFunction::Formula(formula) => MemberFields::Formula {
                formula: formula.text().to_owned(),
                at_infinity: patterns(member.at_infinity(format)),
            },
        }
    }

    fn description(&self) -> Description {
        let band = |activation: &Activation| {
            activation.members().iter().map(|member| self.member_fields(member)).collect()
        };
        let network = self.network;
        let origin = network.map(Network::origin).cloned().unwrap_or_default();
        let (chain, graph) =
            (network.filter(|it| is_plain_chain(it)), network.filter(|it| !is_plain_chain(it)));
        let description = Description {
            version: 0,
            format: FormatFields::of(self.activations[0].format()),
            activation: band(&self.activations[0]),
            widths: chain
                .into_iter()
                .flat_map(Network::widths)
                .chain(graph.map(Network::inputs))
                .collect(),
            flat_output: network.is_some_and(Network::flat_output),
            built_for: origin.built_for,
            other_activations: self.activations[1..].iter().map(band).collect(),
            steps: chain.filter(|it| it.uniform_activation().is_none()).map(step_fields),
            input_shape: network.and_then(Network::input_shape).map(Vec::from),
            claim: origin.claim.as_ref().map(ClaimFields::of),
            nodes: graph.map(|it| it.graph().nodes().iter().map(NodeFields::of).collect()),
            imported: origin.is_imported,
            argmax: origin.lacks_argmax,
            input_limits: origin.has_input_limits,
            changed_by_compiling: origin.changed_by_compiling.clone(),
        };
        Description { version: description.least_version(), ..description }
    }

    fn tensors(&self) -> Vec<(String, Dtype, Vec<u8>)> {
        let format = self.activations[0].format();
        let dtype = pattern_type(format);
        let patterns = |name, values: &[f64]| {
            let bytes = |&x| format.to_bits(x).to_le_bytes().into_iter().take(dtype.bitsize() / 8);
            (name, dtype, values.iter().flat_map(bytes).collect())
        };
        let integers = |name, values: &[u32]| {
            (name, Dtype::U32, values.iter().flat_map(|n| n.to_le_bytes()).collect())
        };
        let mut tensors = Vec::new();
        for (index, activation) in self.activations.iter().enumerate() {
            for (place, member) in activation.members().iter().enumerate() {
                let name = member_name(index, place);
                tensors.extend(member.table().map(|table| patterns(name.clone(), table)));
                if let Some(samples) = member.samples() {
                    let (inputs, results): (Vec<_>, Vec<_>) = samples.pairs().into_iter().unzip();
                    tensors.push(patterns(format!("{name}.inputs"), &inputs));
                    tensors.push(patterns(name, &results));
                }
            }
        }
        let Some(network) = self.network else { return tensors };
        let table = network.origin().claim.iter().flat_map(claim::tensors);
        tensors.extend(table.map(|(name, values)| patterns(name.to_owned(), values)));
        if is_plain_chain(network) {
            for (layers, steps) in network.steps().enumerate() {
                for (place, step) in steps.enumerate() {
                    let (constants, _) = nodes::arrays(step);
                    tensors.extend(constants.map(|it| patterns(step_name(layers, place), it)));
                }
            }
        } else {
            for (index, node) in network.graph().nodes().iter().enumerate() {
                let (constants, sources) = nodes::arrays(&node.operation);
                let bytes = constants.map(|it| it.iter().flat_map(|x| x.to_le_bytes()).collect());
                tensors.extend(bytes.map(|it| (node_name(index, "constants"), Dtype::F64, it)));
                tensors.extend(sources.map(|it| integers(node_name(index, "sources"), it)));
            }
        }
        for (index, layer) in network.layers().enumerate() {
            tensors.extend([
                integers(format!("layers.{index}.indptr"), layer.indptr()),
                integers(format!("layers.{index}.indices"), layer.indices()),
                patterns(format!("layers.{index}.data"), layer.data()),
                patterns(format!("layers.{index}.bias"), layer.bias()),
            ]);
        }
        tensors
    }
}
