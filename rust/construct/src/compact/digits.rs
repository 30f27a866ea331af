//! Looking bits up, several to a weight.
//!
//! A gate cannot pass most activations an arbitrary value, but it keeps a few dozen values apart.
//! A cell's weight is one of those, a *digit*, and comparators turn it back into bits.

use std::slice::from_ref;

use exactnet_base::Result;
use exactnet_float::Bound;

use super::address::Address;
use super::carry::{Carried, Carry, Scored};
use super::gate::Gate;
use super::logic::{Bit, Logic};
use super::lookup::Lookup;
use crate::compare::chains;
use crate::context::{Context, State};
use crate::failure;

/// Each bit more saves planes, and doubles the comparators that a digit needs.
const MOST_BITS: usize = 6;

/// The values of a digit, in order.
struct Alphabet {
    /// The weight that stands for each value.
    weights: Vec<f64>,
    /// The neuron that gathers a plane's gates, and its result for each value.
    gather: Scored,
}

impl Alphabet {
    fn find(context: &Context, gate: &Gate, bits: usize) -> Option<Self> {
        let count = 1 << bits;
        let numbers = (0..count).map(|number| context.format.round(f64::from(number)));
        let values: Vec<Bound> = numbers.map(Bound::of).collect();
        let numbers = Carried { range: values.iter().copied().collect(), values };
        let step = Carry::new(context, from_ref(&numbers)).through(gate).search()?.step;
        let weight = |number| gate.weight_for(step.weight * f64::from(number) + step.bias);
        let weights: Vec<f64> = (0..count).map(weight).collect();
        let values: Vec<Bound> =
            weights.iter().map(|&it| gate.lookup(it)).collect::<Option<_>>()?;
        let passed = Carried { range: values.iter().copied().collect(), values };
        Some(Self { weights, gather: Carry::new(context, from_ref(&passed)).search()? })
    }
}

/// Neurons that represent `bits[i][point]` at each point.
pub fn look_up(logic: &mut Logic, address: &Address, bits: &[Vec<bool>]) -> Result<Vec<Bit>> {
    let (context, gate) = (logic.context, logic.gate);
    // No more bits to a digit than it takes to fill the same number of planes.
    let balanced = |most: usize| bits.len().div_ceil(bits.len().div_ceil(most));
    let mut sizes = (1..=MOST_BITS).rev().map(balanced);
    let Some((size, Alphabet { weights, gather })) =
        sizes.find_map(|size| Some((size, Alphabet::find(context, gate, size)?)))
    else {
        return Err(failure!(LookUp, "found no two values that a gate keeps apart"));
    };
    let values = &gather.carried.values;
    let cuts: Vec<_> = (1..values.len()).map(|place| State::cut(values, place)).collect();
    let (chains, funnels) = chains(context, logic.signal, &cuts)?;

    let lookup = Lookup::new(logic, address, bits.len().div_ceil(size))?;
    let mut found = Vec::new();
    for digit in bits.chunks(size) {
        context.progress.check()?;
        // The comparators return the Gray code of the value's number, so the number undoes that
        // code.
        let number = |point: usize| {
            digit
                .iter()
                .rev()
                .fold(0, |number, bit| 2 * number + (number & 1 ^ usize::from(bit[point])))
        };
        let plane = lookup.plane(logic, |point| Some(weights[number(point)]));
        let value = logic.circuit.step(plane[0].layer + 1, gather.step, &plane);
        let chains = chains[..(1 << digit.len()) - 1].iter();
        let cuts: Vec<Bit> = chains.map(|chain| logic.comparator(value, chain, &funnels)).collect();
        found.extend(logic.count(&cuts)?);
    }
    Ok(found)
}
