//! Targets as sums of powers of two.
//!
//! A target is a whole number times one of a few *units*, which are signed powers of two some
//! binades apart. The look-up returns the unit's index and the number's bits, and one neuron for
//! each unit and bit adds their product. Every partial sum is the target with some of its bits
//! cleared, so the sum is exact in every order.

use exactnet_base::Result;
use exactnet_float::{exponent_of, lowest_bit, power_of_two};

use super::address::Address;
use super::digits::look_up;
use super::logic::{Logic, bits_for, mismatches};
use crate::circuit::{Node, last_layer};
use crate::context::Context;
use crate::distinct;
use crate::emit::{Emitter, Recipes};
use crate::points::Points;
use crate::select::select;

/// A target other than zero, as a unit and a number.
fn decompose(context: &Context, target: f64) -> (f64, u128) {
    let format = context.format;
    // Bits below the least normal value could be flushed, so such a target is a unit of its own.
    if context.roundings.may_flush()
        && target.is_finite()
        && lowest_bit(target) < format.min_exponent()
    {
        return (target, 1);
    }
    // An infinity is the first power of two that overflows.
    let overflow = power_of_two(format.max_exponent() + 1);
    if overflow.is_infinite() && target.is_infinite() {
        return (target, 1);
    }
    let size = target.abs().min(overflow);
    let binade = exponent_of(size).max(format.min_exponent()) - format.min_exponent();
    // This keeps both the units and a number's bits to about the square root of the binades.
    let stride = 1 << (format.exponent_bits() / 2);
    let unit = power_of_two(format.least_exponent() + binade / stride * stride);
    (unit.copysign(target), (size / unit) as u128)
}

/// One summand of an output.
struct Summand {
    output: usize,
    value: f64,
    /// The looked-up bits that switch it on, and the word that they then spell.
    bits: Vec<usize>,
    word: u64,
}

/// The summands of one output. It appends to `bits` those that must be looked up for them.
fn summands(
    context: &Context,
    points: &Points,
    output: usize,
    bits: &mut Vec<Vec<bool>>,
) -> Vec<Summand> {
    let targets = points.all().map(|point| points.target(point)[output]);
    let parts: Vec<_> = targets.map(|y| (y != 0.0).then(|| decompose(context, y))).collect();
    let units = distinct(parts.iter().flatten().map(|(unit, _)| unit.to_bits()));
    let index_of = |unit: f64| units.partition_point(|&other| other < unit.to_bits());
    let parts: Vec<(usize, u128)> =
        parts.iter().map(|part| part.map_or((0, 0), |(unit, n)| (index_of(unit), n))).collect();

    let index_bits = bits.len()..bits.len() + bits_for(units.len());
    let index_bit = |place| parts.iter().map(|(index, _)| index >> place & 1 == 1).collect();
    bits.extend((0..index_bits.len()).map(index_bit));
    // The bits that are set in any of each unit's numbers.
    let mut used = vec![0; units.len().max(1)];
    parts.iter().for_each(|&(index, number)| used[index] |= number);
    let mut summands = Vec::new();
    for place in (0..u128::BITS).filter(|place| used.iter().any(|mask| mask >> place & 1 == 1)) {
        for index in (0..units.len()).filter(|&index| used[index] >> place & 1 == 1) {
            summands.push(Summand {
                output,
                value: context
                    .format
                    .round(f64::from_bits(units[index]) * power_of_two(place as i32)),
                bits: index_bits.clone().chain([bits.len()]).collect(),
                word: (index | 1 << index_bits.len()) as u64,
            });
        }
        bits.push(parts.iter().map(|(_, number)| number >> place & 1 == 1).collect());
    }
    summands
}

/// Adds the look-up and all later layers, and returns the outputs. The summands are selected and
/// emitted as the sparse layout's leaves are.
pub fn write(logic: &mut Logic, address: &Address, points: &Points) -> Result<Vec<Node>> {
    let (context, outputs) = (logic.context, points.table.targets.columns());
    let mut wanted = Vec::new();
    let summands: Vec<Summand> =
        (0..outputs).flat_map(|it| summands(context, points, it, &mut wanted)).collect();
    let emitter =
        Emitter::from(Recipes::without_rounding(context, summands.iter().map(|it| it.value))?);
    let fan_in = summands.iter().map(|summand| summand.bits.len()).fold(1, usize::max);
    let selector = select(context, logic.signal.level, &emitter.needs, fan_in)?;

    let bits = look_up(logic, address, &wanted)?;
    let layer = last_layer(bits.as_flattened());
    let outside = |summand: &Summand| {
        let own: Vec<_> = summand.bits.iter().map(|&bit| bits[bit]).collect();
        mismatches(&own, summand.word).into_iter().map(|node| logic.delay(node, layer)).collect()
    };
    let outside = summands.iter().map(outside).collect();
    let mut targets = vec![0.0; summands.len() * outputs];
    for (summand, row) in summands.iter().zip(targets.chunks_mut(outputs)) {
        row[summand.output] = summand.value;
    }
    let targets: Vec<&[f64]> = targets.chunks(outputs).collect();
    let selected = selector.add(&mut logic.circuit, outside);
    emitter.write(&mut logic.circuit, context, &selected, &targets)
}
