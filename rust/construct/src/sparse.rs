//! The sparse layout, which gives each run of equal targets a few neurons of its own.

use exactnet_base::{Error, Result};
use exactnet_graph::{Layer, Network};
use exactnet_sum::Scope;

use crate::circuit::{Circuit, Node};
use crate::context::Context;
use crate::emit::Emitter;
use crate::points::Points;
use crate::task::Task;
use crate::{Built, compare, partition, select, separate, sets};

pub fn build(Task { table, activation, scope, progress, .. }: Task) -> Result<Built<Network>> {
    let mut context = Context::new(activation, scope, progress)?;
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

fn by_intervals(context: &Context, points: &Points, scope: &Scope) -> Result<Built<Vec<Layer>>> {
    let features = match separate::separate(context, points)? {
        Ok(features) => features,
        Err(pair) => return Ok(Err(pair)),
    };
    let leaves = partition::partition(points, &features, context.progress)?;
    let mut circuit = Circuit::new(points.table.inputs.columns());
    if leaves.is_empty() {
        (0..points.table.targets.columns()).for_each(|_| _ = circuit.neuron(1, [], 0.0));
        return Ok(Ok(circuit.finish()));
    }
    let signal = compare::Signal::find(context)?;
    let targets: Vec<&[f64]> = leaves.iter().map(|leaf| points.target(leaf.point)).collect();
    let emitter = Emitter::new(context, scope, targets.iter().copied().flatten().copied())?;
    let comparators = compare::compare(context, &signal, &features, &leaves)?;
    let selector =
        select::select(context, signal.level, &emitter.needs, partition::fan_in(&leaves))?;
    context.progress.begin("assembling", 1);
    let outside = comparators.add(&mut circuit, Node::input, &features, &leaves);
    drop((features, comparators, leaves));
    emitter.write(&mut circuit, context, &selector, &targets, outside)?;
    Ok(Ok(circuit.finish()))
}
