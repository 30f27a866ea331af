//! The sparse layout, which gives each run of equal targets a few neurons of its own.

use exactnet_base::{ConstructionStage, Error, Result};
use exactnet_float::Bound;
use exactnet_graph::{Layer, Network};
use exactnet_sum::Scope;

use crate::circuit::{Circuit, Node};
use crate::context::Context;
use crate::emit::Emitter;
use crate::points::Points;
use crate::separate::Feature;
use crate::task::Task;
use crate::trees::plain_execution;
use crate::{Built, compare, damp, partition, select, separate, sets, windows};

/// How many levels are tried in the place of a zero that the activation lacks.
const OFFS: usize = 4;

type Outcome = Result<Built<Vec<Layer>>>;

pub fn build(Task { table, activation, scope, progress, .. }: Task) -> Result<Built<Network>> {
    let context = &Context::new(activation, scope, progress)?;
    let points = &Points { table, any_targets: false };
    let mut outcome = by_intervals(context, points, scope);
    if context.landmarks.offs.is_empty() {
        let with =
            |off| Context { landmarks: context.landmarks.clone().with_off(off), ..context.clone() };
        let emits = |context: &Context| Emitter::new(context, scope, points.all_targets()).is_ok();
        for context in context.levels().filter_map(Bound::point).map(with).filter(emits).take(OFFS)
        {
            match &outcome {
                Err(Error::Construction { stage, .. }) if *stage != ConstructionStage::Emit => {}
                _ => break,
            }
            outcome = by_intervals(&context, points, scope);
        }
    }
    let has_failed = matches!(outcome, Ok(Err(_)) | Err(Error::Construction { .. }));
    let is_small = activation.format().width() <= sets::MOST_BITS && activation.is_tabulated();
    let suits_sets = is_small && !table.has_pieces() && context.results().any(|y| y == 0.0);
    if has_failed && suits_sets {
        match by_sets(context.clone(), points, scope) {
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

fn by_sets(mut context: Context, points: &Points, scope: &Scope) -> Result<Vec<Layer>> {
    context.list_all_levels();
    sets::build(&context, points, &Emitter::new(&context, scope, points.all_targets())?)
}

fn by_intervals(context: &Context, points: &Points, scope: &Scope) -> Outcome {
    let (inputs, outputs) = (points.table.inputs.columns(), points.table.targets.columns());
    let mut circuit = Circuit::new(inputs);
    if points.all_targets().all(|target| target == 0.0) {
        (0..outputs).for_each(|_| _ = circuit.neuron(1, [], 0.0));
        return Ok(Ok(circuit.finish()));
    }
    let emitter = Emitter::new(context, scope, points.all_targets());
    if let (1, Ok(emitter)) = (inputs, &emitter)
        && let Some(layers) = windows::build(context, points, emitter)?
    {
        return Ok(Ok(layers));
    }
    // A pair that cannot be separated says more than any later failure.
    let features = match separate::separate(context, points)? {
        Ok(features) => features,
        Err(pair) => return Ok(Err(pair)),
    };
    let signal = &compare::Signal::find(context)?;
    let stages = Stages { context, points, signal, emitter: &emitter? };
    let neuron = |circuit: &mut Circuit, index: usize| {
        circuit.chain(Node::input(features[index].axis), &[features[index].step])
    };
    match (stages.after(&features, neuron, circuit), plain_execution(context, scope)) {
        (Err(Error::Construction { stage: ConstructionStage::Compare, .. }), Some(execution)) => {
            let mut circuit = Circuit::new(inputs);
            match damp::features(context, points, &execution, &mut circuit)? {
                Ok((features, nodes)) => {
                    stages.after(&features, |_, it| nodes[it], circuit).map(Ok)
                }
                Err(pair) => Ok(Err(pair)),
            }
        }
        (layers, _) => layers.map(Ok),
    }
}

struct Stages<'a> {
    context: &'a Context<'a>,
    points: &'a Points<'a>,
    signal: &'a compare::Signal,
    emitter: &'a Emitter,
}

impl Stages<'_> {
    /// The stages that follow the features. `neuron` returns the feature with an index.
    fn after(
        &self,
        features: &[Feature],
        neuron: impl Fn(&mut Circuit, usize) -> Node,
        mut circuit: Circuit,
    ) -> Result<Vec<Layer>> {
        let Self { context, points, signal, emitter } = *self;
        let leaves = partition::partition(points, features, context.progress)?;
        let targets: Vec<&[f64]> = leaves.iter().map(|leaf| points.target(leaf.point)).collect();
        let (comparators, fan_in) =
            (compare::compare(context, signal, features, &leaves)?, partition::fan_in(&leaves));
        let selector = select::select(context, signal.level, &emitter.needs, fan_in)?;
        context.progress.begin("assembling", 1);
        let mut outside = comparators.add(&mut circuit, neuron, &leaves);
        drop((comparators, leaves));
        select::pad(context, &mut circuit, &mut outside, fan_in);
        let selected = selector.add(&mut circuit, outside);
        emitter.write(&mut circuit, context, &selected, &targets)?;
        Ok(circuit.finish())
    }
}
