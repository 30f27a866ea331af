//! What a network is: a [`Graph`] of rounded operations in one format, and its file.
//!
//! A network does not say in which order it adds. A [`Plan`] gives each node its execution, and a
//! [`NetworkScope`] is a set of plans. A [`Table`] is what the network should compute. The crate
//! `prove` runs and bounds networks, by [`Graph::walk`].
//!
//! Layers store only their non-zero weights, but mean what a dense layer does: an absent weight is
//! a zero, and `0 ⊗ ∞` is NaN.

mod convert;
mod convolution;
mod file;
mod graph;
mod matrix;
mod network;
mod operation;
mod origin;
mod plan;
mod table;

pub use convolution::{Convolution, Windows};
pub use exactnet_kernels::{Layer, LayerBuilder, LayerPlan};
pub use file::{
    NodeArrays, Tensor, activation_from_bytes, activation_to_bytes, graph_from_json,
    load_activation, read_file, read_tensors, save_bytes,
};
pub use graph::{Graph, Node, Operands};
pub use matrix::{Matrix, Spans, show_point};
pub use network::Network;
pub use operation::{
    Activate, Combine, Elementwise, Maximum, Normalise, Operation, Product, Select, Softmax,
};
pub use origin::{Claim, Origin};
pub use plan::{NetworkScope, Plan};
pub use table::Table;
