//! What every stage shares, and interval arithmetic for a *step* of a chain: one [`Affine`] neuron.

use std::iter::repeat_n;

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format, furthest};
use exactnet_sum::{NeuronBounder, Roundings, Scope};

pub use crate::exhaustive::Affine;
use crate::landmarks::Landmarks;

/// Additions to spend on a sum of equal terms: enough for over a hundred of them.
pub const BUDGET: usize = 10_000;

/// The values that one neuron takes on two classes of inputs, its *sides*. The sides are finite
/// and do not overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub sides: [Bound; 2],
    /// The next neuron reads this many such neurons, all with one weight. On side 0 all of them have
    /// that side's value. On side 1 at least one has that side's value, and the rest the other's.
    pub fan_in: usize,
}

impl State {
    pub fn new(sides: [Bound; 2]) -> Self {
        Self { sides, fan_in: 1 }
    }

    /// The two sides of a cut before `place`, in values that ascend or descend.
    pub fn cut(values: &[Bound], place: usize) -> Self {
        let hull = |side: &[Bound]| side[0].hull(side[side.len() - 1]);
        Self::new([&values[..place], &values[place..]].map(hull))
    }
}

/// What a step reads, on each of two classes of inputs.
pub trait Source {
    /// Roughly what the step's weight multiplies. It guides guesses and proves nothing.
    fn outline(&self) -> [Bound; 2];
    /// The pre-activations on one side.
    fn sums(&self, context: &Context, step: Affine, side: usize) -> Bound;
}

impl Source for State {
    fn outline(&self) -> [Bound; 2] {
        let ([off, on], count) = (self.sides, self.fan_in as f64);
        let times = |n: f64, x: Bound| Bound::between(n * x.least, n * x.greatest);
        [times(count, off), on.plus(times(count - 1.0, off)).hull(times(count, on))]
    }

    #[inline]
    fn sums(&self, context: &Context, step: Affine, side: usize) -> Bound {
        if self.fan_in == 1 {
            return context.roundings.affine(step.weight, self.sides[side], step.bias);
        }
        let ([off, on], count) = (self.sides, self.fan_in);
        let with = |ons| context.sum_of(step, [(on, ons), (off, count - ons)]);
        match side {
            0 => with(0),
            // Each further term then moves the sum the same way.
            _ if off == Bound::ZERO => with(1).hull(with(count)),
            _ => (1..=count).map(with).collect(),
        }
    }
}

/// The activation, the roundings that a network must allow for, and the job's progress.
#[derive(Clone)]
pub struct Context<'a> {
    pub activation: &'a Activation,
    pub format: &'a Format,
    pub roundings: Roundings,
    pub landmarks: Landmarks,
    /// The results that a neuron may have.
    pub allowed: Bound,
    pub progress: &'a Progress,
}

impl<'a> Context<'a> {
    pub fn new(activation: &'a Activation, scope: &Scope, progress: &'a Progress) -> Result<Self> {
        let format = activation.format();
        let (roundings, landmarks) = (scope.roundings(format)?, activation.drive(Landmarks::find)?);
        Ok(Self { activation, format, roundings, landmarks, allowed: format.finite(), progress })
    }

    pub fn levels(&self) -> impl Iterator<Item = Bound> {
        self.landmarks.levels.iter().map(|level| level.results)
    }

    /// The set of levels that meet a condition, as a bit mask.
    pub fn levels_where(&self, holds: impl Fn(Bound) -> bool) -> u64 {
        self.levels().enumerate().filter(|&(_, level)| holds(level)).map(|(i, _)| 1 << i).sum()
    }

    /// Each finite result on which the whole band agrees at some input. It tries every input, so
    /// it suits only small formats.
    pub fn results(&self) -> impl Iterator<Item = f64> {
        let top = self.format.rank(self.format.top());
        (-top..=top).filter_map(|rank| self.activate(Bound::of(self.format.at_rank(rank)))?.point())
    }

    /// Takes the levels from all results, not just those at landmarks.
    pub fn list_all_levels(&mut self) {
        self.landmarks = Landmarks::of_results(self.results());
    }

    /// The activation's results as the next layer sees them, if all are allowed.
    #[inline(always)]
    pub fn activate(&self, sums: Bound) -> Option<Bound> {
        let results = self.roundings.operand(self.activation.range(sums));
        (results.has_numbers() && self.allowed.encloses(results)).then_some(results)
    }

    #[inline]
    pub fn apply(&self, step: Affine, values: Bound) -> Option<Bound> {
        self.activate(self.roundings.affine(step.weight, values, step.bias))
    }

    /// The pre-activation, given each value and the number of inputs that have it.
    pub fn sum_of<const N: usize>(&self, step: Affine, values: [(Bound, usize); N]) -> Bound {
        self.progress.spend(values[0].1.pow(2).min(BUDGET));
        let terms = values.into_iter().flat_map(|(x, count)| repeat_n((step.weight, x), count));
        NeuronBounder::new(self.roundings, BUDGET).bound(terms, step.bias)
    }

    /// The state after a step, if its sides stay finite and apart.
    #[inline]
    pub fn advance(&self, step: Affine, state: &State) -> Option<State> {
        let zero = self.activate(state.sums(self, step, 0))?;
        // One input that is on is far quicker to try than every number of them.
        if state.fan_in > 1 && state.sides[0] == Bound::ZERO {
            self.apply(step, state.sides[1]).filter(|one| one.is_apart_from(zero))?;
        }
        let one = self.activate(state.sums(self, step, 1))?;
        one.is_apart_from(zero).then(|| State::new([zero, one]))
    }

    /// Moves the outer end of each of two intervals out, as far as it `works` for that side.
    pub fn widen(&self, sides: [Bound; 2], works: impl Fn(usize, Bound) -> bool) -> [Bound; 2] {
        let (format, top) = (self.format, self.format.rank(self.format.top()));
        [0, 1].map(|side| {
            let inner = sides[side];
            let is_lower = inner.least < sides[1 - side].least;
            let (start, end) = if is_lower { (inner.least, -top) } else { (inner.greatest, top) };
            let reaching = |rank| inner.hull(Bound::of(format.at_rank(rank)));
            reaching(furthest(format.rank(start), end, |rank| works(side, reaching(rank))))
        })
    }

    /// A step that ignores its input, and whose pre-activation is one of these.
    pub fn constant(&self, sums: Bound) -> Affine {
        Affine { weight: 0.0, bias: 0f64.clamp(sums.least, sums.greatest) }
    }

    /// The finite value nearest to `x` and its two neighbours.
    pub fn around(&self, x: f64) -> [f64; 3] {
        let (format, last) = (self.format, self.format.greatest_rank());
        let rank = format.rank(format.round(x.max(-format.greatest()).min(format.greatest())));
        [0, -1, 1].map(|offset| format.at_rank((rank + offset).clamp(-last, last)))
    }
}
