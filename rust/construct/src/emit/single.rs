//! Targets as one product, which no order can change.

use exactnet_base::Result;
use exactnet_float::{Bound, Rounding, print};
use exactnet_sum::NeuronBounder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Leaves, Outputs};
use crate::circuit::Circuit;
use crate::context::{Affine, Context};
use crate::{distinct, failure};

/// A target that is finer than the operands is a sum of up to this many pieces.
const MOST_PIECES: usize = 6;

/// How a target is made: from `copies` neurons at the level, each read with one of the weights.
pub struct Emission {
    weights: [f64; MOST_PIECES],
    copies: usize,
}

impl Emission {
    pub fn weights(&self) -> &[f64] {
        &self.weights[..self.copies]
    }
}

impl Context<'_> {
    /// The index of the first of the landings whose level can emit the target, and its emission.
    pub fn first_emission(&self, landings: &[(f64, Affine)], target: f64) -> (usize, Emission) {
        let emissions = landings.iter().map(|&(level, _)| self.emit(level, target));
        let found = emissions.enumerate().find_map(|(index, found)| Some((index, found?)));
        found.expect("the selector has a level for every target")
    }

    fn emit(&self, level: f64, target: f64) -> Option<Emission> {
        let weights = self.around(target / level);
        let step = |weight| Affine { weight, bias: 0.0 };
        let single = |&weight: &f64| {
            self.roundings.affine(weight, Bound::of(level), 0.0).point() == Some(target)
        };
        // An infinity is an overflow, which at a level of 1 or less takes two terms.
        let double = || {
            target.is_infinite()
                && self.sum_of(step(weights[0]), Bound::of(level), 2).point() == Some(target)
        };
        match weights.into_iter().find(single) {
            Some(weight) => Some(Emission { weights: [weight; _], copies: 1 }),
            None if double() => Some(Emission { weights: [weights[0]; _], copies: 2 }),
            None => self.emit_in_pieces(level, target),
        }
    }

    /// Each weight has as many of the target's bits as an operand holds. The terms have one sign
    /// and lie on the target's grid, so every order adds them exactly.
    fn emit_in_pieces(&self, level: f64, target: f64) -> Option<Emission> {
        let operands = self.roundings.operand_format()?;
        let mut rest = (target / level).clamp(-f64::MAX, f64::MAX);
        let weights = [(); MOST_PIECES].map(|()| {
            let piece = operands.round_by(rest, Rounding::TowardZero);
            rest -= piece;
            piece
        });
        let terms = weights.map(|weight| (weight, Bound::of(level)));
        let sum = NeuronBounder::new(self.roundings, 0).bound(terms, 0.0);
        let copies = weights.iter().filter(|&&weight| weight != 0.0).count();
        (sum.point() == Some(target)).then_some(Emission { weights, copies })
    }
}

/// For each target, the set of levels that can emit it, as a bit mask. Without repeats.
pub fn suitable_levels(context: &Context, targets: impl Iterator<Item = f64>) -> Result<Vec<u64>> {
    levels_among(context, targets, |_| true)
}

/// The same, with only the levels that are `allowed`.
pub fn levels_among(
    context: &Context,
    targets: impl Iterator<Item = f64>,
    allowed: fn(f64) -> bool,
) -> Result<Vec<u64>> {
    let is_symmetric = context.roundings.is_symmetric();
    let mut targets: Vec<f64> = targets.map(|y| if is_symmetric { y.abs() } else { y }).collect();
    targets.par_sort_unstable_by(f64::total_cmp);
    targets.dedup();
    let mask = |&target: &f64| {
        context.progress.check()?;
        match context.levels_where(|level| allowed(level) && context.emit(level, target).is_some())
        {
            0 => Err(failure!(
                Emit,
                "found no value of the activation that a weight scales to {}{}",
                if is_symmetric { "±" } else { "" },
                print(target)
            )),
            mask => Ok(mask),
        }
    };
    // Collected in order, so that the error is the same in every run.
    let masks: Vec<Result<u64>> = targets.par_iter().map(mask).collect();
    masks.into_iter().collect::<Result<Vec<_>>>().map(distinct)
}

pub(super) fn write(circuit: &mut Circuit, context: &Context, leaves: &Leaves) -> Result<Outputs> {
    let Leaves { layer, landings, targets, sources } = leaves;
    let mut outputs = vec![Vec::new(); targets[0].len()];
    // A leaf's last neurons, by landing and copy. Its outputs share them.
    let mut lit = FxHashMap::default();
    for (targets, sources) in targets.iter().zip(sources) {
        context.progress.check()?;
        lit.clear();
        for (&target, weights) in targets.iter().zip(&mut outputs).filter(|(y, _)| **y != 0.0) {
            let (index, emission) = context.first_emission(landings, target);
            for (copy, &weight) in emission.weights().iter().enumerate() {
                let neuron = || circuit.step(*layer, landings[index].1, sources);
                weights.push((*lit.entry((index, copy)).or_insert_with(neuron), weight));
            }
        }
    }
    Ok(outputs)
}
