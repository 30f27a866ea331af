//! A network in another format, or with other activations.

use exactnet_activation::Activation;
use exactnet_base::{Result, reject};
use exactnet_float::{Format, print};

use crate::{Activate, Convolution, Graph, Layer, Network, Operation};

impl Network {
    /// The same graph in the format of these activations, which replace its own in turn. A single
    /// one replaces them all. Unless it `rounds`, that format must contain the parameters.
    pub fn converted(&self, activations: Vec<Activation>, rounds: bool) -> Result<Self> {
        let (format, mut lost) = (*activations[0].format(), None);
        let mut change = |x: f64| {
            let rounded = if rounds { format.round(x) } else { x };
            if x.is_finite() && !rounded.is_finite() {
                lost.get_or_insert(x);
            }
            rounded
        };
        let convert = |operation: &Operation| {
            let mut operation = operation.clone();
            match &mut operation {
                Operation::Affine(layer) | Operation::Convolution(Convolution { layer, .. }) => {
                    *layer = Layer::part(layer, 0..layer.outputs(), &mut change);
                }
                Operation::Activate(Activate(index)) if activations.len() == 1 => *index = 0,
                Operation::Elementwise(step) => {
                    step.in_float32 &= !format.contains(&Format::FLOAT32);
                    for x in step.constants.iter_mut().filter(|_| !step.in_float32) {
                        *x = change(*x);
                    }
                }
                Operation::Select(it) => it.constants.iter_mut().for_each(|x| *x = change(*x)),
                _ => {}
            }
            operation
        };
        let nodes = self.graph().nodes().iter();
        let operations = nodes.clone().map(|node| &node.operation).map(convert);
        let graph = Graph::new(self.inputs(), operations.zip(nodes.map(|it| it.operands.clone())))?;
        if let Some(parameter) = lost {
            reject!("the network has the parameter {}, which overflows {format}", print(parameter));
        }
        let origin = self.origin().clone();
        Self::of_graph(graph, activations)?
            .with_input_shape(self.input_shape().map(Vec::from))?
            .with_flat_output(self.flat_output())?
            .with_origin(if format == *self.format() { origin } else { origin.without_table() })
    }
}
