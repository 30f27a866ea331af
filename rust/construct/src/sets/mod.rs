//! The construction for activations without any shape, in formats of up to 8 bits.
//!
//! Where results jump about, intervals say nothing. Here a state is an exact set of values, a test
//! asks whether a feature equals a value, and every weight and bias is tried.

mod groups;
mod isolate;
mod signals;
mod step_table;

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::Layer;
use rayon::prelude::*;

use self::groups::Feature;
use self::step_table::{Code, Codes, StepTable, UNUSABLE};
use crate::circuit::{Circuit, Node};
use crate::context::Context;
use crate::distinct;
use crate::emit::Emitter;
use crate::points::Points;
use crate::select::{Selector, landings, no_selector};

pub const MOST_BITS: u32 = 8;
/// First neurons of the selector from which a search is started.
const ATTEMPTS: usize = 6;

pub fn build(context: &Context, points: &Points, emitter: &Emitter) -> Result<Vec<Layer>> {
    let table = StepTable::new(context)?;
    let (features, mut leaves) = groups::groups(&table, points)?;
    leaves.retain(|group| !points.has_zero_target(group.points[0]));
    let tests = distinct(leaves.iter().flat_map(|leaf| &leaf.conditions).copied());
    let split = |&(feature, class): &(usize, Code)| features[feature].split(class);
    let (level, chains) = signals::signals(&table, &tests.iter().map(split).collect::<Vec<_>>())?;
    let fan_in = leaves.iter().map(|leaf| leaf.conditions.len()).fold(1, usize::max);
    let selector = select(&table, level, fan_in, &emitter.needs)?;

    let mut circuit = Circuit::new(points.table.inputs.columns());
    let mut signals = Vec::new();
    if !chains.is_empty() {
        let add = |it: &Feature| circuit.chain(Node::input(it.axis), &[table.step(it.step)]);
        let sources: Vec<Node> = features.iter().map(add).collect();
        signals
            .extend(chains.iter().zip(&tests).map(|(it, test)| circuit.chain(sources[test.0], it)));
    }
    let signal = |condition| signals[tests.partition_point(|test| test < condition)];
    let outside = leaves.iter().map(|leaf| leaf.conditions.iter().map(signal).collect()).collect();
    let targets: Vec<&[f64]> = leaves.iter().map(|leaf| points.target(leaf.points[0])).collect();
    let selected = selector.add(&mut circuit, outside);
    emitter.write(&mut circuit, context, &selected, &targets)?;
    Ok(circuit.finish())
}

/// Neurons that distinguish a sum of no signals from a sum of up to `fan_in`.
fn select(table: &StepTable, level: f64, fan_in: usize, needs: &[u64]) -> Result<Selector> {
    let (context, zero) = (table.context, table.code(0.0));
    context.progress.begin("selecting", 1);
    let opening = |step: usize| {
        let inside = Some(table.images(zero)[step]).filter(|&inside| inside != UNUSABLE)?;
        let outside = (1..=fan_in).map(|count| {
            let image =
                table.activate(context.sum_of(table.step(step), [(Bound::of(level), count)]));
            (image != UNUSABLE && !image.iter().any(|code| inside.contains(code))).then_some(image)
        });
        Some((step, [Codes::from_iter([inside]), outside.collect::<Option<_>>()?]))
    };
    // Only some steps are tried, since checking one takes time quadratic in `fan_in`.
    let tried = table.all().into_par_iter().step_by(fan_in.div_ceil(8) | 1);
    let mut openings: Vec<_> = tried.filter_map(opening).collect();
    openings.sort_by_key(|(_, [inside, outside])| inside.count() + outside.count());
    let goal = |pair| {
        let land = |level: usize| {
            let to = [table.code(context.landmarks.levels[level].value()), zero];
            table.join(pair, to).map(|step| table.step(step))
        };
        landings(context, needs, land)
    };
    for (first, split) in openings.into_iter().take(ATTEMPTS) {
        if let Some((steps, landings)) = table.isolate(split, goal)? {
            let steps = [first].into_iter().chain(steps).map(|step| table.step(step)).collect();
            return Ok(Selector { steps, landings });
        }
    }
    Err(no_selector(fan_in))
}
