//! Floating-point networks: layers, evaluation and files.
//!
//! Storage is sparse and meaning is dense: an absent weight is a zero, and `0 ⊗ ∞` is NaN.

mod evaluate;
mod file;
mod guess;
mod layer;
mod matrix;
mod network;
mod plan;
mod residual;
mod specialise;
mod split;
mod step;
mod table;

pub use evaluate::{DenseKernel, Lane};
pub use file::{
    Tensor, activation_from_bytes, activation_to_bytes, load_activation, read_file, read_tensors,
    save_bytes,
};
pub use layer::{Layer, LayerBuilder};
pub use matrix::{Matrix, Spans, show_point};
pub use network::Network;
pub use plan::{LayerPlan, Trees};
pub use residual::{Residual, Stage, Term};
pub use split::Splitter;
pub use step::{NetworkStep, StepRounding};
pub use table::Table;
