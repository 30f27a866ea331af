//! Proves or refutes claims about a network: that it reproduces a table, that its predicted class
//! is the same in every execution, or that it has a property on a box. It also bounds the outputs.
//! It knows nothing of how networks are built.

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
