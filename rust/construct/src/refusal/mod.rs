//! Proofs that no network represents a table.

mod affine;
mod diagnosis;
mod reach;

pub use diagnosis::Diagnosis;
pub use reach::{require_distinct_operands, require_reachable_targets};
