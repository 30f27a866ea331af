//! A layer's weights, and the SIMD kernels that multiply by a layer that is mostly full.
//!
//! A kernel is compiled once for an execution, and returns the same bits as the softfloat. Where it
//! cannot be sure of a sum, as near overflow, it returns NaN and the caller uses the softfloat.

mod engine;
mod kernel;
mod lane;
mod layer;
mod operations;
mod rare;
mod rounding;
mod singles;
mod tree;

pub use kernel::{DenseKernel, LayerPlan};
pub use lane::Lane;
pub use layer::{Layer, LayerBuilder};
