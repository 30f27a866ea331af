//! Stage 1: first-layer neurons ("features") that distinguish all points with different targets.

use exactnet_base::{Result, Verdict};
use exactnet_float::Bound;
use exactnet_sum::Execution;
use rayon::prelude::*;

use crate::candidates::Gap;
use crate::context::{Affine, Context};
use crate::exhaustive::{Line, PairSearch};
use crate::points::Points;
use crate::{Built, UnseparatedPair};

/// Weights that are not powers of two are tried too. With SELU, a weight of 1 overflows at the
/// greatest input, and a weight of 1/2 rounds the least input to zero.
pub const SIGNIFICANDS: [&[f64]; 2] = [&[1.0, 1.5], &[1.125, 1.25, 1.375, 1.625, 1.75, 1.875]];
/// How many candidates are scored closely, after all have been scored on a small sample.
const FINALISTS: usize = 24;
/// A feature is first bounded on this many neighbouring points at once, since it is often constant.
const RUN: usize = 64;

pub struct Feature {
    pub axis: usize,
    pub step: Affine,
    /// Disjoint intervals, ascending, that contain the feature's values. Points whose values
    /// overlap share a cell.
    pub cells: Vec<Bound>,
    pub cell_of: Vec<u32>,
}

impl Feature {
    /// The feature that the step makes of one input, or `None` if it leaves the allowed range at
    /// some point.
    fn new(context: &Context, points: &Points, axis: usize, step: Affine) -> Option<Self> {
        context.progress.spend(2 * points.all().len());
        let mut values: Vec<(Bound, u32)> =
            points.all().map(|point| (Bound::EMPTY, point)).collect();
        values.par_chunks_mut(RUN).for_each(|run| {
            let inputs = run.iter().map(|&(_, point)| points.at(point, axis));
            let constant = context.apply(step, inputs.collect()).filter(|all| all.is_single());
            for (value, point) in run {
                let own = || context.apply(step, points.at(*point, axis));
                *value = constant.or_else(own).unwrap_or(Bound::NAN);
            }
        });
        let is_in_range = values.iter().all(|(value, _)| value.has_numbers());
        is_in_range.then(|| Self::of_values(axis, step, values))
    }

    /// The feature with the given value at each point.
    pub(crate) fn of_values(axis: usize, step: Affine, mut values: Vec<(Bound, u32)>) -> Self {
        values.par_sort_by(|a, b| a.0.least.total_cmp(&b.0.least));
        let (mut cells, mut cell_of) = (Vec::<Bound>::new(), vec![0; values.len()]);
        for (value, point) in values {
            match cells.last_mut() {
                Some(cell) if !cell.is_apart_from(value) => *cell = cell.hull(value),
                _ => cells.push(value),
            }
            cell_of[point as usize] = cells.len() as u32 - 1;
        }
        Self { axis, step, cells, cell_of }
    }

    #[inline]
    pub(crate) fn cell(&self, point: u32) -> u32 {
        self.cell_of[point as usize]
    }

    /// Reorders the points by cell, and returns those of each cell.
    pub(crate) fn sort<'p>(&self, points: &'p mut [u32]) -> impl Iterator<Item = &'p [u32]> {
        points.sort_unstable_by_key(|&point| (self.cell(point), point));
        points.chunk_by(|&a, &b| self.cell(a) == self.cell(b))
    }
}

/// Refines a partition: takes the first pair that is still together and adds the feature that
/// splits it and about the most others.
pub fn separate(context: &Context, points: &Points) -> Result<Built<Vec<Feature>>> {
    separate_with(context, points, |feature, _| Ok(feature))
}

/// The same, where `replace` turns each feature into another that splits the pair that it is for.
pub fn separate_with(
    context: &Context,
    points: &Points,
    mut replace: impl FnMut(Feature, [u32; 2]) -> Result<Feature>,
) -> Result<Built<Vec<Feature>>> {
    let mut features = Vec::new();
    let mut groups: Vec<Vec<u32>> = vec![points.all().collect()];
    let mut left = points.all().len();
    context.progress.begin("separating", left);
    loop {
        let neighbours = groups.iter().flat_map(|group| group.windows(2));
        let mut pairs: Vec<[u32; 2]> =
            neighbours.filter(|pair| !points.agree(pair)).map(|pair| [pair[0], pair[1]]).collect();
        context.progress.advance(left.saturating_sub(pairs.len()))?;
        left = pairs.len();
        if pairs.is_empty() {
            return Ok(Ok(features));
        }
        pairs.sort_unstable();
        let Some(feature) = splitting_feature(context, points, &pairs)? else {
            return Ok(Err(UnseparatedPair { rows: pairs[0].map(|point| points.row(point)) }));
        };
        let feature = replace(feature, pairs[0])?;
        let parts = groups.iter_mut().flat_map(|group| feature.sort(group));
        groups = parts.filter(|part| !points.agree(part)).map(<[u32]>::to_vec).collect();
        features.push(feature);
    }
}

/// A feature that splits the first of the `pairs`. Guesses come first, and then a search of every
/// weight and bias.
fn splitting_feature(
    context: &Context,
    points: &Points,
    pairs: &[[u32; 2]],
) -> Result<Option<Feature>> {
    let [a, b] = pairs[0];
    let axes =
        (0..points.table.inputs.columns()).filter(|&axis| points.at(a, axis) != points.at(b, axis));
    for significands in SIGNIFICANDS.map(Some).into_iter().chain([None]) {
        for axis in axes.clone() {
            let steps = match significands {
                Some(significands) => context
                    .activation
                    .drive(|_| ranked_steps(context, points, pairs, axis, significands))?,
                None => searched_step(context, points, pairs[0], axis)?.into_iter().collect(),
            };
            for step in steps {
                context.progress.check()?;
                // Overlapping values of other points can still join the two in one cell.
                let feature =
                    context.activation.drive(|_| Feature::new(context, points, axis, step))?;
                if feature.as_ref().is_some_and(|feature| feature.cell(a) != feature.cell(b)) {
                    return Ok(feature);
                }
            }
        }
    }
    Ok(None)
}

fn searched_step(
    context: &Context,
    points: &Points,
    pair: [u32; 2],
    axis: usize,
) -> Result<Option<Affine>> {
    let at = |point| points.at(point, axis);
    let ends = points.all().map(at).flat_map(|span| [span.least, span.greatest]);
    let line = Line::of_points(ends).expect("there are points");
    let is_in_range = |step, inputs| {
        context.progress.spend(1);
        context.apply(step, inputs).is_some()
    };
    let serves = |step| {
        let [a, b] = pair.map(|point| context.apply(step, at(point)));
        a.zip(b).is_some_and(|(a, b)| a.is_apart_from(b))
            && (is_in_range(step, line.hull())
                || points.all().all(|point| is_in_range(step, at(point))))
    };
    let search = PairSearch {
        activation: context.activation,
        execution: &Execution {
            flush_subnormals: context.roundings.may_flush(),
            ..Default::default()
        },
        limits: &[(&line, context.allowed)],
        progress: context.progress,
    };
    Ok(match search.run(Gap::new(pair.map(at)).edges(), serves)? {
        Verdict::Proved(step) => Some(step),
        _ => None,
    })
}

/// Steps that split the first pair and are finite on the whole axis, the most useful first.
fn ranked_steps(
    context: &Context,
    points: &Points,
    pairs: &[[u32; 2]],
    axis: usize,
    significands: &[f64],
) -> Vec<Affine> {
    let at = |point| points.at(point, axis);
    let domain: Bound = points.all().map(at).collect();
    let parts = |step, sets: [Bound; 2]| {
        let [a, b] = sets.map(|set| context.apply(step, set));
        a.zip(b).is_some_and(|(a, b)| a.is_apart_from(b))
    };
    let splits = |step, pair: [u32; 2]| parts(step, pair.map(at));
    let gap_at = |pair: [u32; 2]| {
        let Gap { below, above } = Gap::new(pair.map(at));
        let (least, greatest) = (Bound::of(domain.least), Bound::of(domain.greatest));
        Gap { below: below.hull(least), above: above.hull(greatest) }
    };
    // Parting all lesser from all greater inputs keeps leaves simple and the proof fast.
    let worth = |step, pair: [u32; 2]| {
        if !splits(step, pair) {
            return 0;
        }
        let Gap { below, above } = gap_at(pair);
        if parts(step, [below, above]) { 4 } else { 1 }
    };
    let mut steps = context.candidates(&gap_at(pairs[0]), significands);
    steps.retain(|&step| splits(step, pairs[0]) && context.apply(step, domain).is_some());

    for (growth, keep) in [(2, 8 * FINALISTS), (16, FINALISTS), (128, FINALISTS)] {
        let sample = thinning_sample(pairs.len(), growth);
        context.progress.spend(2 * steps.len() * sample.len());
        let estimate =
            |step| sample.iter().map(|&(index, count)| count * worth(step, pairs[index])).sum();
        let mut scored: Vec<(usize, Affine)> =
            steps.par_iter().map(|&step| (estimate(step), step)).collect();
        scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        steps = scored.into_iter().take(keep).map(|(_, step)| step).collect();
    }
    steps
}

/// A sample of the indices below `count`, each with the number of indices that it stands for. It is
/// densest at the start, because a feature may split only pairs close to the one it was made for.
fn thinning_sample(count: usize, growth: usize) -> Vec<(usize, usize)> {
    // Strides are odd, because a feature often splits just every second pair.
    let stride = |index: usize| (index / growth) | 1;
    let indices = std::iter::successors(Some(0), |&index| Some(index + stride(index)));
    indices
        .take_while(|&index| index < count)
        .map(|index| (index, stride(index).min(count - index)))
        .collect()
}
