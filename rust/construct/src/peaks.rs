//! Four layers for GELU and its kin, where the gaps of a table with one input are too fine for
//! [`crate::windows`] to do it in four.
//!
//! These activations have no kink that could squeeze one side of such a gap. But their curvature
//! makes `σ(z) + σ(−z)` positive wherever `z` is not 0, and a large weight turns that into a peak.
//! Each point `c` has five neurons, with `Ω` the greatest value:
//!
//! | layer | neurons |
//! |---|---|
//! | 1 | `h₊ = σ(w(x − c))` and `h₋ = σ(w(c − x))` |
//! | 2 | `g₊ = σ(h₋ − Ω·h₊)` and `g₋ = σ(h₊ − Ω·h₋)`; the first term takes over far from `c` |
//! | 3 | `σ(b − Ω·g₊ − Ω·g₋)`, which is a level at `c` and zero elsewhere |

use std::collections::BTreeMap;
use std::iter::repeat_n;

use exactnet_base::Result;
use exactnet_float::{Bound, power_of_two};
use exactnet_graph::Layer;
use exactnet_sum::NeuronBounder;
use rayon::prelude::*;

use crate::candidates::magnitude;
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, BUDGET, Context};
use crate::emit::Emitter;
use crate::points::Points;
use crate::select::{Selected, landings, reached};

/// Swish and Mish curve less than GELU, and need the first layer twice over.
const MOST_COPIES: usize = 2;
/// The most intervals into which the distances from a point are divided, to check its peak.
const MOST_PARTS: usize = 4096;

/// `None` if the activation does not suit, or a gap is too fine.
pub fn build(context: &Context, points: &Points, emitter: &Emitter) -> Result<Option<Vec<Layer>>> {
    let inputs = points.all().map(|point| points.at(point, 0).point());
    let Some(inputs) = inputs.collect::<Option<Vec<f64>>>() else { return Ok(None) };
    let leaves: Vec<u32> = points.all().filter(|&point| !points.has_zero_target(point)).collect();
    let firsts = leaves.par_iter().map(|&point| first_step(context, &inputs, point as usize));
    let Some(firsts) = firsts.collect::<Option<Vec<_>>>() else { return Ok(None) };
    // Points with one weight, and their nearest neighbours in one binade, are checked together.
    let kind = |(step, distances): &(Affine, Bound)| [step.weight, distances.least].map(magnitude);
    let mut kinds = BTreeMap::new();
    for first in &firsts {
        let all = kinds.entry(kind(first)).or_insert(Bound::EMPTY);
        *all = all.hull(first.1);
    }
    let copies_for = |levels: &[usize]| {
        let of_kind = |(&kind, &distances): (&[i32; 2], &Bound)| {
            let works =
                |copies, level| Peak::new(context, copies, level).is_alone(kind[0], distances);
            Some((
                kind,
                (1..=MOST_COPIES).find(|&it| levels.iter().all(|&level| works(it, level)))?,
            ))
        };
        kinds.iter().map(of_kind).collect::<Option<BTreeMap<_, _>>>()
    };
    let found = context.activation.drive(|_| {
        let land = |level| copies_for(&[level]).map(|_| Peak::new(context, 1, level).bias);
        let biases = landings(context, &emitter.needs, land)?;
        Some((copies_for(&reached(&biases))?, biases))
    });
    let Some((copies, biases)) = found? else { return Ok(None) };

    context.progress.begin("assembling", 1);
    let (mut circuit, weight) = (Circuit::new(1), -context.format.greatest());
    let second_layer = |first @ &(step, _): &(Affine, Bound)| {
        let copies = copies[&kind(first)];
        // The prover is quickest where neurons of two kinds alternate.
        let pair = |_| [step, mirrored(step)].map(|step| circuit.chain(Node::input(0), &[step]));
        let pairs = Vec::from_iter((0..copies).map(pair));
        [0, 1].map(|side| {
            let own = pairs.iter().map(|pair| (pair[side], weight));
            circuit.neuron(2, own.chain([(pairs[0][1 - side], 1.0)]), 0.0)
        })
    };
    let (sources, reached) = (Vec::from_iter(firsts.iter().map(second_layer)), reached(&biases));
    let light = move |circuit: &mut Circuit, leaf: usize, level: usize| {
        let bias = biases[level].expect("it is reached");
        circuit.step(3, Affine { weight, bias }, &sources[leaf])
    };
    let selected = Selected { layer: 3, reached, light: Box::new(light) };
    let targets: Vec<&[f64]> = leaves.iter().map(|&point| points.target(point)).collect();
    emitter.write(&mut circuit, context, &selected, &targets)?;
    Ok(Some(circuit.finish()))
}

fn mirrored(Affine { weight, bias }: Affine) -> Affine {
    Affine { weight: -weight, bias: -bias }
}

/// The steepest step that is zero at a point and finite at all others, and its magnitudes there.
fn first_step(context: &Context, inputs: &[f64], point: usize) -> Option<(Affine, Bound)> {
    let (format, centre) = (context.format, inputs[point]);
    let all = Bound::between(inputs[0], inputs[inputs.len() - 1]);
    let reach = all.magnitude().max(centre - all.least).max(all.greatest - centre);
    let exponent = (format.max_exponent() - magnitude(reach)).min(format.max_exponent());
    let others = [&inputs[..point], &inputs[point + 1..]];
    let with = |exponent| {
        let weight = power_of_two(exponent);
        let step = Affine { weight, bias: -weight * centre };
        let sums = |x| {
            let of = |step: Affine| context.roundings.affine(step.weight, x, step.bias);
            of(step).hull(-of(mirrored(step)))
        };
        let size = |(others, sign): (&&[f64], f64)| {
            let sums = sums(Bound::between(*others.first()?, *others.last()?));
            Some(if sign > 0.0 { sums } else { -sums })
        };
        let sizes: Bound = others.iter().zip([-1.0, 1.0]).filter_map(size).collect();
        // A lesser weight may round a product, and the two neurons need not round it alike.
        let least = if weight < 1.0 { format.least_normal() } else { 0.0 };
        let is_exact = format.holds(step.bias) && sums(Bound::of(centre)) == Bound::ZERO;
        (is_exact && sizes.is_finite() && sizes.least > least).then_some((step, sizes))
    };
    with(exponent).or_else(|| with(exponent - 1))
}

/// A point's neurons, as a function of their first pre-activation.
struct Peak<'a> {
    context: &'a Context<'a>,
    copies: usize,
    level: Bound,
    bias: f64,
}

impl<'a> Peak<'a> {
    fn new(context: &'a Context<'a>, copies: usize, level: usize) -> Self {
        let level = context.landmarks.levels[level];
        Self { context, copies, level: level.results, bias: context.constant(level.inputs).bias }
    }

    /// Whether it has its level at 0, and is off at these distances, which are scaled by `2^scale`.
    fn is_alone(&self, scale: i32, distances: Bound) -> bool {
        let (format, off) = (self.context.format, Bound::of(self.context.landmarks.off));
        let grid = power_of_two(format.least_exponent() + scale.max(0));
        let mut pending = vec![[distances.least, distances.greatest].map(|end| format.rank(end))];
        for _ in 0..MOST_PARTS {
            let Some([first, last]) = pending.pop() else {
                return self.at(Bound::ZERO) == Some(self.level);
            };
            // A sum above the subnormals may be rounded, and not alike in the two first neurons.
            let slack = i64::from(format.at_rank(last) > format.least_normal());
            let part =
                format.span_of_ranks(first - slack, format.greatest_rank().min(last + slack));
            if self.at(part) == Some(off) {
                continue;
            } else if first < last {
                let middle = first.midpoint(last);
                pending.extend([[middle + 1, last], [first, middle]]);
            } else if format.at_rank(first) % grid == 0.0 {
                return false;
            }
        }
        false
    }

    fn at(&self, distances: Bound) -> Option<Bound> {
        let (context, weight) = (self.context, -self.context.format.greatest());
        let mut bounder = NeuronBounder::new(context.roundings, BUDGET);
        let firsts = [context.activate(distances)?, context.activate(-distances)?];
        let [plus, minus] = [0, 1].map(|side| {
            let own = repeat_n((weight, firsts[side]), self.copies);
            context.activate(bounder.bound(own.chain([(1.0, firsts[1 - side])]), 0.0))
        });
        context.activate(bounder.bound([(weight, plus?), (weight, minus?)], self.bias))
    }
}
