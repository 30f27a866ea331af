//! Builds a network that reproduces a table in every execution of a scope.
//!
//! Two facts make the order of summation irrelevant. Zeros add exactly, so a neuron with one
//! non-zero product has no order. And a sum of terms of one sign is zero only if all of them are.
//! `docs/construction.md` describes the stages.

mod assemble;
mod candidates;
mod compare;
mod emit;
mod fit;
mod landmarks;
mod partition;
mod points;
mod search;
mod select;
mod separate;
mod step;
mod universal;

use exactnet_activation::Activation;
use exactnet_job::{Error, Progress, Result};
use exactnet_network::{Network, Table};
use exactnet_reduction::Scope;

pub use universal::{Features, can_build_any, can_build_any_from_cuts, features};

use crate::points::Points;
use crate::step::Workshop;

/// Two rows of a table that need telling apart, and for which no neuron was found.
#[derive(Clone, Copy, Debug)]
pub struct Stuck {
    pub rows: [u32; 2],
}

/// The network is not yet proved: that is the verifier's job.
pub fn build(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    progress: &Progress,
) -> Result<std::result::Result<Network, Stuck>> {
    let workshop = Workshop::new(activation, scope.roundings(activation.format())?, progress);
    let points = Points { table, any_targets: false };
    let features = match separate::separate(&workshop, &points)? {
        Ok(features) => features,
        Err(stuck) => return Ok(Err(stuck)),
    };
    let leaves = partition::partition(&points, &features, progress)?;
    let mut layers = assemble::Assembly::new(table.inputs.columns());
    if leaves.is_empty() {
        layers.constant_zero(table.targets.columns());
    } else {
        let signal = compare::Signal::find(&workshop)?;
        let comparators = compare::compare(&workshop, &signal, &features, &leaves)?;
        let targets = leaves.iter().flat_map(|leaf| points.target(leaf.point)).copied();
        let needs = select::suitable_levels(&workshop, targets)?;
        let selector = select::select(&workshop, signal.level, &needs, partition::fan_in(&leaves))?;
        let violations = layers.compare(&features, &comparators, &leaves, progress)?;
        layers.select_and_emit(&workshop, &selector, &points, &leaves, violations)?;
    }
    Network::new(layers.finish(), activation.clone()).map(Ok)
}

fn failure(stage: &'static str, reason: impl Into<String>) -> Error {
    Error::Construction { stage, reason: reason.into() }
}
