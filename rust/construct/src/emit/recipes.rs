//! Targets as sums that no order changes.
//!
//! Most targets are one product. Any other is a *bulk* of equal products that lie near the target's
//! grid, and a last product that supplies the rest.

use std::iter::repeat_n;

use exactnet_base::Result;
use exactnet_float::{Bound, Rounding, lowest_bit, power_of_two, print};
use exactnet_sum::NeuronBounder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Outputs, is_power_of_two};
use crate::circuit::Circuit;
use crate::context::Context;
use crate::select::Selected;
use crate::{distinct, failure};

/// A target that is finer than the operands is a sum of up to this many pieces.
const MOST_PIECES: usize = 6;
/// The most products in a bulk.
const MOST_BULK: f64 = 1024.0;
/// A bulk's product is looked for this many steps of the grid to either side.
const REACH: i32 = 24;
/// Additions to spend on bounding a sum.
const BUDGET: usize = 1000;

/// The terms of a target: the index of each one's level, and its weight.
pub type Emission = Vec<(usize, f64)>;

/// The levels from which some targets can be made.
pub struct Recipes {
    /// Sets of levels, as bit masks. It takes at least one level of each.
    pub needs: Vec<u64>,
    /// The levels of a bulk and of its last product, for the targets that need those.
    pairs: Vec<[usize; 2]>,
}

impl Recipes {
    pub fn find(context: &Context, targets: impl Iterator<Item = f64>) -> Result<Self> {
        Self::among(context, targets, |_| true)
    }

    /// For targets that are added together. A rounded product would bring its error into a fused or
    /// wide sum, so only levels that are powers of two serve.
    pub fn without_rounding(context: &Context, targets: impl Iterator<Item = f64>) -> Result<Self> {
        Self::among(context, targets, is_power_of_two)
    }

    fn among(
        context: &Context,
        targets: impl Iterator<Item = f64>,
        allowed: fn(Bound) -> bool,
    ) -> Result<Self> {
        let is_symmetric = context.roundings.is_symmetric();
        let sizes = targets.filter(|&y| y != 0.0).map(|y| if is_symmetric { y.abs() } else { y });
        let mut targets: Vec<f64> = sizes.collect();
        targets.par_sort_unstable_by(f64::total_cmp);
        targets.dedup();
        let mask = |&target: &f64| {
            context.progress.check()?;
            Ok(context.levels_where(|it| allowed(it) && context.scale(it, target).is_some()))
        };
        let mut needs: Vec<u64> = targets.par_iter().map(mask).collect::<Result<_>>()?;

        let usable: Vec<usize> =
            context.levels().enumerate().filter(|it| allowed(it.1)).map(|it| it.0).collect();
        let mut pairs: Vec<[usize; 2]> = Vec::new();
        for (&target, _) in targets.iter().zip(&needs).filter(|(_, mask)| **mask == 0) {
            context.progress.check()?;
            let all = usable.iter().flat_map(|&bulk| usable.iter().map(move |&last| [bulk, last]));
            let found = context.sum_of_two(pairs.iter().copied(), target);
            let Some((pair, _)) = found.or_else(|| context.sum_of_two(all, target)) else {
                return Err(failure!(
                    Emit,
                    "found no weights that take values of the activation to {}{}",
                    if is_symmetric { "±" } else { "" },
                    print(target)
                ));
            };
            pairs.extend((!pairs.contains(&pair)).then_some(pair));
        }
        needs.retain(|&mask| mask != 0);
        needs.extend(pairs.as_flattened().iter().map(|level| 1 << level));
        Ok(Self { needs: distinct(needs), pairs })
    }

    /// The terms of one of the targets. The `reached` levels meet the needs.
    pub fn emission(&self, context: &Context, reached: &[usize], target: f64) -> Emission {
        let scaled = reached.iter().find_map(|&level| {
            let (weights, count) =
                context.scale(context.landmarks.levels[level].results, target)?;
            Some(weights[..count].iter().map(|&weight| (level, weight)).collect())
        });
        let added = || Some(context.sum_of_two(self.pairs.iter().copied(), target)?.1);
        scaled.or_else(added).expect("every target has a recipe")
    }

    pub(super) fn write(
        &self,
        circuit: &mut Circuit,
        context: &Context,
        leaves: &Selected,
        targets: &[&[f64]],
    ) -> Result<Outputs> {
        let mut outputs = vec![(Vec::new(), 0.0); targets[0].len()];
        // A leaf's last neurons, by level and copy. Its outputs share them.
        let mut lit = FxHashMap::default();
        for (leaf, targets) in targets.iter().enumerate() {
            context.progress.check()?;
            lit.clear();
            for (&target, (terms, _)) in targets.iter().zip(&mut outputs).filter(|it| *it.0 != 0.0)
            {
                let emission = self.emission(context, &leaves.reached, target);
                for (copy, (level, weight)) in emission.into_iter().enumerate() {
                    let neuron = || (leaves.light)(circuit, leaf, level);
                    terms.push((*lit.entry((level, copy)).or_insert_with(neuron), weight));
                }
            }
        }
        Ok(outputs)
    }
}

impl Context<'_> {
    /// Weights that scale a level to the target, and how many of them it takes.
    fn scale(&self, level: Bound, target: f64) -> Option<([f64; MOST_PIECES], usize)> {
        let weights = self.around(target / level.point()?);
        let single = |&weight: &f64| self.roundings.affine(weight, level, 0.0) == Bound::of(target);
        // An infinity is an overflow, which at a level of 1 or less takes two terms.
        let double = || target.is_infinite() && self.gives([(weights[0], level); 2], target);
        match weights.into_iter().find(single) {
            Some(weight) => Some(([weight; _], 1)),
            None if double() => Some(([weights[0]; _], 2)),
            None => self.scale_in_pieces(level, target),
        }
    }

    /// Each weight has as many of the target's bits as an operand can represent. The terms have one
    /// sign and lie on the target's grid, so every order adds them exactly.
    fn scale_in_pieces(&self, level: Bound, target: f64) -> Option<([f64; MOST_PIECES], usize)> {
        let operands = self.roundings.operand_format()?;
        let mut rest = (target / level.least).clamp(-f64::MAX, f64::MAX);
        let weights = [(); MOST_PIECES].map(|()| {
            let piece = operands.round_by(rest, Rounding::TowardZero);
            rest -= piece;
            piece
        });
        let count = weights.iter().filter(|&&weight| weight != 0.0).count();
        self.gives(weights.map(|weight| (weight, level)), target).then_some((weights, count))
    }

    /// The first of these pairs of levels that makes the target, and its terms.
    fn sum_of_two(
        &self,
        mut pairs: impl Iterator<Item = [usize; 2]> + Clone,
        target: f64,
    ) -> Option<([usize; 2], Emission)> {
        let exact = pairs.clone().find_map(|pair| Some((pair, self.add_exactly(pair, target)?)));
        exact.or_else(|| pairs.find_map(|pair| Some((pair, self.add_up(pair, target)?))))
    }

    /// The target as two exact products. The second is an odd level times the target's last bit,
    /// which leaves a multiple of the first level.
    fn add_exactly(&self, pair: [usize; 2], target: f64) -> Option<Emission> {
        let [bulk, last] = pair.map(|it| self.landmarks.levels[it].results);
        let (power, odd) = (bulk.point()?, last.point()?);
        (target.is_finite() && is_power_of_two(bulk) && odd % 2.0 == 1.0).then_some(())?;
        let bit = power_of_two(lowest_bit(target));
        [bit, -bit].into_iter().find_map(|rest| {
            let weight = (target - rest * odd) / power;
            let works =
                self.format.holds(weight) && self.gives([(weight, bulk), (rest, last)], target);
            works.then(|| vec![(pair[0], weight), (pair[1], rest)])
        })
    }

    /// The target as a bulk of one level and a last product of another.
    fn add_up(&self, pair: [usize; 2], target: f64) -> Option<Emission> {
        let (format, [bulk, last]) = (self.format, pair.map(|it| self.landmarks.levels[it]));
        let greatest = format.greatest();
        // Rounding stalls a sum of more equal terms than the format has steps in a binade.
        let most = MOST_BULK.min(2.0 * greatest / format.gap_at(greatest));
        let sum = |weight: f64, count: f64, rest: f64| {
            let count = (count <= most).then_some(count as usize)?;
            let terms = repeat_n((weight, bulk.results), count).chain([(rest, last.results)]);
            let terms_of =
                |level, weight: f64| repeat_n((level, weight), usize::from(weight != 0.0));
            self.gives(terms, target).then(|| {
                repeat_n((pair[0], weight), count).chain(terms_of(pair[1], rest)).collect()
            })
        };
        if target.is_infinite() {
            let (weight, enough) =
                (self.around(target / bulk.value())[0], 1.0 / bulk.value().abs());
            let counts = [1.0, 1.25, 1.5, 2.0].map(|more| (more * enough).floor() + 1.0);
            return counts.into_iter().find_map(|count| sum(weight, count, 0.0));
        }
        let (size, grid) = (target.abs(), format.gap_at(target.abs()));
        let middle = (size.min(bulk.value().abs() * greatest) / grid).floor();
        let offsets = (0..=REACH).flat_map(|offset| [-offset, offset + 1]);
        let products = offsets.map(|offset| (middle + f64::from(offset)) * grid);
        products.filter(|&product| product > 0.0).find_map(|product| {
            let weight = self.around(product.copysign(target) / bulk.value())[0];
            let count = (size / product).floor().max(1.0);
            // The middle of what the product can be is close enough, whether or not it is rounded.
            let terms = self.roundings.product(weight, bulk.results);
            let rest = target - count * terms.least.midpoint(terms.greatest);
            let rests = rest.is_finite().then(|| self.around(rest / last.value()))?;
            rests.into_iter().find_map(|rest| sum(weight, count, rest))
        })
    }

    fn gives(&self, terms: impl IntoIterator<Item = (f64, Bound)>, target: f64) -> bool {
        self.progress.spend(5);
        NeuronBounder::new(self.roundings, BUDGET).bound(terms, 0.0) == Bound::of(target)
    }
}
