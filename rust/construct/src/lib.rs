//! Builds a network that reproduces a table in every execution of a scope.
//!
//! Two facts make the order of summation irrelevant. Zeros add exactly, so a neuron with one
//! non-zero product has no order. And a sum of terms of one sign is zero only if all of them are.
//! `docs/construction.md` describes the stages.

mod assemble;
mod candidates;
mod compare;
mod context;
mod emit;
mod fit;
mod flags;
mod landmarks;
mod partition;
mod points;
mod search;
mod select;
mod separate;
mod sets;
mod universal;

use exactnet_activation::Activation;
use exactnet_job::{ConstructionStage, Error, Progress, Result};
use exactnet_network::{Layer, Network, Table};
use exactnet_reduction::Scope;

pub use universal::{Features, can_build_any, can_build_any_from_cuts, features};

use crate::context::Context;
use crate::emit::Emitter;
use crate::points::Points;

/// Two rows of a table that need telling apart, and for which no neuron was found.
#[derive(Clone, Copy, Debug)]
pub struct UnseparatedPair {
    pub rows: [u32; 2],
}

impl UnseparatedPair {
    pub fn failure(self, table: &Table) -> Error {
        let [a, b] = self.rows.map(|row| table.inputs.show(row));
        failure(
            ConstructionStage::Separate,
            format!("found no neuron that tells {a} from {b} and is finite at every input"),
        )
    }
}

/// The network is not yet proved: that is the verifier's job.
pub fn build(
    table: &Table,
    activation: &Activation,
    scope: &Scope,
    progress: &Progress,
) -> Result<std::result::Result<Network, UnseparatedPair>> {
    let mut context = Context::new(activation, scope.roundings(activation.format())?, progress)?;
    let points = Points { table, any_targets: false };
    let mut outcome = by_intervals(&context, &points, scope);
    let has_failed = matches!(outcome, Ok(Err(_)) | Err(Error::Construction { .. }));
    let is_small = activation.format().width() <= sets::MOST_BITS && activation.is_tabulated();
    if has_failed && is_small && !table.has_pieces() {
        context.list_all_levels();
        let targets = points.all().flat_map(|point| points.target(point)).copied();
        let emitter = Emitter::new(&context, scope, targets);
        match emitter.and_then(|emitter| sets::build(&context, &points, &emitter)) {
            // Keep the pair rather than this error: the caller may prove that it is inseparable.
            Err(Error::Construction { .. }) if outcome.is_ok() => {}
            by_sets => outcome = by_sets.map(Ok),
        }
    }
    match outcome? {
        Ok(layers) => Network::new(layers, activation.clone()).map(Ok),
        Err(pair) => Ok(Err(pair)),
    }
}

fn by_intervals(
    context: &Context,
    points: &Points,
    scope: &Scope,
) -> Result<std::result::Result<Vec<Layer>, UnseparatedPair>> {
    let features = match separate::separate(context, points)? {
        Ok(features) => features,
        Err(pair) => return Ok(Err(pair)),
    };
    let leaves = partition::partition(points, &features, context.progress)?;
    let mut layers = assemble::Assembly::new(points.table.inputs.columns());
    if leaves.is_empty() {
        layers.outputs(vec![Vec::new(); points.table.targets.columns()]);
        return Ok(Ok(layers.finish()));
    }
    let signal = compare::Signal::find(context)?;
    let targets: Vec<&[f64]> = leaves.iter().map(|leaf| points.target(leaf.point)).collect();
    let emitter = Emitter::new(context, scope, targets.iter().copied().flatten().copied())?;
    let comparators = compare::compare(context, &signal, &features, &leaves)?;
    let selector =
        select::select(context, signal.level, &emitter.needs, partition::fan_in(&leaves))?;
    let violations = layers.compare(&features, &comparators, &leaves, context.progress)?;
    drop((features, comparators, leaves));
    emitter.write(&mut layers, context, &selector, &targets, violations)?;
    Ok(Ok(layers.finish()))
}

fn failure(stage: ConstructionStage, reason: impl Into<String>) -> Error {
    Error::Construction { stage, reason: reason.into() }
}
