//! What a walk through a graph computes with. Each operation has a rule for each of these.

pub mod intervals;
pub mod lines;
pub mod sets;
pub mod values;
