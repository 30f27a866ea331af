use exactnet_activation::{Activation, Member, RealFunction};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::description::{Description, FormatFields, MemberFields};
use super::{CHECKSUM, KEY, checksum, pattern_type};
use crate::{Layer, Network};

impl Network {
    /// The contents of the network's file. Equal networks give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (activation, layers, flat_output) =
            (self.activation(), self.layers(), self.flat_output());
        Contents { activation, layers, flat_output, built_for: self.built_for() }.to_bytes()
    }
}

pub fn activation_to_bytes(activation: &Activation) -> Vec<u8> {
    Contents { activation, layers: &[], flat_output: false, built_for: None }.to_bytes()
}

struct Contents<'a> {
    activation: &'a Activation,
    layers: &'a [Layer],
    flat_output: bool,
    built_for: Option<&'a str>,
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
        let format = self.activation.format();
        let Some(source) = member.rounded() else {
            return if member.samples().is_some() {
                MemberFields::Sampled
            } else {
                MemberFields::Table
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
        let members = self.activation.members().iter().map(|member| self.member_fields(member));
        let description = Description {
            version: 0,
            format: FormatFields::of(self.activation.format()),
            activation: members.collect(),
            widths: (self.layers.first().map(Layer::inputs).into_iter())
                .chain(self.layers.iter().map(Layer::outputs))
                .collect(),
            flat_output: self.flat_output,
            built_for: self.built_for.map(str::to_owned),
        };
        Description { version: description.least_version(), ..description }
    }

    fn tensors(&self) -> Vec<(String, Dtype, Vec<u8>)> {
        let format = self.activation.format();
        let dtype = pattern_type(format);
        let patterns = |name, values: &[f64]| {
            let bytes = |&x| format.to_bits(x).to_le_bytes().into_iter().take(dtype.bitsize() / 8);
            (name, dtype, values.iter().flat_map(bytes).collect())
        };
        let integers = |name, values: &[u32]| {
            (name, Dtype::U32, values.iter().flat_map(|n| n.to_le_bytes()).collect())
        };
        let mut tensors = Vec::new();
        for (index, member) in self.activation.members().iter().enumerate() {
            tensors
                .extend(member.table().map(|table| patterns(format!("activation.{index}"), table)));
            if let Some(samples) = member.samples() {
                let (inputs, results): (Vec<_>, Vec<_>) = samples.pairs().into_iter().unzip();
                tensors.push(patterns(format!("activation.{index}.inputs"), &inputs));
                tensors.push(patterns(format!("activation.{index}"), &results));
            }
        }
        for (index, layer) in self.layers.iter().enumerate() {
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
