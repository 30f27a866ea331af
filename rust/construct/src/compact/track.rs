//! Tracks: chains of neurons that carry the input along while comparators work out where it lies.
//!
//! A track keeps one group of consecutive points apart. Elsewhere it need only stay finite.

use std::slice::from_ref;

use super::carry::{Carried, Carry, Memo, PLAIN, Scored};
use super::copies::copies;
use super::cost::is_steady;
use crate::circuit::{Circuit, Node};
use crate::context::{Affine, Context};

/// Where the first two steps must round neighbours together, they are chosen to keep at least
/// values this many places apart, and then run in several [`copies`].
const STRIDES: [usize; 2] = [3, 8];
/// The copies' second bias may move by this many of the least positive value. That keeps it clear
/// of the few inputs beside zero at which the kernels of one library differ.
const MARGINS: [f64; 3] = [0.0, 32.0, -32.0];
/// The first layer in which every track is a single neuron.
const FIRST_SINGLE_LAYER: usize = 3;

pub struct Track {
    /// The first two steps, in one or more copies. The next step reads the sum of the copies.
    copies: Vec<[Affine; 2]>,
    /// The steps from [`FIRST_SINGLE_LAYER`] on, as far as they have been needed.
    steps: Vec<Scored>,
}

impl Track {
    /// Starts a track for two or more ascending values of the input.
    pub fn start(context: &Context, memo: &Memo, input: &Carried) -> Option<Self> {
        let least = context.format.least_positive();
        let entry = |stride: usize| {
            let next = |source| {
                Carry::new(context, from_ref(source)).with_stride(stride).search_once(memo)
            };
            let first = next(input)?;
            let second = next(&first.carried)?;
            Some(([first.step, second.step], second.carried))
        };
        let joining = |copies: Vec<_>| {
            let (copies, results): (Vec<_>, Vec<_>) = copies.into_iter().unzip();
            Some(Self { copies, steps: vec![Carry::new(context, &results).search_once(memo)?] })
        };
        let in_copies = |stride: usize| {
            let ([first, second], _) = entry(stride)?;
            MARGINS.into_iter().find_map(|margin| {
                let bias = context.around(second.bias + margin * least)[0];
                joining(copies(context, input, [first, Affine { bias, ..second }])?)
            })
        };
        let may_underflow = input.least_gap() <= 4.0 * least;
        let single = entry(1).and_then(|only| joining(vec![only]));
        single.or_else(|| may_underflow.then(|| STRIDES.into_iter().find_map(in_copies))?)
    }

    /// The track's values in a layer, if it can be made that long.
    pub fn reach(&mut self, context: &Context, memo: &Memo, layer: usize) -> Option<&Carried> {
        while self.steps.len() <= layer - FIRST_SINGLE_LAYER {
            let last = &self.steps.last()?.carried;
            let carry = Carry::new(context, from_ref(last));
            // A plain neuron spares a search, unless the values or the range drift under it.
            let ends = [last.values[0], last.values[last.values.len() - 1]];
            let plain = is_steady(context, ends).then(|| carry.check(PLAIN)).flatten();
            let plain = plain.filter(|it| it.carried.range.magnitude() <= last.range.magnitude());
            let next = plain.or_else(|| carry.search_once(memo))?;
            self.steps.push(next);
        }
        Some(&self.steps[layer - FIRST_SINGLE_LAYER].carried)
    }

    /// Adds the track's neurons up to a layer that it has reached, and returns the last.
    pub fn add(&self, circuit: &mut Circuit, input: Node, layer: usize) -> Node {
        let copies: Vec<Node> =
            self.copies.iter().map(|steps| circuit.chain(input, steps)).collect();
        let sum = circuit.step(FIRST_SINGLE_LAYER, self.steps[0].step, &copies);
        let rest = self.steps[1..=layer - FIRST_SINGLE_LAYER].iter();
        rest.fold(sum, |node, found| circuit.chain(node, &[found.step]))
    }
}
