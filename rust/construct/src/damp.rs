//! Features of two layers, for gaps that are too fine for any chain. They need one given order.
//!
//! Where the activation is flat near zero and grows without bound, as `x²` does, a weight that keeps
//! a fine gap makes other values overflow. A sum can widen the gap instead. Adding `2^(p+1)` times a
//! power of two `a` rounds `a` down and the next value up, so the gap grows by that factor. The sum
//! adds a ladder of such constants to a feature, and then subtracts the feature again. Large values
//! absorb the constants and cancel, so the result stays about as small as the last constant.

use exactnet_base::Result;
use exactnet_float::{Bound, power_of_two, print};
use exactnet_sum::Execution;

use crate::candidates::{Gap, magnitude};
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context};
use crate::points::Points;
use crate::separate::{Feature, separate_with};
use crate::trees::{Fold, blocks, fold};
use crate::{Built, failure};

/// The widest first layer. A balanced tree has a comb of `n` terms only among `2^(n−1)`.
const MOST_WIDTH: usize = 1 << 22;

/// The first layer's neurons that one feature adds up, in order: each with its input and weight.
type Terms = Vec<(usize, Affine, f64)>;

/// Features that separate the points, and their neurons, which it adds to the circuit.
pub fn features(
    context: &Context,
    points: &Points,
    execution: &Execution,
    circuit: &mut Circuit,
) -> Result<Built<(Vec<Feature>, Vec<Node>)>> {
    let mut sums = Vec::new();
    let damped = |feature: Feature, pair: [u32; 2]| {
        let found = context.activation.drive(|_| damp(context, points, &feature, pair))?;
        let (damped, terms) = found.ok_or_else(|| {
            let sides = pair.map(|point| feature.cells[feature.cell(point) as usize]);
            let [low, high] = Gap::new(sides).edges().map(print);
            failure!(Compare, "found no sum that moves {low} and {high} apart")
        })?;
        sums.push(terms);
        Ok(damped)
    };
    match separate_with(context, points, damped)? {
        Ok(features) => Ok(Ok((features, write(context, execution, &sums, circuit)?))),
        Err(pair) => Ok(Err(pair)),
    }
}

/// Tries each power of two as the last constant, from the least up.
fn damp(
    context: &Context,
    points: &Points,
    &Feature { axis, step, .. }: &Feature,
    pair: [u32; 2],
) -> Option<(Feature, Terms)> {
    let (format, roundings) = (context.format, &context.roundings);
    let value = |point| context.apply(step, points.at(point, axis));
    let values: Vec<Bound> = points.all().map(value).collect::<Option<_>>()?;
    let gap = Gap::new(pair.map(|point| values[point as usize]));
    let (size, rung) = (magnitude(gap.size()), format.fraction_bits() as i32 + 1);
    let room = format.max_exponent() - magnitude(Bound::from_iter(values.clone()).magnitude());

    let attempt = |last: i32, sign: f64| {
        // The scaled gap must be far below the last constant's last place, and must not underflow.
        let scale = (last - 2 * rung + 1 - size).min(room).max(format.least_exponent() - size);
        let weight =
            sign * power_of_two(scale.clamp(format.least_exponent(), format.max_exponent()));
        let first = size + magnitude(weight) + rung - 1;
        let ladder = (first - rung + 1..=last).filter(|exponent| (last - exponent) % rung == 0);
        let to_zero = -format.round(weight * gap.below.greatest);
        let constants = [to_zero].into_iter().chain(ladder.map(|it| sign * power_of_two(it)));
        let constants: Vec<f64> = constants.filter(|&constant| constant != 0.0).collect();
        let result = |point: u32| {
            let term = roundings.product(weight, values[point as usize]);
            let sum = constants.iter().fold(term, |sum, &it| roundings.add(sum, Bound::of(it)));
            Some((context.activate(roundings.last_add(sum, -term))?, point))
        };
        result(pair[0])?.0.is_apart_from(result(pair[1])?.0).then_some(())?;
        let made = constants.iter().map(|&it| constant(context, it));
        let own = |weight| Some((axis, step, weight));
        let terms = [own(weight)].into_iter().chain(made).chain([own(-weight)]);
        let terms = terms.collect::<Option<_>>()?;
        let feature =
            Feature::of_values(axis, step, points.all().map(result).collect::<Option<_>>()?);
        (feature.cell(pair[0]) != feature.cell(pair[1])).then_some((feature, terms))
    };
    let mut lasts = format.min_exponent()..format.max_exponent();
    lasts.find_map(|last| attempt(last, 1.0).or_else(|| attempt(last, -1.0)))
}

/// A neuron that is constant, and the weight that scales it to `value`.
fn constant(context: &Context, value: f64) -> Option<(usize, Affine, f64)> {
    context.landmarks.levels.iter().find_map(|level| {
        let scales = |&it: &f64| context.roundings.product(it, level.results) == Bound::of(value);
        let weight = context.around(value / level.value()).into_iter().find(scales)?;
        Some((0, context.constant(level.inputs), weight))
    })
}

/// Gives each sum a block of the first layer, which is large enough to add its terms one by one.
fn write(
    context: &Context,
    execution: &Execution,
    sums: &[Terms],
    circuit: &mut Circuit,
) -> Result<Vec<Node>> {
    let mut size = sums.iter().map(Vec::len).fold(1, usize::max);
    let combs = loop {
        context.progress.check()?;
        if size * sums.len() > MOST_WIDTH {
            return Err(failure!(Compare, "needs over {MOST_WIDTH} neurons to widen the gaps"));
        }
        let programs = blocks(context, execution, sums.len(), size)?;
        let combs: Vec<Vec<u32>> = programs.map(|it| fold(&it, &mut LongestComb)).collect();
        if combs.iter().zip(sums).all(|(comb, terms)| comb.len() >= terms.len()) {
            break combs;
        }
        size *= 2;
    };
    let idle = (0, context.constant(context.landmarks.offs[0]), 0.0);
    let sum = |(terms, comb): (&Terms, Vec<u32>)| {
        let mut block = vec![idle; size];
        comb.iter().zip(terms).for_each(|(&place, &term)| block[place as usize] = term);
        let add = |(axis, step, weight)| (circuit.chain(Node::input(axis), &[step]), weight);
        let terms: Vec<_> = block.into_iter().map(add).collect();
        circuit.neuron(2, terms, 0.0)
    };
    Ok(sums.iter().zip(combs).map(sum).collect())
}

/// The most terms that a subtree adds one after another, once all its others are zero.
struct LongestComb;

impl Fold for LongestComb {
    type Sum = Vec<u32>;

    fn term(&mut self, index: u32) -> Vec<u32> {
        vec![index]
    }

    fn add(&mut self, a: Vec<u32>, b: Vec<u32>) -> Vec<u32> {
        let (mut longer, other) = if a.len() < b.len() { (b, a) } else { (a, b) };
        longer.push(other[0]);
        longer
    }
}
