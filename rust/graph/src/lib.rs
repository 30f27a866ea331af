//! Fully connected networks in a floating-point format: what they are made of, running them to the
//! bit, and saving them.
//!
//! A [`Network`] is a list of [`Layer`]s with an activation between them, and a [`Table`] is what
//! it should compute. Layers store only their non-zero weights, but mean what a dense layer does:
//! an absent weight is a zero, and `0 ⊗ ∞` is NaN.
//!
//! ```
//! use exactnet_activation::{Activation, Function};
//! use exactnet_float::Format;
//! use exactnet_float::simd::Backend;
//! use exactnet_base::Progress;
//! use exactnet_graph::{Layer, Matrix, Network};
//! use exactnet_sum::Execution;
//!
//! let progress = Progress::default();
//! let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &progress)?;
//! // |x| = relu(x) + relu(−x)
//! let hidden = Layer::dense(1, &[1.0, -1.0], &[0.0, 0.0])?;
//! let network = Network::new(vec![hidden, Layer::dense(2, &[1.0, 1.0], &[0.0])?], relu)?;
//!
//! let x = Matrix::new(vec![-3.0, 0.5], 1)?;
//! let y = network.evaluate(&x, &Execution::default(), 0, Backend::fastest(), &progress)?;
//! assert_eq!(y.values(), [3.0, 0.5]);
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod evaluate;
mod file;
mod guess;
mod layer;
mod matrix;
mod network;
mod origin;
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
pub use origin::{Claim, Head, Origin};
pub use plan::{LayerPlan, Trees};
pub use residual::{Residual, Stage, Term};
pub use split::Splitter;
pub use step::{NetworkStep, StepRounding};
pub use table::Table;
