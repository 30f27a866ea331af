//! Dividing one input's values into groups, and the neurons that determine which group it lies in.

use std::ops::Range;

use exactnet_base::Result;
use exactnet_float::{Bound, Format};
use exactnet_graph::{Matrix, Table};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::logic::{Bit, Logic, bits_for, gray};
use crate::candidates::Gap;
use crate::circuit::{Circuit, Node};
use crate::compare::{chains, compare};
use crate::context::{Affine, Context, State};
use crate::partition::{Leaf, partition};
use crate::points::Points;
use crate::separate::{SIGNIFICANDS, separate};

/// The two parts of a range of two or more ascending values. They meet at the roundest rank, so
/// that parts of a whole format are evenly spaced, and scattered values are cut at wide gaps.
pub fn halve(values: &[Bound], range: Range<usize>, format: &Format) -> [Range<usize>; 2] {
    let rank = |value: &Bound| format.rank(value.least);
    let (first, last) = (rank(&values[range.start]), rank(&values[range.end - 1]));
    let shift = (first ^ last).cast_unsigned().ilog2();
    let lower =
        values[range.clone()].partition_point(|value| rank(value) >> shift == first >> shift);
    [range.start..range.start + lower, range.start + lower..range.end]
}

/// Halves a range until no part has more than `most` values.
pub fn divide(
    values: &[Bound],
    range: Range<usize>,
    most: usize,
    format: &Format,
) -> Vec<Range<usize>> {
    if range.len() <= most {
        return vec![range];
    }
    let halves = halve(values, range, format).into_iter();
    halves.flat_map(|half| divide(values, half, most, format)).collect()
}

/// The Gray code of the group that `input` lies in, lowest bit first.
pub fn group_code(
    logic: &mut Logic,
    input: Node,
    values: &[Bound],
    groups: &[Range<usize>],
) -> Result<Vec<Bit>> {
    if groups.len() == 1 {
        return Ok(Vec::new());
    }
    let context = logic.context;
    let cuts: Vec<_> = groups[1..].iter().map(|group| State::cut(values, group.start)).collect();
    let Some(steps) = first_steps(context, &cuts) else {
        return by_features(logic, input, values, groups);
    };
    let states: Vec<State> = steps.iter().map(|&(_, state)| state).collect();
    let (chains, funnels) = chains(context, logic.signal, &states)?;
    let mut sources = FxHashMap::default();
    let comparator = |(&(step, _), chain): (&(Affine, State), _)| {
        let source = sources.entry([step.weight, step.bias].map(f64::to_bits));
        let source = *source.or_insert_with(|| logic.circuit.chain(input, &[step]));
        logic.comparator(source, chain, &funnels)
    };
    let comparators: Vec<Bit> = steps.iter().zip(&chains).map(comparator).collect();
    logic.count(&comparators)
}

/// For each cut, a step that keeps its two sides apart, and what it makes of them. Each step is
/// made for one cut, and chosen to serve the most others.
fn first_steps(context: &Context, cuts: &[State]) -> Option<Vec<(Affine, State)>> {
    let mut found = vec![None; cuts.len()];
    while let Some(first) = found.iter().position(Option::is_none) {
        let open: Vec<usize> = (first..cuts.len()).filter(|&cut| found[cut].is_none()).collect();
        let after = |step, cut: usize| context.advance(step, &cuts[cut]);
        let best = |significands| {
            let steps = context.candidates(&Gap::new(cuts[first].sides), significands);
            let steps = steps.into_par_iter().filter(|&step| after(step, first).is_some());
            steps.min_by_key(|&step| open.iter().filter(|&&cut| after(step, cut).is_none()).count())
        };
        let step = SIGNIFICANDS.into_iter().find_map(best)?;
        open.iter().for_each(|&cut| found[cut] = after(step, cut).map(|state| (step, state)));
    }
    found.into_iter().collect()
}

/// The same where no step parts all lesser from all greater inputs, as with sin, which wraps long
/// intervals around. The sparse layout's stages then find it, on a table that names the groups.
fn by_features(
    logic: &mut Logic,
    input: Node,
    values: &[Bound],
    groups: &[Range<usize>],
) -> Result<Vec<Bit>> {
    let context = logic.context;
    let table = table_of_groups(values, groups, context.format)?;
    let points = Points { table: &table, any_targets: false };
    let features = separate(context, &points)?.map_err(|pair| pair.failure(&table))?;
    let leaves = partition(&points, &features, context.progress)?;
    let comparators = compare(context, logic.signal, &features, &leaves)?;
    let feature = |circuit: &mut Circuit, it: usize| circuit.chain(input, &[features[it].step]);
    let outside = comparators.add(&mut logic.circuit, feature, &leaves);
    let inside = logic.all_off(&outside)?;
    let group_of = |leaf: &Leaf| groups.partition_point(|group| group.end <= leaf.point as usize);
    let bit = |place: usize| {
        let is_set = |leaf: &Leaf| gray(group_of(leaf)) >> place & 1 == 1;
        let cases = inside.iter().zip(&leaves).filter(|(_, leaf)| is_set(leaf));
        logic.one_of(&cases.map(|(&node, _)| node).collect::<Vec<_>>())
    };
    Ok((0..bits_for(groups.len())).map(bit).collect())
}

/// A value's target is the first value of its group. A second output is never zero, so that every
/// point lies in a leaf.
fn table_of_groups(values: &[Bound], groups: &[Range<usize>], format: &Format) -> Result<Table> {
    let starts: Vec<f64> = values.iter().map(|value| value.least).collect();
    let names =
        groups.iter().flat_map(|it| it.clone().map(|_| [starts[it.start], format.greatest()]));
    let targets = Matrix::new(names.flatten().collect(), 2)?;
    if values.iter().all(|value| value.is_single()) {
        return Table::new(Matrix::new(starts, 1)?, targets, format);
    }
    Table::of_pieces(&starts[1..], targets, (starts[0], values[values.len() - 1].greatest), format)
}
