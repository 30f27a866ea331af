//! Finding which run of a part the input lies in, once the part is known.
//!
//! Comparator `j` subtracts the part's `j`-th threshold from the carried input. The part's own
//! neuron supplies that threshold as a weight, so all parts share the comparators. The sum has two
//! terms that are not zero and no bias, so no order can change it.

use exactnet_base::Result;
use exactnet_float::{Bound, power_of_two};

use super::logic::{Bit, Logic};
use crate::candidates::magnitude;
use crate::circuit::{Node, Term};
use crate::compare::chains;
use crate::context::{Context, State};
use crate::failure;

/// Consecutive values of the input, divided into runs.
pub struct Part {
    /// The truth value that is on in just this part.
    pub inside: Node,
    /// The neuron that carries the input here. It is zero in the parts that have another.
    pub carrier: Node,
    /// The carrier's values on each run, ascending.
    pub runs: Vec<Bound>,
}

/// The Gray code of the run that the input lies in. Parts with one carrier are next to each other,
/// and some part has several runs.
pub fn position(logic: &mut Logic, parts: &[Part]) -> Result<Vec<Bit>> {
    let (context, level) = (logic.context, logic.signal.level);
    // Large differences are the quickest to compare, but sin needs them to stay small.
    let sizes = [context.format.max_exponent() - 1, 4, 0, -2, -6];
    let found = sizes.into_iter().find_map(|size| differences(context, level, parts, size));
    let Some((sums, state)) = found else {
        return Err(failure!(Position, "found no weights that compare the input with a threshold"));
    };
    let (chains, funnels) = chains(context, logic.signal, &[state])?;
    let comparator = |terms| {
        let difference = logic.circuit.neuron(parts[0].inside.layer + 1, terms, 0.0);
        logic.comparator(difference, &chains[0], &funnels)
    };
    let comparators: Vec<Bit> = sums.into_iter().map(comparator).collect();
    logic.count(&comparators)
}

/// The terms of each comparator's first neuron, with each carrier scaled to about `2^size`. Also
/// returns those neurons' results below and above their thresholds, if the two sets are apart.
fn differences(
    context: &Context,
    level: f64,
    parts: &[Part],
    size: i32,
) -> Option<(Vec<Vec<Term>>, State)> {
    let roundings = &context.roundings;
    let mut sums = vec![Vec::new(); parts.iter().map(|part| part.runs.len() - 1).max()?];
    let (mut below, mut above) = (Bound::ZERO, Bound::EMPTY);
    for parts in parts.chunk_by(|a, b| a.carrier == b.carrier) {
        let Some(weight) = scale(context, parts, size) else { continue };
        sums.iter_mut().for_each(|terms| terms.push((parts[0].carrier, weight)));
        for Part { inside, runs, .. } in parts {
            let scaled = |a: usize, b: usize| roundings.product(weight, runs[a].hull(runs[b]));
            let last = runs.len() - 1;
            for (cut, terms) in sums.iter_mut().enumerate() {
                // A part with few runs lies wholly below its last thresholds.
                let edge = cut.min(last);
                let threshold = context.around(-scaled(edge, edge).greatest / level)[0];
                terms.push((*inside, threshold));
                let threshold = roundings.product(threshold, Bound::of(level));
                below = below.hull(roundings.last_add(scaled(0, edge), threshold));
                if edge < last {
                    above = above.hull(roundings.last_add(scaled(edge + 1, last), threshold));
                }
            }
        }
    }
    let sides = [context.activate(below)?, context.activate(above)?];
    sides[0].is_apart_from(sides[1]).then_some((sums, State::new(sides)))
}

/// A power of two that scales one carrier's values to about `2^size`, as far as it can without an
/// overflow, and without a gap's underflow. `None` if these parts have nothing to compare.
fn scale(context: &Context, parts: &[Part], size: i32) -> Option<f64> {
    let format = context.format;
    let neighbours = parts.iter().flat_map(|part| part.runs.windows(2));
    let gap = neighbours.map(|pair| pair[1].least - pair[0].greatest).reduce(f64::min)?;
    let all: Bound = parts.iter().flat_map(|part| &part.runs).copied().collect();
    let own = magnitude(all.magnitude());
    let exponent = (size - own).max(format.min_exponent() - magnitude(gap));
    let exponent = exponent.min(format.max_exponent() - own);
    Some(power_of_two(exponent.clamp(format.min_exponent(), format.max_exponent())))
}
