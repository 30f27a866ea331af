//! The rules of an activation, which may be a band of several implementations.

pub mod curve;

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Activate, Node};

use super::Pointwise;
use crate::domains::intervals::Intervals;
use crate::domains::lines::line::Enclosure;
use crate::domains::lines::{Enclosed, Relaxer};
use crate::domains::sets::Sets;
use crate::domains::values::Evaluator;

impl Pointwise for Activate {
    fn results(&self, run: &Evaluator, _: usize, mut x: Vec<f64>) -> Result<Vec<f64>> {
        let (member, format) = (run.member(self.0), run.activations[self.0].format());
        if member.samples().is_none() {
            return member.results(&x, format, run.progress);
        }
        // This notes each result that is missing, for `Network::drive` to supply.
        x.iter_mut().for_each(|x| *x = member.apply(*x, format));
        Ok(x)
    }

    #[inline]
    fn interval(&self, domain: &Intervals, _: &Node, _: usize, x: Bound) -> Bound {
        let roundings = &domain.allowance.roundings;
        match domain.allowance.envelope(self.0) {
            Some(envelope) => roundings.finish(envelope.range(roundings.flushable(x))),
            None => domain.activations[self.0].range(x),
        }
    }

    #[inline]
    fn set(&self, domain: &Sets, _: usize, x: f64, results: &mut Vec<f64>) -> bool {
        let (activation, mut is_known) = (&domain.activations[self.0], true);
        let format = activation.format();
        // Hardware may produce either zero.
        let other_zero = (x == 0.0).then(|| format.round(-0.0));
        for x in [x + 0.0].into_iter().chain(other_zero) {
            for member in activation.members() {
                let result = member.known(x, format).filter(|y| !y.is_nan());
                is_known &= result.is_some();
                results.extend(result);
            }
            results.extend(activation.filling(x));
        }
        is_known
    }

    #[inline]
    fn enclose(&self, relaxer: &Relaxer, _: &Node, _: usize, x: Bound) -> Option<Enclosed> {
        let (curve, roundings) = (&relaxer.curves[self.0], &relaxer.allowance.roundings);
        let is_straight = curve.is_straight(x);
        let Some(envelope) = relaxer.allowance.envelope(self.0) else {
            return Some(Enclosed { enclosure: curve.enclose(x)?, is_straight });
        };
        let lines = curve.enclose(roundings.flushable(x))?;
        let flushed =
            (lines.below.slope.abs() + lines.above.slope.abs()) * roundings.flushing_distance(x);
        if curve.commutes_with_rounding() {
            let range = roundings.flushable(lines.range);
            return Some(Enclosed {
                enclosure: Enclosure { range, ..lines }.widened(flushed),
                is_straight,
            });
        }
        let y = envelope.range(roundings.flushable(x));
        let error = envelope.radius(x, lines.range) + roundings.narrowing_distance(y.magnitude());
        let enclosure = Enclosure { range: roundings.finish(y), ..lines }.widened(flushed + error);
        Some(Enclosed { enclosure, is_straight })
    }
}
