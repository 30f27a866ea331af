//! The search for one step that keeps a list of values apart and in order.

use std::hash::BuildHasher;
use std::sync::Mutex;

use exactnet_float::{Bound, power_of_two};
use exactnet_sum::NeuronBounder;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::carriers::after_plain_steps;
use super::cost::Cost;
use super::gate::Gate;
use crate::candidates::{Gap, magnitude};
use crate::context::{Affine, BUDGET, Context};
use crate::distinct;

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

/// A step, with its results and their [`Cost`].
pub struct Scored {
    pub step: Affine,
    pub carried: Carried,
    cost: f64,
}

/// A step that has been tried on some pairs of values.
#[derive(Clone, Copy)]
struct Trial {
    step: Affine,
    /// Its results for the first and the last value.
    ends: [Bound; 2],
    /// Its results at the table's other points.
    range: Bound,
    cost: Cost,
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
        let last = self.count().checked_sub(self.stride + 1)?;
        let size = |pair| (self.outline(pair + self.stride) - self.outline(pair)).abs();
        let closest = (0..=last).min_by(|&a, &b| size(a).total_cmp(&size(b)))?;
        let rough = |step| {
            // Most steps merge the closest pair, which is quicker to see than any cost.
            let [a, b] = [self.value(step, closest)?, self.value(step, closest + self.stride)?];
            let mut trial = a.is_apart_from(b).then(|| self.trial(step))??;
            trial.cost.include(a, b)?;
            trial.cost.include(trial.ends[0], self.value(step, self.stride)?)?;
            trial.cost.include(self.value(step, last)?, trial.ends[1])?;
            Some(trial)
        };
        let trials: Vec<Trial> = self.candidates().into_iter().filter_map(rough).collect();
        let mut ranked: Vec<_> = trials.iter().map(|it| (it.cost.so_far(), it)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut best, mut finalists): (Option<Scored>, _) = (None, 0);
        for (least_cost, &(mut trial)) in ranked {
            let limit = best.as_ref().map_or(f64::INFINITY, |best| best.cost - TOLERANCE);
            if least_cost >= limit || finalists == FINALISTS {
                break;
            }
            trial.cost.limit = limit;
            let value = |index| self.value(trial.step, index);
            // The spacing is odd, since rounding often joins just every second pair.
            let mut sample = (0..=last).step_by((last / SAMPLE) | 1);
            let include = |pair| trial.cost.include(value(pair)?, value(pair + self.stride)?);
            if sample.try_for_each(include).is_some() {
                finalists += 1;
                best = self.finish(trial).or(best);
            }
        }
        best
    }

    /// A step's results, if it keeps all the values apart and is finite on the whole table.
    pub fn check(&self, step: Affine) -> Option<Scored> {
        self.finish(self.trial(step)?)
    }

    /// A trial in which no pair of values is included yet.
    fn trial(&self, step: Affine) -> Option<Trial> {
        let range = self.range(step)?;
        let ends = [self.value(step, 0)?, self.value(step, self.count() - 1)?];
        Some(Trial { step, ends, range, cost: Cost::new(self.context, ends, range) })
    }

    /// Tries the step on all values. `None` if it misses a condition, or its cost reaches the limit.
    fn finish(&self, Trial { step, range, mut cost, .. }: Trial) -> Option<Scored> {
        let mut values = Vec::with_capacity(self.count());
        for index in 0..self.count() {
            values.push(self.value(step, index)?);
            if let Some(pair) = index.checked_sub(self.stride) {
                cost.include(values[pair], values[index])?;
            }
        }
        if self.plain_steps > 0 {
            after_plain_steps(self.context, &values, self.plain_steps)?;
        }
        Some(Scored { step, carried: Carried { values, range }, cost: cost.so_far() })
    }

    fn count(&self) -> usize {
        self.sources[0].values.len()
    }

    #[inline]
    fn sums(&self, step: Affine, of: impl Fn(&Carried) -> Bound) -> Bound {
        match self.sources {
            [only] => self.context.roundings.affine(step.weight, of(only), step.bias),
            all => NeuronBounder::new(self.context.roundings, BUDGET)
                .bound(all.iter().map(|source| (step.weight, of(source))), step.bias),
        }
    }

    #[inline(always)]
    fn value(&self, step: Affine, index: usize) -> Option<Bound> {
        let sums = self.sums(step, |source| source.values[index]);
        match self.gate {
            Some(gate) => gate.pass(sums),
            None => self.context.activate(sums),
        }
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
        let ends = [0, self.count() - 1].map(|index| self.outline(index));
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
