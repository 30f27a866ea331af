//! What every stage shares, and interval arithmetic for a *step* of a chain: one [`Affine`] neuron.

use std::iter::repeat_n;

use exactnet_activation::Activation;
use exactnet_base::{Progress, Result};
use exactnet_float::{Bound, Format};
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
    /// The next neuron reads this many such neurons, all with one weight. On side 0 all of them are
    /// zero. On side 1 at least one has that side's value, and the rest are zero.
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

    /// Roughly what the next neuron's weight multiplies. It guides guesses and proves nothing.
    pub fn outline(&self) -> [Bound; 2] {
        let [zero, one] = self.sides;
        let count = self.fan_in as f64;
        [zero, one.hull(Bound::between(count * one.least, count * one.greatest))]
    }
}

/// The activation, the roundings that a network must allow for, and the job's progress.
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

    pub fn levels(&self) -> impl Iterator<Item = f64> {
        self.landmarks.levels.iter().map(|level| level.value)
    }

    /// The set of levels that meet a condition, as a bit mask.
    pub fn levels_where(&self, holds: impl Fn(f64) -> bool) -> u64 {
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
    #[inline]
    pub fn activate(&self, sums: Bound) -> Option<Bound> {
        Some(self.roundings.operand(self.activation.range(sums)))
            .filter(|results| results.has_numbers() && self.allowed.encloses(*results))
    }

    #[inline]
    pub fn apply(&self, step: Affine, values: Bound) -> Option<Bound> {
        self.activate(self.roundings.affine(step.weight, values, step.bias))
    }

    /// The pre-activation when `count` inputs have the given value.
    pub fn sum_of(&self, step: Affine, value: Bound, count: usize) -> Bound {
        self.progress.spend((count * count).min(BUDGET));
        NeuronBounder::new(self.roundings, BUDGET)
            .bound(repeat_n((step.weight, value), count), step.bias)
    }

    /// The pre-activations on one side.
    #[inline]
    pub fn sums(&self, step: Affine, state: &State, side: usize) -> Bound {
        let one = self.roundings.affine(step.weight, state.sides[side], step.bias);
        let most = if side == 1 { state.fan_in } else { 1 };
        (2..=most).map(|count| self.sum_of(step, state.sides[side], count)).fold(one, Bound::hull)
    }

    /// The state after a step, if its sides stay finite and apart.
    #[inline]
    pub fn advance(&self, step: Affine, state: &State) -> Option<State> {
        let zero = self.activate(self.sums(step, state, 0))?;
        let mut one = self.apply(step, state.sides[1]).filter(|one| one.is_apart_from(zero))?;
        if state.fan_in > 1 {
            one = self.activate(self.sums(step, state, 1)).filter(|one| one.is_apart_from(zero))?;
        }
        Some(State::new([zero, one]))
    }

    /// The finite value nearest to `x` and its two neighbours.
    pub fn around(&self, x: f64) -> [f64; 3] {
        let (format, last) = (self.format, self.format.greatest_rank());
        let rank = format.rank(format.round(x.max(-format.greatest()).min(format.greatest())));
        [0, -1, 1].map(|offset| format.at_rank((rank + offset).clamp(-last, last)))
    }
}
