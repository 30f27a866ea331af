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
mod search;
mod select;
mod separate;
mod step;

use exactnet_activation::Activation;
use exactnet_job::{Error, Progress, Result};
use exactnet_network::{Network, Table};
use exactnet_reduction::Scope;

use crate::step::Workshop;

/// The network is not yet proved: that is the verifier's job.
pub fn build(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    progress: &Progress,
) -> Result<Network> {
    let workshop = Workshop::new(activation, scope.roundings(activation.format())?, progress);
    let points = separate::Points::new(table);
    let features = separate::separate(&workshop, &points)?;
    let leaves = partition::partition(&points, &features, progress)?;
    let mut layers = assemble::Assembly::new(table.inputs.columns());
    if leaves.is_empty() {
        layers.constant_zero(table.targets.columns());
    } else {
        let signal = compare::Signal::find(&workshop)?;
        let comparators = compare::compare(&workshop, &signal, &features, &leaves)?;
        let selector = select::select(&workshop, signal.level, &points, &leaves)?;
        let violations = layers.compare(&features, &comparators, &leaves, progress)?;
        layers.select_and_emit(&workshop, &selector, &points, &leaves, violations)?;
    }
    Network::new(layers.finish(), activation.clone())
}

fn failure(stage: &'static str, reason: impl Into<String>) -> Error {
    Error::Construction { stage, reason: reason.into() }
}
