//! Targets from an activation without a zero.
//!
//! A leaf that is off still adds a term, so an output's bias cancels the sum of all such terms.
//! That works where the sum is exact, as it is for a few targets on a coarse grid.

use exactnet_base::Result;
use exactnet_float::{Bound, print};
use exactnet_sum::NeuronBounder;

use super::{Outputs, is_power_of_two};
use crate::circuit::{Circuit, Node};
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
    let (level, off) = (leaves.reached[0], context.landmarks.off);
    let on = context.landmarks.levels[level].value();
    let nodes: Vec<Node> =
        (0..targets.len()).map(|leaf| (leaves.light)(circuit, leaf, level)).collect();
    let mut bounder = NeuronBounder::new(context.roundings, BUDGET);
    let output = |column: usize| {
        let weights: Vec<f64> =
            targets.iter().map(|row| context.around(row[column] / (on - off))[0]).collect();
        let bias = context.around(-off * weights.iter().sum::<f64>())[0];
        // In the last case no leaf is on, which is where the targets are zero.
        for (leaf, target) in targets.iter().map(|row| row[column]).chain([0.0]).enumerate() {
            context.progress.check()?;
            let values = (0..).map(|other| Bound::of(if other == leaf { on } else { off }));
            if bounder.bound(weights.iter().copied().zip(values), bias) != Bound::of(target) {
                return Err(failure!(
                    Emit,
                    "found no input at which the activation is exactly zero, and no bias that \
                     cancels its value {} in every leaf; that takes targets whose total is exact",
                    print(off)
                ));
            }
        }
        Ok((nodes.iter().copied().zip(weights).collect(), bias))
    };
    (0..targets[0].len()).map(output).collect()
}
