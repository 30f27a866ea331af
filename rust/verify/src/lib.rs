//! Proves or refutes that a network reproduces a table. It knows nothing of how networks are built.

mod bounds;
mod claim;
mod pieces;
mod points;
mod sampled;
mod search;
mod sets;
mod verdict;

pub use bounds::output_bounds;
pub use claim::verify;
pub use sampled::record_proof;
pub use search::difference::{Difference, find_difference};
pub use verdict::{Counterexample, Doubt, Verdict};
