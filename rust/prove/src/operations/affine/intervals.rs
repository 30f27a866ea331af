//! The intervals of a layer's sums.

use std::ops::Range;

use exactnet_base::Result;
use exactnet_float::{Arithmetic, Bound, Overflow, Precision, Rounding};
use exactnet_graph::Node;
use exactnet_sum::{Program, Roundings};

use crate::allowance::Allowance;
use crate::domains::intervals::Intervals;
use crate::domains::lines::line::{LARGEST, share_of};
use crate::specialise::{Stage, Term};

/// The sums of some neurons of a node's layer, each from a few totals. It is quick, but has no
/// bounds unless all is finite.
pub fn by_totals(
    allowance: &Allowance,
    node: &Node,
    neurons: Range<usize>,
    x: &[Bound],
) -> Vec<Bound> {
    let roundings = &allowance.roundings;
    let x: Vec<Bound> = x.iter().map(|&x| roundings.converted(x)).collect();
    let is_in_reach = x.iter().all(|x| x.is_finite() && x.magnitude() <= LARGEST);
    let Some(weights) = allowance.weights(node).filter(|_| is_in_reach) else {
        return vec![Bound::ANYTHING; neurons.len()];
    };
    let sums = weights.sums(neurons.clone(), &x, roundings, share_of(x.len()));
    let rounded =
        sums.iter().zip(neurons).map(|(sum, neuron)| sum.rounded(allowance, node, neuron));
    rounded.map(|it| it.map_or(Bound::ANYTHING, |(range, _)| range)).collect()
}

impl Intervals<'_> {
    /// The sums of some neurons of a node's layer, following each term.
    pub(super) fn by_terms(
        &mut self,
        node: &Node,
        neurons: Range<usize>,
        mut x: Vec<Bound>,
    ) -> Result<Vec<Bound>> {
        let mut sums = Vec::with_capacity(neurons.len());
        let is_bounded = self.sums(node.layer, neurons, &mut x, &mut sums)?;
        assert!(is_bounded, "a whole layer is bounded at any input");
        Ok(sums)
    }

    /// Replaces `sums` with the bounds of some neurons in the subnetwork's stage at this `index`. False if a source
    /// may not be finite, and the subnetwork has dropped neurons on the assumption that all are.
    #[inline]
    pub fn sums(
        &mut self,
        index: usize,
        neurons: Range<usize>,
        sources: &mut Vec<Bound>,
        sums: &mut Vec<Bound>,
    ) -> Result<bool> {
        let (stage, roundings) = (self.subnetwork.stage(index), self.bounder.roundings());
        let planned = self.precision(self.subnetwork.first_layer + index).zip(self.programs);
        // Rounding to a narrower format of operands may overflow.
        let is_finite = |source: Bound, roundings: &Roundings| match planned {
            Some((precision, _)) => {
                let holds = |end| precision.operand(end).is_finite();
                source.is_finite() && holds(source.least) && holds(source.greatest)
            }
            None => roundings.converted(source).is_finite(),
        };
        let non_finite = sources.iter().filter(|&&source| !is_finite(source, roundings)).count();
        if non_finite > 0 && !self.subnetwork.is_whole {
            return Ok(false);
        }
        sources.extend(stage.constants.iter().map(|&constant| Bound::of(constant)));
        sums.clear();
        for neuron in neurons {
            self.progress.check()?;
            let mut bound = match planned {
                Some((precision, programs)) => bound_under_one_execution(
                    &programs[index][neuron],
                    precision,
                    stage,
                    neuron,
                    sources,
                )
                .in_registers(),
                None => stage.bound(neuron, |source| sources[source], self.bounder),
            };
            // A source that is not finite, and that the neuron does not read, meets a zero weight.
            let is_non_finite =
                |term: &&Term| !is_finite(sources[term.source as usize], self.bounder.roundings());
            bound.nan_possible |= non_finite > 0
                && non_finite > stage.row(neuron).iter().filter(is_non_finite).count();
            sums.push(bound);
        }
        Ok(true)
    }
}

/// A neuron's pre-activation, from the two runs that reach its extremes.
fn bound_under_one_execution(
    program: &Program,
    precision: &Precision,
    stage: Stage,
    row: usize,
    sources: &[Bound],
) -> Bound {
    let (terms, bias) = (stage.row(row), stage.bias[row]);
    let source = |term: &Term| sources[term.source as usize];
    if terms.iter().any(|term| source(term).nan_possible) {
        return Bound::ANYTHING;
    }
    let term = |index: usize| (terms[index].weight, source(&terms[index]));
    let [least, greatest] = program.extremes(precision, term, Bound::of(bias));
    // Opposite infinities can meet in between only if each run reaches one of them.
    // A saturating format shows that as `±Ω`, to which the bias may yet be added.
    let format = &precision.format;
    let saturates = format.overflow() == Overflow::Saturate;
    let top = if saturates { format.greatest() } else { format.top() };
    let reach = format.add_by(top, -bias.abs(), Rounding::Down);
    let spans_all = least <= -reach && greatest >= reach;
    // If blocks saturate, the other blocks can hide that as well.
    let may_hide =
        saturates && program.narrows_blocks() && terms.iter().any(|it| !source(it).is_single());
    if least.is_nan() || greatest.is_nan() || spans_all || may_hide {
        Bound::ANYTHING
    } else {
        Bound::between(least, greatest)
    }
}
