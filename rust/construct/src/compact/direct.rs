//! Looking the targets themselves up, where a gate passes them unchanged, as ReLU's does.

use exactnet_base::Result;
use exactnet_float::Bound;

use super::address::Address;
use super::gate::Gate;
use super::logic::Logic;
use super::lookup::Lookup;
use crate::circuit::Node;
use crate::context::Context;
use crate::points::Points;

/// The output weights of the planes. A gate passes only one sign, and an infinity is an overflow.
const FACTORS: [f64; 4] = [1.0, -1.0, 2.0, -2.0];

/// A target as one of the [`FACTORS`] times a finite magnitude.
fn factorise(context: &Context, target: f64) -> (f64, f64) {
    let factor = if target.is_finite() { 1.0 } else { 2.0 };
    (target.signum() * factor, target.abs().min(context.format.greatest()))
}

/// Whether the gate passes every target's magnitude, and zero in an empty cell.
pub fn applies(context: &Context, gate: &Gate, points: &Points) -> bool {
    let passes = |target: f64| {
        let (_, size) = factorise(context, target);
        gate.lookup(gate.weight_for(size)).is_some_and(|passed| passed == Bound::of(size))
    };
    passes(0.0) && points.all_targets().all(passes)
}

/// Adds the look-up, and returns the outputs.
pub fn write(logic: &mut Logic, address: &Address, points: &Points) -> Result<Vec<Node>> {
    let (context, gate, outputs) = (logic.context, logic.gate, points.table.targets.columns());
    let lookup = Lookup::new(logic, address, 2 * outputs)?;
    let output = |output: usize| {
        let mut terms = Vec::new();
        for factor in FACTORS {
            let weight = |point: usize| {
                let (own, size) = factorise(context, points.target(point as u32)[output]);
                (own == factor && size != 0.0).then(|| gate.weight_for(size))
            };
            terms.extend(lookup.plane(logic, weight).into_iter().map(|it| (it, factor)));
        }
        logic.circuit.neuron(lookup.layer() + gate.layers() + 1, terms, 0.0)
    };
    Ok((0..outputs).map(output).collect())
}
