//! Targets from an activation without a zero.
//!
//! A neuron that is off still adds a term, so an output's bias cancels the sum of all such terms.
//! That works where the sum is exact. A few targets on a coarse grid take a term for each leaf.
//! More of them take a term for each bit, which costs layers but keeps the sum short.

use exactnet_base::Result;
use exactnet_float::{Bound, lowest_bit, power_of_two, print};
use exactnet_sum::NeuronBounder;

use super::any::any_of_each;
use super::{Outputs, is_power_of_two};
use crate::circuit::Circuit;
use crate::context::{BUDGET, Context};
use crate::failure;
use crate::select::Selected;

/// The levels that differ from the one that is off by a power of two, so that a weight is exact.
/// A small difference would take large weights, whose total is not.
pub fn need(context: &Context) -> Result<u64> {
    let off = Bound::of(context.landmarks.off);
    let suits = |rise: Bound| is_power_of_two(rise) && 4.0 * rise.magnitude() >= off.magnitude();
    match context.levels_where(|level| suits(level.plus(-off))) {
        0 => Err(failure!(Emit, "found no zero, and no two values that differ by a power of two")),
        levels => Ok(levels),
    }
}

pub(super) fn write(
    circuit: &mut Circuit,
    context: &Context,
    leaves: &Selected,
    targets: &[&[f64]],
) -> Result<Outputs> {
    let level = leaves.reached[0];
    let columns = (0..targets[0].len()).map(|column| targets.iter().map(|it| it[column]).collect());
    let columns: Vec<Vec<f64>> = columns.collect();
    let exact = |split: fn(&[f64]) -> Option<Vec<Share>>| -> Option<Vec<Sum>> {
        columns.iter().map(|it| Sum::exact(context, level, split(it)?, it)).collect()
    };
    let Some(sums) = exact(by_leaves).or_else(|| exact(by_bits)) else {
        return Err(failure!(
            Emit,
            "found no input at which the activation is exactly zero, and no bias that cancels its \
             value {}; cancelling it needs targets that are multiples of one power of two, and span less \
             than about {} of them",
            print(context.landmarks.off),
            1u64 << context.format.fraction_bits()
        ));
    };
    let lit = Vec::from_iter((0..targets.len()).map(|leaf| (leaves.light)(circuit, leaf, level)));
    let shares = sums.iter().flat_map(|sum| &sum.shares);
    let sets = shares.map(|share| share.leaves.iter().map(|&leaf| lit[leaf]).collect()).collect();
    let mut nodes = any_of_each(circuit, context, level, sets)?.into_iter();
    let output = |Sum { weights, bias, .. }| {
        (weights.into_iter().zip(nodes.by_ref()).map(|(weight, it)| (it, weight)).collect(), bias)
    };
    Ok(sums.into_iter().map(output).collect())
}

/// An amount that is part of the targets of some leaves, which ascend.
struct Share {
    amount: f64,
    leaves: Vec<usize>,
}

fn by_leaves(targets: &[f64]) -> Option<Vec<Share>> {
    let share = |(leaf, &amount): (usize, &f64)| Share { amount, leaves: vec![leaf] };
    Some(targets.iter().enumerate().map(share).filter(|it| it.amount != 0.0).collect())
}

/// The bits of each target's height above the least, as far as they differ from those of zero.
fn by_bits(targets: &[f64]) -> Option<Vec<Share>> {
    let all = targets.iter().map(|&it| Bound::of(it)).fold(Bound::ZERO, Bound::hull);
    let bits = targets.iter().filter(|it| it.is_finite() && **it != 0.0).map(|&it| lowest_bit(it));
    let grid = power_of_two(bits.min().unwrap_or(0));
    (all.width() / grid < power_of_two(f64::MANTISSA_DIGITS as i32)).then_some(())?;
    let height = |target: f64| ((target - all.least) / grid) as u64;
    let share = |bit: u32| {
        let is_set = |target| height(target) >> bit & 1 == 1;
        let leaves = (0..targets.len()).filter(|&leaf| is_set(targets[leaf]) != is_set(0.0));
        let size = grid * power_of_two(bit as i32);
        Share { amount: if is_set(0.0) { -size } else { size }, leaves: leaves.collect() }
    };
    Some((0..f64::MANTISSA_DIGITS).map(share).filter(|it| !it.leaves.is_empty()).collect())
}

/// An output that reads one neuron for each share.
struct Sum {
    shares: Vec<Share>,
    weights: Vec<f64>,
    bias: f64,
}

impl Sum {
    fn exact(context: &Context, level: usize, shares: Vec<Share>, targets: &[f64]) -> Option<Self> {
        let (on, off) = (context.landmarks.levels[level].value(), context.landmarks.off);
        let weights = shares.iter().map(|share| context.around(share.amount / (on - off))[0]);
        let weights: Vec<f64> = weights.collect();
        let bias = context.around(-off * weights.iter().sum::<f64>())[0];
        let mut bounder = NeuronBounder::new(context.roundings, BUDGET);
        let gives = |(leaf, &target): (usize, &f64)| {
            let value = |it: &Share| if it.leaves.binary_search(&leaf).is_ok() { on } else { off };
            let values = shares.iter().map(value).map(Bound::of);
            bounder.bound(weights.iter().copied().zip(values), bias) == Bound::of(target)
        };
        // In the last case no leaf is on, which is where the targets are zero.
        let is_exact = targets.iter().chain(&[0.0]).enumerate().all(gives);
        is_exact.then_some(Self { shares, weights, bias })
    }
}
