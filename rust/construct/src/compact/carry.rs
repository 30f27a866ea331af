//! The search for one step that keeps a list of values apart and in order.

use std::hash::BuildHasher;
use std::sync::Mutex;

use exactnet_float::{Bound, power_of_two};
use exactnet_sum::NeuronBounder;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::carriers::after_plain_steps;
use super::gate::Gate;
use crate::candidates::{Gap, magnitude};
use crate::context::{Affine, BUDGET, Context};
use crate::distinct;
use crate::search::rough_log2;

/// A promising step is tried on about this many pairs of values before it is tried on all.
const SAMPLE: usize = 24;
/// The most steps that are tried on all values.
const FINALISTS: usize = 24;
/// Costs that differ by less than this count as equal.
const TOLERANCE: f64 = 0.05;

/// The step that only applies the activation.
pub const PLAIN: Affine = Affine { weight: 1.0, bias: 0.0 };

/// One neuron's values.
#[derive(Clone)]
pub struct Carried {
    /// Its values at some consecutive points.
    pub values: Vec<Bound>,
    /// Its values at all points of the table.
    pub range: Bound,
}

impl Carried {
    /// About the least distance between two neighbouring values.
    pub fn least_gap(&self) -> f64 {
        let gap = |pair: &[Bound]| Gap::new([pair[0], pair[1]]).size();
        self.values.windows(2).map(gap).fold(f64::MAX, f64::min)
    }

    /// The result of a step, whether or not it keeps the values apart.
    pub fn after(&self, context: &Context, step: Affine) -> Option<Self> {
        let values = self.values.iter().map(|&value| context.apply(step, value));
        Some(Self {
            values: values.collect::<Option<_>>()?,
            range: context.apply(step, self.range)?,
        })
    }
}

/// Whether the activation leaves these two values as they are, or makes them at most a sixteenth
/// larger. Plain neurons then keep the values between them apart for many layers.
pub fn is_steady(context: &Context, ends: [Bound; 2]) -> bool {
    ends.into_iter().all(|end| {
        let allowed = end.hull(Bound::of(end.least * 1.0625));
        context.activate(end).is_some_and(|result| allowed.encloses(result))
    })
}

/// A step, with its results and their [cost](Carry::cost).
pub struct Scored {
    pub step: Affine,
    pub carried: Carried,
    cost: f64,
}

/// The steps that searches have found, by a hash of the question. All binades of a format look
/// alike once they are scaled, so most questions come up many times. A remembered step is checked
/// again, so two questions with one hash cannot give a wrong network.
#[derive(Default)]
pub struct Memo(Mutex<FxHashMap<u64, Option<Affine>>>);

/// A search for a step, with the conditions that the step must meet.
pub struct Carry<'a> {
    context: &'a Context<'a>,
    /// The step reads the sum of these neurons.
    sources: &'a [Carried],
    /// Present if the step is to be a gate. Such a step has one source.
    gate: Option<&'a Gate<'a>>,
    /// Each value must stay apart from the one this many places on.
    stride: usize,
    /// The values must stay apart through this many plain neurons after the step.
    plain_steps: usize,
}

impl<'a> Carry<'a> {
    pub fn new(context: &'a Context<'a>, sources: &'a [Carried]) -> Self {
        Self { context, sources, gate: None, stride: 1, plain_steps: 0 }
    }

    pub fn through(self, gate: &'a Gate<'a>) -> Self {
        Self { gate: Some(gate), ..self }
    }

    pub fn lasting(self, plain_steps: usize) -> Self {
        Self { plain_steps, ..self }
    }

    pub fn with_stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Like [`search`](Self::search), without asking the same question twice.
    pub fn search_once(&self, Memo(memo): &Memo) -> Option<Scored> {
        let bounds = self.sources.iter().flat_map(|it| it.values.iter().chain([&it.range]));
        let ends: Vec<u64> =
            bounds.flat_map(|it| [it.least, it.greatest]).map(f64::to_bits).collect();
        let key =
            FxBuildHasher.hash_one((ends, self.stride, self.plain_steps, self.gate.is_some()));
        let memo = || memo.lock().expect("no search panics");
        let known = memo().get(&key).copied();
        if let Some(step) = known {
            return self.check(step?);
        }
        let found = self.search();
        memo().insert(key, found.as_ref().map(|found| found.step));
        found
    }

    /// About the cheapest step. The cost on a few pairs of values is a lower bound on the cost on
    /// all, so steps are tried in that order, until none can beat the best.
    pub fn search(&self) -> Option<Scored> {
        let last = self.pairs().checked_sub(1)?;
        let size = |pair| (self.outline(pair + self.stride) - self.outline(pair)).abs();
        let closest = (0..=last).min_by(|&a, &b| size(a).total_cmp(&size(b)))?;
        let rough = |step| Some((self.cost_on(step, [closest, 0, last].into_iter())?, step));
        let mut ranked: Vec<_> = self.candidates().into_iter().filter_map(rough).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut best, mut finalists): (Option<Scored>, _) = (None, 0);
        for (least_cost, step) in ranked {
            let limit = best.as_ref().map_or(f64::INFINITY, |best| best.cost - TOLERANCE);
            if least_cost >= limit || finalists == FINALISTS {
                break;
            }
            // The spacing is odd, since rounding often joins just every second pair.
            let sample = (0..=last).step_by((last / SAMPLE) | 1);
            if self.cost_on(step, sample).is_some_and(|cost| cost < limit) {
                finalists += 1;
                best = self.check(step).filter(|found| found.cost < limit).or(best);
            }
        }
        best
    }

    /// A step's results, if it keeps all the values apart and is finite on the whole table.
    pub fn check(&self, step: Affine) -> Option<Scored> {
        let range = self.range(step)?;
        let values = (0..self.sources[0].values.len()).map(|index| self.value(step, index));
        let values: Vec<Bound> = values.collect::<Option<_>>()?;
        let cost = self.cost(range, |index| Some(values[index]), 0..self.pairs())?;
        if self.plain_steps > 0 {
            after_plain_steps(self.context, &values, self.plain_steps)?;
        }
        Some(Scored { step, carried: Carried { values, range }, cost })
    }

    fn pairs(&self) -> usize {
        self.sources[0].values.len().saturating_sub(self.stride)
    }

    fn cost_on(&self, step: Affine, pairs: impl Iterator<Item = usize>) -> Option<f64> {
        self.cost(self.range(step)?, |index| self.value(step, index), pairs)
    }

    /// How hard the values will be to carry further, or `None` if one of `pairs` is not apart.
    /// Even gaps and steady values matter most, then gaps of many last places, then a small range.
    fn cost(
        &self,
        range: Bound,
        value: impl Fn(usize) -> Option<Bound>,
        pairs: impl Iterator<Item = usize>,
    ) -> Option<f64> {
        let (first, last) = (value(0)?, value(self.sources[0].values.len() - 1)?);
        let mut gap = f64::MAX;
        for pair in pairs {
            let (a, b) = (value(pair)?, value(pair + self.stride)?);
            let size =
                if first.least < last.least { b.least - a.greatest } else { a.least - b.greatest };
            gap = gap.min((size > 0.0).then_some(size)?);
        }
        let (format, all) = (self.context.format, first.hull(last));
        // The cost counts how many times the least gap must be doubled to reach each size.
        let size = all.magnitude().max(power_of_two(format.min_exponent()));
        let in_gaps = |size: f64| rough_log2(size.max(format.least_positive())) - rough_log2(gap);
        let reach = range.hull(all).magnitude();
        let drift = f64::from(!is_steady(self.context, [first, last]));
        Some(in_gaps(all.width()) + 0.3 * in_gaps(size) + 0.1 * in_gaps(reach) + drift)
    }

    #[inline]
    fn sums(&self, step: Affine, of: impl Fn(&Carried) -> Bound) -> Bound {
        match self.sources {
            [only] => self.context.roundings.affine(step.weight, of(only), step.bias),
            all => NeuronBounder::new(self.context.roundings, BUDGET)
                .bound(all.iter().map(|source| (step.weight, of(source))), step.bias),
        }
    }

    #[inline]
    fn value(&self, step: Affine, index: usize) -> Option<Bound> {
        let sums = self.sums(step, |source| source.values[index]);
        self.gate.map_or_else(|| self.context.activate(sums), |gate| gate.pass(sums))
    }

    /// The step's results at the table's other points, where a gate is closed.
    fn range(&self, step: Affine) -> Option<Bound> {
        match self.gate {
            Some(gate) => gate.closes(step, self.sources[0].range).then_some(Bound::ZERO),
            None => self.context.activate(self.sums(step, |source| source.range)),
        }
    }

    /// Roughly what the step's weight multiplies. It guides guesses and proves nothing.
    fn outline(&self, index: usize) -> f64 {
        self.sources.iter().map(|source| source.values[index].least).sum()
    }

    /// Steps that scale the values by a power of two, so that no product rounds, and move one of
    /// their ends onto an anchor or their middle onto zero.
    fn candidates(&self) -> Vec<Affine> {
        let (context, format) = (self.context, self.context.format);
        let ends = [0, self.sources[0].values.len() - 1].map(|index| self.outline(index));
        let (span, p) = (magnitude(ends[1] - ends[0]), format.fraction_bits() as i32);
        // The values are spread over a distance near 1, over a few last places of 1, or over much
        // of the format. They may also keep their size, or be halved so that nothing overflows.
        let spans = (-4..=3).chain([-p - 2, -p / 2 - 2, format.max_exponent() - 3]);
        let exponents = spans.map(|wanted| wanted - span).chain([0, -1]);
        let exponents = exponents.map(|e| e.clamp(format.least_exponent(), format.max_exponent()));

        let mut steps = Vec::new();
        for size in distinct(exponents).into_iter().map(power_of_two) {
            for weight in [size, -size] {
                let aims = context.landmarks.anchors.iter().flat_map(|&to| ends.map(|x| (x, to)));
                let aims = [(0.0, 0.0), (ends[0].midpoint(ends[1]), 0.0)].into_iter().chain(aims);
                let biases = aims.map(|(from, to)| format.round(to - weight * from));
                steps.extend(biases.filter(|b| b.is_finite()).map(|bias| Affine { weight, bias }));
            }
        }
        steps
    }
}
