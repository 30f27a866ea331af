//! The construction for activations without any shape, in formats of up to 8 bits.
//!
//! Where results jump about, intervals say nothing. Here a state is an exact set of values, a test
//! asks whether a feature equals a value, and every weight and bias is tried.

mod groups;
mod isolate;
mod moves;
mod signals;

use exactnet_float::Bound;
use exactnet_job::Result;
use exactnet_network::Layer;
use rayon::prelude::*;

use self::moves::{Code, Codes, Moves, UNUSABLE};
use crate::assemble::Assembly;
use crate::emit::Emitter;

use crate::points::Points;
use crate::select::{Selector, landings, no_selector};
use crate::step::Workshop;

pub const MOST_BITS: u32 = 8;
/// First neurons of the selector from which a search is started.
const ATTEMPTS: usize = 6;

pub fn build(workshop: &Workshop, points: &Points, emitter: &Emitter) -> Result<Vec<Layer>> {
    let moves = Moves::new(workshop)?;
    let (features, mut leaves) = groups::groups(&moves, points)?;
    leaves.retain(|group| !points.has_zero_target(group.points[0]));
    let mut tests: Vec<_> = leaves.iter().flat_map(|leaf| &leaf.conditions).copied().collect();
    tests.sort_unstable();
    tests.dedup();
    let split = |&(feature, class): &(usize, Code)| features[feature].split(class);
    let (level, chains) = signals::signals(&moves, &tests.iter().map(split).collect::<Vec<_>>())?;
    let fan_in = leaves.iter().map(|leaf| leaf.conditions.len()).fold(1, usize::max);
    let selector = select(&moves, level, fan_in, &emitter.needs)?;

    let mut layers = Assembly::new(points.table.inputs.columns());
    if !chains.is_empty() {
        layers.layer(features.iter().map(|each| (moves.step(each.step), each.axis as u32)));
        layers.layer(chains.iter().zip(&tests).map(|(chain, test)| (chain[0], test.0 as u32)));
        for depth in 1..chains[0].len() {
            layers.layer(chains.iter().map(|chain| chain[depth]).zip(0..));
        }
    }
    let place = |condition| tests.partition_point(|test| test < condition) as u32;
    let sources = leaves.iter().map(|leaf| leaf.conditions.iter().map(place).collect()).collect();
    let targets: Vec<&[f64]> = leaves.iter().map(|leaf| points.target(leaf.points[0])).collect();
    emitter.write(&mut layers, workshop, &selector, &targets, sources)?;
    Ok(layers.finish())
}

/// Neurons that tell a sum of no signals from a sum of up to `fan_in`.
fn select(moves: &Moves, level: f64, fan_in: usize, needs: &[u64]) -> Result<Selector> {
    let (workshop, zero) = (moves.workshop, moves.code(0.0));
    workshop.progress.begin("selecting", 1);
    let opening = |step: usize| {
        let inside = Some(moves.images(zero)[step]).filter(|&inside| inside != UNUSABLE)?;
        let outside = (1..=fan_in).map(|count| {
            let image = moves.activate(workshop.sum_of(moves.step(step), Bound::of(level), count));
            (image != UNUSABLE && !image.iter().any(|code| inside.contains(code))).then_some(image)
        });
        Some((step, [Codes::from_iter([inside]), outside.collect::<Option<_>>()?]))
    };
    // A stride, since each takes time quadratic in `fan_in`.
    let tried = moves.all().into_par_iter().step_by(fan_in.div_ceil(8) | 1);
    let mut openings: Vec<_> = tried.filter_map(opening).collect();
    openings.sort_by_key(|(_, [inside, outside])| inside.count() + outside.count());
    let goal = |pair| {
        let land = |level: usize| {
            let to = [moves.code(workshop.landmarks.levels[level].value), zero];
            moves.join(pair, to).map(|step| moves.step(step))
        };
        landings(workshop, needs, land)
    };
    for (first, split) in openings.into_iter().take(ATTEMPTS) {
        if let Some((steps, landings)) = moves.isolate(split, goal)? {
            let steps = [first].into_iter().chain(steps).map(|step| moves.step(step)).collect();
            return Ok(Selector { steps, landings });
        }
    }
    Err(no_selector(fan_in))
}
