//! A graph as JSON and arrays, in which a file stores it and an importer hands it over.

use exactnet_base::{Error, Result, reject};
use serde::{Deserialize, Serialize};

use crate::{
    Activate, Combine, Convolution, Elementwise, Graph, Layer, Maximum, Node, Normalise, Operation,
    Product, Select, Softmax, Windows,
};

/// An operation without its arrays, and the numbers of its operands.
#[derive(Deserialize, Serialize)]
pub struct NodeFields(pub Kind, pub Vec<usize>);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Kind {
    Layer {
        inputs: usize,
        outputs: usize,
        windows: Option<Windows>,
    },
    Activation(usize),
    Elementwise {
        operator: String,
        run: usize,
        in_float32: bool,
    },
    Select,
    Combine(String),
    Maximum(Maximum),
    Product(Product),
    Softmax(Softmax),
    /// Its one constant is epsilon.
    Normalise {
        length: usize,
        is_centred: bool,
    },
}

/// The arrays of one node. Those that its operation lacks are empty.
#[derive(Default)]
pub struct NodeArrays {
    pub layer: Option<Layer>,
    pub constants: Vec<f64>,
    pub sources: Vec<u32>,
}

/// `json` lists the nodes as a file's description does.
pub fn graph_from_json(inputs: usize, json: &str, arrays: Vec<NodeArrays>) -> Result<Graph> {
    let fields: Vec<NodeFields> =
        serde_json::from_str(json).map_err(|error| Error::Input(error.to_string()))?;
    graph(inputs, &fields, arrays)
}

pub fn graph(inputs: usize, fields: &[NodeFields], arrays: Vec<NodeArrays>) -> Result<Graph> {
    let node = |(NodeFields(kind, operands), arrays): (&NodeFields, _)| {
        Ok((kind.operation(arrays)?, operands.clone()))
    };
    Graph::new(inputs, fields.iter().zip(arrays).map(node).collect::<Result<Vec<_>>>()?)
}

impl Kind {
    fn operation(&self, NodeArrays { layer, constants, sources }: NodeArrays) -> Result<Operation> {
        Ok(match (self, layer, &constants[..]) {
            (Self::Layer { windows: None, .. }, Some(layer), []) => Operation::Affine(layer),
            (&Self::Layer { windows: Some(windows), .. }, Some(layer), []) => {
                Operation::Convolution(Convolution { layer, windows })
            }
            (&Self::Activation(index), _, []) => Operation::activate(index),
            (&Self::Elementwise { ref operator, run, in_float32 }, _, [_, ..]) => {
                let operator = operator.parse()?;
                Operation::Elementwise(Elementwise { operator, constants, run, in_float32 })
            }
            (Self::Select, _, _) => Operation::Select(Select { sources, constants }),
            (Self::Combine(operator), _, []) => Operation::Combine(Combine(operator.parse()?)),
            (&Self::Maximum(it), _, []) => Operation::Maximum(it),
            (&Self::Product(it), _, []) => Operation::Product(it),
            (&Self::Softmax(it), _, []) => Operation::Softmax(it),
            (&Self::Normalise { length, is_centred }, _, &[epsilon]) => {
                Operation::Normalise(Normalise { length, is_centred, epsilon })
            }
            _ => reject!("a node's arrays do not belong to its operation"),
        })
    }
}

impl NodeFields {
    pub fn of(node: &Node) -> Self {
        let of_layer = |layer: &Layer, windows| Kind::Layer {
            inputs: layer.inputs(),
            outputs: layer.outputs(),
            windows,
        };
        let kind = match node.operation {
            Operation::Affine(ref layer) => of_layer(layer, None),
            Operation::Convolution(ref it) => of_layer(&it.layer, Some(it.windows)),
            Operation::Activate(Activate(index)) => Kind::Activation(index),
            Operation::Elementwise(Elementwise { operator, run, in_float32, .. }) => {
                Kind::Elementwise { operator: operator.to_string(), run, in_float32 }
            }
            Operation::Select(_) => Kind::Select,
            Operation::Combine(Combine(operator)) => Kind::Combine(operator.to_string()),
            Operation::Maximum(it) => Kind::Maximum(it),
            Operation::Product(it) => Kind::Product(it),
            Operation::Softmax(it) => Kind::Softmax(it),
            Operation::Normalise(Normalise { length, is_centred, .. }) => {
                Kind::Normalise { length, is_centred }
            }
        };
        Self(kind, node.operands.clone())
    }

    /// Whether a file has its constants, and whether it has its sources.
    pub fn has_arrays(&self) -> [bool; 2] {
        let is_select = matches!(self.0, Kind::Select);
        [
            is_select || matches!(self.0, Kind::Elementwise { .. } | Kind::Normalise { .. }),
            is_select,
        ]
    }
}

/// The constants and the sources of an operation that has them.
pub fn arrays(operation: &Operation) -> (Option<&[f64]>, Option<&[u32]>) {
    match operation {
        Operation::Elementwise(it) => (Some(&it.constants), None),
        Operation::Normalise(it) => (Some(std::slice::from_ref(&it.epsilon)), None),
        Operation::Select(it) => (Some(&it.constants), Some(&it.sources)),
        _ => (None, None),
    }
}
