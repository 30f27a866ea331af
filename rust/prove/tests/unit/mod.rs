//! All of the crate's tests are one binary, so that a mutant costs one build. `lines.rs` and
//! `property.rs` are compiled within the modules whose private items they test.

mod bends;
mod boxes;
pub mod draws;
pub mod exact;
mod graphs;

use exactnet_base::Progress;
use exactnet_graph::{Network, NetworkScope};

use crate::Allowance;

pub fn allowance(network: &Network, scope: impl Into<NetworkScope>) -> Allowance<'_> {
    Allowance::new(network, &scope.into(), &Progress::default()).unwrap()
}
