//! Proves or refutes that a network reproduces a table. It knows nothing of how networks are built.

mod bounds;
mod claim;
mod difference;
mod pieces;
mod points;
mod refute;
mod sampled;
mod sets;
mod verdict;

pub use bounds::output_bounds;
pub use claim::verify;
pub use difference::{Difference, find_difference};
pub use sampled::record_proof;
pub use verdict::{Counterexample, Doubt, Verdict};
