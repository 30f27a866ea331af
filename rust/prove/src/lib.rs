//! Proves or refutes claims about a network: that it reproduces a table, that its predicted class
//! is the same in every execution, or that it has a property on a box. It also bounds the outputs.
//! It knows nothing of how networks are built.
//!
//! ```
//! use exactnet_activation::{Activation, Function};
//! use exactnet_float::{Bound, Format};
//! use exactnet_base::Progress;
//! use exactnet_graph::{Layer, Matrix, Network};
//! use exactnet_sum::Scope;
//!
//! let progress = Progress::default();
//! let relu = Activation::correctly_rounded(Function::Relu, Format::FLOAT32, &progress)?;
//! let sum = Network::new(vec![Layer::dense(3, &[1.0; 3], &[0.0])?], relu)?;
//! let x = Matrix::new(vec![16777216.0, 1.0, 1.0], 3)?;
//! let bounds = exactnet_prove::output_bounds(&sum, &x, &Scope::ANY_ORDER, &progress)?;
//! assert_eq!(bounds, [[Bound::between(16777216.0, 16777218.0)]]);
//! # Ok::<(), exactnet_base::Error>(())
//! ```

mod bounds;
mod boxes;
mod claim;
mod linear;
mod outputs;
mod pieces;
mod points;
mod property;
mod sampled;
mod search;
mod sets;
#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;
mod verdict;

pub use claim::verify;
pub use outputs::{box_bounds, output_bounds};
pub use property::{
    Case, ClassVerdict, Inequality, PropertyVerdict, Stop, verify_classes, verify_property,
};
pub use sampled::record_proof;
pub use search::difference::{Difference, find_difference, find_difference_in_box};
pub use verdict::{Counterexample, Doubt, Verdict};
